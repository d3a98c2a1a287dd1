"""The power spectrum as matrix products: ONNX Runtime's DFT is several times slower, and TFLite's takes powers of two.

One product with the whole DFT matrix would push the encoder out of the cache. So this is one step of Cooley and
Tukey's: short transforms down the columns of each frame, then a twiddled transform along each row.
"""

import numpy as np

from earmark.device.stages.ops import Array, Ops

MOST_ROWS = 16


def power_spectrum(ops: Ops, frames: Array, window: Array) -> Array:
    """A graph builds the larger matrices from one turn of the circle, once, when it loads."""
    size = len(window)
    rows = int(np.gcd(size, MOST_ROWS))
    columns, kept = size // rows, rows // 2 + 1
    circle = np.exp(-2j * np.pi * np.arange(size) / size)
    short = circle[np.outer(np.arange(kept), np.arange(rows)) * columns % size]
    down = np.stack((short.real, short.imag), 1).reshape(-1, rows).astype(np.float32)

    bins = (np.arange(kept)[:, None] + rows * np.arange(columns)).astype(np.int32)
    angles = ops.asarray(bins[:, None]) * np.arange(columns, dtype=np.int32)[:, None] % size
    real, imaginary = (ops.take(ops.asarray(part.astype(np.float32)), angles) for part in (circle.real, circle.imag))
    along = ops.concat((ops.concat((real, imaginary), 2), ops.concat((-imaginary, real), 2)), 1)

    # A real signal's upper bins mirror its lower ones, and stand in for those that the dropped rows would give.
    places = np.where((2 * bins > size) & (2 * bins % rows > 0), size - bins, bins)
    is_bin = ops.asarray(np.tile(places, 2).reshape(-1, 1)) == np.arange(size // 2 + 1, dtype=np.int32)

    halfway = ops.reshape(down @ ops.reshape(frames * window, (-1, rows, columns)), (-1, kept, 2 * columns))
    parts = ops.permute_dims(ops.permute_dims(halfway, (1, 0, 2)) @ along, (1, 0, 2))
    return ops.reshape(parts * parts, (*frames.shape[:-1], -1)) @ ops.astype(is_bin, np.float32)
