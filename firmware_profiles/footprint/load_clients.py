"""Wyoming clients that stream to a server on this machine in real time, to measure it."""

import asyncio
import time
from contextlib import suppress
from typing import NamedTuple

from wyoming.audio import AudioChunk, AudioStart, AudioStop
from wyoming.client import AsyncTcpClient
from wyoming.event import async_read_event
from wyoming.info import Describe
from wyoming.ping import Ping, Pong
from wyoming.wake import Detect, Detection

from earmark.device.host.stream import StreamHost
from earmark.server.client_audio import NATIVE
from earmark.server.framing import encoded

HOST = "127.0.0.1"
CHUNK_MS = 10
"""As Home Assistant sends them. Short chunks cost a server the most."""
CHUNK_BYTES = NATIVE.rate * NATIVE.frame_bytes * CHUNK_MS // 1000
PING_EVERY_CHUNKS, SPREAD_CHUNKS = 25, 100
DESCRIBE_EVERY_S, PATIENCE_S = 0.5, 60.0
Heard = list[tuple[str | None, int | None]]
"""Names and timestamps."""


class Outcome(NamedTuple):
    heard: list[Heard | None]
    """By each client. None for one whose stream was not heard to its end."""
    worst_lag_s: float
    worst_describe_s: float


def _chunks(pcm: bytes) -> list[bytes]:
    return [pcm[offset : offset + CHUNK_BYTES] for offset in range(0, len(pcm), CHUNK_BYTES)]


def expected(spotter: StreamHost, pcm: bytes) -> Heard:
    """What each client should be told."""
    found = [spotter.process(chunk) for chunk in _chunks(pcm)]
    found[-1] += spotter.flush()
    return [(hit.keyword, number * CHUNK_MS) for number, hits in enumerate(found) for hit in hits]


def _script(pcm: bytes) -> list[bytes]:
    """What a client sends at each tick. A ping is answered after the audio before it, so its delay is the lag."""
    script = []
    for tick, chunk in enumerate(chunks := _chunks(pcm)):
        last = tick == len(chunks) - 1
        events = [] if tick else [Detect().event(), AudioStart(*NATIVE).event()]
        events += [AudioChunk(*NATIVE, chunk, tick * CHUNK_MS).event(), *[AudioStop().event()] * last]
        script.append(encoded(*events, *[Ping(str(tick)).event()] * (last or tick % PING_EVERY_CHUNKS == 0)))
    return script


class _Client:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, script: list[bytes]) -> None:
        self.reader, self.writer, self._script = reader, writer, script
        self._sent_at: list[float] = []
        self.heard: Heard | None = None
        self.lag_s = 0.0

    def send(self, tick: int) -> None:
        if 0 <= tick < len(self._script) and not self.writer.is_closing():
            self._sent_at.append(time.monotonic())
            self.writer.write(self._script[tick])

    async def listen(self) -> None:
        heard: Heard = []
        with suppress(OSError, EOFError):
            while event := await async_read_event(self.reader):
                if Detection.is_type(event.type):
                    heard.append((event.data["name"], event.data["timestamp"]))
                elif Pong.is_type(event.type):
                    tick = int(event.data["text"])
                    self.lag_s = max(self.lag_s, time.monotonic() - self._sent_at[tick])
                    if tick == len(self._script) - 1:
                        self.heard = heard
                        return


async def _keep_describing(port: int, times: list[float]) -> None:
    while True:
        await asyncio.sleep(DESCRIBE_EVERY_S)
        began = time.monotonic()
        async with AsyncTcpClient(HOST, port) as client:
            await client.write_event(Describe().event())
            await client.read_event()
        times.append(time.monotonic() - began)


async def stream(port: int, pcm: bytes, count: int) -> Outcome:
    """The clients start within a second of each other. One more connection asks `describe` meanwhile."""
    script, describe_times = _script(pcm), [0.0]
    clients = [_Client(*await asyncio.open_connection(HOST, port), script) for _ in range(count)]
    listening = [asyncio.create_task(client.listen()) for client in clients]
    describing, began = asyncio.create_task(_keep_describing(port, describe_times)), time.monotonic()
    for tick in range(len(script) + SPREAD_CHUNKS):
        await asyncio.sleep(began + tick * CHUNK_MS / 1000 - time.monotonic())
        for number, client in enumerate(clients):
            client.send(tick - number * SPREAD_CHUNKS // count)
    await asyncio.wait(listening, timeout=PATIENCE_S)
    describing.cancel()
    await asyncio.gather(describing, return_exceptions=True)
    for client in clients:
        client.writer.transport.abort()
    return Outcome([client.heard for client in clients], max(client.lag_s for client in clients), max(describe_times))
