"""Random stretches of speech as a microphone in a home would hear them: what a base learns from.

Rooms, a second talker, noise, clipping and lost packets are mixed as waveforms, afresh for every scene. The draws
are NumPy's, and the mixing is done a batch at a time by whichever library holds the audio, so a GPU can do it.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import fft

from earmark.audio.mixing import LEVEL_SAMPLES, babble, looped
from earmark.audio.rooms import simulated_room
from earmark.device.encoders.network import FRAME_SAMPLES, STRIDE
from earmark.device.stages.features import HOP_SAMPLES, FrontEnd
from earmark.device.stages.ops import NUMPY, Array
from earmark.trainer.aligned.voice.corruption import Severity, colours, log_uniform
from earmark.trainer.base.corpus import LOUDEST_RMS, Corpus

ROOMS = 400
WARPS = np.geomspace(0.75, 1.33, 97, dtype=np.float32)
MADE_NOISE_SAMPLES, MADE_NOISE_SHARE = 256 * FRAME_SAMPLES, 0.35
"""Babble and steady noise are made in clips of this length, and add this share to the recorded noise."""
LEAD_KEPT_FRAMES = 25
"""For so long after the voice stops, a quieter talker is still only background."""
MUDDY_DB, CLEAR_DB = 10, 30
"""Clarity runs from 0 to 1 as the voice rises over everything else from the first of these to the second."""
SILENCE = -1
"""Stands for a place in the speech, where nobody speaks."""


class Arrays:
    """The library that mixes: NumPy, or one that spells these functions as it does."""

    xp: Any = np
    fft: Any = fft

    def put(self, array: Array) -> Array:
        return np.asarray(array)

    def floats(self, array: Array) -> Array:
        return array.astype(np.float32)

    def frames(self, samples: Array, size: int, hop: int) -> Array:
        return np.lib.stride_tricks.sliding_window_view(samples, size, 1)[:, ::hop]


@dataclass(frozen=True)
class Home:
    """Ranges are (lowest, highest); shares are of the scenes drawn."""

    voice: Severity
    """Only its vocal tracts, paces, gains and microphones count."""
    room_share: float
    talker_share: float
    noise_share: float
    snr_db: tuple[float, float]
    talker_db: tuple[float, float] = (3, 20)
    late_share: float = 0
    """The voice begins part-way, as a keyword does. Until then, the other talker is the one to follow."""
    leaving_share: float = 0
    """The voice stops for a while, and leaves the room to the other talker."""
    run_on_share: float = 0
    """A recording's last word runs straight into other speech, as a keyword runs into a command."""
    fault_share: float = 0
    """Of each of clipping, lost packets and a coarse codec."""


class Scenes(NamedTuple):
    log_mel: Array
    """[scenes, hops, bands]"""
    spoken: Array
    """[scenes, frames]: which frame of the speech is in front as each frame ends, or `SILENCE`."""
    clarity: Array
    """[scenes, 1]: 1 for a voice alone and close by; 0 in a room, with a fault, or amid much other sound."""


