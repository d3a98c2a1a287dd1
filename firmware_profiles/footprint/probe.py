"""The fresh process that `earmark profile` measures. It does one job, and hands back its own figures.

Each job imports what it needs, so that the process holds no more than the command that it stands for.
"""

import os
import pickle
import re
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import redirect_stdout
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple


class Listened(NamedTuple):
    ready_at: float
    audio_s: float
    block_s: float
    votes: int
    state_bytes: int
    cpu_per_audio_s: float
    block_ms: dict[str, float]


class Served(NamedTuple):
    ready_at: float
    pinned: bool
    cpu_share: float


def peak_rss_mb(process: int | str = "self") -> float:
    """On Linux from the kernel's high-water mark, which unlike `ru_maxrss` does not inherit the parent's."""
    if (status := Path(f"/proc/{process}/status")).exists():
        return int(re.findall(r"VmHWM:\s+(\d+)", status.read_text())[0]) * 1024 / 1e6
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def listen(
    profile: Mapping[str, Any], seconds: float, microphone: bool, backend: str, rate: int, channels: int, *keywords: str
) -> Listened:
    from earmark.device.host.microphone import microphone_chunks, pipe_chunks
    from earmark.device.host.stream import Detection
    from earmark.firmware_profiles.profile import Profile
    from earmark.spotting.spotter import Spotter

    # The command is loaded too, so that the memory is that of `earmark listen`.
    import_module("earmark.cli.listen.listen")
    times: list[float] = []

    class Timed(Spotter):
        def _advance(self, newest: Any, last_s: float) -> Sequence[Detection]:
            began = time.perf_counter()
            found = super()._advance(newest, last_s)
            # Every keyword has its votes sooner or later, so the slowest block must hold one.
            if not self.votes_run and len(times) == blocks - 1:
                self._verify()
            times.append(time.perf_counter() - began)
            return found

        def _verify(self) -> None:
            self.votes_run += 1
            super()._verify()

        votes_run = 0

    spotter = Timed(keywords, profile=Profile.from_data(profile), backend=backend, sample_rate=rate, channels=channels)
    blocks, ready, cpu = int(seconds / spotter.block_s), time.time(), time.process_time()
    stdin = open(0, "rb", closefd=False)  # noqa: SIM115
    for chunk in microphone_chunks(rate, channels) if microphone else pipe_chunks(stdin):
        spotter.process(chunk)
        if len(times) >= blocks:
            break
    audio_s, cpu = len(times) * spotter.block_s, time.process_time() - cpu
    times.sort()
    shares = {"p50": 0.5, "p99": 0.99, "max": 1}
    block_ms = {name: 1e3 * times[round(share * (len(times) - 1))] for name, share in shares.items()}
    return Listened(ready, audio_s, spotter.block_s, spotter.votes_run, spotter.state_bytes, cpu / audio_s, block_ms)


def serve(folder: Path, profile: Mapping[str, Any], backend: str) -> Served:
    """It prints its URI first, and stops when its standard input ends."""
    # Threads inherit this, so it comes before any import that may start one.
    if pinned := hasattr(os, "sched_setaffinity"):
        try:
            os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
        except OSError:
            pinned = False
    import threading

    from earmark.firmware_profiles.profile import Profile
    from earmark.server import serving

    import_module("earmark.cli.listen.serve")
    stop, served = threading.Event(), list[Served]()

    def measure(uri: str) -> None:
        ready, began, cpu = time.time(), time.monotonic(), time.process_time()
        print(uri, flush=True)
        sys.stdin.read()
        served.append(Served(ready, pinned, (time.process_time() - cpu) / (time.monotonic() - began)))
        stop.set()

    def on_ready(uri: str) -> None:
        threading.Thread(target=measure, args=[uri], daemon=True).start()

    device = Profile.from_data(profile)
    serving.serve(folder, uri="tcp://127.0.0.1:0", backend=backend, profile=device, on_ready=on_ready, stop=stop)
    return served[0]


def enroll(takes: str, output: str, method: str) -> None:
    with redirect_stdout(None):
        status = import_module("earmark.cli").main(["enroll", "word", takes, "--output", output, "--method", method])
    if status:
        sys.exit(status)


def enroll_by_graph(graph: str, takes: list[Path], negatives: list[Path]) -> None:
    """The clips are files of raw floats."""
    import numpy as np

    from earmark.export.backends.onnx_backend import enrolled

    clips = ((np.fromfile(path, np.float32) for path in paths) for paths in (takes, negatives))
    if enrolled(graph, *clips)["status"][0]:
        sys.exit(f"{graph}: it did not enrol the bundled takes; export it again")


def main(path: str) -> None:
    """The file holds the pickled job, and afterwards its result, the peak memory and the CPU time."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from earmark.device.errors import EarmarkError

    try:
        result = pickle.loads(Path(path).read_bytes())()
    except EarmarkError as error:
        sys.exit(str(error))
    Path(path).write_bytes(pickle.dumps((result, peak_rss_mb(), time.process_time())))
