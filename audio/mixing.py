"""Noise, other talkers and rooms, added to waveforms. Training, evaluation and the benchmarks all mix with these."""

import numpy as np

from earmark.device.stages.features import SAMPLE_RATE
from earmark.device.stages.ops import Array

LEVEL_SAMPLES = 512
DIRECT_SAMPLES = 48
"""What arrives within 3 ms of the first sound counts as direct."""


def block_powers(samples: Array) -> Array:
    """The power of each 32 ms, along the last axis."""
    whole = samples.shape[-1] // LEVEL_SAMPLES
    blocks = samples[..., : whole * LEVEL_SAMPLES].reshape(*samples.shape[:-1], whole, LEVEL_SAMPLES)
    return np.vecdot(blocks, blocks) / LEVEL_SAMPLES


def loudest(samples: Array) -> Array:
    """The power of the loudest 32 ms. A signal-to-noise ratio compares this of the speech and of the noise."""
    return block_powers(samples).max(-1, initial=0) + 1e-12


def noise_gain(speech_power: Array, noise_power: Array, snr_db: Array) -> Array:
    return np.sqrt(speech_power / noise_power / 10 ** (snr_db / 10))


def under(speech: Array, noise: Array, snr_db: float) -> Array:
    """`noise`, at the level that lies `snr_db` below `speech`."""
    return noise * np.float32(noise_gain(loudest(speech), loudest(noise), snr_db))


def looped(source: Array, start: int, length: int) -> Array:
    """So many samples from `start` on, going round at the source's end."""
    start %= len(source)
    if start + length <= len(source):
        return source[start : start + length]
    return source[(start + np.arange(length)) % len(source)]


def babble(speech: Array, talkers: int = 6) -> Array:
    return sum(np.roll(speech, talker * len(speech) // talkers) for talker in range(talkers))


def diffuse_echo(random: np.random.Generator, decay_s: float, length: int) -> Array:
    """Noise that falls by 60 dB in `decay_s`."""
    return random.normal(size=length) * 10 ** (-3 * np.arange(length) / SAMPLE_RATE / decay_s)


def room_response(echo: Array, direct_db: float) -> Array:
    """The direct sound, `direct_db` above the echo that follows it. The whole has unit energy."""
    response = np.where(np.arange(len(echo)) > DIRECT_SAMPLES, echo, 0)
    response *= 10 ** (-direct_db / 20) / np.linalg.norm(response)
    response[0] = 1
    return (response / np.linalg.norm(response)).astype(np.float32)
