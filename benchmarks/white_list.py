"""What white listing gains in the first stage's recall, and what it costs in CPU, for one keyword at a time."""

import argparse
import logging
import time
from collections import defaultdict
from pathlib import Path

import numpy as np

import earmark
from benchmarks.labelled_set import LabelledSet
from earmark.audio.decoding import decode
from earmark.device.stages.features import SAMPLE_RATE

AROUND_S = 3.0
TIMED_S = 30


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set", type=Path, help="a folder in the layout that labelled_set.py describes")
    parser.add_argument("speech", type=Path, help="unbroken speech, for the CPU")
    parser.add_argument("--every", type=int, default=1, help="use every Nth enrolment")
    args = parser.parse_args()
    logging.getLogger("earmark").setLevel(logging.ERROR)
    streams, speech = LabelledSet(args.set, args.every), decode(args.speech)[: TIMED_S * SAMPLE_RATE]
    keywords = streams.enrol(earmark.Base.load())
    audio = {stream: decode(args.set / f"{stream}.wav") for one in streams.enrolments for stream in one.tests.values()}
    figures: dict[str, dict[bool, list[float]]] = defaultdict(lambda: defaultdict(list))
    for name, word, tests in streams.enrolments:
        spotter = earmark.Spotter(keywords[name], candidates=True)
        for listed in (False, True):
            spotter.white_list(name, listed)
            began = time.process_time()
            proposals = len(list(earmark.listen(spotter, [speech])))
            figures["CPU ms a second"][listed].append(1e3 * (time.process_time() - began) / TIMED_S)
            figures["proposals an hour"][listed].append(proposals * 3600 / TIMED_S)
            for condition, stream in tests.items():
                for start, stop, _ in (span for span in streams.spans[stream] if span[2] == word):
                    first = max(start - AROUND_S, 0)
                    clip = audio[stream][round(first * SAMPLE_RATE) : round((stop + 1) * SAMPLE_RATE)]
                    ends = [first + one.end for one in earmark.listen(spotter, [clip])]
                    figures[f"proposed, {condition}, %"][listed].append(100 * any(start <= end < stop for end in ends))
    for figure, values in figures.items():
        print(
            f"{figure}: {np.mean(values[False]):.2f} without, {np.mean(values[True]):.2f} with (of {len(values[True])})"
        )


if __name__ == "__main__":
    main()
