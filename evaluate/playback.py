"""A recording as the keywords hear it: clean, or in noise. It is never all in memory."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from earmark.device.features import SAMPLE_RATE
from earmark.evaluate.noise import Noise, level, loudest
from earmark.trainer.decoding import Samples, SilentAudioError, decode_stream


class Playback:
    """It must be played clean, to its end, before it has a length or can be played in noise."""

    def __init__(self, path: Path, noise: Noise | None = None, seed: int = 0) -> None:
        self.path, self._noise, self._seed = path, noise, seed
        self.seconds, self._level = 0.0, 0.0

    def _clean(self) -> Iterator[Samples]:
        samples, peaks = 0, []
        # Silence is as good a test as any other audio.
        with suppress(SilentAudioError):
            for piece in decode_stream(self.path):
                samples += len(piece)
                peaks.append(loudest(piece))
                yield piece
        self.seconds, self._level = samples / SAMPLE_RATE, level(peaks)

    def pieces(self, snr_db: float | None = None) -> Iterator[Samples]:
        if self._noise is None or snr_db is None:
            return self._clean()
        return self._noise.added(self._clean(), self._level, snr_db, self._seed)

    def excerpts(self, spans: Sequence[tuple[float, float]], snr_db: float | None) -> list[Samples]:
        """All in one pass, which stops after the last of them."""
        edges, at = np.rint(np.array(spans) * SAMPLE_RATE).astype(int), 0
        parts = [[np.zeros(0, np.float32)] for _ in spans]
        for piece in self.pieces(snr_db):
            for own, (start, stop) in zip(parts, edges - at, strict=True):
                if stop > 0 and start < len(piece):
                    own.append(piece[max(start, 0) : stop].copy())
            if (at := at + len(piece)) >= edges.max():
                break
        return [np.concatenate(own) for own in parts]
