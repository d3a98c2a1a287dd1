"""A shard's frames end to end, and where a query matches them. The work is done in pieces, to keep memory small."""

from collections.abc import Sequence

import numpy as np

from earmark.device.stages.ops import NEVER, Array
from earmark.search.hits import Hit
from earmark.search.index.shards import Part
from earmark.search.matching.search_method import Space

PIECE_CELLS = 1 << 18
PIECE_GRID = 600
"""Pieces are multiples of this, so that segmental DTW's starts are evenly spaced across them."""
LONGEST_PAUSE_S = 0.5
"""Where a method drops silence, no match runs across more of it than this."""


def _peaks(curve: Array, radius: int, floor: float) -> Array:
    """The places from `floor` up that are the highest within `radius`."""
    walled = np.pad(curve, radius, constant_values=NEVER)
    rises = (curve > walled[radius - 1 : -radius - 1]) & (curve >= walled[radius + 1 :][: len(curve)])
    places = np.flatnonzero(rises & (curve >= floor))
    for step in (*range(-radius, -1), *range(2, radius + 1)):
        places = places[curve[places] >= walled[places + radius + step]]
    return places


class Stretch:
    """Positions count the frames that the method searches."""

    def __init__(self, space: Space, parts: Sequence[Part]) -> None:
        searched = [space.searched(part.stored) for part in parts]
        self._space, self._files = space, [part.file for part in parts]
        pairs = list(zip(parts, searched, strict=True))
        self._stored = np.concatenate([p.stored if len(own) == len(p.stored) else p.stored[own] for p, own in pairs])
        self._times = np.concatenate([part.first_frame + own for part, own in pairs])
        self._part_ends = np.cumsum([len(own) for own in searched])
        pauses = np.flatnonzero(np.diff(self._times) > LONGEST_PAUSE_S / space.frame_s) + 1
        self._fences = np.sort(np.concatenate(([0], self._part_ends, pauses)))
        self.length = len(self._stored)
        self.hours = self.length * space.frame_s / 3600

    def at(self, positions: Array) -> Array:
        frames = self._space.frames(self._stored.take(positions.ravel(), 0, mode="clip"))
        return frames.reshape(*positions.shape, frames.shape[-1])

    def peaks(self, rows: Array, stride: int, floor: float, prune: bool) -> tuple[Array, Array]:
        """The first pass, on every `stride`-th row and frame: the peaks' matches from `floor` up, and their places."""
        space, rows, places = self._space, rows[::stride], -(-self.length // stride)
        offsets, size = space.warp.offsets(len(rows)), -(-PIECE_CELLS // max(rows.shape) // PIECE_GRID) * PIECE_GRID
        pieces = []
        for start in range(0, places, size):
            positions = np.arange(start + offsets[0], min(start + size, places) + offsets[-1]) * stride
            pieces.append(space.warp.curve(space.similarity(rows, self.at(positions)), floor if prune else NEVER))
        curve = np.concatenate(pieces)
        peaks = _peaks(curve, max(len(rows) // 2, 1), floor)
        return curve[peaks], peaks * stride

    def _aligned(self, rows: Array, places: Array, floor: float) -> tuple[Array, Array]:
        warp, tries = self._space.warp, len(self._space.warp.nudges)
        places = places.clip(0, self.length - 1)
        fence = self._fences.searchsorted(places, "right").repeat(tries)
        positions = warp.offsets(len(rows))[:, None] + (places[:, None] + warp.nudges).ravel()
        positions = positions.clip(self._fences[fence - 1], self._fences[fence] - 1)
        windows = self._space.similarity(rows, self.at(positions.ravel())).reshape(len(rows), *positions.shape)
        each = np.arange(len(fence))
        hopeful = each[warp.bound(windows) >= floor] if floor > NEVER else each
        matches, columns = np.full(len(each), NEVER, np.float32), np.zeros((len(each), len(rows)), int)
        matches[hopeful], columns[hopeful] = warp.best(windows.take(hopeful, 2))
        best = each[::tries] + matches.reshape(-1, tries).argmax(1)
        return matches[best], positions[columns[best], best[:, None]]

    def aligned(self, rows: Array, places: Array, floor: float = NEVER) -> tuple[Array, Array]:
        """The second pass: the best match near each place, within one recording, and its position for each row.

        DTW is skipped where the bound shows that the match is below `floor`, and that match comes as NEVER.
        """
        warp = self._space.warp
        size = max(PIECE_CELLS // (max(rows.shape) * len(warp.offsets(len(rows))) * len(warp.nudges)), 1)
        pieces = [self._aligned(rows, places[at : at + size], floor) for at in range(0, len(places) or 1, size)]
        return np.concatenate([matches for matches, _ in pieces]), np.concatenate([paths for _, paths in pieces])

    def hit(self, path: Array, score: float) -> Hit:
        start, end = (self._times[path[[0, -1]]] + np.array([0, 1])) * self._space.frame_s
        file = self._files[self._part_ends.searchsorted(path[0], "right")]
        return Hit(file, round(float(start), 2), round(float(end), 2), round(float(score), 3))
