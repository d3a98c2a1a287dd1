"""Fixed values as `const` tables, or as less where they repeat or count."""

import math
import textwrap
from typing import Any

import numpy as np

from earmark.device.stages.ops import Array
from earmark.export.c.writer.buffers import Buffer, storage_of
from earmark.export.c.writer.indices import Index, Place

LONGEST_LIST = 1 << 18
"""A longer table of bytes is written as a string, which compilers read many times faster."""
_LINE_BYTES = 1000
_ESCAPED = [f"\\{byte:03o}" for byte in range(256)]


def literal(number: Any) -> str:
    if not isinstance(number, float | np.floating):
        return str(int(number))
    if math.isfinite(number):
        return f"{np.float32(number)!s}f"
    return "NAN" if math.isnan(number) else "-" * int(number < 0) + "INFINITY"


def initializer(array: Array) -> str:
    if array.itemsize == 1 and array.size > LONGEST_LIST:
        data = array.tobytes()
        rows = (data[start : start + _LINE_BYTES] for start in range(0, len(data), _LINE_BYTES))
        return "".join(f'\n    "{"".join(map(_ESCAPED.__getitem__, row))}"' for row in rows)
    numbers, per_line = [literal(x) for x in array.ravel().tolist()], 6 if array.dtype.kind == "f" else 20
    lines = (", ".join(numbers[start : start + per_line]) for start in range(0, len(numbers), per_line))
    return "{\n" + textwrap.indent(",\n".join(lines), "    ") + "\n}"


def collapsed(array: Array) -> Array:
    """With length 1 along each axis on which it does not change."""
    for axis in range(array.ndim):
        if (array == (first := array.take([0], axis))).all():
            array = first
    return array


def counted(array: Array, place: Place) -> Index | None:
    """The element as an index, if the array goes up by equal steps along each axis."""
    if array.dtype.kind != "i" or array.itemsize == 1:
        return None
    index = Index(constant=int(array.flat[0]))
    for axis in (axis for axis in range(array.ndim) if array.shape[axis] > 1):
        steps = np.diff(array, axis=axis)
        if steps.min() != steps.max():
            return None
        index += place[axis] * int(steps.flat[0])
    return index


class Constants:
    """The tables of one C file. Equal ones are stored once."""

    def __init__(self) -> None:
        self._known: dict[tuple[str, bytes], Buffer] = {}
        self._arrays: dict[Buffer, Array] = {}

    def table(self, array: Array) -> Buffer:
        if (key := (array.dtype.name, array.tobytes())) not in self._known:
            self._known[key] = Buffer(storage_of(array.dtype), array.size, f"table_{len(self._known)}")
            self._arrays[self._known[key]] = array
        return self._known[key]

    def definitions(self, used: set[Buffer]) -> list[str]:
        return [
            f"EM_TABLE {table.storage.ctype} {table.address}[] = {initializer(array)};\n"
            for table, array in self._arrays.items()
            if table in used
        ]

    def size(self, used: set[Buffer]) -> int:
        return sum(table.size for table in self._arrays if table in used)
