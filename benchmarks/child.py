"""What the `earmark` command costs in a fresh process, with every process that it starts. Linux only."""

import re
import resource
import subprocess
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from benchmarks.footprint import EARMARK


class Cost(NamedTuple):
    cpu_s: float
    clock_s: float
    megabytes: float
    """The sum of the processes' peaks."""


def _family(pid: str) -> Iterator[str]:
    yield pid
    for children in Path(f"/proc/{pid}/task").glob("*/children"):
        for child in children.read_text().split():
            yield from _family(child)


def children_cpu_s() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def cost_of(*args: object) -> Cost:
    peaks_kb, began, cpu_before = dict[str, int](), time.monotonic(), children_cpu_s()
    with subprocess.Popen([*EARMARK, *map(str, args)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(OSError, IndexError):
                for pid in _family(str(process.pid)):
                    peaks_kb[pid] = int(re.findall(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[0])
            time.sleep(0.02)
    assert process.returncode == 0, args
    return Cost(children_cpu_s() - cpu_before, time.monotonic() - began, sum(peaks_kb.values()) * 1024 / 1e6)
