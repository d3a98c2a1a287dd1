"""Making one query of several examples of a word."""

import numpy as np

from earmark.device.stages.ops import Array
from earmark.search.matching.search_method import Space

COMBINATIONS = ("merge", "best", "fuse")
FUSION_ALPHA = 5.0
"""At 0 the fused match is the examples' mean, and as this grows it nears their best."""


def stretched(frames: Array, count: int) -> Array:
    return frames[np.linspace(0, len(frames) - 1, count).round().astype(int)]


def _warped(space: Space, rows: Array, example: Array) -> tuple[float, Array]:
    """How well the whole example matches, and its frame for each of `rows`."""
    window = stretched(example, len(rows)).take(len(rows) // 2 + space.warp.offsets(len(rows)), 0, mode="clip")
    matches, paths = space.warp.best(space.similarity(rows, window)[..., None])
    return float(matches[0]), window[paths[0]]


def best_example(space: Space, examples: list[Array]) -> Array:
    """The one with the least mean DTW distance to the others."""
    return max(examples, key=lambda one: sum(_warped(space, one, other)[0] for other in examples if other is not one))


def merged(space: Space, examples: list[Array]) -> Array:
    """The mean along each one's warp path on the best example, at their median length."""
    rows = stretched(best_example(space, examples), round(np.median([len(one) for one in examples])))
    return space.average(np.stack([_warped(space, rows, one)[1] for one in examples])) if examples[1:] else rows


def fused(matches: Array) -> Array:
    """[examples, places] to [places]: in distances, -(1/alpha) log mean exp(-alpha distance)."""
    best = matches.max(0)
    return best + np.log(np.exp(FUSION_ALPHA * (matches - best)).mean(0)) / FUSION_ALPHA
