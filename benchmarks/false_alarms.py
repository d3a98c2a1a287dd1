"""False alarms an hour, asked against measured, on speech that holds no keyword."""

import argparse
import logging
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

import earmark
from benchmarks.labelled_set import LabelledSet
from earmark.audio.decoding import decode
from earmark.device.formats.files import wav_bytes
from earmark.device.host.chunks import as_pcm
from earmark.device.stages.features import SAMPLE_RATE
from earmark.device.stages.ops import Array

ASKED = (0.1, 0.5, 2, 10)


def _report(title: str, keywords: Sequence[earmark.Keyword], speech: Array) -> None:
    spotter, hours = earmark.Spotter(keywords, candidates=True), len(keywords) * len(speech) / SAMPLE_RATE / 3600
    counts = []
    for rate in ASKED:
        spotter.set_rates(rate)
        counts.append(sum(one.accepted for one in earmark.listen(spotter, [speech])))
    rates = "; ".join(f"{rate}: {count / hours:.2f} ({count})" for rate, count in zip(ASKED, counts, strict=True))
    print(f"{title}, {hours:.0f} keyword-hours. {rates}", flush=True)


def _refitted(speech: Array) -> earmark.Base:
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "speech.wav")).write_bytes(wav_bytes(as_pcm(speech), SAMPLE_RATE))
        return earmark.refit_base(path, earmark.Base.load())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set", type=Path, help="the keywords: a folder in the layout that labelled_set.py describes")
    parser.add_argument("speech", nargs="+", type=Path)
    parser.add_argument("--calibrate", action="store_true", help="also calibrate on half, and count on the rest")
    parser.add_argument("--refit", action="store_true", help="also refit the base to half, and count on the rest")
    args = parser.parse_args()
    logging.getLogger("earmark").setLevel(logging.ERROR)
    streams = LabelledSet(args.set)
    keywords = list(streams.enrol(earmark.Base.load()).values())
    for path in args.speech:
        _report(str(path), keywords, speech := decode(path))
        minutes = np.array_split(speech, max(len(speech) // (60 * SAMPLE_RATE), 2))
        known, rest = (np.concatenate(minutes[first::2]) for first in range(2))
        if args.calibrate:
            _report(f"{path}, calibrated", [earmark.calibrate(keyword, known) for keyword in keywords], rest)
        if args.refit:
            _report(f"{path}, base refitted", list(streams.enrol(_refitted(known)).values()), rest)


if __name__ == "__main__":
    main()
