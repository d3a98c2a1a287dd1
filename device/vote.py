"""The second stage: a bag of linear classifiers judges an aligned candidate."""

import numpy as np

from earmark.device.alignment import ROWS
from earmark.device.model import Model, Network
from earmark.device.ops import NEVER, Array, Ops
from earmark.device.response import curve_features

MEMBERS = 7
BAG_SIZES = (1, 3, 5, MEMBERS)
HISTOGRAMS = 4
CURVE_FRAMES = 50
CURVE_FEATURES = 4
CURVE_SCALE = 0.1
"""Brings the curve's features within -1 to 1 like the others, so that one int8 scale serves them all."""
KNOTS = 16


def feature_count(model: Model) -> int:
    return ROWS * model.shape.outputs + HISTOGRAMS * model.components + CURVE_FEATURES


def describe(network: Network, aligned: Array, curve: Array, newest: Array) -> Array:
    """What the members see of each candidate: its aligned frames, their histograms and the curve around it."""
    ops, batch = network.ops, aligned.shape[0]
    posteriors = ops.reshape(network.posteriors(aligned), (batch, HISTOGRAMS, ROWS // HISTOGRAMS, -1))
    histograms = ops.sqrt(ops.mean(posteriors, 2))
    around = curve_features(ops, ops.take(curve, newest[:, None] - np.arange(CURVE_FRAMES)))
    around = ops.clip(around * CURVE_SCALE, -1.0, 1.0)
    return ops.concat((ops.reshape(aligned, (batch, -1)), ops.reshape(histograms, (batch, -1)), around), 1)


def median(ops: Ops, values: Array) -> Array:
    """Of the members, along the last axis. It passes a threshold exactly when the majority does."""
    return ops.top_k(values, values.shape[-1] // 2 + 1)[0][..., -1]


def rate_scores(ops: Ops, margins: Array, calibration: Array) -> Array:
    """-log10 of the false alarms an hour at each margin.

    `calibration` is [2, knots], margins over scores. The line through the knots runs on past both ends.
    """
    knots, scores = calibration[0], calibration[1]
    progress = (margins[..., None] - knots[:-1]) / (knots[1:] - knots[:-1])
    low, high = np.zeros(KNOTS - 1, np.float32), np.ones(KNOTS - 1, np.float32)
    low[0], high[-1] = NEVER, -NEVER
    return scores[0] + ops.sum(ops.clip(progress, low, high) * (scores[1:] - scores[:-1]), -1)


def false_alarms_at(ops: Ops, margins: Array, calibration: Array) -> Array:
    return ops.exp(ops.minimum(rate_scores(ops, margins, calibration) * -float(np.log(10)), 20.0))


def stricter(calibration: Array, shift: float) -> Array:
    """For audio that gives 10 ** `shift` times the false alarms that it was calibrated on."""
    return calibration - np.array([[0], [shift]], np.float32)
