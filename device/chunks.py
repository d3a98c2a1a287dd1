"""Chunks of any length and sample type to blocks of one length."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from earmark.device.errors import EarmarkError
from earmark.device.ops import Array

Chunk = bytes | bytearray | memoryview | NDArray[Any]
MAX_FLOAT = 64.0
"""Decoders and filters overshoot 1 a little. Far beyond it, the floats are on another scale."""
_INT16_SCALE = np.array(1 / 32768, np.float32)


def as_float(samples: Array, what: str) -> Array:
    """int16 or float samples as float32 with full scale at 1."""
    if samples.dtype.kind == "i" and samples.dtype.itemsize == 2:
        return samples.astype(np.float32) * _INT16_SCALE
    if samples.dtype.kind != "f":
        raise EarmarkError(f"{what} holds {samples.dtype} samples; give int16, or floats from -1 to 1")
    if samples.size and not np.abs(samples).max() <= MAX_FLOAT:
        raise EarmarkError(f"{what} holds NaN or values far outside -1 to 1; scale it to that range, or give int16")
    return samples.astype(np.float32, copy=False)


def as_pcm(samples: Array) -> bytes:
    """Floats as little-endian 16-bit samples."""
    return bytes(np.clip(np.rint(samples * 32768), -32768, 32767).astype("<i2").tobytes())


class Blocks:
    def __init__(self, block_samples: int, channels: int) -> None:
        self.block = np.zeros(block_samples, np.float32)
        self._channels = channels
        self.reset()

    def reset(self) -> None:
        self.filled, self._odd_byte = 0, b""
        self.size = len(self.block)
        """How much of `block` counts as full. It may change while that is empty."""

    def _samples(self, chunk: Chunk) -> Array:
        if isinstance(chunk, bytes | bytearray | memoryview):
            data = self._odd_byte + bytes(chunk)
            self._odd_byte = data[len(data) & ~1 :]
            return np.frombuffer(data, "<i2", len(data) // 2)
        samples = np.asarray(chunk)
        if samples.ndim != 1 and samples.shape[1:] != (self._channels,):
            raise EarmarkError(
                f"a chunk of shape {samples.shape} is not (samples, {self._channels}); give the Spotter `channels=`"
            )
        return samples.ravel()

    def fill(self, chunk: Chunk) -> Iterator[None]:
        """Copy `chunk` into `block`, pausing each time the block is full."""
        samples, block = as_float(self._samples(chunk), "the chunk"), self.block
        while (end := self.filled + len(samples)) >= self.size:
            room = self.size - self.filled
            block[self.filled : self.size], samples, self.filled = samples[:room], samples[room:], 0
            yield
        if len(samples):
            block[self.filled : end], self.filled = samples, end
