"""Choosing one voice's takes from its recordings, and saying so when they are not of one word."""

from collections.abc import Sequence

import numpy as np

from earmark.audio.sources import Sources
from earmark.device.errors import EarmarkError
from earmark.device.methods.aligned.model import Network
from earmark.device.stages.ops import NUMPY, Array
from earmark.trainer.aligned.voice.agreement import ONE_WORD, Agreement
from earmark.trainer.aligned.voice.common_word import common_word
from earmark.trainer.aligned.voice.consensus import consensus, retrimmed
from earmark.trainer.aligned.voice.copies import originals
from earmark.trainer.aligned.voice.words import words_in
from earmark.trainer.takes.reading import MAX_TAKES, Recording, TooLongError, at_most, recordings, spread, utterances

TIDY_LEVEL, TIDY_LENGTHS = 0.5, 1.6
"""Takes need no search if all are used, are this alike, and the longest is within so many times the shortest."""
CLEARLY_BETTER = 1.1
LEAST_FOUND = 3
"""Any two recordings have some syllable in common."""


def _judged(network: Network, takes: Sequence[Recording]) -> tuple[float, bool]:
    """How much there is to learn from, and whether the takes are tidy."""
    words, present = words_in(network, [take.samples for take in takes], False), np.ones(len(takes), bool)
    lengths, words = words.end - words.start, retrimmed(network, words, present)
    agreed = consensus(NUMPY, words, originals(network, words), present).agreement
    is_tidy = agreed.used.all() and agreed.level[0] > TIDY_LEVEL and lengths.max() < TIDY_LENGTHS * lengths.min()
    return float(agreed.alike[np.ix_(agreed.used, agreed.used)].mean(1).sum()) * ~agreed.is_split[0], bool(is_tidy)


def _loudest(recording: Recording, level: Array) -> list[Recording]:
    """Stands for a recording that lacks the word, so that it is named when it is left out."""
    return [max(utterances(recording, level), key=lambda take: float(take.samples.std()))]


def chosen_takes(network: Network, sources: Sources, rate: int) -> list[Recording]:
    """Each loud burst is a take, unless the recordings have something else more clearly in common."""
    given, bursts, worth, complaint = list(recordings(network.front, sources, rate)), [], 0.0, None
    try:
        bursts = [take for one in given for take in utterances(*one)]
        worth, is_tidy = _judged(network, spread(bursts, MAX_TAKES))
        if is_tidy:
            return at_most(bursts)
    except TooLongError as error:
        complaint = error
    given = spread(given, 2 * MAX_TAKES)
    found = common_word(network, given)
    if sum(map(len, found)) >= LEAST_FOUND:
        takes = [take for own, one in zip(found, given, strict=True) for take in own or _loudest(*one)]
        if _judged(network, spread(takes, MAX_TAKES))[0] > CLEARLY_BETTER * worth:
            return at_most(takes)
    if complaint:
        raise complaint
    return at_most(bursts)


def disagreement(takes: Sequence[Recording], agreed: Agreement) -> EarmarkError:
    groups = [np.flatnonzero(agreed.used).tolist()] if agreed.level[0] >= TIDY_LEVEL else []
    for number in sorted(set(range(len(takes))).difference(*groups)):
        if home := next((group for group in groups if agreed.alike[number, group].mean() > ONE_WORD + 0.05), None):
            home.append(number)
        else:
            groups.append([number])
    listed = " and ".join(f"({', '.join(takes[number].label for number in group)})" for group in groups)
    sorting = f"these go together: {listed}" if 1 < len(groups) < len(takes) else "no two are clearly alike"
    return EarmarkError(
        f"{takes[0].label} and the rest: are not all of one word, as {sorting}; give only takes of the keyword, "
        "or a subfolder for each person who says it differently"
    )
