"""Enrolment by the histogram method: from the user's audio to the words and sentences that it learns from."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from earmark.device.errors import EarmarkError
from earmark.device.features import HOP_SAMPLES, SAMPLE_RATE, FrontEnd
from earmark.device.histogram.model import TICK_HOPS
from earmark.device.keyword import Keyword, Take
from earmark.device.ops import Array
from earmark.trainer.audio import Sources, streams
from earmark.trainer.histogram.base import HistogramBase, hours
from earmark.trainer.histogram.curves import word_histograms
from earmark.trainer.histogram.labels import LEAD_HOPS, Heard, hear
from earmark.trainer.histogram.learning import Examples, Settings, calibrated, learn
from earmark.trainer.keyword_folder import Material
from earmark.trainer.negatives import MAX_HOURS
from earmark.trainer.takes import read_takes, word_span

MAX_TAKES = 500
MAX_SENTENCES, MAX_SENTENCE_S = 500, 60
BUILT_SENTENCES, BANK_SENTENCES = 30, 100
ALONE_EVERY = 3
"""Of the sentences that are built, one in this many is the take alone."""


class _Said(NamedTuple):
    label: str
    word: Array
    sentence: Array


def _some(random: np.random.Generator, items: Sequence[Array], most: int) -> list[Array]:
    return [items[index] for index in np.sort(random.permutation(len(items))[:most])]


def _set_into(random: np.random.Generator, word: Array, sentence: Array) -> Array:
    """Between two ticks of the sentence. What no longer fills a tick falls off its end."""
    at = LEAD_HOPS + TICK_HOPS * random.integers(max((len(sentence) - LEAD_HOPS) // TICK_HOPS - 4, 1))
    return np.concatenate([sentence[:at], word, sentence[at:]])


class HistogramEnroller:
    def __init__(
        self, base: HistogramBase, sample_rate: int, positive_sentences: Sources = (), **settings: Any
    ) -> None:
        self._base, self._settings, self._rate = base, Settings(**settings), sample_rate
        self._given = positive_sentences

    def _takes(self, material: Material) -> Iterator[_Said]:
        """One classifier learns all the voices."""
        front, sources = FrontEnd(), [source for own in material.voices.values() for source in own]
        for label, samples in read_takes(front, sources, self._rate, MAX_TAKES):
            heard = hear(self._base.model, samples)
            yield _Said(
                label, heard.between(*word_span(front, samples) or (0, len(samples) / SAMPLE_RATE)), heard.sentence()
            )

    def _recordings(self, sources: Sources, kind: str) -> Iterator[tuple[str, Heard]]:
        total = 0.0
        for label, pieces in streams(sources, self._rate, kind):
            heard = hear(self._base.model, pieces)
            if (total := total + hours(heard)) > MAX_HOURS:
                raise EarmarkError(f"{label}: takes the {kind}s past the limit of {MAX_HOURS} hours; give fewer")
            yield label, heard

    def _positives(self, sources: Sources) -> Iterator[Array]:
        for label, heard in self._recordings(sources, "positive sentence"):
            if hours(heard) * 3600 > MAX_SENTENCE_S:
                raise EarmarkError(f"{label}: is longer than {MAX_SENTENCE_S} s; give one sentence a file")
            yield heard.sentence()

    def _reports(self, takes: Sequence[_Said]) -> Iterator[Take]:
        roots = word_histograms([take.word for take in takes], 1, self._base.model.components).sqrt()
        alike = ((roots @ roots.T).sum(1) - 1) / max(len(takes) - 1, 1)
        for take, consistency in zip(takes, alike.tolist(), strict=True):
            yield Take(len(take.word) * HOP_SAMPLES / SAMPLE_RATE, round(consistency, 3), True, 0, take.label)

    def _keyword(self, name: str, material: Material, takes: list[_Said], rivals: list[_Said]) -> Keyword:
        random, base, bank = np.random.default_rng(0), self._base, self._base.bank.sentences()
        positives = _some(random, list(self._positives(self._given)), MAX_SENTENCES)
        holds = [-1] * len(positives) or [number % len(takes) for number in range(max(BUILT_SENTENCES, len(takes)))]
        positives = positives or [
            _set_into(random, takes[take].word, bank[random.integers(len(bank))])
            if (number // len(takes) + take) % ALONE_EVERY
            else takes[take].sentence
            for number, take in enumerate(holds)
        ]
        own = [one for _, heard in self._recordings(material.negatives, "negative") for one in heard.sentences()]
        own = _some(random, own + [rival.sentence for rival in rivals], MAX_SENTENCES)
        negatives = _some(random, bank, max(BANK_SENTENCES, len(positives))) + own
        words, rival_words = ([one.word for one in said] for said in (takes, rivals))
        examples = Examples(words, positives, negatives, holds, _some(random, rival_words, MAX_TAKES))
        classifier = learn(base.model.components, examples, self._settings).classifier
        classifier = calibrated(classifier, base.model.components, base.calibration)
        return Keyword(
            name, base.model, (classifier,), tuple(self._reports(takes)), len(material.negatives) + len(rivals)
        )

    def keywords(self, materials: Mapping[str, Material]) -> Iterator[Keyword]:
        said = {name: list(self._takes(material)) for name, material in materials.items()}
        for name, material in materials.items():
            rivals = [take for other, takes in said.items() if other != name for take in takes]
            yield self._keyword(name, material, said[name], rivals)
