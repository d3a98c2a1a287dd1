"""Enrolment by the histogram method: from the user's audio to the words and sentences that it learns from."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from earmark.audio.sources import Sources, once_for_each, streams, within
from earmark.device.formats.keyword import Keyword, Take
from earmark.device.methods.histogram.model import TICK_HOPS
from earmark.device.stages.features import HOP_SAMPLES, SAMPLE_RATE, FrontEnd
from earmark.device.stages.ops import Array
from earmark.trainer.aligned.negatives import MAX_HOURS
from earmark.trainer.enrol.material import Material, TakesByPerson
from earmark.trainer.histogram.base import HistogramBase, hours
from earmark.trainer.histogram.curves import word_histograms
from earmark.trainer.histogram.labels import LEAD_HOPS, hear
from earmark.trainer.histogram.learning import Examples, HistogramSettings, calibrated, learn
from earmark.trainer.takes.reading import Recording, read_takes, word_span

MAX_TAKES = 500
MAX_SENTENCES, MAX_SENTENCE_S = 500, 60
BUILT_SENTENCES, BANK_SENTENCES = 30, 100
ALONE_EVERY = 3
"""Of the sentences that are built, one in this many is the take alone."""


class _Said(NamedTuple):
    take: Recording
    word: Array
    sentence: Array


def _some(random: np.random.Generator, items: Sequence[Array], most: int) -> list[Array]:
    return [items[index] for index in np.sort(random.permutation(len(items))[:most]).tolist()]


def _set_into(random: np.random.Generator, word: Array, sentence: Array) -> Array:
    """Between two ticks of the sentence. What no longer fills a tick falls off its end."""
    at = LEAD_HOPS + TICK_HOPS * random.integers(max((len(sentence) - LEAD_HOPS) // TICK_HOPS - 4, 1))
    return np.concatenate([sentence[:at], word, sentence[at:]])


class HistogramEnroller:
    def __init__(self, base: HistogramBase, sample_rate: int, **settings: Any) -> None:
        self._base, self._settings, self._rate = base, HistogramSettings(**settings), sample_rate
        self._said = once_for_each(lambda sources: list(self._read(sources)))

    def _takes(self, voices: TakesByPerson) -> list[_Said]:
        """One classifier learns all the voices."""
        return self._said([source for own in voices.values() for source in own])

    def _read(self, sources: Sources) -> Iterator[_Said]:
        front = FrontEnd()
        for label, samples in read_takes(front, sources, self._rate, MAX_TAKES):
            heard = hear(self._base.model, samples)
            yield _Said(
                Recording(label, samples),
                heard.between(*word_span(front, samples) or (0, len(samples) / SAMPLE_RATE)),
                heard.sentence(),
            )

    def _negatives(self, sources: Sources) -> Iterator[Array]:
        left_s = MAX_HOURS * 3600.0
        for label, pieces in streams(sources, self._rate, "negative"):
            complaint = f"{label}: takes the negatives past the limit of {MAX_HOURS} hours; give fewer"
            heard = hear(self._base.model, within(pieces, left_s, complaint))
            left_s -= 3600 * hours(heard)
            yield from heard.sentences()

    def _positives(self, sources: Sources) -> Iterator[Array]:
        for label, pieces in streams(sources, self._rate, "positive sentence"):
            complaint = f"{label}: is longer than {MAX_SENTENCE_S} s; give one sentence a file"
            yield hear(self._base.model, within(pieces, MAX_SENTENCE_S, complaint)).sentence()

    def _reports(self, takes: Sequence[_Said]) -> Iterator[Take]:
        roots = word_histograms([take.word for take in takes], 1, self._base.model.components).sqrt()
        alike = ((roots @ roots.T).sum(1) - 1) / max(len(takes) - 1, 1)
        for take, consistency in zip(takes, alike.tolist(), strict=True):
            yield Take(len(take.word) * HOP_SAMPLES / SAMPLE_RATE, round(consistency, 3), True, 0, take.take.label)

    def keyword(self, name: str, material: Material) -> Keyword:
        takes = self._takes(material.voices)
        rivals = [one for own in material.rivals.values() for one in self._takes(own)]
        random, base, bank = np.random.default_rng(0), self._base, self._base.bank.sentences()
        positives = _some(random, list(self._positives(material.sentences)), MAX_SENTENCES)
        holds = [-1] * len(positives) or [number % len(takes) for number in range(max(BUILT_SENTENCES, len(takes)))]
        positives = positives or [
            _set_into(random, takes[take].word, bank[random.integers(len(bank))])
            if (number // len(takes) + take) % ALONE_EVERY
            else takes[take].sentence
            for number, take in enumerate(holds)
        ]
        own = _some(random, [*self._negatives(material.negatives), *(one.sentence for one in rivals)], MAX_SENTENCES)
        negatives = _some(random, bank, max(BANK_SENTENCES, len(positives))) + own
        words, rival_words = ([one.word for one in said] for said in (takes, rivals))
        examples = Examples(words, positives, negatives, holds, _some(random, rival_words, MAX_TAKES))
        classifier = learn(base.model.components, examples, self._settings).classifier
        classifier = calibrated(classifier, base.model.components, base.calibration)
        return Keyword(
            name, base.model, (classifier,), tuple(self._reports(takes)), len(material.negatives) + len(rivals)
        )

    def used_takes(self, keyword: Keyword, material: Material) -> list[Recording]:
        return [said.take for said in self._takes(material.voices)]
