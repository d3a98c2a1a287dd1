"""Misses with and without skipping steady background, for keywords that follow a long pause in a room's noise."""

import argparse
import logging
from collections import Counter
from itertools import product
from pathlib import Path

import numpy as np

import earmark
from benchmarks.labelled_set import LabelledSet
from benchmarks.speed import pink_noise
from earmark.audio.decoding import decode
from earmark.audio.mixing import under
from earmark.device.host.chunks import as_pcm
from earmark.device.stages.features import SAMPLE_RATE

TEST = "own voice, quiet"
PAUSE_S, SNRS_DB = 5, (40, 20, 10, 0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set", type=Path, help="a folder in the layout that labelled_set.py describes")
    parser.add_argument("--rooms", nargs="+", type=Path, default=[], metavar="AUDIO", help="besides pink noise")
    args = parser.parse_args()
    logging.getLogger("earmark").setLevel(logging.ERROR)
    streams, random = LabelledSet(args.set), np.random.default_rng(0)
    streams.enrolments = [one for one in streams.enrolments if TEST in one.tests]
    rooms = {"pink noise": pink_noise(60 * SAMPLE_RATE)} | {path.name: decode(path) for path in args.rooms}
    keywords, missed, count = streams.enrol(earmark.Base.load()), Counter[tuple[str, int, bool]](), 0
    for name, word, tests in streams.enrolments:
        samples = decode(streams.wav(tests[TEST]))
        spotters = {skips: earmark.Spotter(keywords[name], skip_quiet=skips) for skips in (True, False)}
        for start, stop, _ in (span for span in streams.spans[tests[TEST]] if span[2] == word):
            lead, count = PAUSE_S * SAMPLE_RATE + int(random.integers(SAMPLE_RATE)), count + 1
            clip = np.pad(samples[round(start * SAMPLE_RATE) : round(stop * SAMPLE_RATE)], (lead, SAMPLE_RATE))
            for (room, sound), snr_db in product(rooms.items(), SNRS_DB):
                noise = sound.take(random.integers(len(sound)) + np.arange(len(clip)), mode="wrap")
                pcm = as_pcm(clip + under(clip, noise, snr_db))
                for skips, spotter in spotters.items():
                    missed[room, snr_db, skips] += not list(earmark.listen(spotter, [pcm]))
    for room, snr_db in product(rooms, SNRS_DB):
        gated, plain = (missed[room, snr_db, skips] for skips in (True, False))
        print(f"{room}, {snr_db} dB: {gated} of {count} missed; {plain} without skipping")


if __name__ == "__main__":
    main()
