"""What a server writes about its clients: log lines and clips. A thread does it, so a slow disk delays no audio."""

import logging
import time
from collections.abc import Callable
from functools import partial
from queue import Full, Queue
from threading import Thread

from earmark.device.host.clips import ClipFolder
from earmark.device.host.stream import Detection

MAX_WAITING = 128
QUIET_S, MAX_COMPLAINTS = 3600, 100
"""A faulty client may come back every second for months. In each such period, a complaint is logged once."""
_log = logging.getLogger("earmark.serve")


class Records:
    def __init__(self, clips: ClipFolder | None) -> None:
        self.clips = clips
        self._waiting: Queue[Callable[[], None] | None] = Queue(MAX_WAITING)
        self._complaints: set[str] = set()
        self._period, self._dropped = 0.0, False
        self._writer = Thread(target=self._write_all, name="earmark-records", daemon=True)
        self._writer.start()

    def detection(self, client: str, detection: Detection, wav: bytes | None) -> None:
        self._later(partial(self._write_detection, client, detection, wav))

    def complaint(self, message: str) -> None:
        self._later(partial(self._write_complaint, message))

    def close(self) -> None:
        self._waiting.put(None)
        self._writer.join()

    def _later(self, write: Callable[[], None]) -> None:
        try:
            self._waiting.put_nowait(write)
        except Full:
            self._dropped = True

    def _write_all(self) -> None:
        while write := self._waiting.get():
            write()

    def _write_detection(self, client: str, detection: Detection, wav: bytes | None) -> None:
        where = ""
        if self.clips and wav:
            try:
                where = f", in {self.clips.save(detection.keyword, wav)}"
            except Exception as error:
                # The error's own text has the clip's name, which would make each complaint a new one.
                cause = getattr(error.__cause__ or error, "strerror", error)
                self._write_complaint(f"clips cannot be saved ({cause}); check their folder and the free space")
        _log.info("%s: heard %r, score %.2f%s", client, detection.keyword, detection.score, where)
        if self._dropped:
            self._dropped = False
            self._write_complaint("some clips or log lines came too fast to be written, and were dropped")

    def _write_complaint(self, message: str) -> None:
        if (period := time.monotonic() // QUIET_S) != self._period:
            self._period, self._complaints = period, set()
        if message not in self._complaints and len(self._complaints) < MAX_COMPLAINTS:
            self._complaints.add(message)
            _log.warning("%s", message)
