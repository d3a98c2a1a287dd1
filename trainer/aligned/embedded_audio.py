"""A stretch of encoded audio, searched all at once with the stages that listen block by block."""

from collections.abc import Callable

import numpy as np

from earmark.device.encoders.network import FRAME_S
from earmark.device.formats.int8 import Int8, unit_int8
from earmark.device.methods.aligned import response
from earmark.device.methods.aligned.alignment import HISTORY_FRAMES, align
from earmark.device.methods.aligned.model import Network
from earmark.device.methods.aligned.vote import describe
from earmark.device.stages.ops import NEVER, Array
from earmark.trainer.aligned.batches import in_batches

CURVE_STEPS = response.WINDOW_FRAMES
PIECE_FRAMES = 16 * CURVE_STEPS
PIECE_CANDIDATES = 16


class EmbeddedAudio:
    """Position `HISTORY_FRAMES` is the first frame, which also stands in for those before it.

    The work is done in pieces, and stored frames stay int8, so that little is in memory at a time.
    """

    def __init__(self, network: Network, frames: Array | Int8) -> None:
        self._network, self._ops = network, network.ops
        self._scale: Array | None = frames.scale if isinstance(frames, Int8) else None
        self._frames: Array = self._ops.asarray(frames.values if isinstance(frames, Int8) else frames)
        self.hours = self._frames.shape[0] * FRAME_S / 3600
        self.length = HISTORY_FRAMES + self._frames.shape[0]

    def at(self, positions: Array) -> Array:
        ops = self._ops
        frames = ops.take(self._frames, ops.clip(positions - HISTORY_FRAMES, 0, self._frames.shape[0] - 1))
        return frames if self._scale is None else ops.dequantize(frames, self._scale)

    def _along(self, function: Callable[[Array], Array], before: int, after: int = 0) -> Array:
        """`function` of the positions in each piece and around it, joined."""
        size = min(PIECE_FRAMES, -(-self.length // CURVE_STEPS) * CURVE_STEPS)
        around, starts = np.arange(-before, size + after), np.arange(0, self.length, size)
        return self._ops.reshape(self._ops.map(lambda start: function(start + around), starts), (-1,))[: self.length]

    def _each(self, function: Callable[[Array], Array], positions: Array) -> Array:
        return in_batches(self._ops, function, positions, PIECE_CANDIDATES)

    def curve(self, weights: Array, shares: Array) -> Array:
        """The response at every position to these first-stage weights."""
        ops, spread = self._ops, response.spreading(self._ops, shares, CURVE_STEPS)

        def piece(positions: Array) -> Array:
            weighed = self._network.posteriors(self.at(positions)) @ weights
            sums = response.contributions(ops, ops.reshape(weighed, (-1, CURVE_STEPS, response.PARTS)), spread)
            carried = sums[1:, : CURVE_STEPS - 1] + sums[:-1, CURVE_STEPS:]
            return ops.concat((carried, sums[1:, CURVE_STEPS - 1 : CURVE_STEPS]), 1)

        return self._along(piece, CURVE_STEPS)

    def best_peaks(self, curve: Array, count: int) -> tuple[Array, Array]:
        """The heights and positions of the highest peaks. If there are too few, the rest have height NEVER."""
        ops, before, after = self._ops, response.PEAK_BEFORE_FRAMES, response.PEAK_AFTER_FRAMES

        def piece(positions: Array) -> Array:
            near = ops.take(curve, ops.clip(positions, 0, self.length - 1))
            return ops.where(response.peaks(ops, near[:, None], NEVER)[:, 0], near[before:-after], NEVER)

        heights = self._along(piece, before, after)[HISTORY_FRAMES:-after]
        heights, positions = ops.top_k(heights, min(count, heights.shape[0]))
        return heights, positions + HISTORY_FRAMES

    def histograms(self, shares: Array, ends: Array) -> Array:
        """[batch, components * parts]: the ordered histograms of the windows that end at `ends`."""
        ops, parts = self._ops, self._ops.permute_dims(shares, (1, 0))

        def piece(own: Array) -> Array:
            posteriors = self._network.posteriors(self.at(own[:, None] + np.arange(1 - response.WINDOW_FRAMES, 1)))
            return ops.reshape(ops.permute_dims(parts @ posteriors, (0, 2, 1)), (own.shape[0], -1))

        return self._each(piece, ends)

    def paths(self, template: Array, length_frames: Array, peaks: Array) -> Array:
        """[batch, rows]: the positions that match the template's rows, for candidates with these peaks."""
        newest, skips = peaks + response.PEAK_AFTER_FRAMES, self._network.is_guarded
        return self._each(lambda own: align(self._ops, template, length_frames, self.at, own, skips), newest)

    def aligned(self, template: Array, length_frames: Array, peaks: Array) -> Array:
        return self.at(self.paths(template, length_frames, peaks))

    def candidates(self, template: Array, length_frames: Array, curve: Array, peaks: Array) -> Array:
        """What the members will see of the candidates with these peaks, in steps of `UNIT_STEP`."""

        def piece(own: Array) -> Array:
            aligned = self.aligned(template, length_frames, own)
            return unit_int8(self._ops, describe(self._network, aligned, curve, own + response.PEAK_AFTER_FRAMES))

        return self._each(piece, peaks)
