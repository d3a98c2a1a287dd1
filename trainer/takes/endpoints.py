"""Finding where a take starts and ends while it is being spoken."""

from collections import deque
from collections.abc import Callable, Iterator

import numpy as np

from earmark.audio.decoding import Samples
from earmark.device.errors import EarmarkError
from earmark.device.host.microphone import READ_S

PATIENCE_S, PAUSE_S, LEAD_S, MAX_SPEECH_S, FLOOR_S = 12, 0.9, 0.6, 3.0, 3.0
ONSET_BLOCKS = 3
"""Longer than a click."""
ABOVE_FLOOR_DB, BELOW_PEAK_DB, QUIETEST_DB = 9, 22, -66


class NothingHeardError(EarmarkError):
    """The microphone works, but nobody spoke."""


def _blocks(seconds: float) -> int:
    return round(seconds / READ_S)


def level_db(block: Samples) -> float:
    """The difference between samples 0.5 ms apart hears vowels well, and hum and rumble hardly at all."""
    return float(10 * np.log10(np.var(block[8:] - block[:-8]) / 2 + 1e-10))


class Endpointer:
    def __init__(self, blocks: Iterator[Samples], meter: Callable[[float], None]) -> None:
        self._blocks, self._meter = blocks, meter
        self._levels = deque[float](maxlen=_blocks(FLOOR_S))

    def _next(self) -> tuple[Samples, float]:
        block = next(self._blocks)
        self._meter(level := level_db(block))
        # The zeros that a microphone starts with say nothing of the room.
        if block.any():
            self._levels.append(level)
        return block, level

    def _threshold(self) -> float:
        return max(float(np.quantile(self._levels or [0], 0.15)) + ABOVE_FLOOR_DB, QUIETEST_DB)

    def take(self) -> Samples:
        """Wait for speech, and return it with the quiet around it."""
        heard, loud_blocks, peak = deque[Samples](maxlen=_blocks(LEAD_S) + ONSET_BLOCKS), 0, -100.0
        for _ in range(_blocks(PATIENCE_S)):
            block, level = self._next()
            heard.append(block)
            loud_blocks, peak = loud_blocks + 1 if level > self._threshold() else 0, max(peak, level)
            if loud_blocks == ONSET_BLOCKS:
                break
        else:
            raise NothingHeardError(
                f"Nothing was heard (at most {peak:.0f} dB); speak closer, or check `earmark devices`"
            )
        take, threshold, quiet_blocks, peak = list(heard), self._threshold(), 0, level
        while quiet_blocks < _blocks(PAUSE_S) and len(take) < _blocks(LEAD_S + MAX_SPEECH_S + PAUSE_S):
            block, level = self._next()
            take.append(block)
            peak = max(peak, level)
            quiet_blocks = 0 if level > max(threshold, peak - BELOW_PEAK_DB) else quiet_blocks + 1
        return np.concatenate(take)
