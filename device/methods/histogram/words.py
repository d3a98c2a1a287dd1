"""The word stage of one keyword, listening: from the recent labels to each word SVM's response."""

import numpy as np

from earmark.device.formats.int8 import dequantize
from earmark.device.methods.histogram import kernels
from earmark.device.methods.histogram.classifier import Classifier, parts_of
from earmark.device.methods.histogram.model import TICK_HOPS
from earmark.device.stages.ops import Array, Ops


class WordStage:
    def __init__(self, ops: Ops, classifier: Classifier) -> None:
        self._ops, self._layout = ops, classifier.layout
        self._bins = ops.astype(ops.asarray(classifier.support_bins), np.int64)
        self._support = dequantize(ops, classifier.support)
        self._mass = kernels.mass(ops, self._layout.kernel, self._support, 0)
        self._duals, self._bias = dequantize(ops, classifier.duals), classifier.word_bias
        parts, hops = self._layout.parts, self._layout.window_hops
        self._shares = (parts_of(hops, parts) == np.arange(parts)[:, None]).astype(np.float32) / np.float32(hops)

    def responses(self, histograms: Array) -> Array:
        """[batch, parts * components] to [batch, L1]."""
        ops, kernel = self._ops, self._layout.kernel
        shared = ops.sum(kernels.overlap(kernel, ops.take(histograms, self._bins, 1), self._support), 1)
        own = kernels.mass(ops, kernel, histograms, 1)
        alike = kernels.similarity(ops, kernel, self._layout.gamma, shared, own, self._mass)
        return ops.linear(alike, self._duals, self._bias)

    def of_word(self, labels: Array, components: int) -> Array:
        """[L1], for a word that has been cut out. It is for NumPy alone."""
        bins = labels + components * parts_of(len(labels), self._layout.parts)
        counts = np.bincount(bins, minlength=components * self._layout.parts).astype(np.float32)
        return self.responses(counts[None] / np.float32(len(labels)))[0]

    def __call__(self, one_hot: Array, ticks: int) -> Array:
        """[ticks, L1 + 1], for the windows that end with the last ticks of [hops, components]. Last is the mean."""
        ops, hops = self._ops, self._layout.window_hops
        ends = one_hot.shape[0] - TICK_HOPS * np.arange(ticks - 1, -1, -1)
        histograms = [ops.reshape(self._shares @ one_hot[end - hops : end], (1, -1)) for end in ends.tolist()]
        responses = self.responses(ops.concat(histograms))
        return ops.concat((responses, ops.mean(responses, 1, True)), 1)
