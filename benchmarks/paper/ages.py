"""Trained on one age group and tested on another: the share of children's digits that are named rightly."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path

import numpy as np

from benchmarks.paper.claims import Claim, exceeds
from benchmarks.paper.isolated import rightly_named, takes_of
from benchmarks.paper.material import Utterance, by_speaker, pieces, shuffled
from benchmarks.paper.results import Record, Results, table
from benchmarks.paper.systems import HISTOGRAM, HMM, TITLES, System
from benchmarks.spoken_words import speechocean_ages

NAME, SYSTEMS = "ages", tuple(TITLES)
DIGITS = {"zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"}
OLDER, YOUNGER = "7 to 9", "6"
AGES = {OLDER: range(7, 10), YOUNGER: range(6, 7)}
"""No older child in the corpus reads out digits."""
TRAINING_SHARE, TESTS = 0.7, 60


@cache
def _digits(root: Path, group: str) -> list[Utterance]:
    ages = speechocean_ages(root)
    numbers = (piece for piece in pieces(root, "children") if all(one.word in DIGITS for one in piece.words))
    return [one for piece in numbers if ages[piece.speaker] in AGES[group] for one in piece.takes(DIGITS)]


def measure(root: Path, draw: int, system: System) -> Iterator[Record]:
    """The groups take turns to be trained on."""
    random, taught = np.random.default_rng(draw), list(AGES)[draw % len(AGES)]
    training, peers = by_speaker(random, _digits(root, taught), TRAINING_SHARE)
    said = {group: shuffled(random, peers if group == taught else _digits(root, group))[:TESTS] for group in AGES}
    right = rightly_named(system, takes_of(random, training), [one for own in said.values() for one in own])
    for group, own in zip(said, np.split(np.array(right), [len(said[OLDER])]), strict=True):
        yield {"taught": taught, "tested": group, "value": 100 * own.mean()}


def tables(results: Results) -> Iterator[str]:
    def row(taught: str, tested: str) -> list[str]:
        figures = (results.figure(system, NAME, taught=taught, tested=tested) for system in SYSTEMS)
        return [taught, tested, *(figure.with_error(1) for figure in figures)]

    rows = (row(taught, tested) for taught in AGES for tested in AGES)
    yield table(["Trained on age", "Tested on age", *TITLES.values()], rows)


def claims(results: Results) -> Iterator[Claim]:
    histogram, hmm = (results.figure(system, NAME, taught=OLDER, tested=YOUNGER) for system in (HISTOGRAM, HMM))
    text = "The histogram classifier beats word HMMs, trained on older children and tested on younger"
    yield exceeds(text, histogram, hmm, "{:.1f}%")
