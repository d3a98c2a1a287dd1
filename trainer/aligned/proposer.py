"""Training the first stage, and using it to find a keyword's candidates on some embedded audio."""

from typing import NamedTuple

import numpy as np

from earmark.device.formats.int8 import Int8, dequantize, quantize
from earmark.device.methods.aligned.alignment import HISTORY_FRAMES
from earmark.device.methods.aligned.response import PARTS
from earmark.device.stages.ops import Array, Ops
from earmark.trainer.aligned.bagging import Negatives, train_bag
from earmark.trainer.aligned.embedded_audio import EmbeddedAudio
from earmark.trainer.aligned.voice.copies import Copies, too_early
from earmark.trainer.enrol.calibration import MIN_PEAKS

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

    def curve(self, embedded: EmbeddedAudio) -> Array:
        return embedded.curve(dequantize(self.ops, self.weights), self.shares) + self.bias

    def best(self, embedded: EmbeddedAudio, count: int) -> tuple[Array, Array]:
        """The embedded's curve, and where its `count` highest peaks are."""
        curve = self.curve(embedded)
        return curve, embedded.best_peaks(curve, count)[1]

    def at_ends(self, copies: Copies) -> tuple[Array, Array]:
        """The copies' curve, and where it is highest near the end of each."""
        curve = self.curve(copies.embedded)
        highest = self.ops.argmax(self.ops.take(curve, copies.ends[:, None] + NEAR_END), 1)
        return curve, copies.ends + self.ops.take(NEAR_END, highest)


def proposal_count(speech: EmbeddedAudio, per_hour: float = CALIBRATED_PER_HOUR) -> int:
    return max(round(per_hour * speech.hours), MIN_PEAKS)


def train_proposer(
    ops: Ops, random: np.random.Generator, shares: Array, positives: Copies, bank: EmbeddedAudio, speech: EmbeddedAudio
) -> Proposer:
    """Learn against the bank's most keyword-like windows, and set the threshold by counting peaks in `speech`."""
    wanted = positives.embedded.histograms(shares, positives.ends)
    ordinary = bank.histograms(shares, random.integers(HISTORY_FRAMES, bank.length, size=ORDINARY_NEGATIVES))
    first_guess = ops.reshape(ops.mean(wanted, 0) - ops.mean(ordinary, 0), (-1, PARTS))
    hard = bank.histograms(shares, bank.best_peaks(bank.curve(first_guess, shares), HARD_NEGATIVES)[1])
    unfinished = positives.embedded.histograms(shares, too_early(ops, random, positives, EARLY_SHARES))
    members = train_bag(ops, random, wanted, COST, [Negatives(kind, COST) for kind in (ordinary, hard, unfinished)])
    weights = quantize(ops, ops.reshape(ops.mean(members.weight, 1), (-1, PARTS)))
    curve = speech.curve(dequantize(ops, weights), shares)
    heights = speech.best_peaks(curve, proposal_count(speech, PROPOSALS_PER_HOUR))[0]
    return Proposer(ops, weights, shares, -heights[-1:])
