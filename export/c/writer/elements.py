"""Each operator as the C expression for one element of its result."""

import math
from collections.abc import Callable
from functools import partial
from itertools import accumulate

from earmark.device.stages.ops import Array
from earmark.export.c.writer.buffers import FLOAT, Home, InBlobs, storage_of
from earmark.export.c.writer.constants import Constants, collapsed, counted, literal
from earmark.export.c.writer.function import Function
from earmark.export.c.writer.fusion import Style
from earmark.export.c.writer.indices import Index, Place, broadcast, flattened, replaced, unflattened
from earmark.export.graphs.graph import Node, Value

_INFIX = {"Add": "+", "Sub": "-", "Mul": "*", "Div": "/", "And": "&&", "Or": "||", "Equal": "=="}
_INFIX |= {"Greater": ">", "GreaterOrEqual": ">=", "Less": "<", "LessOrEqual": "<="}
_FORMULAS = {kind: f"({{}} {sign} {{}})" for kind, sign in _INFIX.items()}
_FORMULAS |= {"Neg": "(-{})", "Not": "(!{})", "Dequantize": "((float){} * {})", "Mod": "em_mod({}, {})"}
_ON_FLOATS = _FORMULAS | {
    "Abs": "fabsf({})",
    "Exp": "expf({})",
    "Log": "em_log({})",
    "Sin": "sinf({})",
    "Sqrt": "sqrtf({})",
    "Round": "rintf({})",
    "Max": "em_max({}, {})",
    "Min": "em_min({}, {})",
    "Relu": "em_max({}, 0.0f)",
    "Where": "em_pick({}, {}, {})",
}
_ON_INTEGERS = _FORMULAS | {
    "Abs": "em_abs_int({})",
    "Max": "em_max_int({}, {})",
    "Min": "em_min_int({}, {})",
    "Relu": "em_max_int({}, 0)",
    "Where": "em_pick_int({}, {}, {})",
}
LANES = 8


def _formulas(value: Value) -> dict[str, str]:
    return _ON_FLOATS if storage_of(value.dtype) is FLOAT else _ON_INTEGERS


def _local_type(value: Value) -> str:
    return "float" if storage_of(value.dtype) is FLOAT else "int32_t"


def factor_places(node: Node, place: Place, inner: Index) -> tuple[Place, Place]:
    """Where a matrix product's two inputs are read, for one term of one element."""
    left, right = (value.shape for value in node.inputs)
    batch = list(place)
    column = [batch.pop()] if len(right) > 1 else []
    row = [batch.pop()] if len(left) > 1 else []
    return [*broadcast(batch, left[:-2]), *row, inner], [*broadcast(batch, right[:-2]), inner, *column]


