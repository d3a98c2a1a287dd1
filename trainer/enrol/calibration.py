"""From the margins of false peaks in speech to a scale of false alarms an hour."""

import numpy as np

from earmark.device.stages.ops import Array, Ops
from earmark.device.stages.scores import KNOTS

MIN_PEAKS = 60
LOWEST_RANK = 6
"""Down to this rank the rate is counted. Above it there are too few peaks, and the tail is fitted."""
HIGH_RANKS, LOW_RANKS = np.arange(1, 9), np.arange(20, 51)
TAIL_RATES = np.array([3, 1, 0.3, 0.03, 0.003])
TRIALS_PER_HOUR = 30_000
"""Margins thin out like a Gaussian's highest draws of this many. The more there are, the longer the tail."""


def calibrate(ops: Ops, margins: Array, hours: float, trials_per_hour: float = TRIALS_PER_HOUR) -> Array:
    """The knots for `rate_scores`: peaks at the rates that their ranks give, then points on the fitted tail."""
    count, counted = margins.shape[0], KNOTS - len(TAIL_RATES)
    ranked = ops.top_k(margins, count)[0]

    def height(ranks: Array) -> Array:
        return ops.mean(ops.take(ranked, ranks - 1), 0, True)

    def deviations(per_hour: Array) -> Array:
        return np.sqrt(np.log(trials_per_hour / per_hour))

    def expected(ranks: Array) -> float:
        return float(np.mean(deviations((ranks - 0.45) / hours)))

    # The small additions keep the knots apart when peaks tie.
    slope = (height(HIGH_RANKS) - height(LOW_RANKS)) / (expected(HIGH_RANKS) - expected(LOW_RANKS)) + 1e-3
    ranks = np.rint(np.geomspace(0.8 * count, LOWEST_RANK, counted)).astype(np.int64)
    knots = ops.take(ranked, ranks - 1) + np.arange(counted, dtype=np.float32) * 1e-4
    tail = knots[-1:] + slope * (deviations(TAIL_RATES) - expected(ranks[-1:])).astype(np.float32)
    scores = np.log10(1 / np.concatenate([ranks / hours, TAIL_RATES])).astype(np.float32)
    return ops.stack((ops.concat((knots, tail)), scores))
