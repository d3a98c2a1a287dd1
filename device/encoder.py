"""Log-mel frames to one embedding every 20 ms: a causal stack of residual blocks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import ClassVar, NamedTuple

import numpy as np

from earmark.device.features import HOP_SAMPLES, SAMPLE_RATE
from earmark.device.ops import Array, Ops

STRIDE = 2
FRAME_SAMPLES = STRIDE * HOP_SAMPLES
FRAME_S = FRAME_SAMPLES / SAMPLE_RATE
PATCH_STEP = 4
"""A patch starts every so many bands, and is twice as wide."""


class Layer(NamedTuple):
    weight: Array
    bias: Array


@dataclass(frozen=True)
class EncoderShape:
    """Each block is one full convolution over time. Keywords of format 1 carry this kind."""

    format_version: ClassVar[int] = 1
    stacked: int
    """Log-mel frames that the first layer sees at once."""
    channels: int
    kernel: int
    dilations: tuple[int, ...]
    outputs: int
    lag_frames: int
    """An embedding describes the sound this long before the newest sample."""

    def weight_shapes(self, bands: int) -> list[tuple[int, int]]:
        convolutions = [(self.kernel * self.channels, self.channels)] * len(self.dilations)
        return [(self.stacked * bands, self.channels), *convolutions, (self.channels, self.outputs)]

    def blank_state(self, bands: int, *batch: int) -> list[Array]:
        shapes = [(self.stacked - STRIDE, bands), *(((self.kernel - 1) * d, self.channels) for d in self.dilations)]
        return [np.zeros((*batch, *shape), np.float32) for shape in shapes]

    @property
    def memory_frames(self) -> int:
        """After this many frames the output no longer depends on the state it started from."""
        return self.stacked + (self.kernel - 1) * sum(self.dilations)

    def stem(self, ops: Ops, layers: Iterator[Layer], log_mel: Array) -> Array:
        return ops.linear(ops.windows(log_mel, self.stacked, STRIDE), *next(layers))

    def block(self, ops: Ops, layers: Iterator[Layer], rows: Array, dilation: int) -> Array:
        return ops.relu(ops.linear(ops.windows(rows, self.kernel, 1, dilation), *next(layers)))


@dataclass(frozen=True)
class SeparableShape(EncoderShape):
    """The same filters look at every patch of bands. A block filters each channel over time, then mixes them."""

    format_version: ClassVar[int] = 3
    patch_filters: int
    hidden: int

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


def encode(
    ops: Ops, shape: EncoderShape, layers: Sequence[Layer], state: Sequence[Array], log_mel: Array
) -> tuple[list[Array], Array]:
    """The embeddings, before they are brought to unit length."""
    rows, past = ops.continued(state[0], log_mel)
    pasts, ahead = [past], iter(layers)
    hidden = shape.stem(ops, ahead, rows)
    for dilation, past in zip(shape.dilations, state[1:], strict=True):
        rows, past = ops.continued(past, hidden)
        pasts.append(past)
        hidden = hidden + shape.block(ops, ahead, rows, dilation)
    return pasts, ops.linear(hidden, *next(ahead))
