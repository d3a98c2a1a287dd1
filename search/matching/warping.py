"""Two kinds of dynamic time warping of a query's rows onto a recording, each over many places at once.

A place is the frame where a match's middle would be at the query's own pace. `windows` is the similarity of each row
to each frame around each place, [rows, offsets, places]. A match is a path's total similarity over the number of rows.

Each `bound` adds up every row's best cell within its reach. A path takes a cell within reach from every row, and any
further cells only lower its total, so no match is above its bound. Rounding cannot undo that: both sums run in the
same order, and a rounded sum never falls when a term rises. In distances, this is a lower bound.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import reduce
from typing import Protocol

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from earmark.device.stages.ops import NEVER, Array

END_SLACK = 3
"""A match may end this many frames before or after where the first pass put it."""


class Warp(Protocol):
    @property
    def nudges(self) -> tuple[int, ...]:
        """The places to try around one that the first pass found."""

    def offsets(self, rows: int) -> Array:
        """The frames of a window, from its place."""

    def curve(self, similarity: Array, floor: float) -> Array:
        """The match at each place whose whole window is in [rows, frames]. One below `floor` may come as NEVER."""

    def bound(self, windows: Array) -> Array: ...

    def best(self, windows: Array) -> tuple[Array, Array]:
        """Each window's match, and its path: a column for each row, [places, rows]."""

    def places(self, paths: Array) -> Array: ...


def _mean(rows: Iterable[Array], count: int) -> Array:
    return reduce(np.add, rows) / np.float32(count)


class Subsequence:
    """It may start anywhere. Each row moves on by up to two frames, and never stays twice: half to twice the pace."""

    nudges = (0,)

    def offsets(self, rows: int) -> Array:
        return np.arange(2 - 2 * rows - END_SLACK, END_SLACK + 1) + rows // 2

    def _totals(self, similarity: Array) -> Iterator[tuple[Array, Array]]:
        """For each row, the best total of the paths that have just moved, and of all paths."""
        moved = best = similarity[0]
        yield moved, best
        for row in similarity[1:]:
            stayed, moved = moved + row, np.empty_like(row)
            moved[0], moved[1] = NEVER, best[0]
            np.maximum(best[1:-1], best[:-2], out=moved[2:])
            moved += row
            best = np.maximum(moved, stayed, out=stayed)
            yield moved, best

    def curve(self, similarity: Array, floor: float) -> Array:
        # Neighbouring places share nearly all their cells, so there is nothing to gain by skipping one.
        rows = len(similarity)
        for _, best in self._totals(similarity):
            ends = best
        return ends[2 * rows - 2 + END_SLACK : -END_SLACK] / np.float32(rows)

    def bound(self, windows: Array) -> Array:
        rows, width, _ = windows.shape
        return _mean((cells[2 * n : width - (rows - 1 - n) // 2].max(0) for n, cells in enumerate(windows)), rows)

    def best(self, windows: Array) -> tuple[Array, Array]:
        (rows, width, count), totals = windows.shape, list(self._totals(windows))
        each, first_end = np.arange(count), width - 2 * END_SLACK - 1
        column = first_end + totals[-1][1][first_end:].argmax(0)
        matches, path, stayed = totals[-1][1][column, each] / np.float32(rows), [column], np.zeros(count, bool)
        for (moved, best), (_, before) in zip(totals[:0:-1], totals[-2::-1], strict=True):
            stayed = ~stayed & (best[column, each] > moved[column, each])
            column = column - ~stayed * (1 + (before[column - 2, each] > before[column - 1, each]))
            path.append(column)
        return matches, np.stack(path[::-1], 1)

    def places(self, paths: Array) -> Array:
        return paths[:, -1] - paths.shape[1] // 2


@dataclass(frozen=True)
class Segmental:
    """It starts every `reach` frames, and stays within `reach` of the diagonal. Similarities must not be above 0."""

    reach: int

    @property
    def nudges(self) -> tuple[int, ...]:
        return 0, -self.reach, self.reach

    def offsets(self, rows: int) -> Array:
        return np.arange(-self.reach, rows + self.reach) - rows // 2

    def _band(self, windows: Array) -> Array:
        """A view of the cells near the diagonal, [rows, 2 * reach + 1, places]."""
        return sliding_window_view(windows, 2 * self.reach + 1, 1).diagonal().T

    def _totals(self, band: Array) -> Array:
        totals = np.full((len(band), 2 * self.reach + 2, band.shape[2]), NEVER, np.float32)
        totals[0, self.reach : -1] = band[0, self.reach :].cumsum(0)
        for cells, before, row in zip(band[1:], totals[:-1], totals[1:], strict=True):
            row[:-1] = np.maximum(before[:-1], before[1:]) + cells
            for step in range(1, len(cells)):
                np.maximum(row[step], row[step - 1] + cells[step], out=row[step])
        return totals

    def curve(self, similarity: Array, floor: float) -> Array:
        rows = len(similarity)
        every = sliding_window_view(similarity, rows + 2 * self.reach, 1).transpose(0, 2, 1)
        windows, curve = every[..., :: self.reach], np.full(every.shape[2], NEVER, np.float32)
        hopeful = np.flatnonzero(self.bound(windows) >= floor) if floor > NEVER else np.arange(windows.shape[2])
        curve[hopeful * self.reach] = self._totals(self._band(windows)[..., hopeful])[-1].max(0) / np.float32(rows)
        return curve

    def bound(self, windows: Array) -> Array:
        return _mean((reduce(np.maximum, cells) for cells in self._band(windows)), len(windows))

    def best(self, windows: Array) -> tuple[Array, Array]:
        (rows, _, count), totals = windows.shape, self._totals(self._band(windows))
        each, steps = np.arange(count), np.arange(2 * self.reach + 1)[:, None]
        step, path = totals[-1].argmax(0), []
        for row in range(rows - 1, 0, -1):
            path.append(row + step)
            before = totals[row - 1]
            # The path came into this row at the last cell that is no better reached from its left.
            came_in = np.maximum(before[:-1], before[1:]) >= np.roll(totals[row], 1, 0)[:-1]
            step = np.where(came_in & (steps <= step), steps, 0).max(0)
            step = step + (before[step + 1, each] > before[step, each])
        return totals[-1].max(0) / np.float32(rows), np.stack([np.full(count, self.reach), *path[::-1]], 1)

    def places(self, paths: Array) -> Array:
        return paths[:, 0] + paths.shape[1] // 2
