"""A client's PCM, in its own format, to the one format that all of a server's Spotters take."""

from functools import lru_cache
from typing import NamedTuple

from earmark.device.errors import EarmarkError
from earmark.device.host.channels import MAX_CHANNELS
from earmark.device.host.chunks import ResampledStream, as_pcm, pcm_floats
from earmark.device.stages.features import SAMPLE_RATE
from earmark.device.stages.resampling import MAX_RATE, MIN_RATE, Resampler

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
    return Resampler(rate, BLOCK_SAMPLES)


class Converter:
    """To `NATIVE`. The stream may be cut anywhere, even inside a sample."""

    def __init__(self, format: Format) -> None:
        self.format, self._part_frame = format, b""
        self._stream = ResampledStream(_resampler(format.rate), format.channels)

    def convert(self, pcm: bytes) -> bytes:
        pcm = self._part_frame + pcm
        whole = len(pcm) - len(pcm) % self.format.frame_bytes
        self._part_frame = pcm[whole:]
        if self.format == NATIVE:
            return pcm[:whole]
        return b"".join(map(as_pcm, self._stream(pcm_floats(pcm[:whole], self.format.width))))

    def rest(self) -> bytes:
        return b"".join(map(as_pcm, self._stream.rest()))
