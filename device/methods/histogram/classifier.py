"""What the histogram spotter learns of a keyword: L1 word SVMs, and L2 sentence SVMs on the curve of each."""

from typing import NamedTuple

import numpy as np

from earmark.device.formats.container import Header, StoredArrays, Tables
from earmark.device.formats.int8 import Int8
from earmark.device.methods.histogram.kernels import KERNELS
from earmark.device.methods.histogram.model import HistogramModel
from earmark.device.stages.ops import NUMPY, Array, Ops
from earmark.device.stages.scores import CURVE_FEATURES, KNOTS, false_alarms_at, global_features, stricter

MAX_WINDOW_HOPS = 300
MAX_PARTS = 16
MAX_MEMBERS = 51
VARIANCE_FLOOR = 1e-4


class Layout(NamedTuple):
    """How a stream becomes histograms, and how they are compared."""

    kernel: str
    gamma: float
    parts: int
    word_hops: int
    """The takes' mean length."""
    window_hops: int
    stride_ticks: int


def parts_of(hops: int, parts: int) -> Array:
    """Which of the ordered histograms each hop of a window falls in."""
    return np.arange(hops) * parts // hops


def sentence_features(ops: Ops, high: Array, low: Array, mean: Array, mean_square: Array) -> Array:
    """From [..., 1] summaries of response curves to their four global features."""
    return global_features(ops, high, low, mean, ops.relu(mean_square - mean * mean) + VARIANCE_FLOOR)


class Classifier(NamedTuple):
    layout: Layout
    support_bins: Array
    """[filled bins, vectors]: the support vectors are sparse, and all the word SVMs share them."""
    support: Int8
    duals: Int8
    word_bias: Array
    sentence_weights: Int8
    """[4, L1 * L2], with each word SVM's sentence SVMs side by side."""
    sentence_bias: Array
    calibration: Array
    usual_margin: Array
    """Nine in ten of the positive training sentences had a higher median margin."""

    @property
    def members(self) -> int:
        return len(self.sentence_bias)

    @property
    def word_members(self) -> int:
        return len(self.word_bias)

    def false_alarms_per_hour(self) -> Array:
        return false_alarms_at(NUMPY, self.usual_margin, self.calibration)

    def stricter(self, shift: float) -> Classifier:
        return self._replace(calibration=stricter(self.calibration, shift))

    def header(self) -> Header:
        return {"layout": self.layout._asdict()}

    def tables(self) -> Tables:
        return {name: table for name, table in self._asdict().items() if name != "layout"}

    @classmethod
    def from_stored(cls, model: HistogramModel, header: Header, arrays: StoredArrays, prefix: str) -> Classifier:
        layout, bins = Layout(**header["layout"]), arrays.indices(f"{prefix}support_bins", -1, -1)
        words, sentences = (arrays.floats(f"{prefix}{kind}_bias", -1) for kind in ("word", "sentence"))
        calibration = arrays.floats(f"{prefix}calibration", 2, KNOTS)
        counts = all(type(count) is int and 0 < count <= MAX_WINDOW_HOPS for count in layout[2:])
        known = layout.kernel in KERNELS and 0 < layout.gamma < 1e9 and layout.parts <= MAX_PARTS
        in_range = bins.min() >= 0 and bins.max() < layout.parts * model.components
        if not (counts and known and in_range and len(sentences) % len(words) == 0 and np.diff(calibration).min() > 0):
            raise ValueError("the classifier is out of range")
        return cls(
            layout,
            bins,
            arrays.int8(f"{prefix}support", *bins.shape),
            arrays.int8(f"{prefix}duals", bins.shape[1], len(words)),
            words,
            arrays.int8(f"{prefix}sentence_weights", CURVE_FEATURES, len(sentences)),
            sentences,
            calibration,
            arrays.floats(f"{prefix}usual_margin", 1),
        )
