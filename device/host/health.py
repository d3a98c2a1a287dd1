"""Noticing that a live input gives something in which no keyword could be heard."""

import logging
import time
from collections.abc import Callable, Iterator

import numpy as np

from earmark.device.errors import EarmarkError
from earmark.device.host.chunks import Chunk, as_pcm, pcm_floats
from earmark.device.stages.ops import Array

DEAD_S = 10
CLOSE_LOOKS, LOOK_EVERY = 20, 15
"""Each of a stream's first seconds is looked at, and after them one in so many."""
LOOKS_TO_AGREE = 3
GARBLED_RMS, CLIPPED_SHARE = 0.2, 0.15
DULL_HZ, DULL_SHARE = 2900, 1e-5
PACE_S = 2.0
COMMON_RATES = np.array([8_000, 16_000, 22_050, 32_000, 44_100, 48_000, 88_200, 96_000])
_SEND = "send 16-bit little-endian PCM, as from `arecord -f S16_LE` or `ffmpeg -f s16le`, or a WAV stream"


class WrongFormatError(EarmarkError):
    """The bytes are plainly samples of another type."""


def _roughness(samples: Array, channels: int) -> float:
    """About 2 for white noise, and far less for sound."""
    frames = samples[: len(samples) // channels * channels].reshape(-1, channels)
    return float(np.diff(frames, axis=0).var(0).sum() / (frames.var(0).sum() + 1e-20))


def _other_readings(raw: bytes) -> Iterator[tuple[str, Array]]:
    if np.all(np.abs(floats := np.frombuffer(raw, "<f4")) <= 2):
        yield "32-bit floats", floats
    yield "big-endian samples", np.frombuffer(raw, ">i2").astype(np.float32)
    yield from ((f"{8 * width}-bit samples", pcm_floats(raw, width)) for width in (1, 3, 4))


def _is_dull(samples: Array, rate: int) -> bool:
    """It comes and goes like speech, but has none of speech's high notes: it is being played too slowly."""
    frames = samples[: len(samples) // 512 * 512].reshape(-1, 512)
    power = np.abs(np.fft.rfft((frames - frames.mean()) * np.hanning(512))) ** 2
    levels = power.sum(1)
    return bool(
        levels.max() > 30 * levels.min() and power[:, 512 * DULL_HZ // rate :].sum() < DULL_SHARE * levels.sum()
    )


class Health:
    """Each complaint is made once. Samples of the wrong type are an error, as nothing can come of them."""

    def __init__(self, label: str, rate: int, channels: int, complain: Callable[[str], None] | None = None) -> None:
        self._label, self._rate, self._channels = label, rate, channels
        self._complain, self._made = complain or logging.getLogger("earmark").warning, set[str]()
        # Whole samples of every width.
        self._second = rate * channels * 2 // 12 * 12
        self._held, self._seconds, self._zeros_s = bytearray(), 0, 0
        self._findings: list[str] = []
        self._timed, self._pace = (time.monotonic(), 0), 0.0

    def hear[C: Chunk](self, chunk: C) -> C:
        """Pass each chunk through this on its way to be listened to."""
        self._held += as_pcm(chunk)
        while len(self._held) >= self._second:
            self._look(bytes(self._held[: self._second]))
            del self._held[: self._second]
        self._check_pace(self._seconds * self._second + len(self._held))
        return chunk

    def _say(self, complaint: str) -> None:
        if complaint not in self._made:
            self._made.add(complaint)
            self._complain(f"{self._label}: {complaint}")

    def _look(self, raw: bytes) -> None:
        self._seconds, self._zeros_s = self._seconds + 1, 0 if raw.strip(b"\0") else self._zeros_s + 1
        if self._zeros_s == DEAD_S:
            self._say(f"has given only zeros for {DEAD_S} s; check that it is not muted")
        if not self._zeros_s and (self._seconds <= CLOSE_LOOKS or self._seconds % LOOK_EVERY < LOOKS_TO_AGREE):
            finding = self._finding(raw)
            self._findings = [*self._findings[-2 * LOOKS_TO_AGREE :], finding]
            if finding and self._findings.count(finding) >= LOOKS_TO_AGREE:
                if finding.endswith(_SEND):
                    raise WrongFormatError(f"{self._label}: {finding}")
                self._say(finding)

    def _finding(self, raw: bytes) -> str:
        samples, channels = pcm_floats(raw, 2), self._channels
        roughness, is_mono = _roughness(samples, channels), channels == 1 and samples.std() > 1e-3
        is_loud = samples.std() > GARBLED_RMS or abs(samples.mean()) > 0.9
        if is_loud or (is_mono and not samples[::2].any()):
            least, likeliest = min((_roughness(other, channels), name) for name, other in _other_readings(raw))
            if roughness > 1 and least < roughness / 2:
                return f"looks like {likeliest}; {_SEND}"
        if np.mean(np.abs(samples) > 0.98) > CLIPPED_SHARE:
            return "is clipped much of the time; lower the gain, and check that the samples are signed and 16-bit"
        if is_loud and roughness > 1.5:
            return "sounds like loud static; check that it is raw 16-bit little-endian PCM, and not compressed"
        if is_mono and np.array_equal(samples[::2], samples[1::2]):
            return "has every sample twice; if it is stereo, give 2 channels"
        if _is_dull(samples[::channels], self._rate):
            return f"has no high notes, as if its rate were well above {self._rate} Hz; check the rate and channels"
        return ""

    def _check_pace(self, total_bytes: int) -> None:
        """A source that runs in real time tells its rate by how fast it comes."""
        if self._seconds > 6 * CLOSE_LOOKS or (took_s := (now := time.monotonic()) - self._timed[0]) < PACE_S:
            return
        earlier, self._pace = self._pace, (total_bytes - self._timed[1]) / took_s / 2 / self._channels
        self._timed, nearest = (now, total_bytes), COMMON_RATES[np.abs(COMMON_RATES - self._pace).argmin()]
        if max(abs(earlier - nearest), abs(self._pace - nearest)) < 0.06 * nearest < abs(nearest - self._rate) / 3:
            self._say(f"comes at {nearest} samples a second, not {self._rate}; check the rate and channels")
