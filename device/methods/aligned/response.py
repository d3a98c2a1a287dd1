"""The first stage: sliding ordered histograms, the response curve they give, and its peaks.

A window as long as the keyword is cut into overlapping parts, and each part is a soft histogram of GMM
posteriors. The bag's members are linear, so their mean is one weight for each part and component. Weighing
each frame first and summing over the parts afterwards gives the same response without storing a histogram.
"""

import numpy as np

from earmark.device.stages.ops import Array, Ops
from earmark.device.stages.scores import global_features

PARTS = 8
WINDOW_FRAMES = 116
"""The longest template: a word of 2 s and its margins."""
MAX_MARGIN_FRAMES = 8
PEAK_BEFORE_FRAMES = 10
PEAK_AFTER_FRAMES = 4
"""A peak is the curve's highest point from this long before it to this long after, so it is known that late."""
_CLEARANCE = np.array([1e-4] * PEAK_BEFORE_FRAMES + [0] + [-1e-4] * PEAK_AFTER_FRAMES, np.float32)
"""A peak must clear the frames before it, so that the flat curve of a steady input has none. It may fall short of
those after it by as much, or a top of two nearly equal frames would have none either."""


def part_shares(ops: Ops, length_frames: Array) -> Array:
    """[window, parts]: how much each frame, oldest first, counts in each part's histogram."""
    ago = np.arange(WINDOW_FRAMES, 0, -1, dtype=np.float32)[:, None] - 0.5
    position = PARTS - ago * PARTS / length_frames
    shares = ops.relu(1 - ops.abs(position - (np.arange(PARTS, dtype=np.float32) + 0.5)))
    shares = ops.where(position > 0, shares, 0.0)
    return shares / ops.sum(shares, 0)


def spreading(ops: Ops, shares: Array, steps: int) -> Array:
    """[parts, window + steps]: how much a frame counts in each part now and on each later frame, then zeros."""
    return ops.concat((ops.permute_dims(shares[::-1], (1, 0)), np.zeros((PARTS, steps), np.float32)), 1)


def contributions(ops: Ops, weighed: Array, spread: Array) -> Array:
    """[batch, steps, parts] to [batch, steps + window - 1]: what these frames add to the curve, from the first on.

    The weights are offset so that zero is the threshold. Read in rows one shorter, each frame's row starts one later.
    """
    batch, steps, _ = weighed.shape
    flat = ops.reshape(weighed @ spread, (batch, -1))
    return ops.sum(ops.reshape(flat[:, :-steps], (batch, steps, -1)), 1)


def peaks(ops: Ops, curve: Array, floor: Array = 0.0) -> Array:
    """Whether each frame completes a peak above `floor`. The first frames of `curve` are only context."""
    highest = ops.max(ops.windows(curve, len(_CLEARANCE)) + _CLEARANCE, -1, True)
    return curve[..., PEAK_BEFORE_FRAMES:-PEAK_AFTER_FRAMES, :] >= ops.maximum(highest, floor)


def rising(ops: Ops, curve: Array) -> Array:
    """[slots, time] to whether each slot's newest frames may yet turn out to hold a peak."""
    before = ops.max(curve[:, -PEAK_BEFORE_FRAMES - PEAK_AFTER_FRAMES : -PEAK_AFTER_FRAMES], 1)
    return ops.max(curve[:, -PEAK_AFTER_FRAMES:], 1) > ops.relu(before)


def curve_features(ops: Ops, curve: Array) -> Array:
    """The global features of [batch, time]."""
    mean, high, low = ops.mean(curve, 1, True), ops.max(curve, 1, True), ops.min(curve, 1, True)
    return global_features(ops, high, low, mean, ops.mean((curve - mean) * (curve - mean), 1, True) + 0.01)
