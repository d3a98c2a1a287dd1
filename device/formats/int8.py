"""Tables stored as int8, with one scale a column."""

from typing import NamedTuple

import numpy as np

from earmark.device.stages.ops import Array, Ops

UNIT_STEP = np.array([1 / 127], np.float32)


class Int8(NamedTuple):
    values: Array
    scale: Array


def quantize(ops: Ops, table: Array) -> Int8:
    scale = ops.maximum(ops.max(ops.abs(table), 0), 1e-12) / 127
    return Int8(ops.astype(ops.round(table / scale), np.int8), scale)


def unit_int8(ops: Ops, vectors: Array) -> Array:
    """Values from -1 to 1, in steps of `UNIT_STEP`."""
    return ops.astype(ops.round(vectors / UNIT_STEP), np.int8)


def dequantize(ops: Ops, table: Int8) -> Array:
    return ops.dequantize(*table)
