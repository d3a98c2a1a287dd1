"""A URI as a listening socket."""

import errno
import ipaddress
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from earmark.device.errors import EarmarkError

_REMEDIES = {
    errno.EADDRINUSE: "stop the program that uses it, or choose another",
    errno.EADDRNOTAVAIL: "give an address of this machine, or 0.0.0.0 for all of them",
    errno.EACCES: "choose a port above 1023, or a path that you may write",
}


class Listener(NamedTuple):
    socket: socket.socket
    uri: str
    """With the port that the system chose, if 0 was asked for."""
    network_address: tuple[str, int] | None
    """None when only this machine can connect."""


def reaches_network(host: str) -> bool:
    address = ipaddress.ip_address(host)
    return not (getattr(address, "ipv4_mapped", None) or address).is_loopback


def _tcp(host: str, port: int) -> Listener:
    # For a name with both kinds of address, IPv4 sorts first.
    family, *_, address = min(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM), key=lambda found: found[0])
    both = address[0] == "::" and socket.has_dualstack_ipv6()
    bound = socket.create_server(address, family=family, dualstack_ipv6=both)
    # Only for sockets made with the protocol named does asyncio do this itself.
    bound.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    host, port = bound.getsockname()[:2]
    uri = f"tcp://[{host}]:{port}" if ":" in host else f"tcp://{host}:{port}"
    return Listener(bound, uri, (host, port) if reaches_network(host) else None)


def _unix(path: Path) -> Listener:
    if path.is_socket():
        with socket.socket(socket.AF_UNIX) as caller:
            caller.setblocking(False)
            # A killed server leaves its socket behind.
            if caller.connect_ex(str(path)) == errno.ECONNREFUSED:
                path.unlink()
    return Listener(socket.create_server(str(path), family=socket.AF_UNIX), f"unix://{path}", None)


def _opened(uri: str) -> Listener:
    parts = urlsplit(uri)
    if parts.scheme == "tcp" and parts.hostname and parts.port is not None and parts.path in ("", "/"):
        return _tcp(parts.hostname, parts.port)
    if parts.scheme == "unix" and parts.path and not parts.netloc and hasattr(socket, "AF_UNIX"):
        return _unix(Path(parts.path))
    raise ValueError(uri)


@contextmanager
def listening(uri: str) -> Iterator[Listener]:
    try:
        listener = _opened(uri)
    except ValueError as error:
        raise EarmarkError(f"{uri}: is not an address to listen on; give tcp://HOST:PORT or unix:///PATH") from error
    except OSError as error:
        number = error.errno or 0
        cause = os.strerror(number) if number > 0 else error.strerror or error
        remedy = _REMEDIES.get(number, "check the address")
        raise EarmarkError(f"{uri}: cannot listen there ({cause}); {remedy}") from error
    try:
        with listener.socket:
            yield listener
    finally:
        if listener.uri.startswith("unix://"):
            Path(listener.uri.removeprefix("unix://")).unlink(missing_ok=True)
