"""The published ensemble's features: 34 for each frame, and their mean and deviation over a window."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from earmark.audio.decoding import Samples
from earmark.device.stages.features import HOP_SAMPLES, SAMPLE_RATE, framed
from earmark.device.stages.mfcc import FRAMING, mfccs
from earmark.device.stages.ops import NUMPY, Array

ENERGY = 1
WINDOWS_S = (0.125, 0.25, 0.5)
ENTROPY_PARTS, ROLL_OFF_SHARE = 10, 0.9
_TINY = np.float32(1e-12)
_HZ = np.arange(1, FRAMING.window_samples // 2 + 1) * SAMPLE_RATE / FRAMING.window_samples
_PLACES = (_HZ / _HZ[-1]).astype(np.float32)
_PITCH_CLASSES = np.eye(12, dtype=np.float32)[np.rint(12 * np.log2(_HZ / 440)).astype(int) % 12]
"""The first is A."""


def _shares(values: Array) -> Array:
    return values / (values.sum(1, keepdims=True) + _TINY)


def _entropy(power: Array) -> Array:
    shares = _shares(power.reshape(len(power), ENTROPY_PARTS, -1).sum(2))
    return -(shares * np.log2(shares + _TINY)).sum(1)


def frame_features(samples: Samples) -> Array:
    """[hops, 34]: zero crossings, energy and its entropy; the spectrum's centroid, spread, entropy, flux and
    roll-off; 13 MFCCs; 12 chroma and their deviation. Frequencies are shares of 8 kHz."""
    frames = framed(NUMPY, FRAMING, FRAMING.silence(), np.pad(samples, (0, -len(samples) % HOP_SAMPLES)))[1]
    frames = frames - frames.mean(1, keepdims=True)
    squares, power = frames * frames, NUMPY.power_spectrum(frames, FRAMING.window)[:, 1:]
    shape, shares = _shares(np.sqrt(power)), _shares(power)
    centroid, chroma = shape @ _PLACES, shares @ _PITCH_CLASSES
    columns = (
        np.diff(frames > 0, axis=1).mean(1),
        squares.mean(1),
        _entropy(squares),
        centroid,
        np.sqrt(np.maximum(shape @ _PLACES**2 - centroid**2, 0)),
        _entropy(power),
        (np.diff(shape, axis=0, prepend=shape[:1]) ** 2).sum(1),
        _PLACES[(shares.cumsum(1) > ROLL_OFF_SHARE).argmax(1)],
        mfccs(samples),
        chroma,
        chroma.std(1),
    )
    return np.column_stack(columns).astype(np.float32)


def window_statistics(frames: Array, window_s: float) -> Array:
    """[68]: the mean and deviation within windows that overlap by half, averaged over a segment's frames."""
    size = min(int(window_s * SAMPLE_RATE / HOP_SAMPLES), len(frames))
    windows = sliding_window_view(frames, size, 0)[:: max(size // 2, 1)]
    return np.concatenate([windows.mean((0, 2)), windows.std(2).mean(0)])
