"""Misses at the default setting as the audio gets harder, and with fewer or more takes."""

import argparse
import logging
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np

import earmark
from benchmarks.conditions import Condition, Stream, conditions
from benchmarks.labelled_set import Enrolment, LabelledSet
from earmark.audio.decoding import decode
from earmark.audio.mixing import babble
from earmark.audio.sources import audio_files
from earmark.device.host.chunks import as_pcm
from earmark.device.stages.features import SAMPLE_RATE
from earmark.device.stages.ops import Array


def fired(stream: Stream, keywords: Sequence[earmark.Keyword], alone: bool = True) -> list[set[str]]:
    """The keywords that fire in each span of a 16-bit stream."""
    spotter = earmark.Spotter(keywords, candidates=alone)
    found = [one for one in earmark.listen(spotter, [as_pcm(stream.samples)]) if one.accepted]
    return [{one.keyword for one in found if start <= one.end < stop} for start, stop, _ in stream.spans]


def missed(
    streams: LabelledSet, keywords: Mapping[str, earmark.Keyword], test: str, change: Condition = lambda stream: stream
) -> float:
    """In percent, over the utterances in the streams of one of the set's own conditions."""
    users = defaultdict[str, list[Enrolment]](list)
    for one in (one for one in streams.enrolments if test in one.tests and one.name in keywords):
        users[one.tests[test]].append(one)
    misses = []
    for name, own in users.items():
        stream = change(Stream(decode(streams.folder / f"{name}.wav"), streams.spans[name]))
        heard = zip(stream.spans, fired(stream, [keywords[one.name] for one in own]), strict=True)
        misses += [one.name not in names for (_, _, said), names in heard for one in own if one.word == said]
    return 100 * float(np.mean(misses))


def _tests(enrolments: Iterable[Enrolment]) -> list[str]:
    return list(dict.fromkeys(test for one in enrolments for test in one.tests))


def _with_takes(streams: LabelledSet, count: int, base: earmark.Base) -> None:
    """Beyond its own takes, an enrolment borrows from others of the same word and tests."""
    keywords = {}
    for one in streams.enrolments:
        alike = [other for other in streams.enrolments if other[1:] == one[1:]]
        alike = alike[(at := alike.index(one)) :] + alike[:at]
        if len(takes := [take for other in alike for take in audio_files(streams.folder / other.name)]) >= count:
            keywords[one.name] = earmark.enroll(one.name, takes[:count], base=base)
    for test in _tests(one for one in streams.enrolments if one.name in keywords):
        print(f"{f'{count} takes; {test}':44} {missed(streams, keywords, test):5.1f}", flush=True)


def _enrolled_there(streams: LabelledSet, test: str, change: Condition, base: earmark.Base) -> float:
    """With takes that were recorded in the same conditions as the tests."""

    def take(path: Path) -> Array:
        samples = np.pad(decode(path), SAMPLE_RATE // 2)
        return change(Stream(samples, [(0, len(samples) / SAMPLE_RATE, "")])).samples

    folders = {one.name: streams.folder / one.name for one in streams.enrolments if test in one.tests}
    keywords = {name: earmark.enroll(name, map(take, audio_files(own)), base=base) for name, own in folders.items()}
    return missed(streams, keywords, test, change)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set", type=Path, help="a folder in the layout that labelled_set.py describes")
    parser.add_argument("--harder", metavar="TEST", help="make this condition of the set harder in every way")
    parser.add_argument("--noise", nargs="*", type=Path, default=[], help="recordings, each named after its kind")
    parser.add_argument("--only", default="", metavar="PATTERN", help="of those ways")
    parser.add_argument("--matched", nargs="*", default=[], metavar="WAY", help="also with the takes made as hard")
    parser.add_argument("--takes", nargs="*", type=int, default=[], metavar="N")
    parser.add_argument("--in-sentences", action="store_true", help="enrol the set's keywords so")
    args = parser.parse_args()
    logging.getLogger("earmark").setLevel(logging.ERROR)
    streams, base = LabelledSet(args.set), earmark.Base.load()
    keywords = streams.enrol(base, in_sentences=args.in_sentences)
    for test in _tests(streams.enrolments):
        print(f"{test:44} {missed(streams, keywords, test):5.1f}", flush=True)
    if args.harder:
        speech = decode(args.set / "background.wav")
        noises = {"babble": babble(speech), "one talker": speech} | {path.stem: decode(path) for path in args.noise}
        for name, change in conditions(noises).items():
            if re.search(args.only, name):
                print(f"{name:44} {missed(streams, keywords, args.harder, change):5.1f}", flush=True)
            if name in args.matched:
                print(f"{f'{name}; enrolled there':44} {_enrolled_there(streams, args.harder, change, base):5.1f}")
    for count in args.takes:
        _with_takes(streams, count, base)


if __name__ == "__main__":
    main()
