"""What every method's vote shares: a response curve's global features, and margins as false alarms an hour."""

import math

import numpy as np

from earmark.device.stages.ops import NEVER, Array, Ops

DEFAULT_FALSE_ALARMS_PER_HOUR = 0.5
DEFAULT_SCORE = -math.log10(DEFAULT_FALSE_ALARMS_PER_HOUR)
CURVE_FEATURES = 4
KNOTS = 16


def global_features(ops: Ops, high: Array, low: Array, mean: Array, variance: Array) -> Array:
    """A curve's maximum, minimum, mean and range, each over its deviation. Each is given as [..., 1]."""
    return ops.concat((high, low, mean, high - low), -1) / ops.sqrt(variance)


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
