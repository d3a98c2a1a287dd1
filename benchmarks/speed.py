"""CPU seconds per second of audio in 80 ms chunks: in unbroken speech beside the peers, and in quiet rooms."""

import argparse
import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np

import earmark
from benchmarks.ablations import without_first_stage
from benchmarks.labelled_set import BACKGROUND, LabelledSet
from benchmarks.peers.host import PEERS, WORK, Installed, Turn
from benchmarks.peers.runner import in_chunks
from earmark.audio.decoding import decode
from earmark.device.host.chunks import as_pcm
from earmark.device.stages.features import SAMPLE_RATE
from earmark.device.stages.ops import Array
from earmark.export.backends.choice import installed

CHEAPEST_PEER = "pymicro-wakeword"
ONE, TEN = "1 keyword", "10 keywords"
COUNTS = {ONE: 1, TEN: 10}
MINUTES, TURN_S, ROOM_DBFS = 5, 12, -60
Costs = dict[str, dict[str, list[float]]]
"""For each engine and case, the CPU seconds per second of each turn."""


def _turn(spotter: earmark.Spotter) -> Turn:
    def turn(pcm: bytes) -> float:
        began = time.process_time()
        for chunk in in_chunks(pcm):
            spotter.process(chunk)
        return time.process_time() - began

    return turn


def _speech(streams: LabelledSet, turns: int) -> list[bytes]:
    """From all through the background, so that it has adults and children, in quiet and in noise."""
    samples, length = decode(streams.wav(BACKGROUND)), TURN_S * SAMPLE_RATE
    return [as_pcm(samples[start:][:length]) for start in np.linspace(0, len(samples) - length, turns, dtype=int)]


def pink_noise(samples: int) -> Array:
    spectrum = np.fft.rfft(np.random.default_rng(0).normal(size=samples))
    return np.fft.irfft(spectrum / np.sqrt(np.maximum(np.fft.rfftfreq(samples, 1 / SAMPLE_RATE), 20)))


def _rooms(recordings: Sequence[Path], turns: int) -> Iterator[tuple[str, list[bytes]]]:
    samples = turns * TURN_S * SAMPLE_RATE
    sounds = {"Pink noise": pink_noise(samples)} | {f"`{path.name}`": decode(path) for path in recordings}
    for name, sound in sounds.items():
        faint = np.resize(sound, samples) * 10 ** (ROOM_DBFS / 20) / sound.std()
        yield name, [*map(as_pcm, np.split(faint, turns))]


def measure(
    streams: LabelledSet,
    peers: Sequence[Installed],
    rooms: Sequence[Path] = (),
    minutes: int = MINUTES,
    no_first_stage: bool = False,
) -> Costs:
    turns = minutes * 60 // TURN_S + 1
    speech, quiet = _speech(streams, turns), dict(_rooms(rooms, turns))
    keywords = [earmark.enroll(name, streams.folder / name) for name, _, _ in streams.enrolments[: COUNTS[TEN]]]
    engines: dict[tuple[str, str], Turn] = {}
    for backend in installed():
        for case, count in (COUNTS | dict.fromkeys(quiet, 1)).items():
            engines[backend, case] = _turn(earmark.Spotter(keywords[:count], backend=backend))
    if no_first_stage:
        # Only a recorded graph keeps the change once the patch is lifted.
        with without_first_stage():
            engines["onnxruntime", "no first stage"] = _turn(earmark.Spotter(keywords[:1], backend="onnxruntime"))
    with ExitStack() as processes:
        for peer in peers:
            for case, count in COUNTS.items():
                engines[peer.name, case], _ = processes.enter_context(peer.listening(peer.any_keywords(streams, count)))
        costs: Costs = {engine: {} for engine, _ in engines}
        # The engines take turns, so that a busy spell on the machine slows them all. The first turn warms them up.
        for number in range(turns):
            for (engine, case), turn in engines.items():
                seconds = turn(quiet.get(case, speech)[number])
                if number:
                    costs[engine].setdefault(case, []).append(seconds / TURN_S)
    return costs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set", type=Path, help="a folder in the layout that labelled_set.py describes")
    parser.add_argument("--work", type=Path, default=WORK, help="where the peers are installed")
    parser.add_argument("--peers", nargs="+", choices=PEERS, default=[], help=f"besides {CHEAPEST_PEER}")
    parser.add_argument("--rooms", nargs="+", type=Path, default=[], metavar="AUDIO", help="besides pink noise")
    parser.add_argument("--minutes", type=int, default=MINUTES)
    parser.add_argument("--no-first-stage", action="store_true", help="also with every block aligned and judged")
    args = parser.parse_args()
    logging.getLogger("earmark").setLevel(logging.ERROR)
    peers = [Installed(name, args.work) for name in PEERS if name in (CHEAPEST_PEER, *args.peers)]
    costs = measure(LabelledSet(args.set), peers, args.rooms, args.minutes, args.no_first_stage)
    for engine, cases in costs.items():
        for case, turns in cases.items():
            cost, peer, own = map(np.mean, (turns, costs[CHEAPEST_PEER][ONE], cases[ONE]))
            print(f"{engine:18} {case:20} {cost:.5f} {cost / peer:6.2f} of {CHEAPEST_PEER} {cost / own:6.2f} of {ONE}")


if __name__ == "__main__":
    main()
