"""Ten isolated words: the share that are named rightly."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from benchmarks.paper.claims import Claim, exceeds, reaches
from benchmarks.paper.material import Utterance, by_speaker, commands, shuffled
from benchmarks.paper.results import Record, Results, table
from benchmarks.paper.systems import DEFAULT, HISTOGRAM, HMM, TITLES, System, Takes

NAME, SYSTEMS = "isolated", tuple(TITLES)
TRAINING_SHARE, TESTS = 0.8, 100
FIVE_TAKES = "Five takes"
SIZES = {"80% of the data": None, FIVE_TAKES: 5}
TARGET_PERCENT = 94


def takes_of(random: np.random.Generator, said: Sequence[Utterance]) -> Takes:
    words = sorted({one.word for one in said})
    return {word: [one.take for one in shuffled(random, (one for one in said if one.word == word))] for word in words}


def rightly_named(system: System, takes: Takes, tests: Sequence[Utterance]) -> list[bool]:
    answers = system.classify(takes, [one.take for one in tests])
    return [answer == one.word for answer, one in zip(answers, tests, strict=True)]


def measure(root: Path, draw: int, system: System) -> Iterator[Record]:
    random = np.random.default_rng(draw)
    training, testing = by_speaker(random, commands(root), TRAINING_SHARE)
    takes, tests = takes_of(random, training), shuffled(random, testing)[:TESTS]
    for size, count in SIZES.items():
        right = rightly_named(system, {word: own[:count] for word, own in takes.items()}, tests)
        yield {"size": size, "value": 100 * np.mean(right)}


def tables(results: Results) -> Iterator[str]:
    rows = ([size, *(results.figure(system, NAME, size=size).with_error(1) for system in SYSTEMS)] for size in SIZES)
    yield table(["Trained on", *TITLES.values()], rows)


def claims(results: Results) -> Iterator[Claim]:
    for size in SIZES:
        histogram, hmm = (results.figure(system, NAME, size=size) for system in (HISTOGRAM, HMM))
        yield exceeds(f"The histogram classifier beats word HMMs, from {size.lower()}", histogram, hmm, "{:.1f}%")
    text = f"The default names {TARGET_PERCENT}% of isolated words, from five takes"
    yield reaches(text, results.figure(DEFAULT, NAME, size=FIVE_TAKES), TARGET_PERCENT, "{:.1f}%")
