"""From the margins of false peaks in speech to a scale of false alarms an hour."""

from typing import NamedTuple

import numpy as np

from earmark.device.stages.ops import Array, Ops
from earmark.device.stages.scores import KNOTS

MIN_PEAKS = 60
HIGH_RANKS, LOW_RANKS = np.arange(1, 9), np.arange(20, 51)
TAIL_RATES = np.array([3, 1, 0.3, 0.03, 0.003])


class Tail(NamedTuple):
    """What is known of the highest margins before any are counted."""

    trials_per_hour: float = 30_000
    """They thin out like a Gaussian's highest draws of this many. The more there are, the longer the tail."""
    usual_slope: float = 0
    usual_share: float = 0
    """So much of the slope is taken as usual: a few peaks measure it poorly, and too flat a one costs many alarms."""
    joining_ranks: tuple[int, ...] = (6,)
    """The tail is fitted from the mean of these. Down to the middle one, the rate is counted."""


GAUSSIAN = Tail()


def calibrate(ops: Ops, margins: Array, hours: float, known: Tail = GAUSSIAN) -> Array:
    """The knots for `rate_scores`: peaks at the rates that their ranks give, then points on the fitted tail."""
    count, counted, joining = margins.shape[0], KNOTS - len(TAIL_RATES), np.array(known.joining_ranks)
    ranked = ops.top_k(margins, count)[0]

    def height(ranks: Array) -> Array:
        return ops.mean(ops.take(ranked, ranks - 1), 0, True)

    def deviations(per_hour: Array) -> Array:
        return np.sqrt(np.log(known.trials_per_hour / per_hour))

    def expected(ranks: Array) -> float:
        return float(np.mean(deviations((ranks - 0.45) / hours)))

    # The small additions keep the knots apart when peaks tie.
    slope = (height(HIGH_RANKS) - height(LOW_RANKS)) / (expected(HIGH_RANKS) - expected(LOW_RANKS)) + 1e-3
    slope = slope * (1 - known.usual_share) + known.usual_slope * known.usual_share
    ranks = np.rint(np.geomspace(0.8 * count, joining[len(joining) // 2], counted)).astype(np.int64)
    apart = np.arange(KNOTS, dtype=np.float32) * 1e-4
    knots = ops.take(ranked, ranks - 1) + apart[:counted]
    tail = height(joining) + slope * (deviations(TAIL_RATES) - expected(joining)).astype(np.float32)
    tail = ops.maximum(tail + apart[counted - 1], knots[-1:] + apart[1 : 1 + len(TAIL_RATES)])
    scores = np.log10(1 / np.concatenate([ranks / hours, TAIL_RATES])).astype(np.float32)
    return ops.stack((ops.concat((knots, tail)), scores))
