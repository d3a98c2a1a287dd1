"""Samples to log-mel frames."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from earmark.device.stages.ops import NUMPY, Array, Ops

SAMPLE_RATE = 16_000
HOP_SAMPLES = 160


def _mel(ops: Ops, hz: Array) -> Array:
    return ops.log(1 + hz / 700)


@dataclass(frozen=True)
class FrontEnd:
    window_samples: int = 400
    bands: int = 40
    low_hz: float = 60.0
    high_hz: float = 7600.0
    gain: float = 400.0
    """Brings the log of ordinary speech near zero."""
    floor: float = 1e-4
    """Added before the log: about the rounding noise of 16-bit audio."""

    def is_sound(self) -> bool:
        whole = type(self.window_samples) is int and type(self.bands) is int and self.bands > 0
        spectrum = HOP_SAMPLES < self.window_samples <= 2048 and 0 <= self.low_hz < self.high_hz <= SAMPLE_RATE / 2
        return whole and spectrum and 0 < self.gain < 1e9 and 1e-12 < self.floor < 1e9

    @cached_property
    def window(self) -> Array:
        return np.hanning(self.window_samples + 1)[:-1].astype(np.float32)

    @cached_property
    def filters(self) -> Array:
        return self.warped_filters(NUMPY, np.ones((), np.float32))

    def warped_filters(self, ops: Ops, warp: Array) -> Array:
        """Triangular mel filters, [..., bins, bands], that hear every frequency `warp` times higher than it is."""
        hz = np.arange(self.window_samples // 2 + 1, dtype=np.float32) * np.float32(SAMPLE_RATE / self.window_samples)
        bins = _mel(ops, ops.asarray(warp)[..., None] * hz)
        limits = _mel(NUMPY, np.array([self.low_hz, self.high_hz]))
        centres, step = np.linspace(limits[0], limits[1], self.bands + 2, retstep=True)
        return self.gain * ops.relu(1 - ops.abs(bins[..., None] - centres[1:-1].astype(np.float32)) / float(step))

    @property
    def row_samples(self) -> int:
        """Samples are framed in rows of this many, so that a frame is a few whole rows."""
        return int(np.gcd(self.window_samples, HOP_SAMPLES))

    def silence(self, *batch: int) -> Array:
        """The state of `spectra` at the start of a stream."""
        rows = (self.window_samples - HOP_SAMPLES) // self.row_samples
        return np.zeros((*batch, rows, self.row_samples), np.float32)


def framed(ops: Ops, front: FrontEnd, past: Array, samples: Array) -> tuple[Array, Array]:
    """One frame for each hop of `samples`, ending where the hop ends."""
    row = past.shape[-1]
    rows, past = ops.continued(past, ops.reshape(samples, (*samples.shape[:-1], -1, row)))
    return past, ops.windows(rows, front.window_samples // row, HOP_SAMPLES // row)


def spectra(ops: Ops, front: FrontEnd, past: Array, samples: Array) -> tuple[Array, Array]:
    past, frames = framed(ops, front, past, samples)
    return past, ops.power_spectrum(frames, front.window)


def compress(ops: Ops, front: FrontEnd, mel_power: Array) -> Array:
    return ops.log(mel_power + front.floor)


def mel_power(ops: Ops, front: FrontEnd, past: Array, samples: Array) -> tuple[Array, Array]:
    past, power = spectra(ops, front, past, samples)
    return past, power @ front.filters
