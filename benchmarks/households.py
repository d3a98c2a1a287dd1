"""Sets of similar phrases, and families under one name. Phrases are spliced from one speaker's single words."""

import argparse
import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np

import earmark
from benchmarks.conditions import Stream
from benchmarks.labelled_set import Enrolment, LabelledSet
from benchmarks.robustness import fired, missed
from earmark.audio.decoding import decode
from earmark.audio.sources import audio_files
from earmark.device.formats.keyword import MAX_TEMPLATES
from earmark.device.stages.features import SAMPLE_RATE
from earmark.device.stages.ops import Array

QUIET, NOISY = "own voice, quiet", "own voice, noisy"
PAUSE = np.zeros(SAMPLE_RATE, np.float32)
Figures = dict[str, list[bool]]


def _word(clip: Array) -> Array:
    """From the first to the last 20 ms within 25 dB of the loudest, at one level."""
    power = (clip[: len(clip) // 320 * 320].reshape(-1, 320) ** 2).mean(1)
    first, last = np.flatnonzero(power > power.max() / 10**2.5)[[0, -1]]
    return clip[320 * first : 320 * (last + 1)] * np.float32(0.1 / np.sqrt(power.max()))


def _said(streams: LabelledSet, one: Enrolment) -> tuple[list[Array], list[Array]]:
    """The word's takes, and its other utterances."""
    samples, spans = decode(streams.folder / f"{one.tests[QUIET]}.wav"), streams.spans[one.tests[QUIET]]
    tests = [
        samples[int(start * SAMPLE_RATE) : int(stop * SAMPLE_RATE)] for start, stop, said in spans if said == one.word
    ]
    return [_word(decode(take)) for take in audio_files(streams.folder / one.name)], list(map(_word, tests))


def _alone(parts: Sequence[Array]) -> Array:
    samples = np.concatenate([PAUSE, *parts, PAUSE])
    return samples + np.random.default_rng(0).normal(0, 2e-4, len(samples)).astype(np.float32)


def _stream(clips: Sequence[tuple[Array, str]]) -> Stream:
    edges = np.cumsum([0, *(len(clip) / SAMPLE_RATE for clip, _ in clips)]).tolist()
    spans = [(*edge, label) for edge, (_, label) in zip(pairwise(edges), clips, strict=True)]
    return Stream(np.concatenate([clip for clip, _ in clips]), spans)


def _pair(
    words: Sequence[tuple[list[Array], list[Array]]], phrases: Sequence[str], base: earmark.Base
) -> Iterator[tuple[str, bool]]:
    """A phrase is the numbers of its words."""

    def spliced(phrase: str, side: int) -> list[Array]:
        return [_alone(parts) for parts in zip(*(words[int(n)][side] for n in phrase), strict=False)]

    takes, halves = {phrase: spliced(phrase, 0) for phrase in phrases}, sorted(set("".join(phrases)))
    stream = _stream([(clip, said) for said in [*phrases, *halves] for clip in spliced(said, 1)])
    apart = [earmark.enroll(phrase, own, base=base) for phrase, own in takes.items()]
    for how, keywords in (("as a set", earmark.enroll_set(takes, base=base)), ("apart", apart)):
        for alone in (False, True):
            for (_, _, said), names in zip(stream.spans, fired(stream, keywords, alone), strict=True):
                if alone and said in phrases:
                    yield f"enrolled {how}, wrong one fired when it listens alone", bool(names - {said})
                elif said in phrases:
                    yield f"enrolled {how}, wrong one fired", bool(names - {said})
                    yield f"enrolled {how}, missed", said not in names
                elif not alone:
                    yield f"enrolled {how}, half a phrase fired", bool(names)


def sets(streams: LabelledSet, base: earmark.Base) -> None:
    speakers, figures = defaultdict[str, list[Enrolment]](list), defaultdict[str, list[bool]](list)
    for one in (one for one in streams.enrolments if QUIET in one.tests):
        speakers[one.tests[QUIET]].append(one)
    for own in (own for own in speakers.values() if len(own) >= 3):
        # The shortest words, so that a phrase is within the limit, and the two differ in as little as may be.
        words = sorted((_said(streams, one) for one in own), key=lambda said: max(map(len, said[0])))
        for kind, phrases in (("last word differs", ("20", "21")), ("words swapped", ("01", "10"))):
            try:
                for figure, value in _pair(words, phrases, base):
                    figures[f"{kind}, {figure}"].append(value)
            except earmark.EarmarkError as error:
                print(f"{own[0].name}, {kind}: left out, as {error}", flush=True)
    for figure, values in sorted(figures.items()):
        print(f"{figure:80} {100 * np.mean(values):5.1f}% of {len(values)}", flush=True)


def families(streams: LabelledSet, base: earmark.Base) -> None:
    """Each person joins up to three other speakers of the same word."""
    people = sorted((one for one in streams.enrolments if QUIET in one.tests), key=lambda one: one.word)
    solo, together = {one.name: earmark.enroll(one.name, streams.folder / one.name, base=base) for one in people}, {}
    for one in people:
        kin = sorted(people, key=lambda other: (other is not one, other.word != one.word))[:MAX_TEMPLATES]
        kin = [other for other in kin if other.word == one.word]
        if len(kin) > 1:
            together[one.name] = earmark.enroll(one.name, {k.name: streams.folder / k.name for k in kin}, base=base)
    solo = {name: solo[name] for name in together}
    sizes = np.bincount([len(keyword.templates) for keyword in together.values()])
    print(f"{len(together)} people; in families of 2, 3 and 4: {sizes[2:]}")
    background = decode(streams.folder / "background.wav")
    for how, keywords in (("solo", solo), ("in a family", together)):
        misses = ", ".join(f"{test} {missed(streams, keywords, test):.1f}%" for test in (QUIET, NOISY))
        found = earmark.listen(earmark.Spotter(keywords.values(), candidates=True), [background])
        rate = sum(one.accepted for one in found) / len(keywords) / (len(background) / SAMPLE_RATE / 3600)
        print(f"{how}: missed {misses}; {rate:.2f} false alarms an hour")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set", type=Path, help="a folder in the layout that labelled_set.py describes")
    parser.add_argument("--only", choices=["sets", "families"])
    args = parser.parse_args()
    logging.getLogger("earmark").setLevel(logging.ERROR)
    for part in (sets, families):
        if args.only in (None, part.__name__):
            part(LabelledSet(args.set), earmark.Base.load())


if __name__ == "__main__":
    main()
