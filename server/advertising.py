"""The zeroconf record by which Home Assistant finds a server. The `wyoming` package's own cannot be withdrawn."""

import asyncio
import hashlib
import ipaddress
import logging
import re
import socket
from pathlib import Path

from zeroconf import Error
from zeroconf.asyncio import AsyncServiceInfo, AsyncZeroconf

SERVICE = "_wyoming._tcp.local."
MDNS_GROUP = ("224.0.0.251", 5353)
CHECK_EVERY_S = 30.0
_log = logging.getLogger("earmark.serve")


def _name(port: int) -> str:
    """Home Assistant knows a server by it, so it outlasts restarts, and differs between two hosts `raspberrypi`."""
    host, machine = re.sub(r"[^A-Za-z0-9]+", "-", socket.gethostname().partition(".")[0])[:32], Path("/etc/machine-id")
    tag = hashlib.sha256(b"earmark" + (machine.read_bytes() if machine.exists() else b"")).hexdigest()[:6]
    return f"earmark-{host}-{tag}-{port}"


def own_address(host: str) -> str:
    """For a wildcard, the address that faces the local network, and not that of a container bridge or a VPN."""
    if not ipaddress.ip_address(host).is_unspecified:
        return host
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as route:
        # This only looks the route up, and sends nothing.
        route.connect(MDNS_GROUP)
        return route.getsockname()[0]


async def _while_at(address: str, host: str, port: int) -> None:
    zeroconf = AsyncZeroconf(interfaces=[address])
    try:
        record = AsyncServiceInfo(SERVICE, f"{_name(port)}.{SERVICE}", port=port, parsed_addresses=[address])
        announcements = await zeroconf.async_register_service(record, allow_name_change=True)
        # Awaited, they are cancelled with this task, and cannot follow the withdrawal.
        await announcements
        _log.info("advertised at %s as %s", address, record.name)
        while own_address(host) == address:
            await asyncio.sleep(CHECK_EVERY_S)
    finally:
        # This withdraws the record.
        await zeroconf.async_close()


async def advertise(host: str, port: int) -> None:
    """Until it is cancelled. The network may come up late, and the address may change."""
    last_fault = ""
    while True:
        try:
            await _while_at(own_address(host), host, port)
        except (OSError, RuntimeError, Error) as error:
            if repr(error) != last_fault:
                _log.warning("cannot advertise for now (%r); check the network, or add the server by address", error)
            last_fault = repr(error)
            await asyncio.sleep(CHECK_EVERY_S)
