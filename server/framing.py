"""Bytes to Wyoming events and back. The package's own reader accepts any length, and trusts what it parses."""

import io
import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from wyoming.event import Event, write_event

from earmark.device.errors import EarmarkError

MAX_HEADER_BYTES, MAX_DATA_BYTES, MAX_PAYLOAD_BYTES = 16 << 10, 64 << 10, 1 << 20
_NOT_WYOMING = "this is not a Wyoming message; connect with a Wyoming client"


class _Header(NamedTuple):
    type: str
    data: dict[str, Any]
    data_bytes: int
    payload_bytes: int


def _object(text: bytearray) -> dict[str, Any]:
    try:
        parsed = json.loads(text.decode())
    except ValueError, RecursionError:
        parsed = None
    if not isinstance(parsed, dict):
        raise EarmarkError(_NOT_WYOMING)
    return parsed


def _length(fields: dict[str, Any], part: str, limit: int) -> int:
    length = fields.get(f"{part}_length") or 0
    if type(length) is not int or length < 0:
        raise EarmarkError(_NOT_WYOMING)
    if length > limit:
        raise EarmarkError(f"a message's {part} is over {limit:,} bytes; send less at a time")
    return length


def _header(line: bytearray) -> _Header:
    fields = _object(line)
    kind, data = fields.get("type"), fields.get("data") or {}
    if not (isinstance(kind, str) and isinstance(data, dict)):
        raise EarmarkError(_NOT_WYOMING)
    return _Header(kind, data, _length(fields, "data", MAX_DATA_BYTES), _length(fields, "payload", MAX_PAYLOAD_BYTES))


def encoded(*events: Event) -> bytes:
    buffer = io.BytesIO()
    for event in events:
        write_event(event, buffer)
    return buffer.getvalue()


class Framing:
    def __init__(self) -> None:
        self._buffer = bytearray()
        self._header: _Header | None = None
        self._last: tuple[bytearray, _Header] | None = None

    def events(self, received: bytes) -> Iterator[Event]:
        """The events that these bytes complete."""
        buffer = self._buffer
        buffer += received
        while header := self._header or self._next_header():
            data_end, end = header.data_bytes, header.data_bytes + header.payload_bytes
            if len(buffer) < end:
                self._header = header
                return
            data = header.data | _object(buffer[:data_end]) if data_end else header.data
            event, self._header = Event(header.type, data, bytes(buffer[data_end:end])), None
            del buffer[:end]
            yield event

    def _next_header(self) -> _Header | None:
        if (end := self._buffer.find(b"\n", 0, MAX_HEADER_BYTES + 1)) < 0:
            if len(self._buffer) > MAX_HEADER_BYTES:
                raise EarmarkError(f"a message's header is over {MAX_HEADER_BYTES:,} bytes; send less at a time")
            return None
        line = self._buffer[:end]
        del self._buffer[: end + 1]
        # One audio chunk's header is mostly the same as the one before.
        if not (self._last and self._last[0] == line):
            self._last = line, _header(line)
        return self._last[1]
