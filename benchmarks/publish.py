"""Measure whatever WORK lacks, then write every table of docs/benchmarks.md, and its plot."""

import argparse
import json
import logging
import os
import platform
import sys
import time
import zlib
from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import earmark
from benchmarks import footprint, page, speed
from benchmarks.accuracy import by_graph
from benchmarks.labelled_set import LabelledSet
from benchmarks.peers.host import PEERS, ROOT, WORK, Installed
from earmark.device.formats.files import replacing
from earmark.firmware_profiles.footprint.verdicts import Host

EARMARK_PARTS = ("earmark", "tuning", "graph", "speed", "memory", "endurance")
LIBRARIES = ("numpy", "onnxruntime", "ai-edge-litert")
GRAPH_RATE = 48_000


def _accuracy(streams: LabelledSet, by_onnx: bool = False) -> dict[str, Any]:
    base = earmark.Base.load()
    keywords = by_graph(streams, base, GRAPH_RATE) if by_onnx else streams.enrol(base)
    events = streams.events(keywords)
    return {"scored": streams.scored(events), "figures": streams.measure(keywords, events)}


def _speed(streams: LabelledSet, work: Path, rooms: list[Path]) -> dict[str, Any]:
    peers, host = [Installed(name, work) for name in PEERS], Host.here()
    costs = speed.measure(streams, peers, rooms)
    machine = {
        "Processor": f"{host.model} ({host.architecture}), {os.cpu_count()} cores, on {host.system}",
        "While timing": f"{len(os.sched_getaffinity(0))} of the cores; load average {os.getloadavg()[0]:.1f}",
        "Earmark on": ", ".join([f"Python {platform.python_version()}", *(f"{n} {version(n)}" for n in LIBRARIES)]),
        "Peers": ", ".join(f"{peer.name} {peer.packages()[peer.name.lower()].version}" for peer in peers),
    }
    return {"costs": costs, "machine": machine}


def _memory(streams: LabelledSet, work: Path) -> dict[str, Any]:
    peers = {name: footprint.of_peer(Installed(name, work), streams) for name in PEERS}
    return footprint.of_earmark() | {"peers": peers}


def _peer(name: str, streams: LabelledSet, work: Path) -> dict[str, Any]:
    return {"settings": Installed(name, work).scored(streams)}


def parts(held: LabelledSet, tuning: LabelledSet, work: Path, rooms: list[Path]) -> dict[str, Callable[[], Any]]:
    return {
        "speed": partial(_speed, held, work, rooms),
        "memory": partial(_memory, held, work),
        "earmark": partial(_accuracy, held),
        "tuning": partial(_accuracy, tuning),
        "graph": partial(_accuracy, tuning, by_onnx=True),
        "endurance": lambda: {"listening_mb": footprint.endurance_mb()},
        **{name: partial(_peer, name, held, work) for name in PEERS},
    }


def result(name: str, measure: Callable[[], Any], work: Path, redo: bool) -> dict[str, Any]:
    """Kept in `work`, with a checksum of the Earmark that was installed at the time."""
    path, checksum = work / f"{name}.json", zlib.crc32(b"".join(map(Path.read_bytes, footprint.package_files())))
    if redo or not path.exists():
        began, measured = time.monotonic(), measure()
        with replacing(path) as file:
            file.write(json.dumps(measured | {"checksum": checksum}).encode())
        print(f"{name}: measured in {time.monotonic() - began:.0f} s", file=sys.stderr)
    kept = json.loads(path.read_text())
    if name in EARMARK_PARTS and kept["checksum"] != checksum:
        print(f"{name}: Earmark has changed since this was measured; consider --redo {name}", file=sys.stderr)
    return kept


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("held", type=Path, help="the held-out set, in the layout that labelled_set.py describes")
    parser.add_argument("tuning", type=Path, help="the tuning set")
    parser.add_argument("--rooms", nargs="+", type=Path, default=[], metavar="AUDIO", help="recorded room noise")
    parser.add_argument("--work", type=Path, default=WORK, help="where the peers and the results are kept")
    parser.add_argument("--redo", nargs="+", choices=[*EARMARK_PARTS, *PEERS], default=[], help="measure these again")
    parser.add_argument("--page", type=Path, default=ROOT / "docs" / "benchmarks.md")
    args = parser.parse_args()
    for path in (args.held / "manifest.json", args.tuning / "manifest.json", args.page, *args.rooms):
        if not path.is_file():
            parser.error(f"{path}: is no file")
    logging.getLogger("earmark").setLevel(logging.ERROR)
    args.work.mkdir(parents=True, exist_ok=True)
    measures = parts(LabelledSet(args.held), LabelledSet(args.tuning), args.work, args.rooms)
    page.write({name: result(name, one, args.work, name in args.redo) for name, one in measures.items()}, args.page)


if __name__ == "__main__":
    main()
