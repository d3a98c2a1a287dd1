"""What the server answers to one client's events. Nothing here waits for a socket or a disk."""

import math
from collections.abc import Iterator
from typing import Any

from wyoming.error import Error
from wyoming.event import Event
from wyoming.info import Attribution, Info, WakeModel, WakeProgram
from wyoming.ping import Pong
from wyoming.wake import Detection, NotDetected

from earmark.device.errors import EarmarkError
from earmark.device.formats.keyword import MAX_NAME_CHARACTERS
from earmark.device.host import stream
from earmark.device.host.clips import RecentAudio
from earmark.device.host.health import Health
from earmark.server.client_audio import NATIVE, Converter, Format
from earmark.server.live_stream import LiveStream
from earmark.server.records import Records
from earmark.server.watched_folder import WatchedFolder

PIECE_S = 0.08
"""A long chunk is heard in pieces, and other clients may have a turn between them."""
PROGRAM = "Earmark"


def _format(data: dict[str, Any]) -> Format:
    return Format(data.get("rate", ""), data.get("width", ""), data.get("channels", ""))


def _timestamp(data: dict[str, Any], otherwise: float) -> float:
    given: Any = data.get("timestamp")
    return given if type(given) in (int, float) and abs(given) < 2**63 else otherwise


class _Audio:
    """From `audio-start` to `audio-stop`."""

    def __init__(self, start_ms: float, keep: bool, health: Health) -> None:
        self.stream, self.converter = LiveStream(), Converter(NATIVE)
        self.recent = RecentAudio(NATIVE.rate, NATIVE.channels) if keep else None
        self.chunk_ms = self.next_chunk_ms = start_ms
        self.tuned = self.detected = False
        self._health = health

    def hear(self, pcm: bytes) -> list[stream.Detection]:
        if self.recent:
            self.recent.extend(pcm)
        return self.stream.process(self._health.hear(pcm))


class Conversation:
    def __init__(self, client: str, folder: WatchedFolder, records: Records, version: str) -> None:
        self._client, self._folder, self._records, self._version = client, folder, records, version
        self._spotter = folder.spotter
        self._names: frozenset[str] | None = None
        self._missing: frozenset[str] = frozenset()
        self._audio: _Audio | None = None

    def answer(self, event: Event) -> Iterator[Event | None]:
        """The replies, with None where the work may pause. Unknown events are ignored, as the protocol asks."""
        if (latest := self._folder.spotter) is not self._spotter:
            self._spotter = latest
            yield from self._keywords_changed()
        match event.type:
            case "audio-chunk":
                yield from self._chunk(event.data, event.payload or b"")
            case "audio-start":
                _format(event.data).check()
                self._start(event.data)
            case "audio-stop":
                yield from self._stop()
            case "detect":
                yield from self._detect(event.data.get("names"))
            case "describe":
                yield self._info().event()
            case "ping":
                text = event.data.get("text")
                yield Pong(text.encode(errors="replace").decode() if isinstance(text, str) else None).event()
        yield None

    @property
    def _known(self) -> tuple[str, ...]:
        return self._spotter.names if self._spotter else ()

    def _info(self) -> Info:
        about: dict[str, Any] = {"attribution": Attribution(PROGRAM, ""), "installed": True, "version": self._version}
        models = [WakeModel(name=name, description=name, phrase=name, languages=[], **about) for name in self._known]
        return Info(wake=[WakeProgram(name=PROGRAM, description="Your own wake words", models=models, **about)])

    def _detect(self, names: object) -> Iterator[Event]:
        if not (names is None or (isinstance(names, list) and all(isinstance(name, str) for name in names))):
            raise EarmarkError("`names` is not a list of text; send the names that `describe` gives")
        self._names, self._missing = frozenset(names) if names else None, frozenset()
        yield from self._keywords_changed()

    def _keywords_changed(self) -> Iterator[Event]:
        """The connection outlives a missing keyword: it may yet arrive, and a client would only reconnect at once."""
        if self._audio:
            self._audio.tuned = False
        told, self._missing = self._missing, (self._names or frozenset()).difference(self._known)
        if untold := self._missing - told:
            remedy = f"choose from {', '.join(map(repr, self._known))}" if self._known else "the folder holds none yet"
            others = f" (nor {len(untold) - 1} more of those named)" if len(untold) > 1 else ""
            text = f"there is no keyword {min(untold)[:MAX_NAME_CHARACTERS]!r}{others}; {remedy}"
            self._records.complaint(f"{self._client}: {text}")
            yield Error(text, "unknown-keyword").event()

    def _start(self, data: dict[str, Any]) -> _Audio:
        health = Health(f"{self._client}'s audio", NATIVE.rate, NATIVE.channels, self._records.complaint)
        self._audio = _Audio(_timestamp(data, 0), self._records.clips is not None, health)
        return self._audio

    def _tuned(self, audio: _Audio) -> _Audio:
        if not audio.tuned:
            audio.stream.listen_for(self._spotter, self._names)
            audio.tuned = True
        return audio

    def _chunk(self, data: dict[str, Any], pcm: bytes) -> Iterator[Event | None]:
        (format := _format(data)).check()
        audio = self._tuned(self._audio or self._start(data))
        if format != audio.converter.format:
            yield from self._reported(audio, audio.hear(audio.converter.rest()))
            audio.converter = Converter(format)
        audio.chunk_ms = _timestamp(data, audio.next_chunk_ms)
        audio.next_chunk_ms = audio.chunk_ms + 1000 * len(pcm) / format.frame_bytes / format.rate
        piece = math.ceil(PIECE_S * format.rate) * format.frame_bytes
        for offset in range(0, len(pcm), piece):
            yield from self._reported(audio, audio.hear(audio.converter.convert(pcm[offset : offset + piece])))
            yield None

    def _stop(self) -> Iterator[Event]:
        audio, self._audio = self._audio, None
        if audio:
            yield from self._reported(audio, self._tuned(audio).hear(audio.converter.rest()) + audio.stream.flush())
        if not (audio and audio.detected):
            yield NotDetected().event()

    def _reported(self, audio: _Audio, detections: list[stream.Detection]) -> Iterator[Event]:
        for detection in detections:
            audio.detected = True
            # Home Assistant hangs up on a detection, so the clip cannot wait for more audio.
            self._records.detection(self._client, detection, audio.recent.around(detection) if audio.recent else None)
            yield Detection(detection.keyword, round(audio.chunk_ms)).event()
