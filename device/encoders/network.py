"""Log-mel frames to one embedding every 20 ms: a causal stack of residual blocks."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from earmark.device.stages.features import HOP_SAMPLES, SAMPLE_RATE
from earmark.device.stages.ops import Array, Ops

STRIDE = 2
FRAME_SAMPLES = STRIDE * HOP_SAMPLES
FRAME_S = FRAME_SAMPLES / SAMPLE_RATE


class Layer(NamedTuple):
    weight: Array
    bias: Array


@dataclass(frozen=True)
class EncoderShape(ABC):
    """A kind of encoder is a subclass. Its fields are stored, and tell it from the other kinds."""

    format_version: ClassVar[int]
    tells_clarity: ClassVar[bool] = False
    stacked: int
    """Log-mel frames that the first layer sees at once."""
    channels: int
    kernel: int
    dilations: tuple[int, ...]
    outputs: int
    lag_frames: int
    """An embedding describes the sound this long before the newest sample."""

    def blank_state(self, bands: int, *batch: int) -> list[Array]:
        shapes = [(self.stacked - STRIDE, bands), *(((self.kernel - 1) * d, self.channels) for d in self.dilations)]
        return [np.zeros((*batch, *shape), np.float32) for shape in shapes]

    @property
    def memory_frames(self) -> int:
        """After this many frames the output no longer depends on the state it started from."""
        return self.stacked + (self.kernel - 1) * sum(self.dilations)

    def is_sound(self, bands: int) -> bool:
        """The tables' shapes hold the rest in check."""
        counts = [x for name, x in asdict(self).items() if name not in ("dilations", "lag_frames")] + list(
            self.dilations
        )
        whole = all(type(count) is int and count > 0 for count in counts) and type(self.lag_frames) is int
        return (
            whole
            and self.stacked > STRIDE
            and self.kernel > 1
            and self.memory_frames <= 1000
            and 0 <= self.lag_frames < 20
        )

    @abstractmethod
    def weight_shapes(self, bands: int) -> list[tuple[int, int]]: ...

    @abstractmethod
    def stem(self, ops: Ops, layers: Iterator[Layer], log_mel: Array) -> Array: ...

    @abstractmethod
    def block(self, ops: Ops, layers: Iterator[Layer], rows: Array, dilation: int) -> Array: ...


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
