"""Simulated rooms for a base to train in: a shoebox's early reflections, then a diffuse echo."""

import numpy as np
import pyroomacoustics
from scipy.signal import butter, sosfilt

from earmark.audio.mixing import DIRECT_SAMPLES, diffuse_echo, room_response
from earmark.device.stages.features import SAMPLE_RATE
from earmark.device.stages.ops import Array

DECAY_S, DIRECT_DB = (0.2, 0.9), (-13, 7)
SMALLEST_M, LARGEST_M = (2.5, 2.5, 2.2), (9, 7, 3.4)
REFLECTIONS = 5
EARLY_SAMPLES = 640
BANDS_HZ = ((20, 400), (400, 1500), (1500, 4000), (4000, 7900))
_BANDS = [butter(2, band, "bandpass", fs=SAMPLE_RATE, output="sos") for band in BANDS_HZ]


def _reflections(random: np.random.Generator, size: Array, decay_s: float) -> Array:
    """From the direct sound on, for a talker and a microphone anywhere in the room."""
    surface = 2 * (size * np.roll(size, 1)).sum()
    absorption = 1 - np.exp(-0.161 * size.prod() / surface / decay_s)
    box = pyroomacoustics.ShoeBox(
        size, SAMPLE_RATE, materials=pyroomacoustics.Material(absorption), max_order=REFLECTIONS
    )
    talker, microphone = random.uniform(0.05, 0.95, (2, 3)) * size
    box.add_source(talker).add_microphone(microphone).compute_rir()
    heard = np.abs(box.rir[0][0])
    return np.pad(box.rir[0][0][np.argmax(heard > heard.max() / 2) :], (0, SAMPLE_RATE))[:SAMPLE_RATE]


def simulated_room(random: np.random.Generator) -> tuple[Array, Array]:
    """What a microphone hears of a click from each of two places in one room."""
    size, decay_s = random.uniform(SMALLEST_M, LARGEST_M), random.uniform(*DECAY_S)
    # Furniture and air take the high notes first.
    band_decays_s = decay_s * np.linspace(1.1, 0.7, len(_BANDS)) * random.uniform(0.8, 1.25, len(_BANDS))

    def place() -> Array:
        early = _reflections(random, size, decay_s)
        bands = zip(_BANDS, band_decays_s, strict=True)
        late = np.sum([sosfilt(band, diffuse_echo(random, own_s, SAMPLE_RATE)) for band, own_s in bands], 0)
        overlap = slice(DIRECT_SAMPLES, EARLY_SAMPLES)
        late *= early[overlap].std() / late[overlap].std() * np.minimum(np.arange(SAMPLE_RATE) / EARLY_SAMPLES, 1)
        return room_response(early + late, random.uniform(*DIRECT_DB))

    return place(), place()