def _rows(corpus: Corpus) -> Array:
    return corpus[: len(corpus) // FRAME_SAMPLES * FRAME_SAMPLES].reshape(-1, FRAME_SAMPLES)


def _made_noise(random: np.random.Generator, speech: Corpus, kind: int) -> Corpus:
    if kind % 2:
        talkers = int(random.integers(3, 8))
        talk = looped(speech, int(random.integers(len(speech))), talkers * MADE_NOISE_SAMPLES).astype(np.float32)
        noise = babble(talk, talkers)[:MADE_NOISE_SAMPLES]
    else:
        spectrum = fft.rfft(random.standard_normal(MADE_NOISE_SAMPLES, np.float32))
        noise = fft.irfft(spectrum * np.linspace(0.01, 1, len(spectrum)) ** random.uniform(-1.2, 0.2))
    return (noise * (3000 / (noise.std() + 1e-9))).clip(-32767, 32767).astype(np.int16)


def _some(random: np.random.Generator, share: float, count: int) -> Array:
    return np.flatnonzero(random.random(count) < share)


class SceneMixer:
    def __init__(
        self, front: FrontEnd, speech: Corpus, noise: Corpus | None, arrays: Arrays | None = None, rooms: int = ROOMS
    ) -> None:
        self.front, self.arrays, random = front, arrays or Arrays(), np.random.default_rng(0)
        recorded = [] if noise is None else [noise]
        made = max(round(MADE_NOISE_SHARE * sum(map(len, recorded)) / MADE_NOISE_SAMPLES), 8)
        noise = np.concatenate([*recorded, *(_made_noise(random, speech, kind) for kind in range(made))])
        paused = ~_rows(speech)[:, ::40].any(1)
        self.frame_count, self.pauses = len(paused), np.flatnonzero(paused)
        self._ends = np.flatnonzero(paused & ~np.roll(paused, 1))
        put = self.arrays.put
        self._speech, self._noise, self._window = put(_rows(speech)), put(_rows(noise)), put(front.window)
        self._rooms = put(np.array([simulated_room(random) for _ in range(rooms)]))
        self._filters = put(front.warped_filters(NUMPY, WARPS))

    def _each(self, values: Array) -> Array:
        """One value for each scene, as a column."""
        return self.arrays.put(values.astype(np.float32 if values.dtype == np.float64 else values.dtype)[:, None])

    def _played(self, source: Array, frames: Array, gains: Array) -> Array:
        heard = self.arrays.floats(source[frames % len(source)])
        heard *= gains[..., None] / 32768
        return heard.reshape(len(frames), frames.shape[1] * FRAME_SAMPLES)

    def _loudest(self, samples: Array) -> Array:
        xp, blocks = self.arrays.xp, samples.reshape(len(samples), samples.shape[1] // LEVEL_SAMPLES, LEVEL_SAMPLES)
        return xp.amax(xp.linalg.vector_norm(blocks, axis=2), 1)[:, None] + 1e-6

    def noise(self, random: np.random.Generator, count: int, frames: int) -> Array:
        """[count, samples], at any level. There are few recordings of noise, so each is heard through many filters."""
        along = self.arrays.put(np.arange(frames))
        starts = (self._each(random.integers(len(self._noise), size=count)) for _ in range(2))
        gains = np.ones(count), np.maximum(random.uniform(-1, 1, count), 0)
        one, other = (self._played(self._noise, s + along, self._each(g)) for s, g in zip(starts, gains, strict=True))
        one += other
        return one + self._each(random.uniform(-0.95, 0.95, count)) * self.arrays.xp.roll(
            one, int(random.integers(1, 5)), 1
        )

    def _voice(
        self, random: np.random.Generator, home: Home, starts: Array, along: Array
    ) -> tuple[Array, Array, Array]:
        """For each frame: which frame of the speech plays, how loud, and whether the voice is away."""
        xp, each, count, frames = self.arrays.xp, self._each, len(starts), len(along)
        shares = (home.late_share, home.leaving_share, home.run_on_share)
        late, leaving, run_on, plain = np.digitize(random.random(count), np.cumsum(shares)) == np.arange(4)[:, None]
        turn = random.integers(frames // 8, frames * 2 // 3, count)
        stop = np.select([late, plain], [-LEAD_KEPT_FRAMES, frames], turn)
        entry = np.select([leaving, plain], [turn + random.integers(20, 120, count), frames], turn)
        # A recording ends with a little of its room's silence, which a word that runs on has not.
        ending = random.choice(self._ends, count) - run_on * random.integers(3, 10, count)
        first = np.where(plain, starts, ending - stop)
        second = np.where(run_on, starts, random.choice(self.pauses, count)) - entry
        before, after = along < each(stop), along >= each(entry)
        gains = self.arrays.floats(before) + after * each(10 ** (random.uniform(-4, 4, count) / 20))
        return (
            along + xp.where(before, each(first), each(second)),
            gains,
            ~after & (along >= each(stop + LEAD_KEPT_FRAMES)),
        )

    def _voices(
        self, random: np.random.Generator, home: Home, starts: Array, frames: int
    ) -> tuple[Array, Array, Array]:
        """The voice and any other talker in their room, which frame of the speech leads, and by how many dB."""
        xp, put, count, length = self.arrays.xp, self.arrays.put, len(starts), frames * FRAME_SAMPLES
        along, talks = put(np.arange(frames)), random.random(count) < home.talker_share
        own, gains, away = self._voice(random, home, starts, along)
        other = self._each(random.integers(self.frame_count, size=count)) + along
        lead_db = np.where(talks, random.uniform(*home.talker_db, count), np.inf)
        other_gains, in_room = self._each(10 ** (-lead_db / 20)), _some(random, home.room_share, count)
        voices = self._played(self._speech, own, gains), self._played(self._speech, other, other_gains)
        heard, lead_db[in_room] = voices[0] + voices[1], MUDDY_DB
        if len(inside := put(in_room)):
            # The echo wraps round to the start, where it passes for that of earlier speech.
            rooms, rfft = self._rooms[put(random.integers(len(self._rooms), size=len(inside)))], self.arrays.fft.rfft
            near, far = (rfft(dry[inside]) * rfft(rooms[:, place], length) for place, dry in enumerate(voices))
            heard[inside] = self.arrays.fft.irfft(near + far, length)
        followed = xp.where(away & self._each(talks), other % self.frame_count, SILENCE)
        return heard, xp.where(gains > 0, own % self.frame_count, followed), lead_db

    def _damage(self, random: np.random.Generator, share: float, heard: Array) -> Array:
        """In place. Returns which scenes it spoilt."""
        xp, put, each = self.arrays.xp, self.arrays.put, self._each
        spoilt = [_some(random, share, len(heard)) for _ in range(3)]
        clipped, lossy, coarse = map(put, spoilt)
        drive = each(10 ** (random.uniform(3, 24, len(clipped)) / 20))
        drive = drive / (xp.amax(xp.abs(heard[clipped]), 1)[:, None] + 1e-6)
        heard[clipped] = xp.clip(heard[clipped] * drive, -1, 1) * (4 * LOUDEST_RMS)
        packets = heard.reshape(len(heard), -1, FRAME_SAMPLES)
        packets[lossy] *= put(random.random((len(lossy), packets.shape[1], 1)) > random.uniform(0.02, 0.15))
        # Mu-law, down to far fewer steps than a telephone's.
        steps, whole = each(random.uniform(2, 20, len(coarse))), heard[coarse]
        heard[coarse] = xp.sign(whole) * xp.expm1(xp.round(xp.log1p(255 * xp.abs(whole)) * steps) / steps) / 255
        return np.concatenate(spoilt)

    def power(self, samples: Array, hop_samples: int, hops: int) -> Array:
        """Power spectra. Taken further apart than a hop, they are of faster speech at the same pitch."""
        frames = self.arrays.frames(samples, self.front.window_samples, hop_samples)[:, :hops]
        return self.arrays.xp.abs(self.arrays.fft.rfft(frames * self._window)) ** 2

    def scenes(self, random: np.random.Generator, home: Home, starts: Array, frames: int) -> Scenes:
        """One from each of these frames of the speech. They share a pace."""
        front, put, count, hops = self.front, self.arrays.put, len(starts), frames * STRIDE
        hop_samples = round(HOP_SAMPLES * log_uniform(random, home.voice.tempo, 1)[0])
        played = 32 * fft.next_fast_len((hops * hop_samples + front.window_samples) // (32 * FRAME_SAMPLES) + 1, True)
        heard, leading, lead_db = self._voices(random, home, starts, played)
        noise, noisy = self.noise(random, count, played), random.random(count) < home.noise_share
        snr_db = np.where(noisy, random.uniform(*home.snr_db, count), random.uniform(35, 100, count))
        noise *= self._loudest(heard) / self._loudest(noise) * self._each(10 ** (-snr_db / 20))
        heard += noise
        lead_db[self._damage(random, home.fault_share, heard)] = MUDDY_DB
        clarity = np.interp(np.minimum(lead_db, snr_db), (MUDDY_DB, CLEAR_DB), (0, 1))
        filters = self._filters[put(np.searchsorted(WARPS, log_uniform(random, home.voice.warp, count)))]
        mel = (self.power(heard, hop_samples, hops) @ filters) * put(colours(random, front, home.voice, count))
        ends = (np.arange(1, frames + 1) * STRIDE - 1) * hop_samples + front.window_samples
        spoken = leading[:, put(np.minimum(np.rint(ends / FRAME_SAMPLES).astype(int), played - 1))]
        return Scenes(self.arrays.xp.log(mel + front.floor), spoken, self._each(clarity))
