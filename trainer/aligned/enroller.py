"""Enrolment by the default method: learning each voice, and saying what was wrong with the audio."""

import logging
from collections.abc import Iterator, Sequence

import numpy as np

from earmark.audio.sources import Source, once_for_each
from earmark.device.encoders.network import FRAME_S
from earmark.device.errors import EarmarkError
from earmark.device.formats.keyword import Keyword, Take
from earmark.device.methods.aligned.model import Network
from earmark.device.stages.features import SAMPLE_RATE
from earmark.device.stages.ops import NUMPY
from earmark.trainer.aligned.embedded_audio import EmbeddedAudio
from earmark.trainer.aligned.family import sharing_false_alarms
from earmark.trainer.aligned.learning import Learnt, Outcome, learn
from earmark.trainer.aligned.negatives import Negative, encode_negatives, index_at, joined, place_at
from earmark.trainer.aligned.voice.choosing import chosen_takes, disagreement
from earmark.trainer.aligned.voice.copies import Words
from earmark.trainer.aligned.voice.words import words_in
from earmark.trainer.base.base_file import Base
from earmark.trainer.enrol.material import Material
from earmark.trainer.takes.reading import Recording

CONSISTENT = 0.5
SHORT_WORD_S = 0.4
STILL_HEARD, OWN_TAKE_SCORE = 0.1, 1.5
"""A rival has made the keyword deaf if its expected false alarms pass the first, or a take scores below the second."""

_log = logging.getLogger("earmark")


def _advise(keyword: Keyword) -> None:
    used = [take for take in keyword.takes if take.used]
    for take in keyword.takes:
        if not take.used:
            _log.warning(
                "%s: left out, as it does not sound like the other takes (consistency %.2f); record it again",
                *(take.source, take.consistency),
            )
    for template in range(len(keyword.templates)):
        own = [take for take in used if take.template == template]
        if (consistency := np.mean([take.consistency for take in own])) < CONSISTENT:
            _log.warning(
                "%s and the rest: the takes differ a lot (consistency %.2f); check that each holds the keyword alone",
                *(own[0].source, consistency),
            )
    if (duration_s := np.median([take.duration_s for take in used])) < SHORT_WORD_S:
        _log.warning(
            "%s: the keyword is short (%.2f s): catching nine in ten noisy copies of these very takes costs about %.1g "
            "false alarms an hour, and new utterances will cost more; three or more syllables work better",
            *(keyword.name, duration_s, keyword.false_alarms_per_hour),
        )


def check_negatives(learnt: Learnt, negatives: Sequence[Negative], count: int) -> None:
    """Refuse any of the first `count` that holds the keyword, and name one that may."""
    maybe, surely, passed_over = (
        place_at(negatives, frame[0]) if frame[0] >= 0 and index_at(negatives, frame[0]) < count else None
        for frame in learnt.suspects
    )
    if surely:
        raise EarmarkError(
            f"{surely}: holds the keyword, or a sound that cannot be told from it; cut that out of the negatives"
        )
    if maybe:
        _log.warning(
            "%s: is very like the keyword, so learning against it costs some misses; if it is the keyword, remove it",
            maybe,
        )
    if passed_over:
        _log.warning(
            "%s: sounds like the keyword, so it and its like were not learnt against; if it is another word, give it "
            "as a clip of its own",
            passed_over,
        )


def take_reports(said: Sequence[Sequence[Recording]], voices: Sequence[Learnt]) -> Iterator[Take]:
    for template, (learnt, takes) in enumerate(zip(voices, said, strict=True)):
        columns = learnt.word_frames, learnt.consistency, learnt.agreement.used
        for take, frames, consistency, used in zip(takes, *(column.tolist() for column in columns), strict=True):
            yield Take(round(frames * FRAME_S, 2), round(consistency, 3), used, template, take.label)


class AlignedEnroller:
    """The keywords of a set share their audio, which is read and encoded once."""

    def __init__(self, base: Base, sample_rate: int, in_sentences: bool) -> None:
        self.base, self.network, self._in_sentences = base, Network(NUMPY, base.model), in_sentences
        self.takes = once_for_each(lambda sources: chosen_takes(self.network, sources, sample_rate))
        self.negatives = once_for_each(lambda sources: encode_negatives(self.network, base, sources, sample_rate), 1)
        self._as_negatives = once_for_each(self._encoded_takes)

    def _encoded_takes(self, sources: Sequence[Source]) -> list[Negative]:
        return encode_negatives(self.network, self.base, [take.samples for take in self.takes(sources)], SAMPLE_RATE)

    def rivals(self, material: Material) -> list[Negative]:
        """Their takes, each labelled with its keyword's name."""
        voices = ((name, own) for name, rival in material.rivals.items() for own in rival.values())
        return [one._replace(label=name) for name, own in voices for one in self._as_negatives(own)]

    def words(self, takes: Sequence[Recording]) -> Words:
        return words_in(self.network, [take.samples for take in takes], self._in_sentences)

    def voice(
        self, name: str, takes: Sequence[Recording], own: list[Negative], rivals: list[Negative]
    ) -> tuple[Learnt, list[Negative]]:
        """Also the rivals that it could learn against."""
        learnt = learn(self.network, self.base, self.words(takes), np.ones(len(takes), bool), joined(own + rivals))
        if learnt.outcome(NUMPY)[0] == Outcome.TAKES_DIFFER:
            raise disagreement(takes, learnt.agreement)
        check_negatives(learnt, own + rivals, len(own))
        if (frame := learnt.suspects.maybe[0]) < 0 or (index := index_at(own + rivals, frame)) < len(own):
            return learnt, rivals
        holder, weakest = rivals[index - len(own)].label, learnt.take_scores[learnt.agreement.used].min()
        if learnt.template.false_alarms_per_hour()[0] < STILL_HEARD and weakest > OWN_TAKE_SCORE:
            _log.warning('"%s" holds "%s" or is very like it; expect some mix-ups', holder, name)
            if own:
                # Only the best match is a suspect, so the rival may have hidden one among the user's negatives.
                self.voice(name, takes, own, [])
            return learnt, rivals
        _log.warning('"%s" cannot be told from "%s", so it is no negative for it', holder, name)
        return self.voice(name, takes, own, [one for one in rivals if one.label != holder])

    def keyword(self, name: str, material: Material) -> Keyword:
        said = [self.takes(own) for own in material.voices.values()]
        rivals, own = self.rivals(material), self.negatives(material.negatives)
        voices = [self.voice(name, takes, own, rivals)[0] for takes in said]
        speech = EmbeddedAudio(self.network, self.base.calibration)
        templates = sharing_false_alarms([learnt.template for learnt in voices], speech)
        reports, against = tuple(take_reports(said, voices)), len(material.negatives) + len(rivals)
        _advise(keyword := Keyword(name, self.base.model, templates, reports, against, None, self._in_sentences))
        return keyword

    def used_takes(self, keyword: Keyword, material: Material) -> list[Recording]:
        said = (take for own in material.voices.values() for take in self.takes(own))
        return [take for take, report in zip(said, keyword.takes, strict=True) if report.used]
