"""Babble and car-like noise."""

from functools import cache
from pathlib import Path

import numpy as np
from scipy.signal import butter, sosfilt

from benchmarks.paper.material import seconds
from benchmarks.paper.systems import Clip
from benchmarks.spoken_words import speechocean
from earmark.audio.decoding import decode
from earmark.audio.mixing import babble, noise_gain
from earmark.device.stages.features import SAMPLE_RATE
from earmark.device.stages.ops import Array

CLEAN = "clean"
NOISY = {f"{kind} {snr_db} dB": (kind, snr_db) for kind in ("babble", "car") for snr_db in (20, 10, 0)}
CONDITIONS = (CLEAN, *NOISY)
BABBLE_SENTENCES, CAR_S, CAR_CORNER_HZ = 70, 60, 100


@cache
def _noises(root: Path) -> dict[str, Array]:
    """The babble is of speechocean762's adults, whom no experiment trains or tests on."""
    adults = speechocean(root)["adults"]
    talk = [decode(one.file) for one in adults[:: len(adults) // BABBLE_SENTENCES]]
    white = np.random.default_rng(0).normal(size=seconds(CAR_S))
    return {
        "babble": babble(np.concatenate([one / one.std() for one in talk])),
        "car": sosfilt(butter(1, CAR_CORNER_HZ, fs=SAMPLE_RATE, output="sos"), white),
    }


def in_condition(root: Path, random: np.random.Generator, condition: str, clip: Clip) -> Clip:
    """The SNR compares the mean powers of the whole clip and of its stretch of noise."""
    if condition == CLEAN:
        return clip
    kind, snr_db = NOISY[condition]
    noise = _noises(root)[kind]
    stretch = noise[random.integers(len(noise) - len(clip.samples)) :][: len(clip.samples)]
    mixed = clip.samples + stretch * noise_gain(clip.samples.var(), stretch.var(), snr_db)
    return Clip((mixed / max(np.abs(mixed).max(), 1)).astype(np.float32))
