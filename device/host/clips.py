"""The audio around detections: a ring of the last few seconds, and a folder that stays within a size."""

import os
import re
from datetime import UTC, datetime
from pathlib import Path

from earmark.device.errors import EarmarkError
from earmark.device.formats.files import StrPath, file_stem, wav_bytes, write_bytes
from earmark.device.host.stream import Detection

RING_S = 14
"""A histogram keyword's event can come 8 s after the word."""
BEFORE_S, AFTER_S = 1.0, 0.5
MAX_FOLDER_BYTES = 100_000_000
_OURS = re.compile(r"\d{8}T\d{6}\.\d{6}Z-.*\.wav")


class RecentAudio:
    """Give it the Spotter's chunks, as 16-bit bytes of at most a few seconds each."""

    def __init__(self, rate: int, channels: int) -> None:
        self._rate, self._channels = rate, channels
        self._recent, self._dropped = bytearray(), 0

    def _offset(self, seconds: float) -> int:
        return round(seconds * self._rate) * 2 * self._channels

    def extend(self, pcm: bytes) -> None:
        self._recent += pcm
        if (excess := len(self._recent) - self._offset(RING_S)) > 0:
            excess -= excess % (2 * self._channels)
            del self._recent[:excess]
            self._dropped += excess

    def around(self, detection: Detection) -> bytes:
        """A WAV file."""
        edges = detection.start - BEFORE_S, detection.end + AFTER_S
        start, stop = (max(self._offset(edge) - self._dropped, 0) for edge in edges)
        pcm = self._recent[start:stop]
        return wav_bytes(bytes(pcm[: len(pcm) - len(pcm) % (2 * self._channels)]), self._rate, self._channels)


class ClipFolder:
    """Beyond its size, the oldest clips are deleted. Other files in it, and renamed clips, are never touched."""

    def __init__(self, folder: StrPath, max_bytes: int = MAX_FOLDER_BYTES) -> None:
        self._folder, self._max_bytes = Path(folder), max_bytes
        try:
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise EarmarkError(f"{folder}: cannot be made a folder ({error.strerror}); choose another") from error
        if not os.access(folder, os.W_OK):
            raise EarmarkError(f"{folder}: is read-only; choose another folder")

    def save(self, keyword: str, wav: bytes) -> Path:
        """It waits for the disk, so call it off the thread that listens."""
        clips = sorted((f.name, f.stat().st_size) for f in os.scandir(self._folder) if _OURS.fullmatch(f.name))
        excess = sum(size for _, size in clips) + len(wav) - self._max_bytes
        for name, size in clips:
            if excess > 0:
                (self._folder / name).unlink(missing_ok=True)
                excess -= size
        path = self._folder / f"{datetime.now(UTC):%Y%m%dT%H%M%S.%fZ}-{file_stem(keyword)}.wav"
        write_bytes(path, wav)
        return path
