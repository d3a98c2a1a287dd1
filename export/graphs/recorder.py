"""An `Ops` that writes down what a stage does, as a graph."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from earmark.device.host.backend import Stages
from earmark.device.stages.ops import NUMPY, Array, Ops
from earmark.device.stages.values import Values
from earmark.export.graphs.fourier import power_spectrum
from earmark.export.graphs.graph import NEXT, Graph, Node, Value

SMALL = 256
"""A constant with more elements than this, all equal, is stored as one."""


def _operator(kind: str, function: Callable[..., Array], reflected: bool = False) -> Callable[..., Any]:
    def method(self: Tensor, *others: Array) -> Tensor:
        return self.recorder.apply(kind, function, *((*others, self) if reflected else (self, *others)))

    return method


class Tensor(Value):
    """A value that a stage can treat as an array."""

    __array_ufunc__ = None  # so that `array * tensor` comes here

    def __init__(self, recorder: Recorder, name: str, example: Array, fixed: bool = False) -> None:
        super().__init__(name, example, fixed)
        self.recorder = recorder

    __add__ = __radd__ = _operator("Add", np.add)
    __mul__ = __rmul__ = _operator("Mul", np.multiply)
    __and__ = __rand__ = _operator("And", np.logical_and)
    __or__ = __ror__ = _operator("Or", np.logical_or)
    __sub__, __rsub__ = _operator("Sub", np.subtract), _operator("Sub", np.subtract, True)
    __truediv__, __rtruediv__ = _operator("Div", np.divide), _operator("Div", np.divide, True)
    __rmatmul__ = _operator("MatMul", np.matmul, True)
    __gt__, __ge__ = _operator("Greater", np.greater), _operator("GreaterOrEqual", np.greater_equal)
    __lt__, __le__ = _operator("Less", np.less), _operator("LessOrEqual", np.less_equal)
    __neg__, __invert__ = _operator("Neg", np.negative), _operator("Not", np.logical_not)
    __eq__, __mod__ = _operator("Equal", np.equal), _operator("Mod", np.mod)

    def __matmul__(self, other: Array) -> Tensor:
        """Two fixed matrices in a row are multiplied once, when the graph loads."""
        x: Value = self
        matrix = self.recorder.asarray(other)
        if self.node and self.node.kind == "MatMul" and all(map(_is_fixed_matrix, (self.node.inputs[1], matrix))):
            x, matrix = self.node.inputs[0], self.recorder.apply("MatMul", np.matmul, self.node.inputs[1], matrix)
        return self.recorder.apply("MatMul", np.matmul, x, matrix)

    def __bool__(self) -> bool:
        raise TypeError("a stage must not branch on a value")

    def __getitem__(self, key: Any) -> Array:
        """Basic indexing: one Slice, then a Reshape for the axes that integers drop and None adds."""
        example = self.example[key]
        parts = [part for part in (key if isinstance(key, tuple) else (key,)) if part is not None]
        if Ellipsis in parts:
            at = parts.index(Ellipsis)
            parts[at : at + 1] = [slice(None)] * (len(self.shape) - len(parts) + 1)
        spans = [slice(part, part + 1 or None) if isinstance(part, int) else part for part in parts]
        cuts = []
        for axis, (span, size) in enumerate(zip(spans, self.shape, strict=False)):
            start, stop, step = span.indices(size)
            if (start, stop, step) != (0, size, 1):
                cuts.append((start, stop if stop >= 0 else -size - 1, axis, step))
        cut = self.recorder.node("Slice", self.example[tuple(spans)], self, *np.array(cuts).T) if cuts else self
        return self.recorder.reshape(cut, np.shape(example))


def _is_fixed_matrix(value: Value) -> bool:
    return value.fixed and len(value.shape) == 2


def _example(value: Array) -> Array:
    return value.example if isinstance(value, Tensor) else value


class Recorder(Ops):
    def __init__(self) -> None:
        self._inputs: list[Tensor] = []
        self._top: list[Node] = []
        self._nodes = self._top
        self._known: dict[object, Tensor] = {}
        self._count = 0
        for kind in ("Abs", "Exp", "Log", "Sin", "Sqrt", "Round"):
            setattr(self, kind.lower(), self._applier(kind, getattr(NUMPY, kind.lower())))
        self.maximum, self.minimum = self._applier("Max", np.maximum), self._applier("Min", np.minimum)

    def input(self, name: str, example: Array) -> Tensor:
        self._inputs.append(Tensor(self, name, example))
        return self._inputs[-1]

    def graph(self, outputs: Mapping[str, Array]) -> Graph:
        return Graph(self._inputs, {name: self.asarray(x) for name, x in outputs.items()}, self._top).pruned()

    def _fresh(self, example: Array, fixed: bool = False) -> Tensor:
        self._count += 1
        return Tensor(self, f"t{self._count:x}", example, fixed)

    def asarray(self, constant: Array) -> Array:
        if isinstance(constant, Tensor):
            return constant
        array = np.asarray(constant)
        if array.size > SMALL and array.min() == array.max():
            return self.node("Expand", array, array.flat[0], np.array(array.shape, np.int64))
        key = (array.dtype.name, array.shape, array.tobytes())
        if key not in self._known:
            self._known[key] = self._fresh(array, fixed=True)
        return self._known[key]

    def _add(self, kind: str, examples: Sequence[Array], inputs: Sequence[Array], **attributes: Any) -> list[Tensor]:
        tensors = [self.asarray(x) for x in inputs]
        fixed = kind != "Loop" and all(tensor.fixed for tensor in tensors)
        outputs = [self._fresh(example, fixed) for example in examples]
        node = Node(kind, tensors, outputs, attributes)
        for output in outputs:
            output.node = node
        # What is the same on every turn is computed outside the loop.
        (self._top if fixed else self._nodes).append(node)
        return outputs

    def node(self, kind: str, example: Array, *inputs: Array, **attributes: Any) -> Tensor:
        """The same operator on the same values is recorded once."""
        tensors = [self.asarray(x) for x in inputs]
        key = (kind, repr(attributes), *(tensor.name for tensor in tensors))
        if key in self._known:
            return self._known[key]
        (output,) = self._add(kind, [example], tensors, **attributes)
        if output.fixed or self._nodes is self._top:
            self._known[key] = output
        return output

    def apply(self, kind: str, function: Callable[..., Array], *operands: Array, **attributes: Any) -> Tensor:
        """An operator whose operands share a type. Python numbers take the type of the arrays."""
        if kind in ("Mul", "Div") and isinstance(operands[1], int | float) and operands[1] == 1:
            return self.asarray(operands[0])
        dtype = next(x.dtype for x in operands if hasattr(x, "dtype"))
        typed = [x if hasattr(x, "dtype") else np.array(x, dtype) for x in operands]
        if any(x.dtype != typed[0].dtype for x in typed):
            raise TypeError(f"{kind} of {' and '.join(x.dtype.name for x in typed)}")
        with np.errstate(all="ignore"):
            return self.node(kind, function(*map(_example, typed)), *typed, **attributes)

    def _applier(self, kind: str, function: Callable[..., Array]) -> Callable[..., Array]:
        return lambda *operands: self.apply(kind, function, *operands)

    def where(self, condition: Array, yes: Array, no: Array) -> Array:
        dtype = next((x.dtype for x in (yes, no) if hasattr(x, "dtype")), np.float32)
        yes, no = (x if hasattr(x, "dtype") else np.array(x, dtype) for x in (yes, no))
        return self.node("Where", np.where(*map(_example, (condition, yes, no))), condition, yes, no)

    def astype(self, x: Array, dtype: type) -> Array:
        return x if x.dtype == dtype else self.apply("Cast", lambda a: a.astype(dtype), x, to=np.dtype(dtype))

    def concat(self, arrays: Sequence[Array], axis: int = 0) -> Array:
        parts = [x for x in arrays if x.shape[axis]]
        if len(parts) == 1:
            return parts[0]
        return self.apply("Concat", lambda *xs: np.concatenate(xs, axis), *parts, axis=axis % len(parts[0].shape))

    def stack(self, arrays: Sequence[Array], axis: int = 0) -> Array:
        shape = np.expand_dims(_example(arrays[0]), axis).shape
        if axis == 0 and arrays[0].shape:
            return self.reshape(self.concat(arrays), (len(arrays), *shape[1:]))
        return self.concat([self.reshape(x, shape) for x in arrays], axis)

    def split(self, x: Array, parts: int, axis: int) -> Sequence[Array]:
        return self._add("Split", NUMPY.split(_example(x), parts, axis), [x], axis=axis)

    def reshape(self, x: Array, shape: Sequence[int]) -> Array:
        example = _example(x).reshape(shape)
        if not isinstance(x, Tensor):
            return example
        source = x.node.inputs[0] if x.node and x.node.kind == "Reshape" else x
        if example.shape == source.shape:
            return source
        return self.node("Reshape", example, source, np.array(example.shape, np.int64))

    def permute_dims(self, x: Array, axes: Sequence[int]) -> Array:
        return self.apply("Transpose", lambda a: a.transpose(axes), x, perm=list(axes))

    def take(self, x: Array, indices: Array, axis: int = 0) -> Array:
        example = _example(x).take(np.asarray(_example(indices), np.intp), axis, mode="clip")
        return self.node("Gather", example, x, indices, axis=axis % len(x.shape))

    def take_along_axis(self, x: Array, indices: Array, axis: int) -> Array:
        example = np.take_along_axis(_example(x), np.clip(_example(indices), 0, x.shape[axis] - 1), axis)
        return self.node("GatherElements", example, x, indices, axis=axis)

    def sum(self, x: Array, axis: int, keepdims: bool = False) -> Array:
        with np.errstate(all="ignore"):
            example = NUMPY.sum(_example(x), axis, keepdims)
        return self.node("ReduceSum", example, x, np.array([axis], np.int64), keepdims=int(keepdims))

    def max(self, x: Array, axis: int, keepdims: bool = False) -> Array:
        return self.apply("ReduceMax", lambda a: NUMPY.max(a, axis, keepdims), x, axes=[axis], keepdims=int(keepdims))

    def argmax(self, x: Array, axis: int) -> Array:
        return self.apply("ArgMax", lambda a: a.argmax(axis).astype(np.int64), x, axis=axis, keepdims=0)

    def cumulative_sum(self, x: Array, axis: int) -> Array:
        return self.node("CumSum", _example(x).cumsum(axis), x, np.array(axis, np.int64))

    def top_k(self, x: Array, k: int) -> tuple[Array, Array]:
        values, indices = self._add("TopK", NUMPY.top_k(_example(x), k), [x, np.array([k], np.int64)])
        return values, indices

    def _loop(self, turns: int, carried: Sequence[Array], body: Callable[..., Array]) -> Array:
        """`body(turn, *carried)` gives the next carried value or, if there is none, one row of the result."""
        outer, self._nodes = self._nodes, []
        turn, going, *before = map(self._fresh, (np.int64(0), True, *map(_example, carried)))
        result = body(turn, *before)
        graph = Graph([], {f"{going.name}_on": going, f"{turn.name}_result": result}, self._nodes).pruned()
        self._nodes = outer
        example = result.example if carried else np.broadcast_to(result.example, (turns, *result.shape))
        inputs = [np.int64(turns), np.array(True), *carried]
        return self._add("Loop", [example], inputs, body=Graph([turn, going, *before], graph.outputs, graph.nodes))[0]

    def scan(self, advance: Callable[[Array, Array], Array], state: Array, rows: Array) -> Array:
        return self._loop(rows.shape[0], [state], lambda turn, before: advance(before, self.take(rows, turn)))

    def map(self, function: Callable[..., Array], *arrays: Array) -> Array:
        return self._loop(arrays[0].shape[0], [], lambda turn: function(*(self.take(x, turn) for x in arrays)))

    def matmul(self, x: Array, matrix: Array) -> Array:
        return x @ matrix

    def trailing_max(self, x: Array, size: int) -> Array:
        return self.node("MaxPool", NUMPY.trailing_max(_example(x), size), x, kernel_shape=[size], pads=[size - 1, 0])

    def power_spectrum(self, frames: Array, window: Array) -> Array:
        return power_spectrum(self, frames, window)

    def dequantize(self, values: Array, scale: Array) -> Array:
        with np.errstate(all="ignore"):
            return self.node("Dequantize", NUMPY.dequantize(_example(values), _example(scale)), values, scale)

    def window_rows(self, rows: int, size: int, stride: int, dilation: int) -> Array:
        small = NUMPY.window_rows(rows, size, stride, dilation)
        return small if small.size <= SMALL else super().window_rows(rows, size, stride, dilation)

    def relu(self, x: Array) -> Array:
        return self.apply("Relu", NUMPY.relu, x)

    def unit_length(self, x: Array) -> Array:
        return self.apply("LpNormalization", NUMPY.unit_length, x, axis=-1, p=2)

    def softmax(self, x: Array) -> Array:
        return self.apply("Softmax", NUMPY.softmax, x, axis=-1)


def record(stages: Stages, values: Values, kind: type[Recorder] = Recorder) -> dict[str, Graph]:
    """Each stage as a graph whose inputs are the values that it reads."""
    recorder, graphs = kind(), {}
    inputs = {name: recorder.input(str(name), value) for name, value in values.items()}
    for name, stage in stages(recorder).items():
        graphs[name] = recorder.graph({NEXT * (key in values) + key: x for key, x in stage(inputs).items()})
    return graphs
