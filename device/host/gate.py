"""Cutting long stretches of steady background out of a stream, so that a quiet room costs little.

Steady means that no band's level moves, however loud it is. So a fan is skipped like silence, and speech that is
faint or far below a rumble is not. The stages never know: they hear a pause that is shorter than it was.
"""

import math
from collections import deque
from collections.abc import Sequence

import numpy as np

from earmark.device.stages.ops import Array

BANDS_HZ = (400, 800, 1300, 2000, 2800, 3700, 5500)
FRAME_S = 0.004
HOLD_S = 1.6
"""Steady for this long, a word has been decided, and the next has a pause to start from."""
REPLAY_S = 0.32
"""What came just before a change is heard after all: a word may start too faintly to be noticed."""
DOZE_S = 0.48
"""After a change the stream cannot be steady for a while, so it is not looked at."""
RISE, RISE_OVER_S = 0.7, 0.16
"""In natural logs: 3 dB, which is over four deviations of Gaussian noise. A shorter block varies more."""
DRIFT_S = 1.6
FAINTEST_RMS = 4e-5


class Gate:
    """The C export's host takes its settings from here."""

    def __init__(self, block_samples: int, sample_rate: int) -> None:
        size, block_s = round(FRAME_S * sample_rate), block_samples / sample_rate
        angles = np.arange(size)[:, None] * 2 * np.pi * np.array(BANDS_HZ) / sample_rate
        waves, window = np.concatenate([np.cos(angles), np.sin(angles)], 1), np.hanning(size)[:, None]
        basis = window * (waves - (window * waves).sum(0) / window.sum())
        self.basis = basis.astype(np.float32)
        self._frames = block_samples // len(self.basis)
        self.faintest = FAINTEST_RMS**2 * self._frames * float(np.square(window).sum())
        self.rise, self.drift = math.exp(RISE * math.sqrt(RISE_OVER_S / block_s)), block_s / DRIFT_S
        self.hold, self.doze, self.replay = (math.ceil(span / block_s - 1e-6) for span in (HOLD_S, DOZE_S, REPLAY_S))
        self.reset()

    def reset(self) -> None:
        self._background = [self.faintest] * len(BANDS_HZ)
        self._steady, self._skipped = 0, deque[Array](maxlen=self.replay)

    def _has_changed(self, block: Array) -> bool:
        waves = block[: self._frames * len(self.basis)].reshape(self._frames, -1) @ self.basis
        energies, bands = np.einsum("fb,fb->b", waves, waves).tolist(), len(BANDS_HZ)
        # For seven numbers, plain Python is quicker than NumPy.
        levels = [energies[band] + energies[band + bands] + self.faintest for band in range(bands)]
        pairs, rise = list(zip(levels, self._background, strict=True)), self.rise
        changed = not all(usual / rise**2 < level < usual * rise for level, usual in pairs)
        self._background = levels if changed else [usual + (level - usual) * self.drift for level, usual in pairs]
        return changed

    def passed(self, block: Array) -> Sequence[Array]:
        """The blocks to listen to now. The last, if there are any, is `block`."""
        changed = self._steady >= 0 and self._has_changed(block)
        self._steady = -self.doze if changed else min(self._steady + 1, self.hold)
        if self._steady == self.hold:
            self._skipped.append(block.copy())
            return ()
        blocks = (*self._skipped, block)
        self._skipped.clear()
        return blocks
