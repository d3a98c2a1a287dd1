"""Dynamic time warping of recent frames onto a keyword's template.

A template has the same number of rows whatever its length, and the stream is sampled twice a row. Each row
then lands one to four columns after the last, which is half to twice the enrolled pace. A pause counts
for less time than it lasts, so a keyword may have one between its words.
"""

from collections.abc import Callable

import numpy as np

from earmark.device.stages.ops import NEVER, Array, Ops

ROWS = 32
COLUMNS = 144
HISTORY_FRAMES = 200
END_FRAMES = 12
"""A match must end within this many of the newest frames."""
LONGEST_STEP = 4
_SLACK = COLUMNS - ROWS + 1
"""Row r can only land on this many columns, from column r on. Counted from there, a step is zero to three."""
PAUSE_SHARE, MOST_SKIPPED_FRAMES = 0.1, 22
"""What a frame counts for if it is both still and unlike the word. Words much further apart are no phrase."""
STILL, MOVING = 0.08, 0.25
"""Distances from the last frame but one."""
UNLIKE, LIKE, EDGE_ROWS = 0.55, 0.75, 4
"""Similarities to the nearest row, less those at the edges. A long vowel is still too, as is a take's own pause."""
_NEWEST = (np.arange(HISTORY_FRAMES - 1) < 20).astype(np.float32)
"""These count in full, as the template's last rows are of the silence after the word."""


def _reversed(ops: Ops, cells: Array) -> Array:
    return ops.reshape(ops.reshape(cells, (cells.shape[0], -1))[:, ::-1], cells.shape)


def _best_path(ops: Ops, similarity: Array, may_end: Array) -> Array:
    """[batch, columns, rows] to each row's column on the best path, [batch, rows].

    The best path to a cell plus the best path from it is highest on the best path overall. So both directions
    run together, and nothing is traced back.
    """
    batch = similarity.shape[0]
    by_row = ops.reshape(ops.permute_dims(similarity, (0, 2, 1)), (batch, -1))
    # Read in rows one longer, each row starts one column later.
    skewed = ops.reshape(ops.concat((by_row, by_row[:, :ROWS]), 1), (batch, ROWS, COLUMNS + 1))[:, :, :_SLACK]
    # Each row going forwards lies beside the row that the backward pass has reached by then.
    first, *rest = ops.split(ops.reshape(ops.concat((skewed, _reversed(ops, skewed)), 2), (batch, -1, _SLACK)), ROWS, 1)
    totals = [first + ops.astype(~may_end[::-1][:_SLACK], np.float32) * np.array([[0], [NEVER]], np.float32)]
    for pair in rest:
        totals.append(ops.trailing_max(totals[-1], LONGEST_STEP) + pair)
    to, beyond = ops.split(ops.reshape(ops.concat(totals, 1), (batch, ROWS, -1)), 2, 2)
    return ops.argmax(to + _reversed(ops, beyond) - skewed, 2) + np.arange(ROWS)


def _lags_across_pauses(ops: Ops, frames: Array, template: Array, ago: Array) -> Array:
    """[batch, columns]: how far back each column is in `frames`, newest first, if pauses count for less."""
    change = 1 - ops.sum(frames[:, :-2] * frames[:, 2:], 2)
    likeness = ops.max(ops.matmul(frames[:, :-2], ops.permute_dims(template[EDGE_ROWS:-EDGE_ROWS], (1, 0))), 2)
    counts = ops.maximum((change - STILL) / (MOVING - STILL), (likeness - UNLIKE) / (LIKE - UNLIKE))
    counts = ops.maximum(ops.clip(counts, PAUSE_SHARE, 1.0), _NEWEST)
    least_passed = np.arange(HISTORY_FRAMES - 1, dtype=np.float32) + 0.5 - MOST_SKIPPED_FRAMES
    passed = ops.maximum(ops.cumulative_sum(counts, 1) - counts / 2, least_passed)
    return ops.count(passed[:, None] < ago[:, None], 2)


def align(
    ops: Ops,
    template: Array,
    length_frames: Array,
    frames_at: Callable[[Array], Array],
    newest: Array,
    skip_pauses: bool = False,
) -> Array:
    """[batch, rows]: the position of each template row, for matches that end just before `newest`."""
    ago = np.arange(COLUMNS - 1, -1, -1, dtype=np.float32) * (length_frames / (2 * ROWS))
    if skip_pauses:
        lags = _lags_across_pauses(ops, frames_at(newest[:, None] - np.arange(HISTORY_FRAMES + 1)), template, ago)
    else:
        lags = ops.minimum(ops.round(ago), HISTORY_FRAMES)
    columns = newest[:, None] - ops.astype(lags, np.int64)
    similarity = ops.matmul(frames_at(columns), ops.permute_dims(template, (1, 0)))
    return ops.take_along_axis(columns, _best_path(ops, similarity, ops.round(ago) <= END_FRAMES), 1)
