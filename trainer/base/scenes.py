"""Random stretches of speech as a microphone in a home would hear them: what a base learns from.

Rooms, a second talker, noise, clipping and lost packets are mixed as waveforms, afresh for every scene.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import fft

from earmark.audio.mixing import looped, loudest, under
from earmark.audio.rooms import simulated_room
from earmark.device.encoders.network import FRAME_SAMPLES, STRIDE
from earmark.device.stages.features import HOP_SAMPLES, FrontEnd, compress
from earmark.device.stages.ops import NUMPY, Array
from earmark.trainer.aligned.voice.corruption import Severity, colours, log_uniform
from earmark.trainer.base.corpus import LOUDEST_RMS, Corpus

ROOMS = 400
BABBLE_SHARE, STEADY_SHARE = 0.15, 0.12
PACKET_SAMPLES = 320
SILENCE = -1
"""Stands for a place in the speech, where nobody speaks."""


@dataclass(frozen=True)
class Home:
    """Ranges are (lowest, highest); shares are of the scenes drawn."""

    voice: Severity
    """Only its vocal tracts, paces, gains and microphones count."""
    room_share: float
    talker_share: float
    noise_share: float
    snr_db: tuple[float, float]
    talker_db: tuple[float, float] = (4, 22)
    late_share: float = 0
    """The voice begins part-way, as a keyword does. Until then, the other talker is the one to follow."""
    fault_share: float = 0
    """Of each of clipping, lost packets and a coarse codec."""


class Scenes(NamedTuple):
    log_mel: Array
    """[scenes, hops, bands]"""
    spoken: Array
    """[scenes, frames]: which frame of the speech is in front as each frame ends, or `SILENCE`."""


def pause_frames(speech: Corpus) -> Array:
    """The frames that lie between the recordings."""
    probes = speech[: len(speech) // FRAME_SAMPLES * FRAME_SAMPLES].reshape(-1, FRAME_SAMPLES)[:, ::40]
    return np.flatnonzero(~probes.any(1))


def _damaged(random: np.random.Generator, share: float, samples: Array) -> Array:
    clipped, lossy, coarse = random.random(3) < share
    if clipped:
        limit = np.abs(samples).max() * 10 ** (-random.uniform(3, 24) / 20)
        samples = samples.clip(-limit, limit) * (4 * LOUDEST_RMS / limit)
    if lossy:
        kept = random.random(len(samples) // PACKET_SAMPLES + 1) > random.uniform(0.02, 0.15)
        samples = samples * kept.repeat(PACKET_SAMPLES)[: len(samples)]
    if coarse:
        # Mu-law, down to far fewer steps than a telephone's.
        steps = random.uniform(2, 20)
        samples = np.sign(samples) * np.expm1(np.rint(np.log1p(255 * np.abs(samples)) * steps) / steps) / 255
    return samples


class SceneMixer:
    def __init__(self, front: FrontEnd, speech: Corpus, noise: Corpus | None) -> None:
        self.front, self.speech, self._noise = front, np.asarray(speech), None if noise is None else np.asarray(noise)
        self.pauses = pause_frames(self.speech)
        random = np.random.default_rng(0)
        self._rooms = [simulated_room(random) for _ in range(ROOMS)]
        self._hiss = random.standard_normal(1 << 20, np.float32)

    def _drawn(self, random: np.random.Generator, source: Array, length: int) -> Array:
        return looped(source, int(random.integers(len(source))), length).astype(np.float32)

    def noise(self, random: np.random.Generator, length: int) -> Array:
        """Recorded noise, babble made from the speech, or steady noise, at any level."""
        kind = random.random()
        if kind < BABBLE_SHARE:
            return sum(self._drawn(random, self.speech, length) for _ in range(random.integers(3, 8)))
        if kind < BABBLE_SHARE + STEADY_SHARE or self._noise is None:
            spectrum = fft.rfft(self._drawn(random, self._hiss, length))
            slope = np.linspace(0.01, 1, len(spectrum), dtype=np.float32) ** random.uniform(-1.2, 0.2)
            return fft.irfft(spectrum * slope, length)
        # There are far fewer recordings of noise than of speech, so each is heard through many filters.
        heard = sum(self._drawn(random, self._noise, length) for _ in range(random.integers(1, 3)))
        return heard + random.uniform(-0.95, 0.95) * np.roll(heard, random.integers(1, 5))

    def _voices(self, random: np.random.Generator, home: Home, first: int, length: int) -> tuple[Array, Array]:
        """The voice and any other talker in their room, and the frame of the speech that leads at each frame."""
        frames = np.arange(length // FRAME_SAMPLES + 1)
        count = len(self.speech) // FRAME_SAMPLES
        other = int(random.integers(count))
        late, talker, in_room = random.random(3) < (home.late_share, home.talker_share, home.room_share)
        entry = int(random.integers(len(frames) // 8, len(frames) // 2)) if late else 0
        if late:
            first = random.choice(self.pauses) - entry
        voices = [looped(self.speech, start * FRAME_SAMPLES, length) / np.float32(32768) for start in (first, other)]
        voices[0][: entry * FRAME_SAMPLES] = 0
        voices[1] *= 10 ** (-random.uniform(*home.talker_db) / 20)
        voices = voices[: 1 + talker]
        if in_room:
            # The echo wraps round to the start, where it passes for that of earlier speech.
            places = zip(voices, self._rooms[random.integers(ROOMS)], strict=False)
            voices = [fft.irfft(sum(fft.rfft(dry) * fft.rfft(room, length) for dry, room in places), length)]
        before = (other + frames) % count if talker else SILENCE
        return sum(voices), np.where(frames < entry, before, (first + frames) % count)

    def power(self, samples: Array, hop_samples: float, hops: int) -> Array:
        """Power spectra. Taken further apart than a hop, they are of faster speech at the same pitch."""
        frames = np.lib.stride_tricks.sliding_window_view(samples, self.front.window_samples)
        spectra = fft.rfft(frames[np.rint(np.arange(hops) * hop_samples).astype(int)] * self.front.window)
        return np.square(np.abs(spectra))

    def scenes(self, random: np.random.Generator, home: Home, starts: Array, frames: int) -> Scenes:
        """One from each of these frames of the speech."""
        front, count, hops, powers, spoken = self.front, len(starts), frames * STRIDE, [], []
        warps, tempos = (log_uniform(random, limits, count) for limits in (home.voice.warp, home.voice.tempo))
        warped = front.warped_filters(NUMPY, warps.astype(np.float32))
        for start, filters, tempo in zip(starts, warped, tempos, strict=True):
            length = fft.next_fast_len(int(hops * HOP_SAMPLES * tempo + front.window_samples) // 4096 + 1, True) * 4096
            heard, leading = self._voices(random, home, start, length)
            noisy = random.random() < home.noise_share
            snr_db = random.uniform(*(home.snr_db if noisy else (40, 100)))
            noise = self.noise(random, length) if noisy else self._drawn(random, self._hiss, length)
            if loudest(heard) > 1e-9:
                heard += under(heard, noise, snr_db)
            powers.append(self.power(_damaged(random, home.fault_share, heard), HOP_SAMPLES * tempo, hops) @ filters)
            ends = (np.arange(1, frames + 1) * STRIDE - 1) * HOP_SAMPLES * tempo + front.window_samples
            spoken.append(leading[np.rint(ends / FRAME_SAMPLES).astype(int)])
        log_mel = compress(NUMPY, front, np.stack(powers) * colours(random, front, home.voice, count))
        return Scenes(log_mel, np.stack(spoken))
