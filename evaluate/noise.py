"""Adding noise at an SNR, which compares the loudest 32 ms of speech and of noise."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

import numpy as np

from earmark.audio.decoding import PIECE_S, Samples, decode_stream
from earmark.audio.mixing import LEVEL_SAMPLES, looped, loudest, noise_gain
from earmark.device.errors import EarmarkError
from earmark.device.formats.files import StrPath
from earmark.device.host.chunks import MAX_FLOAT

MAX_NOISE_S = 600
MIN_SNR_DB, MAX_SNR_DB = -20, 60
PAUSE_BELOW_DB = 20


def level(peaks: Sequence[float]) -> float:
    """Of a recording, from the `loudest` of each piece: their median, so that neither a bang nor a pause sets it."""
    powers = np.array(peaks)
    # In a long recording the very loudest piece may be a bang, beside which all the speech would pass for pauses.
    loud = np.sort(powers)[-1 - min(len(powers) // 10, 3)]
    return float(np.median(powers[powers >= loud / 10 ** (PAUSE_BELOW_DB / 10)]))


def check_snr(snr_db: float) -> None:
    if not MIN_SNR_DB <= snr_db <= MAX_SNR_DB:
        raise EarmarkError(f"an SNR of {snr_db:g} dB is out of range; give {MIN_SNR_DB} to {MAX_SNR_DB}")


class Noise:
    """The first minutes of a file, in a loop."""

    def __init__(self, path: StrPath) -> None:
        pieces = list(islice(decode_stream(path), MAX_NOISE_S // PIECE_S))
        self._samples, self._level = np.concatenate(pieces), level([loudest(piece) for piece in pieces])
        if len(self._samples) < LEVEL_SAMPLES:
            raise EarmarkError(f"{path}: is too short to serve as noise; give some seconds of it")

    def added(self, pieces: Iterable[Samples], speech_level: float, snr_db: float, seed: int) -> Iterator[Samples]:
        """One recording's pieces in noise of one gain. `seed` picks where in the noise to begin."""
        at = int(np.random.default_rng(seed).integers(len(self._samples)))
        gain = float(noise_gain(speech_level, self._level, snr_db))
        for piece in pieces:
            noise = looped(self._samples, at, len(piece))
            at += len(piece)
            yield np.clip(piece + gain * noise, -MAX_FLOAT, MAX_FLOAT)
