"""Which values are held in memory. Any other is worked out where it is read, inside its reader's loop."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from earmark.export.graphs.graph import Graph, Node, Value

VIEWS = ("Reshape", "Slice", "Transpose", "Split", "Gather", "GatherElements")
REDUCTIONS = ("ReduceSum", "ReduceMax", "ArgMax")
WHOLE = ("Linear", "PowerSpectrum", "Softmax", "LpNormalization", "TopK", "CumSum", "Loop")
"""These have no formula for one element."""
SMALL_BYTES, LARGE_BYTES = 1 << 10, 1 << 14
SHORT_SUM, OFTEN = 8, 8


class Style(NamedTuple):
    """How a graph trades time for memory."""

    vectors: bool = True
    """The processor has vector instructions, so loops are shaped for them."""
    frugal: bool = False
    """Joins and conversions are not copied, and large products are held in 16 bits."""
    recomputes: bool = False
    """Large products are not held at all."""


def is_dot_product(node: Node) -> bool:
    """Whether a matrix product is best done an element at a time, rather than by adding up rows."""
    right = node.inputs[1]
    if len(right.shape) == 1 or right.shape[-1] == 1 or right.shape[-2] <= SHORT_SUM:
        return True
    last = len(right.shape) - 1
    return bool(right.node and right.node.kind == "Transpose" and right.node.attributes["perm"][-2] == last)


def has_formula(node: Node) -> bool:
    return is_dot_product(node) if node.kind == "MatMul" else node.kind not in WHOLE


def is_large(value: Value) -> bool:
    return value.dtype == np.float32 and value.example.nbytes > LARGE_BYTES


def _is_held(node: Node, value: Value, times: float, style: Style) -> bool:
    """`times` is how often each of its elements is read."""
    if not has_formula(node) or node.kind in REDUCTIONS:
        return True
    if node.kind == "MatMul":
        return not (style.recomputes and is_large(value))
    if node.kind == "Concat":
        return not style.frugal or value.example.nbytes <= SMALL_BYTES
    if node.kind in VIEWS:
        return node.kind == "Gather" and times > OFTEN and not style.frugal
    return times > 1 and not (style.frugal and node.kind in ("Cast", "Dequantize"))


def _reads(node: Node, made: float) -> Iterator[tuple[Value, float]]:
    """How many elements of each input it reads to make so many of its own."""
    size = node.outputs[0].example.size
    for value in node.inputs:
        if node.kind == "MatMul":
            is_read_once = value is node.inputs[0] and not is_dot_product(node)
            yield value, made * node.inputs[0].shape[-1] / (node.outputs[0].shape[-1] if is_read_once else 1)
        elif node.kind == "MaxPool":
            yield value, made * node.attributes["kernel_shape"][0]
        elif node.kind in (*REDUCTIONS, *WHOLE, "Concat"):
            yield value, made * value.example.size / size
        else:
            yield value, made


def held_values(graph: Graph, style: Style, unheld: set[str]) -> set[str]:
    """The caller computes those that are `unheld` in its own way."""
    held, reads = set[str](), defaultdict[str, float](float)

    def visit(body: Graph, runs: int) -> None:
        for value in body.outputs.values():
            reads[value.name] += runs * value.example.size
        for node in (node for node in reversed(body.nodes) if not node.outputs[0].fixed):
            made = 0.0
            for value in node.outputs:
                size = runs * value.example.size
                if value.name not in unheld and _is_held(node, value, reads[value.name] / max(size, 1), style):
                    held.add(value.name)
                made += size if value.name in held else reads[value.name]
            for value, count in _reads(node, made / (len(node.outputs) if node.kind == "TopK" else 1)):
                reads[value.name] += count
            if node.kind == "Loop":
                visit(node.attributes["body"], runs * int(node.inputs[0].example))

    visit(graph, 1)
    return held
