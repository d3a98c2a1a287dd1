"""Chunks of any length and sample type to blocks of one length."""

from collections.abc import Iterator
from copy import copy
from typing import Any

import numpy as np
from numpy.typing import NDArray

from earmark.device.errors import EarmarkError
from earmark.device.host.channels import check_channels, chosen_channel, mixed_down
from earmark.device.stages.ops import Array
from earmark.device.stages.resampling import Resampler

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


def _is_bytes(chunk: Chunk) -> bool:
    return chunk.format in ("B", "b", "c") if isinstance(chunk, memoryview) else isinstance(chunk, bytes | bytearray)


def as_pcm(chunk: Chunk) -> bytes:
    """As little-endian 16-bit samples."""
    if _is_bytes(chunk):
        return bytes(chunk)
    samples = np.asarray(chunk)
    scaled = np.clip(np.rint(samples * 32768), -32768, 32767) if samples.dtype.kind == "f" else samples
    return scaled.astype("<i2").tobytes()


def pcm_floats(pcm: bytes, width: int) -> Array:
    """As in a WAV file, 8-bit samples are unsigned and wider ones are signed."""
    samples = np.frombuffer(pcm, np.uint8).reshape(-1, width)
    wide = np.zeros((len(samples), 4), np.uint8)
    wide[:, -width:] = samples ^ 0x80 if width == 1 else samples
    return wide.view("<i4").ravel().astype(np.float32) / 2**31


class Blocks:
    """Interleaved samples go in, and blocks of one channel come out."""

    def __init__(self, block_frames: int, channels: int = 1) -> None:
        self.channels, self._chosen = channels, chosen_channel.get()
        check_channels(channels, self._chosen, "the stream")
        self._held = np.zeros(block_frames * channels, np.float32)
        self.reset()

    def reset(self) -> None:
        self._filled, self._odd_byte = 0, b""
        self.length = len(self._held) // self.channels
        """Of the next block. It may be made shorter between blocks."""

    def twin(self) -> Blocks:
        twin = copy(self)
        twin._held = self._held.copy()
        return twin

    @property
    def waiting(self) -> float:
        """How much of the next block has come."""
        return self._filled / self.channels

    def _samples(self, chunk: Chunk) -> Array:
        if _is_bytes(chunk):
            data = self._odd_byte + bytes(chunk)
            self._odd_byte = data[len(data) & ~1 :]
            return np.frombuffer(data, "<i2", len(data) // 2)
        if not (samples := np.asarray(chunk)).ndim:
            raise TypeError(f"`chunk` must be bytes or an array of samples, not {type(chunk).__name__}")
        if samples.ndim != 1 and samples.shape[1:] != (self.channels,):
            raise EarmarkError(
                f"a chunk of shape {samples.shape} is not (samples, {self.channels}); give the Spotter `channels=`"
            )
        return samples.ravel()

    def fill(self, chunk: Chunk) -> Iterator[Array]:
        """The blocks that `chunk` completes. Each is good until the next is asked for."""
        samples, held = as_float(self._samples(chunk), "the chunk"), self._held
        while (end := self._filled + len(samples)) >= (size := self.length * self.channels):
            room = size - self._filled
            held[self._filled : size], samples, self._filled = samples[:room], samples[room:], 0
            yield (
                held[:size] if self.channels == 1 else mixed_down(held[:size].reshape(-1, self.channels), self._chosen)
            )
        if len(samples):
            held[self._filled : end], self._filled = samples, end

    def padded(self) -> Array:
        """The next block, with silence for what has not come."""
        return next(self.fill(np.zeros(self.length * self.channels - self._filled, np.float32)))


class ResampledStream:
    """One stream through a Resampler, outside any pipeline."""

    def __init__(self, resampler: Resampler, channels: int) -> None:
        self._blocks = Blocks(resampler.input_samples, channels)
        self._resample, self._past = resampler.in_numpy, resampler.silence()

    def _resampled(self, block: Array) -> Array:
        self._past, samples = self._resample(self._past, block)
        return samples.copy()

    def __call__(self, chunk: Chunk) -> Iterator[Array]:
        """The blocks that this chunk completes."""
        return map(self._resampled, self._blocks.fill(chunk))

    def rest(self) -> list[Array]:
        """At the end of the stream, the unfinished block."""
        return [self._resampled(self._blocks.padded())] if self._blocks.waiting else []
