"""Training the first stage, and using it to find a keyword's candidates on a reel."""

from typing import NamedTuple

import numpy as np

from earmark.device.alignment import HISTORY_FRAMES
from earmark.device.int8 import Int8, dequantize, quantize
from earmark.device.ops import Array, Ops
from earmark.device.response import PARTS
from earmark.trainer.bagging import Negatives, train_bag
from earmark.trainer.calibration import MIN_PEAKS
from earmark.trainer.copies import Copies, too_early
from earmark.trainer.reel import Reel

ORDINARY_NEGATIVES, HARD_NEGATIVES = 100, 300
COST = 1.0
PROPOSALS_PER_HOUR, CALIBRATED_PER_HOUR = 250, 400
"""Each proposal costs a vote. The dial is fitted to more, as a few weak peaks get high margins."""
EARLY_SHARES = (0.25, 1.4)
"""The curve should not peak part-way through the word, nor in the noise before it."""
NEAR_END = np.arange(-8, 5)


class Proposer(NamedTuple):
    ops: Ops
    weights: Int8
    shares: Array
    bias: Array

    def curve(self, reel: Reel) -> Array:
        return reel.curve(dequantize(self.ops, self.weights), self.shares) + self.bias

    def best(self, reel: Reel, count: int) -> tuple[Array, Array]:
        """The reel's curve, and where its `count` highest peaks are."""
        curve = self.curve(reel)
        return curve, reel.best_peaks(curve, count)[1]

    def at_ends(self, copies: Copies) -> tuple[Array, Array]:
        """The copies' curve, and where it is highest near the end of each."""
        curve = self.curve(copies.reel)
        highest = self.ops.argmax(self.ops.take(curve, copies.ends[:, None] + NEAR_END), 1)
        return curve, copies.ends + self.ops.take(NEAR_END, highest)


def proposal_count(speech: Reel, per_hour: float = CALIBRATED_PER_HOUR) -> int:
    return max(round(per_hour * speech.hours), MIN_PEAKS)


def train_proposer(
    ops: Ops, random: np.random.Generator, shares: Array, positives: Copies, bank: Reel, speech: Reel
) -> Proposer:
    """Learn against the bank's most keyword-like windows, and set the threshold by counting peaks in `speech`."""
    wanted = positives.reel.histograms(shares, positives.ends)
    ordinary = bank.histograms(shares, random.integers(HISTORY_FRAMES, bank.length, size=ORDINARY_NEGATIVES))
    first_guess = ops.reshape(ops.mean(wanted, 0) - ops.mean(ordinary, 0), (-1, PARTS))
    hard = bank.histograms(shares, bank.best_peaks(bank.curve(first_guess, shares), HARD_NEGATIVES)[1])
    unfinished = positives.reel.histograms(shares, too_early(ops, random, positives, EARLY_SHARES))
    members = train_bag(ops, random, wanted, COST, [Negatives(kind, COST) for kind in (ordinary, hard, unfinished)])
    weights = quantize(ops, ops.reshape(ops.mean(members.weight, 1), (-1, PARTS)))
    curve = speech.curve(dequantize(ops, weights), shares)
    heights = speech.best_peaks(curve, proposal_count(speech, PROPOSALS_PER_HOUR))[0]
    return Proposer(ops, weights, shares, -heights[-1:])
