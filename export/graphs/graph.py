"""A recorded computation, before it is written for any runtime. Operators have their ONNX names."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from earmark.device.stages.ops import Array

NEXT = "next_"
"""Starts the name of an output that replaces the value named by the rest."""


class Value:
    """It carries an example array, from which NumPy works out every shape and type.

    A `fixed` value does not depend on any input, so its example is its real content. One with no node is stored.
    Any other's example is zeros that take no memory.
    """

    def __init__(self, name: str, example: Array, fixed: bool = False) -> None:
        self.name, self.example, self.fixed = name, np.asarray(example), fixed
        self.shape, self.dtype = self.example.shape, self.example.dtype
        if not fixed:
            self.example = np.broadcast_to(np.zeros((), self.dtype), self.shape)
        self.node: Node | None = None

    @property
    def stored(self) -> bool:
        return self.fixed and self.node is None


class Node(NamedTuple):
    kind: str
    inputs: Sequence[Value]
    outputs: Sequence[Value]
    attributes: Mapping[str, Any]

    def reads(self) -> Iterator[Value]:
        """Its inputs, and whatever a loop's body reads."""
        yield from self.inputs
        if body := self.attributes.get("body"):
            yield from body.reads()


@dataclass(frozen=True)
class Graph:
    inputs: Sequence[Value]
    outputs: Mapping[str, Value]
    nodes: Sequence[Node]

    def reads(self) -> Iterator[Value]:
        yield from self.outputs.values()
        for node in self.nodes:
            yield from node.reads()

    def pruned(self) -> Graph:
        """Without the nodes and inputs that the outputs do not need."""
        needed, kept = {value.name for value in self.outputs.values()}, []
        for node in reversed(self.nodes):
            if any(value.name in needed for value in node.outputs):
                needed.update(value.name for value in node.reads())
                kept.append(node)
        return Graph([value for value in self.inputs if value.name in needed], self.outputs, kept[::-1])

    @property
    def multiply_adds(self) -> int:
        """In its matrix products, for one run."""
        kinds = ("MatMul", "Linear", "IntegerProduct")
        products = (node for node in self.nodes if node.kind in kinds and not node.outputs[0].fixed)
        return sum(node.outputs[0].example.size * node.inputs[0].shape[-1] for node in products)
