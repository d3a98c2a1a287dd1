"""What follows a detection: saving its clip and running the user's command, both off the thread that listens."""

import logging
import os
import subprocess
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor

from earmark.device.errors import EarmarkError
from earmark.device.formats.files import StrPath
from earmark.device.host.clips import ClipFolder, RecentAudio
from earmark.device.host.stream import Detection

MAX_RUNNING, MAX_QUEUED = 32, 64

_log = logging.getLogger("earmark")


class Actions:
    def __init__(self, command: str | None, clips: StrPath | None, rate: int, channels: int) -> None:
        self._command, self._folder = command, None if clips is None else ClipFolder(clips)
        self._recent = RecentAudio(rate, channels)
        self._worker, self._queued = ThreadPoolExecutor(1), deque[Future[None]]()
        self._running: list[subprocess.Popen[bytes]] = []

    def hear(self, pcm: bytes) -> bytes:
        """Pass each chunk through this on its way to the Spotter."""
        if self._folder:
            self._recent.extend(pcm)
        while self._queued and self._queued[0].done():
            self._queued.popleft().result()
        if not self._queued:
            self._reap()
        return pcm

    def fire(self, detection: Detection) -> None:
        if len(self._queued) >= MAX_QUEUED:
            _log.warning("%s: nothing was saved or run, as the disk is not keeping up", detection.keyword)
        else:
            wav = self._recent.around(detection) if self._folder else b""
            self._queued.append(self._worker.submit(self._act, detection, wav))

    def close(self) -> None:
        """Finish saving. Commands that are still running are left to run."""
        self._worker.shutdown()
        self._reap()

    def _reap(self) -> None:
        for process in [process for process in self._running if process.poll() is not None]:
            self._running.remove(process)
            if process.returncode:
                _log.warning("the command ended with status %d", process.returncode)

    def _act(self, detection: Detection, wav: bytes) -> None:
        clip = ""
        try:
            clip = str(self._folder.save(detection.keyword, wav).absolute()) if self._folder else ""
        except (EarmarkError, OSError) as error:
            _log.warning("the clip was not saved: %s", error)
        self._reap()
        if self._command is None:
            return
        if len(self._running) >= MAX_RUNNING:
            _log.warning(
                "%s: the command was not run, as %d earlier ones have not ended", detection.keyword, MAX_RUNNING
            )
            return
        details = {name: getattr(detection, name) for name in ("keyword", "start", "end", "score", "votes")}
        environment = os.environ | {f"EARMARK_{k.upper()}": str(x) for k, x in (details | {"clip": clip}).items()}
        try:
            self._running.append(subprocess.Popen(self._command, shell=True, stdin=subprocess.DEVNULL, env=environment))
        except (OSError, UnicodeError) as error:
            _log.warning("the command could not be started: %s", error)
