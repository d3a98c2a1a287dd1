"""The same filters look at every patch of bands. A block filters each channel over time, then mixes them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import ClassVar

import numpy as np

from earmark.device.encoders.network import STRIDE, EncoderShape, Layer
from earmark.device.stages.ops import Array, Ops

PATCH_STEP = 4
"""A patch starts every so many bands, and is twice as wide."""


@dataclass(frozen=True)
class SeparableShape(EncoderShape):
    format_version: ClassVar[int] = 3
    patch_filters: int
    hidden: int

    def is_sound(self, bands: int) -> bool:
        return super().is_sound(bands) and bands % PATCH_STEP == 0

    def weight_shapes(self, bands: int) -> list[tuple[int, int]]:
        patches = [(self.stacked * 2 * PATCH_STEP, self.patch_filters)]
        patches += [((bands // PATCH_STEP - 1) * self.patch_filters, self.channels)]
        block = [(self.kernel, self.channels), (self.channels, self.hidden), (self.hidden, self.channels)]
        return [*patches, *block * len(self.dilations), (self.channels, self.outputs)]

    def stem(self, ops: Ops, layers: Iterator[Layer], log_mel: Array) -> Array:
        *batch, hops, bands = log_mel.shape
        firsts, offsets = _patch_places(hops, bands // PATCH_STEP, self.stacked)
        groups = ops.reshape(log_mel, (*batch, -1, PATCH_STEP))
        patches = ops.take(groups, ops.asarray(firsts) + offsets, -2)
        found = ops.relu(ops.linear(ops.reshape(patches, (-1, offsets.shape[1] * PATCH_STEP)), *next(layers)))
        return ops.linear(ops.reshape(found, (*batch, len(firsts), -1)), *next(layers))

    def block(self, ops: Ops, layers: Iterator[Layer], rows: Array, dilation: int) -> Array:
        # The next layer's bias does the work of this one's, which stays zero.
        filtered = ops.filter_channels(rows, next(layers).weight, dilation)
        return ops.linear(ops.relu(ops.linear(filtered, *next(layers))), *next(layers))


@lru_cache(maxsize=16)
def _patch_places(hops: int, groups: int, stacked: int) -> tuple[Array, Array]:
    """Counted in groups of bands: where each frame starts, [frames, 1, 1], and its patches from there."""
    within = (np.arange(stacked)[:, None] * groups + np.arange(2)).reshape(-1)
    return np.arange(0, hops - stacked + 1, STRIDE)[:, None, None] * groups, np.arange(groups - 1)[:, None] + within
