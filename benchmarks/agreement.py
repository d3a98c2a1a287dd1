"""Whether every back end and block length gives NumPy's detections, on every stream of a set."""

import argparse
import logging
import math
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

import earmark
from benchmarks.labelled_set import LabelledSet
from earmark.device.stages.scores import DEFAULT_FALSE_ALARMS_PER_HOUR
from earmark.export.backends.choice import installed

THRESHOLD = -math.log10(DEFAULT_FALSE_ALARMS_PER_HOUR)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set", type=Path, help="a folder in the layout that labelled_set.py describes")
    parser.add_argument("--blocks", nargs="*", type=int, default=[], metavar="MS", help="other block lengths too")
    args = parser.parse_args()
    logging.getLogger("earmark").setLevel(logging.ERROR)
    streams, profile = LabelledSet(args.set), earmark.Profile.from_data({"name": "any"}).unlimited()
    keywords, users = streams.enrol(earmark.Base.load()), defaultdict(list)
    for enrolment in streams.enrolments:
        for stream in (*enrolment.tests.values(), "background"):
            users[stream].append(keywords[enrolment.name])
    runs = [(name, 80) for name in reversed(installed())] + [(installed()[0], ms) for ms in args.blocks]
    counts, widest = Counter[tuple[str, int]](), dict.fromkeys(runs, 0.0)
    for stream, own in users.items():
        heard = {}
        for backend, ms in runs:
            build = replace(profile, build=replace(profile.build, block_ms=ms))
            spotter = earmark.Spotter(own, backend=backend, profile=build, candidates=True)
            found = earmark.detect(spotter, args.set / f"{stream}.wav")
            heard[backend, ms] = {(one.keyword, one.start, one.end): one.score for one in found if one.accepted}
        for run, ours in heard.items():
            theirs = heard[runs[0]]
            counts[run] += len(ours)
            widest[run] = max([widest[run], *(abs(ours[key] - theirs[key]) for key in ours.keys() & theirs.keys())])
            for key in ours.keys() ^ theirs.keys():
                print(f"{run}, {stream}: {key} differs; {(ours | theirs)[key] - THRESHOLD:.4f} above the threshold")
    for (backend, ms), count in counts.items():
        print(f"{backend}, {ms} ms: {count} detections; scores within {widest[backend, ms]:.4f} of NumPy's")


if __name__ == "__main__":
    main()
