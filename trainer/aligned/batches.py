"""Doing a large job a piece at a time, so that little is in memory at once."""

from collections.abc import Callable

import numpy as np

from earmark.device.stages.ops import Array, Ops


def in_batches(ops: Ops, function: Callable[[Array], Array], items: Array, most: int) -> Array:
    """`function` gives a row for each item. This is `function(items)`, with at most `most` items at a time."""
    count = items.shape[0]
    if count <= most:
        return function(items)
    # Equal pieces, so that nothing need be cut from the result, unless the count is awkward.
    size = next((n for n in range(most, most // 2 - 1, -1) if count % n == 0), most)
    pieces = np.minimum(np.arange(count + -count % size), count - 1).reshape(-1, size)
    found = ops.map(function, ops.take(items, pieces))
    return ops.reshape(found, (-1, *found.shape[2:]))[:count]
