"""How the detections and misses of exports that multiply in int8 differ from Python's, which computes in float32."""

import argparse
import logging
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from itertools import batched
from pathlib import Path
from typing import Any

import numpy as np

import earmark
from benchmarks.c_speed import made
from benchmarks.labelled_set import BACKGROUND, Events, Heard, LabelledSet
from earmark.audio.decoding import decode
from earmark.device.host.chunks import as_pcm
from earmark.device.stages.features import SAMPLE_RATE
from earmark.export.backends.choice import RUNS
from earmark.export.c.building import detections

SLOTS, SAME_S = 16, 0.1
ANY = earmark.Profile.from_data({"name": "any"}).unlimited()
Found = dict[tuple[str, str], Events]
Engine = Callable[[Sequence[earmark.Keyword], bytes], list[earmark.Detection]]


def _in_python(keywords: Sequence[earmark.Keyword], pcm: bytes) -> list[earmark.Detection]:
    spotter = earmark.Spotter(keywords, candidates=True, profile=ANY)
    return spotter.process(pcm) + spotter.flush()


def _in_graphs(bundle: Path, keywords: Sequence[earmark.Keyword], pcm: bytes) -> list[earmark.Detection]:
    spotters = (earmark.Spotter([bundle, *some], candidates=True) for some in batched(keywords, SLOTS, strict=False))
    return [one for spotter in spotters for one in spotter.process(pcm) + spotter.flush()]


def _in_c(program: Path, slots: int, keywords: Sequence[earmark.Keyword], pcm: bytes) -> list[earmark.Detection]:
    blobs = {program.with_name(f"{one.name}.blob"): data for one in keywords for data in one.blobs()}
    assert len(blobs) == len(keywords), "each keyword must have one template"
    for path, data in blobs.items():
        path.write_bytes(data)
    commands = ([str(program), "--candidates", *map(str, some)] for some in batched(blobs, slots, strict=False))
    return [one for command in commands for one in detections(subprocess.check_output(command, input=pcm))]


def _engine(export: str, folder: Path) -> Engine:
    if export in RUNS:
        options: dict[str, Any] = {"profile": ANY, "max_keywords": SLOTS, "with_enrolment": False}
        earmark.export_bundle([], folder, format=export, int8=True, **options)
        return partial(_in_graphs, folder)
    profile = None if export == "c" else export
    slots = earmark.Profile.load(profile).build.templates if profile else SLOTS
    return partial(_in_c, made([], folder, slots, profile), slots)


def _found(streams: LabelledSet, keywords: dict[str, earmark.Keyword], engine: Engine, minutes: int | None) -> Found:
    users, found = defaultdict(list), Found()
    for enrolment in streams.enrolments:
        for stream in {*enrolment.tests.values(), BACKGROUND}:
            users[stream].append(keywords[enrolment.name])
    for stream, own in users.items():
        kept = 60 * SAMPLE_RATE * minutes if minutes and stream == BACKGROUND else None
        heard = engine(own, as_pcm(decode(streams.wav(stream))[:kept]))
        for keyword in own:
            found[stream, keyword.name] = Events.of([Heard(one, 0) for one in heard if one.keyword == keyword.name])
    return found


def _unmatched(ours: Found, theirs: Found) -> int:
    """Our detections with none of theirs that ends within `SAME_S`."""
    count = 0
    for key, own in ours.items():
        ends, others = (one.ends_s[one.accepted.astype(bool)] for one in (own, theirs[key]))
        count += int((np.abs(ends[:, None] - others).min(1, initial=np.inf) > SAME_S + 1e-6).sum())
    return count


def _misses(streams: LabelledSet, found: Found) -> str:
    scored = streams.scored(found)
    strict, default = np.mean([(one.missed(), one.missed_at_default()) for one in scored], 0)
    return f"missed {strict:.2%} at one false alarm, {default:.2%} at the default"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set", type=Path, help="a folder in the layout that labelled_set.py describes")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="only every Nth keyword")
    parser.add_argument("--minutes", type=int, help="only so much of the background")
    exports = "c, tflite, onnx, or a microcontroller's profile for its C, compiled for this machine"
    parser.add_argument("--exports", nargs="+", default=["c", "cortex-m4", *RUNS], help=exports)
    args = parser.parse_args()
    logging.getLogger("earmark").setLevel(logging.ERROR)
    streams = LabelledSet(args.set, args.every)
    keywords = streams.enrol(earmark.Base.load())
    python = _found(streams, keywords, _in_python, args.minutes)
    total = sum(int(events.accepted.sum()) for events in python.values())
    print(f"Python: {total} detections of {len(keywords)} keywords; {_misses(streams, python)}", flush=True)
    for export in args.exports:
        with tempfile.TemporaryDirectory() as work:
            ours = _found(streams, keywords, _engine(export, Path(work, "export")), args.minutes)
        lost, gained = _unmatched(python, ours), _unmatched(ours, python)
        differ = f"{lost} lost and {gained} gained, {(lost + gained) / total:.2%}"
        print(f"{export}: {differ}; {_misses(streams, ours)}", flush=True)


if __name__ == "__main__":
    main()
