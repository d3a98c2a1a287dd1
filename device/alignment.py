"""Dynamic time warping of recent frames onto a keyword's template.

A template has the same number of rows whatever its length, and the stream is sampled twice a row. Each row
then lands one to four columns after the last, which is half to twice the enrolled pace.
"""

from collections.abc import Callable

import numpy as np

from earmark.device.ops import NEVER, Array, Ops

ROWS = 32
COLUMNS = 144
HISTORY_FRAMES = 200
END_FRAMES = 12
"""A match must end within this many of the newest frames."""
LONGEST_STEP = 4
_SLACK = COLUMNS - ROWS + 1
"""Row r can only land on this many columns, from column r on. Counted from there, a step is zero to three."""


def _best_path(ops: Ops, similarity: Array, may_end: Array) -> Array:
    """[batch, columns, rows] to each row's column on the best path, [batch, rows].

    The best path to a cell plus the best path from it is highest on the best path overall. So both directions
    run together, and nothing is traced back.
    """
    batch, rows, slack = similarity.shape[0], np.arange(ROWS), np.arange(_SLACK)
    cells = ops.asarray(rows[:, None] * (ROWS + 1)) + slack * ROWS
    # Each row going forwards lies beside the row that the backward pass has reached by then.
    turns = ops.reshape(ops.concat((cells, (ROWS * COLUMNS - 1) - cells), 1), (2 * ROWS, _SLACK))
    both = ops.take(ops.reshape(similarity, (batch, -1)), turns, 1)
    ending = ops.where(ops.take(may_end, COLUMNS - 1 - slack), 0.0, NEVER) * np.array([[0], [1]], np.float32)
    totals = [both[:, :2] + ending]
    for row in range(2, 2 * ROWS, 2):
        totals.append(ops.trailing_max(totals[-1], LONGEST_STEP) + both[:, row : row + 2])
    joined = ops.concat(totals, 1)
    to, beyond = ops.take(joined, 2 * rows, 1), ops.take(ops.take(joined, 2 * (ROWS - rows) - 1, 1), slack[::-1], 2)
    return ops.argmax(to + beyond - ops.take(both, 2 * rows, 1), 2) + rows


def align(ops: Ops, template: Array, length_frames: Array, frames_at: Callable[[Array], Array], newest: Array) -> Array:
    """[batch, rows]: the position of each template row, for matches that end just before `newest`."""
    ago = ops.round(np.arange(COLUMNS - 1, -1, -1, dtype=np.float32) * (length_frames / (2 * ROWS)))
    lags = ops.astype(ops.minimum(ago, HISTORY_FRAMES), np.int64)
    similarity = ops.matmul(frames_at(newest[:, None] - lags), ops.permute_dims(template, (1, 0)))
    return newest[:, None] - ops.take(lags, _best_path(ops, similarity, ago <= END_FRAMES))
