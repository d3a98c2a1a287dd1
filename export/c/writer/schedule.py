"""A graph as a list of calls, each of which fills an array."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from earmark.export.c.writer import kernel_calls, loops
from earmark.export.c.writer.buffers import BFLOAT, INT, Buffer, Home, storage_of
from earmark.export.c.writer.constants import Constants
from earmark.export.c.writer.elements import Elements
from earmark.export.c.writer.function import Function
from earmark.export.c.writer.fusion import Style, has_formula, held_values, is_large
from earmark.export.graphs.graph import NEXT, Graph, Node, Value
from earmark.export.graphs.integer_products import encoder_values


class Repeat(NamedTuple):
    turn: Buffer
    turns: int
    result: Buffer
    steps: list[Step]


type Step = Function | Repeat


def buffers_of(step: Step) -> Iterator[Buffer]:
    if isinstance(step, Repeat):
        yield step.turn
        for inner in step.steps:
            yield from buffers_of(inner)
    else:
        yield from (buffer for buffer, _ in step.arguments.values())


def _dropped(graph: Graph, name: str, value: Value) -> int:
    """If the output is its own input with new rows pushed in at the end, how many elements drop out. Otherwise 0."""
    node = value.node
    if not (node and node.kind == "Concat" and len(node.inputs) == 2 and node.attributes["axis"] == 0):
        return 0
    kept, new = node.inputs
    if not (kept.node and kept.node.kind == "Slice" and kept.node.inputs[0].name == name.removeprefix(NEXT)):
        return 0
    is_shift = [one.example.tolist() for one in kept.node.inputs[1:]] == [[new.shape[0]], [value.shape[0]], [0], [1]]
    is_read = sum(one is value for one in graph.reads()) > 1
    return new.example.size if is_shift and not is_read else 0


class Schedule:
    """`homes` has a place for each input, and for each output under its name less `next_`."""

    def __init__(self, graph: Graph, homes: Mapping[str, Home], constants: Constants, style: Style, int8: bool) -> None:
        self._homes, self._style = homes, style
        self._elements = Elements(dict(homes), constants, style)
        self._encoder = encoder_values(graph) if int8 else set()
        shifts = {name: count for name, value in graph.outputs.items() if (count := _dropped(graph, name, value))}
        self._held = held_values(graph, style, {graph.outputs[name].name for name in shifts})
        self._drafts: dict[str, Buffer] = {}
        self.steps: list[Step] = []
        waiting = {name: value for name, value in graph.outputs.items() if name not in shifts}
        for node in graph.nodes:
            self.steps += self._steps(node)
            for name in [name for name, value in waiting.items() if value.node is node]:
                self._draft(name, waiting.pop(name))
        for name, value in waiting.items():
            self._draft(name, value)
        self._shift({name: graph.outputs[name] for name in shifts}, shifts)
        self._commit()

    def _target(self, name: str) -> Buffer:
        target = self._homes[name.removeprefix(NEXT)]
        assert isinstance(target, Buffer)
        return target

    def _draft(self, name: str, value: Value) -> None:
        self._drafts[name] = Buffer(self._target(name).storage, value.example.size)
        self.steps.append(loops.copy(self._elements, value, self._drafts[name]))

    def _shift(self, values: Mapping[str, Value], counts: Mapping[str, int]) -> None:
        """In place, as a second copy of the history of frames would be most of the scratch."""
        new = {name: Buffer(self._target(name).storage, count) for name, count in counts.items()}
        for name, value in values.items():
            assert value.node is not None
            self.steps.append(loops.copy(self._elements, value.node.inputs[1], new[name]))
        self.steps += [loops.push(rows, self._target(name)) for name, rows in new.items()]

    def _commit(self) -> None:
        """An output is written straight over its input, unless that is still to be read."""
        touched = [set(buffers_of(step)) for step in self.steps]
        for name, draft in self._drafts.items():
            target, written = self._target(name), next(at for at, own in enumerate(touched) if draft in own)
            if any(target in own for own in touched[written:]):
                self.steps.append(loops.move(draft, target))
            else:
                draft.address = target.address

    def _hold(self, value: Value, may_narrow: bool = False) -> Buffer:
        is_narrow = may_narrow and self._style.frugal and is_large(value)
        return Buffer(BFLOAT if is_narrow else storage_of(value.dtype), value.example.size)

    def _steps(self, node: Node) -> list[Step]:
        value = node.outputs[0]
        if value.name not in self._held:
            return []
        may_narrow = node.kind == "Linear" or (node.kind == "MatMul" and has_formula(node))
        homes = [self._hold(one, may_narrow) for one in node.outputs]
        steps: list[Step] = self._repeat(node, homes[0]) if node.kind == "Loop" else [self._function(node, homes)]
        self._elements.homes.update({one.name: home for one, home in zip(node.outputs, homes, strict=True)})
        return steps

    def _function(self, node: Node, homes: list[Buffer]) -> Function:
        elements, value, home = self._elements, node.outputs[0], homes[0]
        match node.kind:
            case "Linear":
                return kernel_calls.linear(elements, node, home, value.name in self._encoder)
            case "PowerSpectrum":
                return kernel_calls.power_spectrum(elements, node, home)
            case "Softmax" | "LpNormalization":
                return kernel_calls.in_place(elements, node, home)
            case "TopK":
                return kernel_calls.top_k(elements, node, homes)
            case "Concat":
                return loops.concat(elements, node, home)
            case "CumSum":
                return loops.cumulative_sum(elements, node, home)
            case "MatMul" if not has_formula(node):
                return loops.product_by_rows(elements, node, home)
            case "MatMul" if loops.shares_rows(elements, node):
                return loops.dot_products(elements, node, home)
        return loops.by_formula(elements, node, value, home)

    def _repeat(self, node: Node, home: Buffer) -> list[Step]:
        """`home` gets a row on each turn or, if the loop carries a value, holds that."""
        elements, body, turn = self._elements, node.attributes["body"], Buffer(INT, 1)
        counter, _, *carried = body.inputs
        elements.homes.update({counter.name: turn} | {one.name: home for one in carried})
        steps = [step for inner in body.nodes for step in self._steps(inner)]
        *_, result = body.outputs.values()
        repeat = Repeat(turn, int(node.inputs[0].example), home, steps)
        if not carried:
            steps.append(loops.copy(elements, result, home, turn))
            return [repeat]
        draft = self._hold(result)
        steps += [loops.copy(elements, result, draft), loops.move(draft, home)]
        return [loops.copy(elements, node.inputs[2], home), repeat]