class Elements:
    """An expression may need statements before it, which go into the function as it is asked for."""

    def __init__(self, homes: dict[str, Home], constants: Constants, style: Style) -> None:
        self.homes, self.constants, self.style = homes, constants, style
        self._collapsed: dict[str, Array] = {}
        self._special: dict[str, Callable[[Function, Node, Value, Place], str]] = {
            "Reshape": self._reshape,
            "Slice": self._slice,
            "Transpose": self._transpose,
            "Split": self._split,
            "Gather": self._gather,
            "GatherElements": self._gather_elements,
            "Concat": self._concat,
            "Cast": self._cast,
            "ReduceSum": self._reduce,
            "ReduceMax": self._reduce,
            "ArgMax": self._arg_max,
            "MaxPool": self._trailing_max,
            "MatMul": self._dot_product,
        }

    def read(self, code: Function, value: Value, place: Place) -> str:
        # A fixed matrix is transposed where it is read, as a product chooses its loops by that.
        if value.fixed and not (value.node and value.node.kind == "Transpose"):
            return self._constant(code, value, place)
        home = self.homes.get(value.name)
        if isinstance(home, InBlobs):
            within = flattened(place[1:], value.shape[1:]) + home.offset
            return f"(int8_t){code.element(home.blobs, place[0])}[{within}]"
        return code.load(home, flattened(place, value.shape)) if home else self.computed(code, value, place)

    def computed(self, code: Function, value: Value, place: Place) -> str:
        node = value.node
        assert node is not None
        if node.kind in self._special:
            return self._special[node.kind](code, node, value, place)
        operands = [self.read(code, one, broadcast(place, one.shape)) for one in node.inputs]
        return _formulas(value)[node.kind].format(*operands)

    def _constant(self, code: Function, value: Value, place: Place) -> str:
        if value.name not in self._collapsed:
            self._collapsed[value.name] = collapsed(value.example)
        array = self._collapsed[value.name]
        if array.size == 1:
            text = literal(array.flat[0])
            return f"({text})" if text.startswith("-") else text
        if (index := counted(array, place)) is not None:
            return f"({index})"
        return code.load(self.constants.table(array), flattened(place, array.shape))

    def _position(self, code: Function, indices: Value, place: Place, size: int) -> Index:
        """One that is computed is kept within the axis, so that no input can make C read outside an array."""
        if size == 1:
            return Index()
        if indices.fixed and indices.example.min() >= 0 and indices.example.max() < size:
            return counted(indices.example, place) or Index.of(self.read(code, indices, place), size)
        return Index.of(f"em_index({self.read(code, indices, place)}, {size})", size)

    def _reshape(self, code: Function, node: Node, value: Value, place: Place) -> str:
        source = node.inputs[0]
        return self.read(code, source, unflattened(flattened(place, value.shape), source.shape))

    def _slice(self, code: Function, node: Node, value: Value, place: Place) -> str:
        starts, _, axes, steps = (one.example.tolist() for one in node.inputs[1:])
        for start, axis, step in zip(starts, axes, steps, strict=True):
            place = replaced(place, axis, place[axis] * step + start)
        return self.read(code, node.inputs[0], place)

    def _transpose(self, code: Function, node: Node, value: Value, place: Place) -> str:
        order = [axis % len(place) for axis in node.attributes["perm"]]
        return self.read(code, node.inputs[0], [place[order.index(axis)] for axis in range(len(place))])

    def _split(self, code: Function, node: Node, value: Value, place: Place) -> str:
        axis, part = node.attributes["axis"] % len(place), [one.name for one in node.outputs].index(value.name)
        return self.read(code, node.inputs[0], replaced(place, axis, place[axis] + part * value.shape[axis]))

    def _gather(self, code: Function, node: Node, value: Value, place: Place) -> str:
        (source, indices), axis = node.inputs, node.attributes["axis"]
        after = axis + len(indices.shape)
        position = self._position(code, indices, place[axis:after], source.shape[axis])
        return self.read(code, source, [*place[:axis], position, *place[after:]])

    def _gather_elements(self, code: Function, node: Node, value: Value, place: Place) -> str:
        (source, indices), axis = node.inputs, node.attributes["axis"] % len(place)
        position = self._position(code, indices, broadcast(place, indices.shape), source.shape[axis])
        return self.read(code, source, replaced(broadcast(place, source.shape), axis, position))

    def _concat(self, code: Function, node: Node, value: Value, place: Place) -> str:
        axis = node.attributes["axis"]
        along, ends = place[axis], accumulate(part.shape[axis] for part in node.inputs)
        spans = [(part, end - part.shape[axis], end) for part, end in zip(node.inputs, ends, strict=True)]
        reached = [(part, start, end) for part, start, end in spans if start <= along.high and along.low < end]

        def within(part: Value, start: int) -> str:
            return self.read(code, part, replaced(place, axis, along + -start))

        if len(reached) == 1:
            return within(*reached[0][:2])
        code.line(f"{_local_type(value)} {(joined := code.name('joined'))};")
        for number, (part, start, end) in enumerate(reached):
            test = "" if number == len(reached) - 1 else f"if ({along} < {end})"
            with code.block(f"{'else' if number else ''} {test}".strip()):
                code.line(f"{joined} = {within(part, start)};")
        return joined

    def _cast(self, code: Function, node: Node, value: Value, place: Place) -> str:
        source = self.read(code, node.inputs[0], place)
        if value.dtype.kind == "b":
            return f"({source} != 0)"
        if node.inputs[0].dtype.kind == "f":
            source = f"em_int({source})"
        return f"({storage_of(value.dtype).ctype}){source}"

    def _fold(self, code: Function, value: Value, kind: str, count: int, term: Callable[[Index], str]) -> str:
        """A compiler may not reorder a sum of floats, so a long one is written as several that it can do at once."""
        ctype, total, formula = _local_type(value), code.name("total"), _formulas(value)[kind]
        first = "0" if kind == "Add" else "-INFINITY" if ctype == "float" else "INT32_MIN"
        code.line(f"{ctype} {total} = {first};")
        done = 0
        if self.style.vectors and ctype == "float" and count >= 4 * LANES:
            width, lanes = 4 * LANES if count >= 16 * LANES else LANES, code.name("lanes")
            code.line(f"float {lanes}[{width}] = {{{', '.join([first] * (1 if kind == 'Add' else width))}}};")
            with code.loop(count // width) as group:
                code.line("EM_ACROSS_LANES")
                with code.loop(width) as lane:
                    own = f"{lanes}[{lane}]"
                    code.line(f"{own} = {formula.format(own, term(group * width + lane))};")
            code.line(f"{total} = em_{kind.lower()}_lanes({lanes}, {width});")
            done = count - count % width
        if done < count:
            with code.loop(count - done) as index:
                code.line(f"{total} = {formula.format(total, term(index + done))};")
        return total

    def _along(self, code: Function, node: Node, axis: int, place: Place) -> tuple[int, Callable[[Index], str]]:
        """The length of the axis that is reduced, and the input along it."""
        source = node.inputs[0]
        axis %= len(source.shape)
        after = place[axis + node.attributes["keepdims"] :]
        return source.shape[axis], lambda index: self.read(code, source, [*place[:axis], index, *after])

    def _reduce(self, code: Function, node: Node, value: Value, place: Place) -> str:
        is_sum = node.kind == "ReduceSum"
        axis = int(node.inputs[1].example[0]) if is_sum else node.attributes["axes"][0]
        return self._fold(code, value, "Add" if is_sum else "Max", *self._along(code, node, axis, place))

    def _arg_max(self, code: Function, node: Node, value: Value, place: Place) -> str:
        count, term = self._along(code, node, node.attributes["axis"], place)
        if count == 1:
            return "0"
        ctype, best, highest, own = _local_type(node.inputs[0]), *map(code.name, ("best", "highest", "own"))
        code.line(f"int32_t {best} = 0;")
        code.line(f"{ctype} {highest} = {'-INFINITY' if ctype == 'float' else 'INT32_MIN'};")
        with code.loop(count) as index:
            code.line(f"const {ctype} {own} = {term(index)};")
            with code.block(f"if ({own} > {highest})"):
                code.line(f"{highest} = {own};")
                code.line(f"{best} = {index};")
        return best

    def _trailing_max(self, code: Function, node: Node, value: Value, place: Place) -> str:
        def earlier(back: Index) -> str:
            index = Index.of(f"em_max_int({place[-1] + back * -1}, 0)", value.shape[-1])
            return self.read(code, node.inputs[0], [*place[:-1], index])

        return self._fold(code, value, "Max", math.prod(node.attributes["kernel_shape"]), earlier)

    def _dot_product(self, code: Function, node: Node, value: Value, place: Place) -> str:
        return self._fold(code, value, "Add", node.inputs[0].shape[-1], partial(self.term, code, node, place))

    def term(self, code: Function, node: Node, place: Place, inner: Index) -> str:
        """Of the sum for one element of a matrix product."""
        pairs = zip(node.inputs, factor_places(node, place, inner), strict=True)
        return " * ".join(self.read(code, factor, own) for factor, own in pairs)
