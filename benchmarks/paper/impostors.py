"""Word order, substrings and near words: how often something like a phrase is taken for it.

No corpus has such pairs, so every sentence is spliced from one speaker's single words.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.paper.claims import Claim, exceeds
from benchmarks.paper.material import commands, seconds, shuffled
from benchmarks.paper.results import Record, Results, table
from benchmarks.paper.sentences import NEGATIVES
from benchmarks.paper.systems import DEFAULT, HISTOGRAM, TITLES, Clip, System, Take
from earmark.device.stages.features import SAMPLE_RATE
from earmark.device.stages.ops import Array

NAME, SYSTEMS = "impostors", tuple(TITLES)
NEAR_PHRASES = {
    "go left": "no left",
    "right on": "right off",
    "no stop": "go stop",
    "left up": "left off",
    "off down": "on down",
    "yes go": "yes no",
    "up right": "stop right",
    "down no": "down go",
    "on yes": "off yes",
    "go off": "go up",
}
"""The keyword of each draw, and a phrase that differs from it by a similar word."""
KINDS = TRUE, ORDER, SUBSTRING, NEAR, UNRELATED = "The phrase", "Word order", "Substring", "Near word", "Other words"
POSITIVES, REPEATS = 10, 2
PAUSE_S, HISS = 0.15, 1e-4
CAUGHT_SHARE = 0.9
OWN, EQUAL = "Its own", f"Catches {CAUGHT_SHARE:.0%}"


class Voice(NamedTuple):
    speaker: str
    words: Mapping[str, list[Array]]


def _voices(root: Path) -> list[Voice]:
    words = defaultdict[str, dict[str, list[Array]]](lambda: defaultdict(list))
    for speaker, word, take in commands(root):
        words[speaker][word].append(take.alone.samples[slice(*map(seconds, take.span_s))])
    return [Voice(speaker, dict(own)) for speaker, own in words.items()]


def _spliced(random: np.random.Generator, voice: Voice, words: Sequence[str]) -> Array:
    return np.concatenate([voice.words[word][random.integers(len(voice.words[word]))] for word in words])


def _in_sentence(random: np.random.Generator, voice: Voice, fillers: Sequence[str], words: Sequence[str]) -> Take:
    """The words run together, with a short pause and two others on each side."""
    pause, middle = random.normal(0, HISS, seconds(PAUSE_S)).astype(np.float32), _spliced(random, voice, words)
    before, after = (_spliced(random, voice, random.choice(fillers, 2).tolist()) for _ in range(2))
    start_s = len(before) / SAMPLE_RATE + PAUSE_S
    sentence = Clip(np.concatenate([before, pause, middle, pause, after]))
    return Take(sentence, (start_s, start_s + len(middle) / SAMPLE_RATE), Clip(middle))


def measure(root: Path, draw: int, system: System) -> Iterator[Record]:
    random = np.random.default_rng(draw)
    phrase, near = list(NEAR_PHRASES.items())[draw % len(NEAR_PHRASES)]
    words, needed = phrase.split(), {*phrase.split(), *near.split()}

    def saying(voice: Voice, said: Sequence[str]) -> Take:
        """No words means two unrelated ones."""
        fillers = sorted(voice.words.keys() - needed)
        return _in_sentence(random, voice, fillers, said or random.choice(fillers, 2).tolist())

    voices = shuffled(random, (voice for voice in _voices(root) if voice.words.keys() - needed))
    able = [voice for voice in voices if needed <= voice.words.keys()]
    testers = able[POSITIVES:]
    teachers = [voice for voice in voices if voice.speaker not in {one.speaker for one in testers}]
    takes = {phrase: [saying(voice, words) for voice in able[:POSITIVES]]}
    negatives = [saying(voice, []).sentence for voice in islice(cycle(teachers), NEGATIVES)]
    kinds: dict[str, list[list[str]]] = {
        TRUE: [words],
        ORDER: [words[::-1]],
        SUBSTRING: [words[:1], words[1:]],
        NEAR: [near.split()],
        UNRELATED: [[]],
    }
    tests = [
        saying(voice, said).sentence
        for phrases in kinds.values()
        for said in islice(cycle(phrases), REPEATS)
        for voice in testers
    ]
    (scored,) = system.spot([takes], negatives, tests)
    scores = dict(zip(kinds, scored.reshape(len(kinds), -1), strict=True))
    least_caught = np.quantile(scores[TRUE], 1 - CAUGHT_SHARE, method="lower")
    for kind, own in scores.items():
        yield {"kind": kind, "threshold": OWN, "value": 100 * np.mean(own > system.threshold)}
        yield {"kind": kind, "threshold": EQUAL, "value": 100 * np.mean(own >= least_caught)}


def tables(results: Results) -> Iterator[str]:
    def row(threshold: str, kind: str) -> list[str]:
        figures = (results.figure(system, NAME, threshold=threshold, kind=kind) for system in SYSTEMS)
        return [threshold, kind, *(figure.with_error(0) for figure in figures)]

    rows = (row(threshold, kind) for threshold in (EQUAL, OWN) for kind in KINDS)
    yield table(["Threshold", "Said", *TITLES.values()], rows)


def claims(results: Results) -> Iterator[Claim]:
    for kind in (ORDER, SUBSTRING, NEAR):
        default, histogram = (results.figure(one, NAME, threshold=EQUAL, kind=kind) for one in (DEFAULT, HISTOGRAM))
        text = f"{kind}: the histogram spotter has at least twice the default's false positives"
        yield exceeds(text, histogram, default, "{:.0f}%", times=2)
