"""Adding noise at an SNR, which compares the loudest 32 ms of speech and of noise."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

import numpy as np

from earmark.device.chunks import MAX_FLOAT
from earmark.device.errors import EarmarkError
from earmark.device.files import StrPath
from earmark.device.ops import Array
from earmark.trainer.decoding import PIECE_S, Samples, decode_stream

BLOCK_SAMPLES = 512
MAX_NOISE_S = 600
MIN_SNR_DB, MAX_SNR_DB = -20, 60
PAUSE_BELOW_DB = 20


def loudest(samples: Array) -> float:
    """The power of the loudest 32 ms."""
    blocks = samples[: len(samples) // BLOCK_SAMPLES * BLOCK_SAMPLES].reshape(-1, BLOCK_SAMPLES)
    return float((blocks**2).mean(1).max(initial=0)) + 1e-12


def level(peaks: Sequence[float]) -> float:
    """Of a recording, from the `loudest` of each piece: their median, so that neither a bang nor a pause sets it."""
    powers = np.array(peaks)
    # In a long recording the very loudest piece may be a bang, beside which all the speech would pass for pauses.
    loud = np.sort(powers)[-1 - min(len(powers) // 10, 3)]
    return float(np.median(powers[powers >= loud / 10 ** (PAUSE_BELOW_DB / 10)]))


def noise_gain(speech_power: float, noise_power: float, snr_db: float) -> float:
    return float(np.sqrt(speech_power / noise_power / 10 ** (snr_db / 10)))


def check_snr(snr_db: float) -> None:
    if not MIN_SNR_DB <= snr_db <= MAX_SNR_DB:
        raise EarmarkError(f"an SNR of {snr_db:g} dB is out of range; give {MIN_SNR_DB} to {MAX_SNR_DB}")


class Noise:
    """The first minutes of a file, in a loop."""

    def __init__(self, path: StrPath) -> None:
        pieces = list(islice(decode_stream(path), MAX_NOISE_S // PIECE_S))
        self._samples, self._level = np.concatenate(pieces), level([loudest(piece) for piece in pieces])
        if len(self._samples) < BLOCK_SAMPLES:
            raise EarmarkError(f"{path}: is too short to serve as noise; give some seconds of it")

    def added(self, pieces: Iterable[Samples], speech_level: float, snr_db: float, seed: int) -> Iterator[Samples]:
        """One recording's pieces in noise of one gain. `seed` picks where in the noise to begin."""
        at = int(np.random.default_rng(seed).integers(len(self._samples)))
        gain = noise_gain(speech_level, self._level, snr_db)
        for piece in pieces:
            noise = self._samples[np.arange(at, at := at + len(piece)) % len(self._samples)]
            yield np.clip(piece + gain * noise, -MAX_FLOAT, MAX_FLOAT)
