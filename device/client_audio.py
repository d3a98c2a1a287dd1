"""A client's PCM, in its own format, to the one format that all of a server's Spotters take."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from earmark.device.chunks import as_pcm
from earmark.device.errors import EarmarkError
from earmark.device.features import SAMPLE_RATE
from earmark.device.ops import Array
from earmark.device.resampling import MAX_CHANNELS, MAX_RATE, MIN_RATE, ResampledStream, Resampler

CD_RATES = (11_025, 22_050, 44_100, 88_200, 176_400)
"""With whole kilohertz, the rates in use. An odd one could need a filter of 20 MB."""
BLOCK_SAMPLES = 640
"""Every Spotter's block is a multiple of this, so converting adds no wait."""


class Format(NamedTuple):
    rate: int
    width: int
    channels: int

    @property
    def frame_bytes(self) -> int:
        return self.width * self.channels

    def check(self) -> None:
        if any(type(number) is not int for number in self):
            raise EarmarkError("the audio's format is incomplete; give rate, width and channels as whole numbers")
        if not (MIN_RATE <= self.rate <= MAX_RATE and (self.rate % 1000 == 0 or self.rate in CD_RATES)):
            raise EarmarkError(f"a sample rate of {self.rate} Hz is not supported; send 16000, 44100 or 48000")
        if not 1 <= self.width <= 4:
            raise EarmarkError(f"samples of {self.width} bytes are not supported; send a width of 1 to 4")
        if not 1 <= self.channels <= MAX_CHANNELS:
            raise EarmarkError(f"{self.channels} channels are not supported; send 1 to {MAX_CHANNELS}")


NATIVE = Format(SAMPLE_RATE, 2, 1)


@lru_cache(maxsize=8)
def _resampler(rate: int) -> Resampler:
    return Resampler(rate, 1, BLOCK_SAMPLES)


def _floats(pcm: bytes, width: int) -> Array:
    """As in a WAV file, 8-bit samples are unsigned and wider ones are signed."""
    samples = np.frombuffer(pcm, np.uint8).reshape(-1, width)
    wide = np.zeros((len(samples), 4), np.uint8)
    wide[:, -width:] = samples ^ 0x80 if width == 1 else samples
    return wide.view("<i4").astype(np.float32) / 2**31


class Converter:
    """To `NATIVE`. The stream may be cut anywhere, even inside a sample."""

    def __init__(self, format: Format) -> None:
        self.format, self._part_frame = format, b""
        self._stream = ResampledStream(_resampler(format.rate))

    def convert(self, pcm: bytes) -> bytes:
        if self.format == NATIVE and not (self._part_frame or len(pcm) % 2):
            return pcm
        pcm = self._part_frame + pcm
        whole = len(pcm) - len(pcm) % self.format.frame_bytes
        self._part_frame = pcm[whole:]
        mono = _floats(pcm[:whole], self.format.width).reshape(-1, self.format.channels).mean(1)
        return as_pcm(mono) if self.format.rate == SAMPLE_RATE else self._resampled(mono)

    def rest(self) -> bytes:
        """At the end of the stream, what the unfinished block holds."""
        filled, size = self._stream.blocks.filled, len(self._stream.blocks.block)
        return self._resampled(np.zeros(size - filled, np.float32)) if filled else b""

    def _resampled(self, mono: Array) -> bytes:
        return b"".join(map(as_pcm, self._stream(mono)))
