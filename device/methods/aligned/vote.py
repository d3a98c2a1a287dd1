"""The second stage: a bag of linear classifiers judges an aligned candidate."""

import numpy as np

from earmark.device.methods.aligned.alignment import ROWS
from earmark.device.methods.aligned.model import AlignedModel, Network
from earmark.device.methods.aligned.response import curve_features
from earmark.device.stages.ops import Array, Ops
from earmark.device.stages.scores import CURVE_FEATURES

MEMBERS = 7
BAG_SIZES = (1, 3, 5, MEMBERS)
HISTOGRAMS = 4
CURVE_FRAMES = 50
CURVE_SCALE = 0.1
"""Brings the curve's features within -1 to 1 like the others, so that one int8 scale serves them all."""


def feature_count(model: AlignedModel) -> int:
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
