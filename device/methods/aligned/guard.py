"""The guard on a keyword's ending: where that was clearly heard, it must fit about as well as in the takes.

The dial is calibrated on strangers' speech, so a word that is broken off, or only begins like the keyword, passes it
easily. Noise, echo or another talker can spoil the real keyword's ending too, so the guard then stands down.
"""

import numpy as np

from earmark.device.encoders.clarity import clarity
from earmark.device.methods.aligned.alignment import ROWS
from earmark.device.stages.ops import Array, Ops

ENDING_ROWS, LEAST_SPREAD = 7, 0.03
CLARITY_ROWS = 6
"""Clarity is judged best in the moment after a word."""
LEEWAY, CLEAR, MUDDY_LEEWAY = 1.0, 0.8, 7.0
"""The ending may fall short by so many spreads; and by so many more for each unit of clarity below `CLEAR`."""
DOUBT_PER_SPREAD, MOST_DOUBT, DOUBTED_SCORE = 1.5, 0.95, -0.5
"""Doubt takes away that share of a score's lead over this one. So a loose dial keeps its meaning."""
UNGUARDED = np.zeros((2, ROWS), np.float32)


def ending_table(ops: Ops, usual: Array, copies: Array, last_row: Array) -> Array:
    """[2, rows]: each row's `usual` similarity, over a weight that falls as the `copies` vary there."""
    apart, before_last = copies - ops.mean(copies, 0), last_row - np.arange(ROWS, dtype=np.float32)
    spread = ops.sqrt(ops.mean(apart * apart, 0)) + LEAST_SPREAD
    return ops.stack(
        (usual, ops.where((before_last >= 0) & (before_last < ENDING_ROWS), 1 / ENDING_ROWS / spread, 0.0))
    )


def guarded(ops: Ops, scores: Array, aligned: Array, template: Array, ending: Array) -> Array:
    """[batch, members] scores, lowered where the `aligned` frames end unlike the template."""
    shortfall = ops.sum((ending[0] - ops.sum(aligned * template, 2)) * ending[1], 1, True)
    muddiness = ops.relu(CLEAR - clarity(ops.mean(aligned[:, -CLARITY_ROWS:, -1], 1, True)))
    doubt = ops.clip((shortfall - LEEWAY - muddiness * MUDDY_LEEWAY) * DOUBT_PER_SPREAD, 0.0, MOST_DOUBT)
    return scores - ops.relu(scores - DOUBTED_SCORE) * doubt
