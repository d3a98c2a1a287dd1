"""The CPU and peak memory of `earmark-detect` in unbroken speech, beside the cheapest peer and Python. Linux only."""

import argparse
import logging
import re
import subprocess
import tempfile
import time
from collections import defaultdict
from functools import partial
from pathlib import Path

import numpy as np

import earmark
from benchmarks.child import children_cpu_s
from benchmarks.labelled_set import BACKGROUND, LabelledSet
from benchmarks.peers.host import WORK, Installed, Turn
from benchmarks.peers.runner import in_chunks
from benchmarks.speed import CHEAPEST_PEER
from earmark.audio.decoding import decode
from earmark.device.host.chunks import as_pcm
from earmark.device.stages.features import SAMPLE_RATE

TURN_S = 60
ONE, TEN, DEFAULT = "C, 1 keyword in 1 slot", "C, 10 keywords in 10 slots", "C, 1 keyword in the default slots"


def made(keywords: list[earmark.Keyword], folder: Path, slots: int | None, profile: str | None = None) -> Path:
    """`earmark-detect`, built as a user would."""
    earmark.export_bundle(keywords, folder, format="c", profile=profile, max_keywords=slots)
    subprocess.run(["make", "-s", "-C", folder], check=True)
    return folder / "earmark-detect"


def _c_turn(program: Path, peaks_mb: list[float], pcm: bytes) -> float:
    """A whole process, with its start-up."""
    before = children_cpu_s()
    with subprocess.Popen([program], stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as process:
        assert process.stdin
        process.stdin.write(pcm)
        status = Path(f"/proc/{process.pid}/status").read_text()
    peaks_mb.append(int(re.findall(r"VmHWM:\s+(\d+)", status)[0]) * 1024 / 1e6)
    return children_cpu_s() - before


def _python_turn(spotter: earmark.Spotter, pcm: bytes) -> float:
    began = time.process_time()
    for chunk in in_chunks(pcm):
        spotter.process(chunk)
    return time.process_time() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set", type=Path, help="a folder in the layout that labelled_set.py describes")
    parser.add_argument("--work", type=Path, default=WORK, help="where the peer is installed")
    parser.add_argument("--minutes", type=int, default=10)
    args = parser.parse_args()
    logging.getLogger("earmark").setLevel(logging.ERROR)
    streams, peer, peaks_mb = (
        LabelledSet(args.set),
        Installed(CHEAPEST_PEER, args.work),
        defaultdict[str, list[float]](list),
    )
    words = list({one.word: one.name for one in streams.enrolments}.values())[:10]
    keywords = [earmark.enroll(name, streams.folder / name) for name in words]
    samples, length = decode(streams.wav(BACKGROUND)), TURN_S * SAMPLE_RATE
    starts = np.linspace(0, len(samples) - length, args.minutes + 1, dtype=int)
    with tempfile.TemporaryDirectory() as work, peer.listening(peer.any_keywords(streams, 1)) as (peer_turn, _):
        engines: dict[str, Turn] = {CHEAPEST_PEER: peer_turn}
        for name, count, slots in ((ONE, 1, 1), (DEFAULT, 1, None), (TEN, 10, 10)):
            engines[name] = partial(_c_turn, made(keywords[:count], Path(work, str(slots)), slots), peaks_mb[name])
        for count in (1, 10):
            engines[f"Python, {count} of the keywords"] = partial(_python_turn, earmark.Spotter(keywords[:count]))
        # The engines take turns, so that a busy spell on the machine slows them all. The first turn warms them up.
        turns = [[turn(as_pcm(samples[start:][:length])) for turn in engines.values()] for start in starts][1:]
    costs = dict(zip(engines, np.mean(turns, 0) / TURN_S, strict=True))
    for name, cost in costs.items():
        memory = f"{max(peaks_mb[name]):5.1f} MB" if name in peaks_mb else ""
        print(f"{name:34} {cost:.5f} CPU s a second {cost / costs[CHEAPEST_PEER]:6.3f} of the peer {memory}")
    print(f"Ten keywords in C cost {costs[TEN] / costs[ONE]:.2f} times one")


if __name__ == "__main__":
    main()
