"""A query made ready for one index: what it matches, and how its matches become false alarms an hour."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from earmark.device.errors import EarmarkError
from earmark.device.stages.ops import NEVER, NUMPY, Array
from earmark.device.stages.scores import rate_scores
from earmark.search.hits import Found, ranked
from earmark.search.index.shards import Part, read_shard
from earmark.search.matching.examples import best_example, fused, merged
from earmark.search.matching.search_method import SearchMethod, Space
from earmark.search.matching.stretch import Stretch
from earmark.trainer.enrol.calibration import MIN_PEAKS

FIRST_PER_HOUR, SECOND_PER_HOUR = 400, 150
"""How many places each pass lets through, in speech without the word."""
ROW_QUANTILE, ROW_POWER, ROW_SAMPLE = 0.99, 2, 8000
RIVALS, NEAREST_RIVALS, RIVAL_WEIGHT = 100, 15, 0.6
PIECE_PATHS = 64


@dataclass(frozen=True, eq=False)
class Matcher:
    space: Space
    width: int
    """Of a stored frame."""
    rows: Array
    stride: int
    prune: bool
    apart: list[Array]
    """Examples whose matches are fused, in place of that of `rows`."""
    unlike: list[Array]
    """Examples of what is not the word."""
    rivals: Array | None = None
    """The bank's best matches, aligned: [rows * width, rivals]."""
    floors: tuple[float, float] = (NEVER, NEVER)
    calibration: Array = None
    stale: frozenset[str] = frozenset()
    """Files whose stored frames no longer say what they hold."""

    def shortlist(self, stretch: Stretch) -> tuple[Array, Array]:
        """The matches that get through both passes, and their paths."""
        first, second = self.floors
        _, places = stretch.peaks(self.rows, self.stride, first, self.prune)
        matches, paths = stretch.aligned(self.rows, places, second if self.prune else NEVER)
        return matches[matches >= second], paths[matches >= second]

    def margins(self, stretch: Stretch, matches: Array, paths: Array) -> Array:
        def of_each(examples: list[Array]) -> Array:
            # A shorter example shares one end with the path, and so has its middle elsewhere.
            ends = (paths[:, np.linspace(0, paths.shape[1] - 1, len(rows)).round().astype(int)] for rows in examples)
            places = map(self.space.warp.places, ends)
            return np.stack([stretch.aligned(rows, own)[0] for rows, own in zip(examples, places, strict=True)])

        margins = fused(of_each(self.apart)) if self.apart else matches
        if self.unlike:
            margins = margins - NUMPY.relu(of_each(self.unlike).max(0) - margins)
        if self.rivals is not None:
            # A place that is as like the query's rivals as it is like the query is one of them.
            pieces = np.array_split(paths, len(paths) // PIECE_PATHS + 1)
            likeness = np.vstack([stretch.at(own).reshape(len(own), len(self.rivals)) @ self.rivals for own in pieces])
            margins = margins - RIVAL_WEIGHT * np.sort(likeness, 1)[:, -NEAREST_RIVALS:].mean(1)
        return margins

    def _in_shard(self, shard: Path, min_score: float, top: int | None, with_frames: bool) -> Iterator[Found]:
        parts = [part for part in read_shard(shard, self.width) if part.file not in self.stale]
        if not parts or not (stretch := Stretch(self.space, parts)).length:
            return
        matches, paths = self.shortlist(stretch)
        scores = rate_scores(NUMPY, self.margins(stretch, matches, paths), self.calibration)
        # Some of the best may overlap, and be dropped.
        best = np.argsort(-scores, kind="stable")[: top and 3 * top]
        for number in best[scores[best] >= min_score]:
            path = paths[number]
            frames = stretch.at(np.arange(path[0], path[-1] + 1)) if with_frames else None
            yield Found(stretch.hit(path, scores[number]), frames)

    def scan(self, shards: list[Path], min_score: float, top: int | None, with_frames: bool) -> list[Found]:
        return ranked((one for shard in shards for one in self._in_shard(shard, min_score, top, with_frames)), top)


def _weighted(rows: Array, bank: Array) -> Array:
    """A sound that much other speech comes close to, such as an s, says less about the word."""
    weights = np.quantile(rows @ bank.T, ROW_QUANTILE, 1).clip(0.1) ** -ROW_POWER
    return (rows * (weights / weights.mean())[:, None]).astype(np.float32)


def _best_of(matcher: Matcher, stretch: Stretch, first: int, second: int) -> tuple[Matcher, Array, Array]:
    """The matcher with the floors that let through this many places, and those places' matches and paths."""
    heights, places = stretch.peaks(matcher.rows, matcher.stride, NEVER, prune=False)
    if len(places) < MIN_PEAKS:
        raise EarmarkError("the base has too little speech to count this query's false alarms; use a larger base")
    heights, best = NUMPY.top_k(heights, max(first, MIN_PEAKS))
    matches, paths = stretch.aligned(matcher.rows, places[best])
    matches, best = NUMPY.top_k(matches, max(second, MIN_PEAKS))
    return replace(matcher, floors=(float(heights[-1]), float(matches[-1]))), matches, paths[best]


def matcher_for(
    method: SearchMethod, examples: list[Array], unlike: list[Array], combine: str, passes: int | None, prune: bool
) -> Matcher:
    space, bank = method.space, method.bank

    def prepared(rows: Array) -> Array:
        return rows if bank is None else _weighted(rows, space.frames(bank[:: len(bank) // ROW_SAMPLE + 1]))

    rows = prepared((best_example if combine == "best" else merged)(space, examples))
    apart = [prepared(one) for one in examples if combine == "fuse"]
    stride, width = passes or method.passes, method.speech.shape[1]
    matcher = Matcher(space, width, rows, stride, prune, apart, [prepared(one) for one in unlike])
    if bank is not None:
        stretch = Stretch(space, [Part("", 0, bank)])
        rivals = stretch.at(_best_of(matcher, stretch, RIVALS, RIVALS)[2])
        matcher = replace(matcher, rivals=rivals.reshape(len(rivals), -1).T / len(rows))
    speech = Stretch(space, [Part("", 0, method.speech)])
    counts = (round(per_hour * speech.hours) for per_hour in (FIRST_PER_HOUR, SECOND_PER_HOUR))
    matcher, matches, paths = _best_of(matcher, speech, *counts)
    margins = matcher.margins(speech, matches, paths)
    return replace(matcher, calibration=method.calibrate(margins, speech.hours, len(rows)))
