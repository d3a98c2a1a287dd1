"""Random corrupted excerpts of a tape: what the encoder learns from, and what the banks are made of."""

from pathlib import Path

import numpy as np

from earmark.device.features import HOP_SAMPLES, FrontEnd, compress, spectra
from earmark.device.files import replacing
from earmark.device.ops import NUMPY, Array
from earmark.trainer.corruption import Severity, colours, corrupt, draw_conditions
from earmark.trainer.progress import Progress
from earmark.trainer.tape import Tape

PIECE_SAMPLES = 3000 * HOP_SAMPLES
BABBLE_SHARE = 0.2
STEADY_SHARE = 0.12
NOISE_COLOUR = Severity(equaliser_db=6, gain_db=(0, 0), telephone_share=0)
"""There are far fewer recordings of noise than of speech, so each is heard through many equalisers."""


class Spectrogram:
    """A tape's power spectra on disk, as the top halves of float32s: half the size, and quick to widen."""

    def __init__(self, front: FrontEnd, tape: Tape, path: Path, progress: Progress) -> None:
        if not path.exists():
            whole, past = len(tape) // HOP_SAMPLES * HOP_SAMPLES, front.silence()
            with replacing(path) as file:
                for start in range(0, whole, PIECE_SAMPLES):
                    piece = tape[start : min(start + PIECE_SAMPLES, whole)].astype(np.float32) / 32768
                    past, power = spectra(NUMPY, front, past, piece)
                    file.write((power.view(np.uint32) >> 16).astype("<u2").tobytes())
                    progress(f"analysing {path.stem}", (start + len(piece)) / whole)
        self._halves = np.asarray(np.memmap(path, "<u2", "r")).reshape(-1, len(front.filters))

    def __len__(self) -> int:
        return len(self._halves)

    def at(self, hops: Array) -> Array:
        """The spectra at these positions, which wrap around the tape's end."""
        return np.left_shift(self._halves.take(hops, 0, mode="wrap"), 16, dtype=np.uint32).view(np.float32)


class Excerpts:
    def __init__(self, front: FrontEnd, speech: Spectrogram, noise: Spectrogram | None) -> None:
        self.front, self.speech, self._noise = front, speech, noise

    def noise(self, random: np.random.Generator, count: int, hops: int) -> Array:
        """Mel power of recorded noise, of babble made from the speech, or of steady coloured noise."""
        front = self.front

        def recorded(source: Spectrogram, layers: int) -> Array:
            starts = random.integers(len(source), size=(layers, 1))
            return source.at(starts + np.arange(hops)).sum(0) @ front.filters

        def steady() -> Array:
            slope = np.exp(np.linspace(0, random.uniform(-9, 1), len(front.filters)), dtype=np.float32)
            return random.standard_exponential((hops, len(slope)), np.float32) @ (slope[:, None] * front.filters)

        def one(kind: float) -> Array:
            if kind < BABBLE_SHARE:
                return recorded(self.speech, int(random.integers(2, 7)))
            if kind < BABBLE_SHARE + STEADY_SHARE or self._noise is None:
                return steady()
            return recorded(self._noise, int(random.integers(1, 3)))

        return np.stack([one(kind) for kind in random.random(count)])

    def log_mel(self, random: np.random.Generator, severity: Severity, hops: Array) -> Array:
        """The speech at `hops`, [batch, time], corrupted."""
        conditions = draw_conditions(random, self.front, severity, len(hops))
        noise = self.noise(random, *hops.shape) * colours(random, self.front, NOISE_COLOUR, len(hops))
        return compress(NUMPY, self.front, corrupt(NUMPY, self.front, conditions, self.speech.at(hops), noise))
