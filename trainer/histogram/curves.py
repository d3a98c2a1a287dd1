"""The word stage over many sentences at once, on sparse histograms."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from earmark.device.formats.int8 import dequantize
from earmark.device.methods.histogram import kernels
from earmark.device.methods.histogram.classifier import Classifier, Layout, parts_of, sentence_features
from earmark.device.methods.histogram.model import TICK_HOPS
from earmark.device.stages.ops import NUMPY, Array
from earmark.trainer.histogram.labels import LEAD_HOPS

PIECE_SENTENCES = 200


def _counted(bins: Array, lengths: Array, size: int) -> csr_array:
    counts = csr_array((np.ones(len(bins), np.float32), bins, np.r_[0, np.cumsum(lengths)]), (len(lengths), size))
    counts.sum_duplicates()
    counts.data /= np.repeat(lengths, np.diff(counts.indptr))
    return counts


def word_histograms(words: Sequence[Array], parts: int, components: int) -> csr_array:
    """[words, parts * components], each row summing to one."""
    bins = np.concatenate([word + components * parts_of(len(word), parts) for word in words])
    return _counted(bins, np.array([len(word) for word in words]), parts * components)


class Windows(NamedTuple):
    histograms: csr_array
    firsts: Array
    """The row of each sentence's first window."""

    @classmethod
    def of(cls, sentences: Sequence[Array], layout: Layout, components: int) -> Windows:
        hops, stride = layout.window_hops, layout.stride_ticks * TICK_HOPS
        ends = [np.arange(LEAD_HOPS + TICK_HOPS, len(labels) + 1, stride) for labels in sentences]
        rows = [labels[own[:, None] + np.arange(-hops, 0)] for labels, own in zip(sentences, ends, strict=True)]
        bins = np.concatenate(rows) + components * parts_of(hops, layout.parts)
        histograms = _counted(bins.ravel(), np.full(len(bins), hops), layout.parts * components)
        return cls(histograms, np.cumsum([0, *map(len, ends[:-1])]))

    def features(self, responses: Array) -> Array:
        """[windows, L1] to [sentences, L1, 4]."""
        counts = np.diff(self.firsts, append=len(responses)).astype(np.float32)[:, None]
        high, low = (extreme.reduceat(responses, self.firsts) for extreme in (np.maximum, np.minimum))
        mean, mean_square = (np.add.reduceat(x, self.firsts) / counts for x in (responses, responses * responses))
        return sentence_features(NUMPY, *(x[:, :, None] for x in (high, low, mean, mean_square)))


class Comparison(NamedTuple):
    """Histograms against support vectors: all that a kernel needs but its gamma."""

    kernel: str
    shared: Array
    masses: Array
    support_masses: Array

    @classmethod
    def of(cls, kernel: str, histograms: csr_array, support: Array) -> Comparison:
        """`support` is dense, [bins, vectors]. Few pairs of bin and value occur, so each is worked out once."""
        pairs, which = np.unique(histograms.indices + histograms.data.astype(np.float64) / 2, return_inverse=True)
        overlaps = kernels.overlap(kernel, (pairs % 1 * 2).astype(np.float32)[:, None], support[pairs.astype(int)])
        chosen = csr_array(
            (np.ones(len(which), np.float32), which, histograms.indptr), (histograms.shape[0], len(pairs))
        )
        masses = np.add.reduceat(kernels.mass(NUMPY, kernel, histograms.data[:, None], 1), histograms.indptr[:-1])
        return cls(kernel, chosen @ overlaps, masses, kernels.mass(NUMPY, kernel, support, 0))

    def similarity(self, gamma: float) -> Array:
        return kernels.similarity(NUMPY, self.kernel, gamma, self.shared, self.masses, self.support_masses)


def word_responses(classifier: Classifier, histograms: csr_array) -> Array:
    """[histograms, L1]."""
    support = np.zeros((histograms.shape[1], classifier.support_bins.shape[1]), np.float32)
    np.put_along_axis(support, classifier.support_bins.astype(np.intp), dequantize(NUMPY, classifier.support), 0)
    alike = Comparison.of(classifier.layout.kernel, histograms, support).similarity(classifier.layout.gamma)
    return alike @ dequantize(NUMPY, classifier.duals) + classifier.word_bias


def bag_margins(features: Array, weights: Array, bias: Array) -> Array:
    """[sentences, L1, 4] to [sentences, L1, L2], by weights of [L1, L2, 4]."""
    return (features.transpose(1, 0, 2) @ weights.transpose(0, 2, 1)).transpose(1, 0, 2) + bias


def sentence_margins(classifier: Classifier, components: int, sentences: Sequence[Array]) -> Array:
    """[sentences, L1, L2]. A positive margin is the published vote for the keyword."""
    bias, found = classifier.sentence_bias.reshape(classifier.word_members, -1), []
    weights = dequantize(NUMPY, classifier.sentence_weights).T.reshape(*bias.shape, -1)
    for first in range(0, len(sentences), PIECE_SENTENCES):
        windows = Windows.of(sentences[first : first + PIECE_SENTENCES], classifier.layout, components)
        found.append(bag_margins(windows.features(word_responses(classifier, windows.histograms)), weights, bias))
    return np.concatenate(found)
