"""One stream of audio, heard by keywords that may change while it lasts."""

from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

from earmark.device.host.stream import Detection, StreamHost
from earmark.device.stages.features import SAMPLE_RATE
from earmark.server.client_audio import BLOCK_SAMPLES

HANDOVER_S = 4.0
"""The old Spotter listens on for this long, so that a keyword being spoken during the change is not lost."""


class _Shift(NamedTuple):
    spotter: StreamHost
    start_s: float


class LiveStream:
    """It takes 16-bit mono samples at 16 kHz. Times count from its start, whichever Spotter gives them."""

    def __init__(self) -> None:
        self._original: StreamHost | None = None
        self._current: _Shift | None = None
        self._outgoing: _Shift | None = None
        self._waiting = bytearray()
        self._samples, self._changed_s, self._last_end_s = 0, 0.0, 0.0

    def listen_for(self, original: StreamHost | None, names: Collection[str] | None) -> None:
        """Listen with a twin of `original`, for those of its keywords that are named, or else for all."""
        if original is not self._original:
            self._original, self._changed_s = original, self._samples / SAMPLE_RATE
            self._outgoing = self._current
            self._current = _Shift(original.twin(), self._changed_s) if original else None
        wanted = {name for name in (original.names if original else ()) if names is None or name in names}
        for spotter, _ in self._shifts():
            for name in spotter.names:
                spotter.switch(name, name in wanted)

    def process(self, pcm: bytes) -> list[Detection]:
        """Short chunks are gathered first, as a Spotter could do nothing with them yet."""
        self._waiting += pcm
        whole = len(self._waiting) - len(self._waiting) % (2 * BLOCK_SAMPLES)
        return self._advance(whole) if whole else []

    def flush(self) -> list[Detection]:
        found = self._advance(len(self._waiting))
        return found + [hit for spotter, start_s in self._shifts() for hit in self._new(spotter.flush(), start_s)]

    def _advance(self, length: int) -> list[Detection]:
        pcm = self._waiting[:length]
        del self._waiting[:length]
        if self._outgoing and self._samples / SAMPLE_RATE > self._changed_s + HANDOVER_S:
            self._outgoing = None
        self._samples += len(pcm) // 2
        return [hit for spotter, start_s in self._shifts() for hit in self._new(spotter.process(pcm), start_s)]

    def _shifts(self) -> list[_Shift]:
        return [shift for shift in (self._current, self._outgoing) if shift]

    def _new(self, detections: list[Detection], start_s: float) -> list[Detection]:
        """Less the utterances that the other Spotter has reported."""
        new = []
        for hit in detections:
            if start_s + (hit.start + hit.end) / 2 >= self._last_end_s:
                self._last_end_s = start_s + hit.end
                new.append(replace(hit, start=start_s + hit.start, end=self._last_end_s))
        return new
