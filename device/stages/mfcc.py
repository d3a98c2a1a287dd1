"""Mel-frequency cepstral coefficients with Kaldi's default settings, which the published methods use."""

from functools import cache

import numpy as np

from earmark.device.stages.features import HOP_SAMPLES, SAMPLE_RATE, FrontEnd, framed
from earmark.device.stages.ops import NUMPY, Array, Ops

COEFFICIENTS = 13
DELTA_REACH = 4
"""The derivatives see this many frames to either side."""
FRAMING = FrontEnd(window_samples=400)
PIECE_SAMPLES = 10 * SAMPLE_RATE
_FFT_SAMPLES, _BANDS, _LOW_HZ, _LIFTER, _PREEMPHASIS = 512, 23, 20, 22, 0.97
_FULL_SCALE = 32768.0
_FLOOR = 1.0
"""Below the rounding noise of 16-bit audio. Kaldi's far lower floor would make digital silence an outlier."""


@cache
def _filters() -> Array:
    mels = np.log1p(np.arange(_FFT_SAMPLES // 2 + 1) * SAMPLE_RATE / _FFT_SAMPLES / 700)
    edges, step = np.linspace(np.log1p(_LOW_HZ / 700), mels[-1], _BANDS + 2, retstep=True)
    return np.maximum(1 - np.abs(mels[:, None] - edges[1:-1]) / step, 0).astype(np.float32)


@cache
def _cosines() -> Array:
    order = np.arange(1, COEFFICIENTS)
    basis = np.sqrt(2 / _BANDS) * np.cos(np.pi / _BANDS * (np.arange(_BANDS)[:, None] + 0.5) * order)
    return (basis * (1 + _LIFTER / 2 * np.sin(np.pi * order / _LIFTER))).astype(np.float32)


@cache
def _derivatives() -> Array:
    slope = np.arange(-2, 3) / 10
    taps = np.stack([np.eye(2 * DELTA_REACH + 1)[DELTA_REACH], np.pad(slope, 2), np.convolve(slope, slope)], 1)
    return np.kron(taps, np.eye(COEFFICIENTS)).astype(np.float32)


@cache
def _window() -> Array:
    povey = np.hanning(FRAMING.window_samples) ** 0.85
    return np.pad(povey, (0, _FFT_SAMPLES - len(povey))).astype(np.float32)


def cepstra(ops: Ops, past: Array, samples: Array) -> tuple[Array, Array]:
    """[hops, 13], each ending where its hop ends; the first is the log energy. `past` starts as `FRAMING.silence()`."""
    past, frames = framed(ops, FRAMING, past, samples)
    frames = (frames - ops.mean(frames, 1, True)) * _FULL_SCALE
    energy = ops.log(ops.maximum(ops.sum(frames * frames, 1, True), _FLOOR))
    sharpened = frames - ops.concat((frames[:, :1], frames[:, :-1]), 1) * _PREEMPHASIS
    padding = np.zeros((frames.shape[0], _FFT_SAMPLES - FRAMING.window_samples), np.float32)
    mel_power = ops.power_spectrum(ops.concat((sharpened, padding), 1), _window()) @ _filters()
    return past, ops.concat((energy, ops.log(ops.maximum(mel_power, _FLOOR)) @ _cosines()), 1)


def with_derivatives(ops: Ops, coefficients: Array) -> Array:
    """[time, 13] to [time - 2 * DELTA_REACH, 39]."""
    return ops.windows(coefficients, 2 * DELTA_REACH + 1) @ _derivatives()


def mfccs(samples: Array, derivatives: bool = False) -> Array:
    """Of a whole recording: a row of 13, or of 39, for each hop that it starts."""
    whole, past, pieces = np.pad(samples, (0, -len(samples) % HOP_SAMPLES)), FRAMING.silence(), []
    for start in range(0, len(whole), PIECE_SAMPLES):
        past, piece = cepstra(NUMPY, past, whole[start : start + PIECE_SAMPLES].astype(np.float32, copy=False))
        pieces.append(piece)
    plain = np.concatenate(pieces)
    return with_derivatives(NUMPY, np.pad(plain, ((DELTA_REACH,) * 2, (0, 0)), "edge")) if derivatives else plain
