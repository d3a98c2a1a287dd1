"""The fresh process that `earmark profile` measures. It does one job, and prints its own figures as JSON."""

import json
import os
import re
import sys
import time
from collections.abc import Sequence
from contextlib import redirect_stdout
from importlib import import_module
from pathlib import Path
from typing import Any

Figures = dict[str, Any]


def peak_rss_mb(process: int | str = "self") -> float:
    """On Linux from the kernel's high-water mark, which unlike `ru_maxrss` does not inherit the parent's."""
    if (status := Path(f"/proc/{process}/status")).exists():
        return int(re.findall(r"VmHWM:\s+(\d+)", status.read_text())[0]) * 1024 / 1e6
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def listen(keywords: list[str], profile: Figures, seconds: float, microphone: bool, **options: Any) -> Figures:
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

    spotter = Timed(keywords, profile=Profile.from_data(profile), **options)
    blocks, ready, cpu = int(seconds / spotter.block_s), time.time(), time.process_time()
    stdin = open(0, "rb", closefd=False)  # noqa: SIM115
    for chunk in microphone_chunks(spotter.sample_rate, spotter.channels) if microphone else pipe_chunks(stdin):
        spotter.process(chunk)
        if len(times) >= blocks:
            break
    audio_s, cpu = len(times) * spotter.block_s, time.process_time() - cpu
    times.sort()
    shares = {"p50": 0.5, "p99": 0.99, "max": 1}
    return {
        "ready": ready,
        "audio_s": audio_s,
        "block_s": spotter.block_s,
        "votes": spotter.votes_run,
        "state_bytes": spotter.state_bytes,
        "cpu_per_audio_s": cpu / audio_s,
        "block_ms": {name: 1e3 * times[round(share * (len(times) - 1))] for name, share in shares.items()},
    }


def serve(folder: str, profile: Figures, backend: str) -> Figures:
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
    stop, figures = threading.Event(), dict[str, Any](pinned=pinned)

    def measure(uri: str) -> None:
        figures["ready"], began, cpu = time.time(), time.monotonic(), time.process_time()
        print(uri, flush=True)
        sys.stdin.read()
        figures["cpu_share"] = (time.process_time() - cpu) / (time.monotonic() - began)
        stop.set()

    def on_ready(uri: str) -> None:
        threading.Thread(target=measure, args=[uri], daemon=True).start()

    options: Figures = {"backend": backend, "profile": Profile.from_data(profile), "on_ready": on_ready, "stop": stop}
    serving.serve(folder, uri="tcp://127.0.0.1:0", **options)
    return figures


def enroll(takes: str, output: str, method: str) -> Figures:
    with redirect_stdout(None):
        if status := import_module("earmark.cli").main(
            ["enroll", "word", takes, "--output", output, "--method", method]
        ):
            sys.exit(status)
    return {}


def enroll_by_graph(graph: str, takes: list[str], negatives: list[str]) -> Figures:
    """The clips are files of raw floats."""
    import numpy as np

    from earmark.export.backends.onnx_backend import enrolled

    clips = ((np.fromfile(path, np.float32) for path in paths) for paths in (takes, negatives))
    if enrolled(graph, *clips)["status"][0]:
        sys.exit(f"{graph}: it did not enrol the bundled takes; export it again")
    return {}


if __name__ == "__main__":
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from earmark.device.errors import EarmarkError

    try:
        figures = globals()[sys.argv[1]](**json.loads(Path(sys.argv[2]).read_text()))
    except EarmarkError as error:
        sys.exit(str(error))
    print(json.dumps(figures | {"peak_rss_mb": peak_rss_mb(), "cpu_s": time.process_time()}))
