"""A recording as the keywords hear it: clean, or in noise. It is never all in memory."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from earmark.audio.decoding import Samples, SilentAudioError, decode_stream
from earmark.audio.excerpts import excerpts
from earmark.audio.mixing import loudest
from earmark.device.stages.features import SAMPLE_RATE
from earmark.evaluate.noise import Noise, level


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

    def clips(self, spans: Sequence[tuple[float, float]], snr_db: float | None) -> list[Samples]:
        """All in one pass, which stops after the last of them."""
        cut = dict(zip(sorted(spans), excerpts(self.pieces(snr_db), sorted(spans)), strict=True))
        return [cut[span] for span in spans]
