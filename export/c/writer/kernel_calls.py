"""The operators that work on whole rows: a few rows are copied out, a kernel runs, and its rows are put away."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from earmark.device.errors import EarmarkError
from earmark.device.stages.ops import Array
from earmark.export.c.writer.buffers import FLOAT, INT, INT16, Buffer
from earmark.export.c.writer.elements import Elements
from earmark.export.c.writer.function import Function
from earmark.export.c.writer.indices import Index, unflattened
from earmark.export.graphs.graph import Node, Value

TILE_ROWS, TILE_COLUMNS, SPECTRA = 4, 16, 8
"""As in kernels.h."""
ENCODER_LEVELS = "EARMARK_ACTIVATION_LEVELS"


def padded(count: int, multiple: int) -> int:
    return count + -count % multiple


def tiled(weights: Array) -> Array:
    """[inputs, outputs] in the order that tiles.h reads them."""
    inputs, outputs = weights.shape
    whole = np.pad(weights, ((0, inputs % 2), (0, -outputs % TILE_COLUMNS)))
    return whole.reshape(len(whole) // 2, 2, -1, 2, TILE_COLUMNS // 2).transpose(2, 0, 4, 1, 3)


class _Rows:
    """Room for `count` rows of a value, `stride` apart."""

    def __init__(self, value: Value, count: int, stride: int = 0) -> None:
        self._value, self._count, self._stride = value, count, stride or value.shape[-1]
        self.buffer = Buffer(FLOAT if value.dtype.kind == "f" else INT, count * self._stride)

    @property
    def groups(self) -> int:
        return math.ceil(math.prod(self._value.shape[:-1]) / self._count)

    @contextmanager
    def _each(self, code: Function, group: Index) -> Iterator[tuple[Index, Index, Index]]:
        """Each element's row and column in the value, and its place here. The last row fills up the last group."""
        rows = math.prod(self._value.shape[:-1])
        with code.loops((self._count, self._value.shape[-1])) as (within, column):
            row = group * self._count + within
            if row.high >= rows:
                row = Index.of(f"em_min_int({row}, {rows - 1})", rows)
            yield row, column, within * self._stride + column

    def fetch(self, code: Function, elements: Elements, group: Index) -> None:
        with self._each(code, group) as (row, column, here):
            place = [*unflattened(row, self._value.shape[:-1]), column]
            code.store(self.buffer, here, elements.read(code, self._value, place))

    def put(self, code: Function, home: Buffer, group: Index) -> None:
        with self._each(code, group) as (row, column, here):
            code.store(home, row * self._value.shape[-1] + column, code.load(self.buffer, here))


def _call(code: Function, kernel: str, *arguments: Buffer | int | str) -> None:
    texts = (code.pointer(one) if isinstance(one, Buffer) else str(one) for one in arguments)
    code.line(f"{kernel}({', '.join(texts)});")


def linear(elements: Elements, node: Node, home: Buffer, in_encoder: bool) -> Function:
    """Outside the encoder, the inputs are rounded as finely as 16 bits and the sums' 32 allow."""
    x, weights, scale, bias = node.inputs
    inputs, outputs = weights.shape
    width = padded(outputs, TILE_COLUMNS)
    given, found = _Rows(x, TILE_ROWS), _Rows(node.outputs[0], TILE_ROWS, width)
    rounded = Buffer(INT16, TILE_ROWS * padded(inputs, 2))
    per_column = (np.pad(np.broadcast_to(one.example, outputs), (0, width - outputs)) for one in (scale, bias))
    tables = [elements.constants.table(array) for array in (tiled(weights.example), *per_column)]
    finest = min(2**15 - 2, 2**31 // (128 * inputs) - 1)
    levels = f"em_min_int({ENCODER_LEVELS}, {finest})" if in_encoder else finest
    code = Function("linear", home, given.buffer, found.buffer, rounded)
    with code.loop(given.groups) as group:
        given.fetch(code, elements, group)
        _call(code, "em_linear", found.buffer, given.buffer, rounded, *tables, inputs, width, levels)
        if node.attributes.get("softmax"):
            with code.loop(TILE_ROWS) as row:
                _call(code, "em_softmax", f"&{code.element(found.buffer, row * width)}", outputs)
        found.put(code, home, group)
    return code


def power_spectrum(elements: Elements, node: Node, home: Buffer) -> Function:
    frames, window = node.inputs
    size, count = frames.shape[-1], SPECTRA if elements.style.vectors else 1
    if size % 2 or 10**11 % size:
        raise EarmarkError(f"the base's window of {size} samples has no transform in C; use one such as 400 or 512")
    circle = np.exp(-2j * np.pi * np.arange(size) / size).astype(np.complex64).view(np.float32)
    tables = [elements.constants.table(array) for array in (window.example, circle)]
    given, found, work = _Rows(frames, count), _Rows(node.outputs[0], count), Buffer(FLOAT, 2 * size * count)
    code = Function("spectrum", home, given.buffer, found.buffer, work)
    with code.loop(given.groups) as group:
        given.fetch(code, elements, group)
        _call(code, "em_power_spectra", found.buffer, given.buffer, work, *tables, size)
        found.put(code, home, group)
    return code


def in_place(elements: Elements, node: Node, home: Buffer) -> Function:
    kernel = {"Softmax": "softmax", "LpNormalization": "unit_length"}[node.kind]
    row = _Rows(node.inputs[0], 1)
    code = Function(kernel, home, row.buffer)
    with code.loop(row.groups) as group:
        row.fetch(code, elements, group)
        _call(code, f"em_{kernel}", row.buffer, row.buffer.count)
        row.put(code, home, group)
    return code


def top_k(elements: Elements, node: Node, homes: Sequence[Buffer]) -> Function:
    given, values, indices = (_Rows(value, 1) for value in (node.inputs[0], *node.outputs))
    assert given.buffer.storage is FLOAT
    code = Function("top_k", *homes, given.buffer, values.buffer, indices.buffer)
    with code.loop(given.groups) as group:
        given.fetch(code, elements, group)
        _call(code, "em_top_k", values.buffer, indices.buffer, values.buffer.count, given.buffer, given.buffer.count)
        for rows, home in zip((values, indices), homes, strict=True):
            rows.put(code, home, group)
    return code
