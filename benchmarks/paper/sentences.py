"""Keywords in sentences: the AUC of telling sentences that hold a keyword from those that do not."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.paper.claims import Claim, exceeds, reaches
from benchmarks.paper.material import GROUPS, Piece, by_speaker, pieces, shuffled
from benchmarks.paper.noise import CLEAN, CONDITIONS, NOISY, in_condition
from benchmarks.paper.results import Figure, Record, Results, table
from benchmarks.paper.systems import DEFAULT, HISTOGRAM, HMM, TITLES, System, Takes
from earmark.device.stages.ops import Array
from earmark.evaluate.metrics import auc

NAME, SYSTEMS = "sentences", tuple(TITLES)
FEW, MANY = (5, 10), 50
KEYWORDS = {"adults": 6, "children": 4}
"""In each draw. The first is common enough for `MANY` positives."""
MIN_LETTERS = 4
TRAINING_SHARE = 0.7
NEGATIVES, TESTS = 100, 40
MIN_TRUE_TESTS, MAX_TRUE_TESTS = 3, 8
TARGET_AUC = 0.95


class Draw(NamedTuple):
    positives: dict[str, list[Piece]]
    negatives: list[Piece]
    tests: list[Piece]

    def takes(self) -> Takes:
        return {word: [next(one.takes({word})).take for one in own] for word, own in self.positives.items()}

    def truths(self, word: str) -> Array:
        return np.array([one.holds(word) for one in self.tests])


def first(takes: Takes, count: int) -> Takes:
    """Of the keywords that have so many."""
    return {word: own[:count] for word, own in takes.items() if len(own) >= count}


def _counts(said: Sequence[Piece]) -> Counter[str]:
    return Counter(word for piece in said for word in {one.word for one in piece.words})


@cache
def drawn(root: Path, group: str, draw: int) -> Draw:
    """The keywords are those that earlier draws used least, so that the draws cover as many as they can."""
    random = np.random.default_rng([draw, GROUPS.index(group)])
    training, testing = by_speaker(random, pieces(root, group), TRAINING_SHARE)
    taught, tested = _counts(training), _counts(testing)
    used = Counter(word for earlier in range(draw) for word in drawn(root, group, earlier).positives)
    words = [word for word in sorted(taught) if len(word) >= MIN_LETTERS and tested[word] >= MIN_TRUE_TESTS]
    words = sorted(random.permutation(words).tolist(), key=used.__getitem__)
    common = next(word for word in words if taught[word] >= MANY)
    others = [word for word in words if taught[word] >= max(FEW) and word != common][: KEYWORDS[group] - 1]
    sizes = {common: MANY} | dict.fromkeys(others, max(FEW))

    def holding(word: str, said: list[Piece], count: int) -> list[Piece]:
        return shuffled(random, (one for one in said if one.holds(word)))[:count]

    def lacking(said: list[Piece], count: int) -> list[Piece]:
        return shuffled(random, (one for one in said if not any(map(one.holds, sizes))))[:count]

    true = list(dict.fromkeys(one for word in sizes for one in holding(word, testing, MAX_TRUE_TESTS)))
    positives = {word: holding(word, training, size) for word, size in sizes.items()}
    return Draw(positives, lacking(training, NEGATIVES), true + lacking(testing, max(TESTS - len(true), 0)))


def _measure(root: Path, group: str, draw: int, system: System) -> Iterator[Record]:
    material, random = drawn(root, group, draw), np.random.default_rng(draw)
    takes, clean = material.takes(), [one.clip() for one in material.tests]
    tests = [in_condition(root, random, condition, clip) for condition in CONDITIONS for clip in clean]
    sets = {count: first(takes, count) for count in (*FEW, MANY)}
    scored = system.spot(list(sets.values()), [one.clip() for one in material.negatives], tests)
    for (count, words), scores in zip(sets.items(), scored, strict=True):
        for word, own in zip(words, scores, strict=True):
            what = {"group": group, "word": word, "common": word in sets[MANY]}
            for condition, heard in zip(CONDITIONS, own.reshape(len(CONDITIONS), -1), strict=True):
                yield what | {"positives": count, "condition": condition, "value": auc(heard, material.truths(word))}


def measure(root: Path, draw: int, system: System) -> Iterator[Record]:
    for group in GROUPS:
        yield from _measure(root, group, draw, system)


def _auc(results: Results, system: str, group: str, count: int, **fields: object) -> Figure:
    return results.figure(system, NAME, group=group, positives=count, **{"condition": CLEAN} | fields)


def tables(results: Results) -> Iterator[str]:
    def clean(group: str, label: str, count: int, **fields: bool) -> list[object]:
        draws = (results.matching(system, NAME, group=group, positives=count, **fields) for system in SYSTEMS)
        words = {one["word"] for own in draws for records in own for one in records}
        figures = (_auc(results, system, group, count, **fields).with_error(2) for system in SYSTEMS)
        return [group.capitalize(), f"{label} ({len(words)})", count, *figures]

    def noisy(group: str, count: int, system: str) -> list[object]:
        figures = (_auc(results, system, group, count, condition=condition).plain(2) for condition in NOISY)
        return [group.capitalize(), count, TITLES[system], *figures]

    rows = []
    for group in GROUPS:
        rows += [clean(group, "All", count) for count in FEW]
        rows += [clean(group, "The commonest", count, common=True) for count in (*FEW, MANY)]
    yield table(["Speakers", "Keywords", "Positives", *TITLES.values()], rows)
    yield table(
        ["Speakers", "Positives", "System", *(condition[0].upper() + condition[1:] for condition in NOISY)],
        (noisy(group, count, system) for group in GROUPS for count in FEW for system in SYSTEMS),
    )


def claims(results: Results) -> Iterator[Claim]:
    for group, count in product(GROUPS, FEW):
        histogram, hmm = (_auc(results, system, group, count) for system in (HISTOGRAM, HMM))
        text = f"The histogram spotter beats the HMM on sentences by {group}, from {count} positives"
        yield exceeds(text, histogram, hmm, "AUC {:.3f}")
    for group in GROUPS:
        text = f"The default reaches AUC {TARGET_AUC} on sentences by {group}, from {min(FEW)} positives"
        yield reaches(text, _auc(results, DEFAULT, group, min(FEW)), TARGET_AUC, "AUC {:.3f}")
