"""Other voices, rooms, microphones and noise, applied cheaply to power spectra.

The encoder trains on these, and enrolment makes its extra takes with them.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from earmark.device.formats.int8 import Int8
from earmark.device.stages.features import HOP_SAMPLES, SAMPLE_RATE, FrontEnd
from earmark.device.stages.ops import Array, Ops

BEAT_HOPS = 2048
_DB_TO_LOG = float(np.log(10) / 10)


@dataclass(frozen=True)
class Severity:
    """Ranges are (lowest, highest); shares are of the examples drawn."""

    warp: tuple[float, float] = (0.82, 1.25)
    tempo: tuple[float, float] = (0.74, 1.28)
    snr_db: tuple[float, float] = (5, 32)
    """Of the loudest speech against the mean of the noise."""
    gain_db: tuple[float, float] = (-38, 14)
    equaliser_db: float = 4
    ripple_db: float = 0
    """Of each band on its own, at most: what early reflections do."""
    clean_share: float = 0.15
    echo_share: float = 0.35
    echo_db: tuple[float, float] = (-14, 3)
    """Against the direct sound."""
    decay_s: tuple[float, float] = (0.25, 0.8)
    telephone_share: float = 0.1


class Conditions(NamedTuple):
    """What `corrupt` does to each example of a batch: data, so that it draws nothing, and small enough to store."""

    warp: Array
    decay_db: Array
    """Of the room's echo, for each hop. One batch shares a room."""
    echo_level: Array
    noise_level: Array
    beat_start: Array
    colour: Array


def log_uniform(random: np.random.Generator, limits: tuple[float, float], count: int) -> Array:
    return np.exp(random.uniform(np.log(limits[0]), np.log(limits[1]), count))


def _power(db: Array) -> Array:
    return (10 ** (db / 10)).astype(np.float32)


@lru_cache(maxsize=4)
def _beats(front: FrontEnd) -> Int8:
    """Speech and noise add as waves, not as powers; a band that sums more bins feels it less."""
    spread = np.sqrt(3 / np.maximum(front.filters.sum(0) / front.gain, 1.5)).astype(np.float32)
    return Int8(np.random.default_rng(0).integers(-127, 128, (BEAT_HOPS, front.bands), np.int8), spread / 127)


def colours(random: np.random.Generator, front: FrontEnd, severity: Severity, count: int) -> Array:
    """Gain, a smooth equaliser and sometimes a telephone's band, as a factor for each mel band."""
    ripples = np.cos(np.pi * np.arange(1, 6)[:, None] * np.linspace(0, 1, front.bands)) / np.arange(1, 6)[:, None]
    db = random.normal(0, severity.equaliser_db, (count, 5)) @ ripples + random.uniform(*severity.gain_db, (count, 1))
    hz = front.filters.argmax(0) * SAMPLE_RATE / front.window_samples
    low, high = random.uniform(80, 350, (count, 1)), random.uniform(3400, 5500, (count, 1))
    outside = 30 * np.maximum(0, np.log2(low / hz)) + 200 * np.maximum(0, np.log2(hz / high))
    db -= outside * (random.random((count, 1)) < severity.telephone_share)
    if severity.ripple_db:
        db += random.normal(size=db.shape) * random.uniform(0, severity.ripple_db, (count, 1))
    return _power(db)[:, None]


def draw_conditions(random: np.random.Generator, front: FrontEnd, severity: Severity, count: int) -> Conditions:
    warp = log_uniform(random, severity.warp, count).astype(np.float32)
    decay_db = np.array([-60 / random.uniform(*severity.decay_s) * HOP_SAMPLES / SAMPLE_RATE], np.float32)
    echo_db = np.where(random.random(count) < severity.echo_share, random.uniform(*severity.echo_db, count), -200)
    clean = random.random(count) < severity.clean_share
    snr_db = np.where(clean, random.uniform(40, 110, count), random.uniform(*severity.snr_db, count))
    return Conditions(
        warp=warp,
        decay_db=decay_db,
        echo_level=_power(echo_db)[:, None, None],
        noise_level=_power(-snr_db)[:, None, None],
        beat_start=random.integers(BEAT_HOPS, size=(count, 1)),
        colour=colours(random, front, severity, count),
    )


def _echo(ops: Ops, decay_db: Array, hops: int) -> Array:
    """[hops, hops]: how much of each hop is heard again at each later one. It starts after 20 ms."""
    level_db = np.arange(hops, dtype=np.float32) * decay_db
    level_db = level_db[:, None] - level_db
    heard = (level_db > -80) & (level_db < 1.5 * decay_db)
    echo = ops.where(heard, ops.exp(ops.clip(level_db, -80.0, 0.0) * _DB_TO_LOG), 0.0)
    return echo / ops.sum(echo[-1], 0)


def corrupt(ops: Ops, front: FrontEnd, conditions: Conditions, spectra: Array, noise: Array) -> Array:
    """Mel power, [batch, hops, bands], from clean power spectra and the mel power of noise at any level."""
    speech, hops, beats = spectra @ front.warped_filters(ops, conditions.warp), spectra.shape[-2], _beats(front)
    loudest = ops.max(ops.sum(speech, 2, True), 1, True)
    noise = noise * (conditions.noise_level * loudest / (ops.mean(ops.sum(noise, 2, True), 1, True) + 1e-6))
    added = noise + (_echo(ops, conditions.decay_db, hops) @ speech) * conditions.echo_level
    beat = ops.dequantize(ops.take(beats.values, (conditions.beat_start + np.arange(hops)) % BEAT_HOPS), beats.scale)
    return (speech + added + ops.sqrt(speech * added) * beat) * conditions.colour
