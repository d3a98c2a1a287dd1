"""The connections of a Wyoming server: how many there may be, whose turn it is, and when one is dropped."""

import asyncio
import socket
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress

from wyoming.error import Error
from wyoming.event import Event

from earmark.device.errors import EarmarkError
from earmark.server.conversation import Conversation
from earmark.server.framing import Framing, encoded
from earmark.server.records import Records

MAX_CLIENTS = 100
IDLE_S = 300.0
"""Without a whole message. A client that does not read its replies is not read from, so it counts as idle too."""
IDLE_WHEN_FULL_S = 5.0
TURN_S = 0.002
READ_BYTES = 1 << 16


class _Client:
    def __init__(self, writer: asyncio.StreamWriter) -> None:
        peer = writer.get_extra_info("peername")
        self.name = str(peer[0]) if isinstance(peer, tuple) else "a local client"
        self.writer, self.active_at = writer, time.monotonic()

    async def send(self, event: Event) -> None:
        """It waits while the client is not reading, so replies cannot pile up."""
        self.writer.write(encoded(event))
        await self.writer.drain()


class Server:
    def __init__(self, converse: Callable[[str], Conversation], records: Records) -> None:
        self._converse, self._records = converse, records
        self._clients: dict[_Client, asyncio.Task[None]] = {}
        self._queue = asyncio.Lock()

    @asynccontextmanager
    async def accepting(self, listener: socket.socket) -> AsyncIterator[None]:
        server = await asyncio.start_server(self._admit, sock=listener, limit=READ_BYTES, backlog=MAX_CLIENTS)
        try:
            yield
        finally:
            server.close()
            tasks = list(self._clients.values())
            for client in list(self._clients):
                self._drop(client)
            await asyncio.gather(*tasks, return_exceptions=True)

    def drop_idle(self) -> None:
        for client in [client for client in self._clients if time.monotonic() - client.active_at > IDLE_S]:
            self._records.complaint(f"{client.name}: dropped after {IDLE_S:.0f} s without a message")
            self._drop(client)

    def _drop(self, client: _Client) -> None:
        self._clients.pop(client).cancel()
        client.writer.transport.abort()

    async def _admit(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        client = _Client(writer)
        if len(self._clients) >= MAX_CLIENTS:
            idlest = min(self._clients, key=lambda other: other.active_at)
            if client.active_at - idlest.active_at < IDLE_WHEN_FULL_S:
                await self._refuse(client, f"the server has its {MAX_CLIENTS} clients; try again later", "busy")
                writer.close()
                return
            self._records.complaint(f"{idlest.name}: dropped while idle, to make room for another client")
            self._drop(idlest)
        self._clients[client] = asyncio.create_task(self._attend(client, reader))

    async def _refuse(self, client: _Client, text: str, code: str) -> None:
        self._records.complaint(f"{client.name}: {text}")
        with suppress(OSError):
            await client.send(Error(text, code).event())

    async def _attend(self, client: _Client, reader: asyncio.StreamReader) -> None:
        try:
            await self._answer(client, reader)
        except EarmarkError as error:
            await self._refuse(client, str(error), "bad-message")
        except OSError:
            pass  # Hanging up without a word is how Home Assistant ends a stream.
        except Exception as error:
            await self._refuse(client, f"the server failed ({error!r}); please report this", "server-error")
        finally:
            self._clients.pop(client, None)
            # `close` would wait for ever for a client that does not read.
            client.writer.transport.abort()

    async def _answer(self, client: _Client, reader: asyncio.StreamReader) -> None:
        framing, conversation, used_s = Framing(), self._converse(client.name), 0.0
        while received := await reader.read(READ_BYTES):
            began = time.perf_counter() - used_s
            for event in framing.events(received):
                client.active_at = time.monotonic()
                for reply in conversation.answer(event):
                    if reply:
                        await client.send(reply)
                    if time.perf_counter() - began > TURN_S:
                        await self._next_turn()
                        began = time.perf_counter()
            used_s = time.perf_counter() - began

    async def _next_turn(self) -> None:
        """Clients that have used their turn resume one at a time, so sockets are looked at between any two turns."""
        async with self._queue:
            await asyncio.sleep(0)
