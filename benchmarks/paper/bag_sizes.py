"""L1 and L2 from 1 to 51: the histogram spotter's AUC on the clean test sentences of the first experiment."""

from collections.abc import Iterator
from itertools import product
from pathlib import Path

import numpy as np

from benchmarks.paper.claims import Claim, exceeds
from benchmarks.paper.histogram_system import Histograms
from benchmarks.paper.material import GROUPS
from benchmarks.paper.results import Record, Results, table
from benchmarks.paper.sentences import drawn, first
from benchmarks.paper.systems import HISTOGRAM, System
from earmark.trainer.histogram.learning import TRIAL_MEMBERS, HistogramSettings
from earmark.trainer.histogram.sentence_bag import SIZES, size_map

NAME, SYSTEMS = "bag-sizes", (HISTOGRAM,)
POSITIVES = 10
SHOWN = (1, 3, 5, 11, 21, 35, 51)


def measure(root: Path, draw: int, system: System) -> Iterator[Record]:
    assert isinstance(system, Histograms)
    random, settings = np.random.default_rng(draw), HistogramSettings(sizes=(TRIAL_MEMBERS, TRIAL_MEMBERS))
    for group in GROUPS:
        material = drawn(root, group, draw)
        takes, tests = first(material.takes(), POSITIVES), [one.clip() for one in material.tests]
        margins = system.margins(takes, [one.clip() for one in material.negatives], tests, settings)
        maps = [size_map(random, own, material.truths(word)) for word, own in zip(takes, margins, strict=True)]
        for (l1, l2), value in zip(product(SIZES.tolist(), repeat=2), np.mean(maps, 0).ravel(), strict=True):
            yield {"group": group, "l1": l1, "l2": l2, "value": value}


def tables(results: Results) -> Iterator[str]:
    def row(group: str, l1: int) -> list[object]:
        figures = (results.figure(HISTOGRAM, NAME, group=group, l1=l1, l2=l2) for l2 in SHOWN)
        return [group.capitalize(), l1, *(figure.plain(3) for figure in figures)]

    rows = (row(group, l1) for group in GROUPS for l1 in SHOWN)
    yield table(["Speakers", "L1", *(f"L2 = {l2}" for l2 in SHOWN)], rows)


def claims(results: Results) -> Iterator[Claim]:
    bagged, single = (results.figure(HISTOGRAM, NAME, l1=size, l2=size) for size in (max(SHOWN), 1))
    yield exceeds(f"Bags of {max(SHOWN)} by {max(SHOWN)} beat single SVMs", bagged, single, "AUC {:.3f}")
