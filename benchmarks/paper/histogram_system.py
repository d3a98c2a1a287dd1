"""The histogram spotter and classifier, with the bundled GMM."""

from collections.abc import Iterator, Sequence
from weakref import WeakKeyDictionary

import numpy as np

from benchmarks.paper.systems import Clip, Take, Takes
from earmark.device.methods.histogram.classifier import MAX_MEMBERS, Classifier
from earmark.device.stages.ops import Array
from earmark.trainer.histogram.base import HistogramBase
from earmark.trainer.histogram.curves import sentence_margins, word_histograms, word_responses
from earmark.trainer.histogram.labels import Heard, hear
from earmark.trainer.histogram.learning import Examples, HistogramSettings, learn


class Histograms:
    threshold = 0.5

    def __init__(self) -> None:
        self._model, self._heard = HistogramBase.load().model, WeakKeyDictionary[Clip, Heard]()

    def _hear(self, clip: Clip) -> Heard:
        if clip not in self._heard:
            self._heard[clip] = hear(self._model, clip.samples)
        return self._heard[clip]

    def _words(self, takes: Sequence[Take]) -> list[Array]:
        return [self._hear(take.sentence).between(*take.span_s) for take in takes]

    def _sentences(self, clips: Sequence[Clip]) -> list[Array]:
        return [self._hear(clip).sentence() for clip in clips]

    def _learnt(
        self, takes: Sequence[Take], negatives: Sequence[Clip], settings: HistogramSettings, rivals: Sequence[Take] = ()
    ) -> Classifier:
        positives, others = self._sentences([take.sentence for take in takes]), self._sentences(negatives)
        examples = Examples(self._words(takes), positives, others, range(len(takes)), self._words(rivals))
        return learn(self._model.components, examples, settings).classifier

    def margins(
        self, takes: Takes, negatives: Sequence[Clip], tests: Sequence[Clip], settings: HistogramSettings
    ) -> Iterator[Array]:
        """For each keyword, [tests, L1, L2]."""
        sentences = self._sentences(tests)
        for own in takes.values():
            yield sentence_margins(self._learnt(own, negatives, settings), self._model.components, sentences)

    def spot(self, sets: Sequence[Takes], negatives: Sequence[Clip], tests: Sequence[Clip]) -> list[Array]:
        """A sentence's score is its share of the votes."""
        margins = (self.margins(takes, negatives, tests, HistogramSettings()) for takes in sets)
        return [np.array([(one > 0).mean((1, 2)) for one in own]) for own in margins]

    def classify(self, takes: Takes, tests: Sequence[Take]) -> list[str]:
        """As `earmark.classify` does: by the median word SVM. There is no sentence stage to validate L1 on."""
        settings, names = HistogramSettings(sizes=(MAX_MEMBERS, 1)), list(takes)
        histograms = word_histograms(self._words(tests), settings.parts, self._model.components)

        def responses(name: str) -> Array:
            rivals = [take for other in names if other != name for take in takes[other]]
            classifier = self._learnt(takes[name], [take.sentence for take in rivals], settings, rivals)
            return np.median(word_responses(classifier, histograms), 1)

        return [names[best] for best in np.argmax(list(map(responses, names)), 0)]
