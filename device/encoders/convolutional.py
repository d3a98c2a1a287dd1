"""Each block is one full convolution over time. Keywords of format 1 carry this kind."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

from earmark.device.encoders.network import STRIDE, EncoderShape, Layer
from earmark.device.stages.ops import Array, Ops


@dataclass(frozen=True)
class ConvolutionalShape(EncoderShape):
    format_version: ClassVar[int] = 1

    def weight_shapes(self, bands: int) -> list[tuple[int, int]]:
        convolutions = [(self.kernel * self.channels, self.channels)] * len(self.dilations)
        return [(self.stacked * bands, self.channels), *convolutions, (self.channels, self.outputs)]

    def stem(self, ops: Ops, layers: Iterator[Layer], log_mel: Array) -> Array:
        return ops.linear(ops.windows(log_mel, self.stacked, STRIDE), *next(layers))

    def block(self, ops: Ops, layers: Iterator[Layer], rows: Array, dilation: int) -> Array:
        return ops.relu(ops.linear(ops.windows(rows, self.kernel, 1, dilation), *next(layers)))
