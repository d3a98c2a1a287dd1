"""A graph as a TFLite model of built-in operators, with one signature. Indices become 32-bit."""

import math
from collections.abc import Sequence

import numpy as np

from earmark.device.stages.ops import Array
from earmark.export.graphs.graph import Graph, Node, Value
from earmark.export.graphs.tflite_schema import OPERATORS, OPTIONS, TYPES, Table, serialized

STORED_BYTES = 4096
"""TFLite folds nothing as it loads. A fixed value up to this size is stored; a larger one is computed on first use."""
_PLAIN = {
    **{kind: kind.upper() for kind in ("Add", "Mul", "Sub", "Div", "Neg", "Abs", "Exp", "Log", "Sin", "Sqrt")},
    **{kind: kind.upper() for kind in ("Round", "Relu", "Greater", "Less", "Equal", "Cast", "Reshape")},
    **{"And": "LOGICAL_AND", "Or": "LOGICAL_OR", "Not": "LOGICAL_NOT", "Max": "MAXIMUM", "Min": "MINIMUM"},
    **{"GreaterOrEqual": "GREATER_EQUAL", "LessOrEqual": "LESS_EQUAL", "Mod": "FLOOR_MOD", "Where": "SELECT_V2"},
    **{"Expand": "BROADCAST_TO"},
}
_DROP_AXES: Table = {"kind": "ReducerOptions", "KeepDims": np.bool_(False)}
_VERSIONS = {"BROADCAST_TO": 2, "DEQUANTIZE": 5}


def _narrowed(array: Array) -> Array:
    return np.asarray(array, np.int32) if array.dtype == np.int64 else array


def _indices(numbers: Sequence[int]) -> Array:
    return np.array(numbers, np.int32)


class _Model:
    def __init__(self) -> None:
        self.buffers: list[Table] = [{"kind": "Buffer"}]
        self.operators: list[str] = []
        self.once = _Subgraph(self, None)


class _Subgraph:
    def __init__(self, model: _Model, once: _Subgraph | None) -> None:
        """`once` computes this subgraph's large fixed values. Without it they are computed in place."""
        self._model, self._once = model, once
        self.tensors: list[Table] = []
        self.operators: list[Table] = []
        self._known: dict[object, int] = {}

    def tensor(self, shape: Sequence[int], dtype: str, **fields: object) -> int:
        kind = np.int8(TYPES[dtype.replace("int64", "int32").upper()])
        self.tensors.append({"kind": "Tensor", "Shape": _indices(shape), "Type": kind, **fields})
        return len(self.tensors) - 1

    def declare(self, value: Value) -> int:
        self._known[value.name] = self.tensor(value.shape, value.dtype.name)
        return self._known[value.name]

    def constant(self, array: Array, **fields: object) -> int:
        array = _narrowed(array)
        key = (array.dtype.name, array.shape, array.tobytes())
        if key not in self._known or fields:
            self._model.buffers.append({"kind": "Buffer", "Data": np.frombuffer(key[2], np.uint8)})
            buffer = np.uint32(len(self._model.buffers) - 1)
            self._known[key] = self.tensor(array.shape, array.dtype.name, Buffer=buffer, **fields)
        return self._known[key]

    def operator(self, name: str, inputs: Sequence[int], outputs: Sequence[int], options: Table | None = None) -> None:
        if name not in self._model.operators:
            self._model.operators.append(name)
        code = np.uint32(self._model.operators.index(name))
        table = {"kind": "Operator", "OpcodeIndex": code, "Inputs": _indices(inputs), "Outputs": _indices(outputs)}
        if options:
            table |= {"BuiltinOptionsType": np.uint8(OPTIONS[options["kind"]]), "BuiltinOptions": options}
        self.operators.append(table)

    def _made(self, name: str, inputs: Sequence[int], like: Array, options: Table | None = None) -> int:
        output = self.tensor(like.shape, like.dtype.name)
        self.operator(name, inputs, [output], options)
        return output

    def copy(self, value: Value, shape: Sequence[int]) -> int:
        return self._made("RESHAPE", [self.index(value), self.constant(_indices(shape))], value.example.reshape(shape))

    def _handle(self, name: str) -> int:
        handle = self.tensor((), "resource")
        self.operator("VAR_HANDLE", [], [handle], {"kind": "VarHandleOptions", "Container": "", "SharedName": name})
        return handle

    def _from_once(self, once: _Subgraph, computed: int, like: Array) -> int:
        once.operator("ASSIGN_VARIABLE", [once._handle(f"v{computed}"), computed], [])
        return self._made("READ_VARIABLE", [self._handle(f"v{computed}")], like)

    def index(self, value: Value) -> int:
        if value.name not in self._known:
            if value.stored or (value.fixed and value.example.nbytes <= STORED_BYTES):
                self._known[value.name] = self.constant(value.example)
            elif value.fixed and self._once:
                self._known[value.name] = self._from_once(self._once, self._once.index(value), value.example)
            else:
                assert value.node
                self.lower(value.node)
        return self._known[value.name]

    def _int8_weights(self, values: Value, scale: Array) -> int:
        steps = {"kind": "QuantizationParameters", "Scale": scale, "ZeroPoint": np.zeros(len(scale), np.int64)}
        return self.constant(values.example.T, Quantization=steps)

    def _integer_product(self, x: Value, values: Value, scale: Value, output: Value) -> None:
        """Given floats and int8 weights, the operator rounds each row of floats to its own range.

        The columns are scaled afterwards, as `tflite-runtime` 2.14 silently gets that wrong.
        """
        options = {"kind": "FullyConnectedOptions", "KeepNumDims": np.True_, "AsymmetricQuantizeInputs": np.True_}
        weights = self._int8_weights(values, np.ones(1, np.float32))
        sums = self._made("FULLY_CONNECTED", [self.index(x), weights, -1], output.example, options)
        self.operator("MUL", [sums, self.index(scale)], [self.declare(output)])

    def _transposed(self, matrix: Value) -> int:
        """TFLite's weights are [outputs, inputs]."""
        like = matrix.example.T
        if matrix.fixed and matrix.node and matrix.node.kind == "Dequantize":
            values, scale = matrix.node.inputs
            return self._made("DEQUANTIZE", [self._int8_weights(values, scale.example)], like)
        if matrix.stored:
            return self.constant(like)
        if matrix.fixed and self._once:
            return self._from_once(self._once, self._once._transposed(matrix), like)
        return self._made("TRANSPOSE", [self.index(matrix), self.constant(_indices([1, 0]))], like)

    def _product(self, x: Value, y: Value, output: Value) -> None:
        if len(y.shape) == 2 and y.fixed:
            options = {"kind": "FullyConnectedOptions", "KeepNumDims": np.bool_(True)}
            self.operator("FULLY_CONNECTED", [self.index(x), self._transposed(y), -1], [self.declare(output)], options)
        elif len(y.shape) == 1:
            column = self._made("BATCH_MATMUL", [self.index(x), self.copy(y, (*y.shape, 1))], output.example[:, None])
            self.operator("RESHAPE", [column, self.constant(_indices(output.shape))], [self.declare(output)])
        else:
            self.operator("BATCH_MATMUL", [self.index(x), self.index(y)], [self.declare(output)])

    def _slice(self, x: Value, cuts: Sequence[Value], output: Value) -> None:
        starts, stops, steps = np.zeros(len(x.shape), np.int32), _indices(x.shape), np.ones(len(x.shape), np.int32)
        axes = cuts[2].example
        starts[axes], stops[axes], steps[axes] = cuts[0].example, cuts[1].example, cuts[3].example
        name, bounds = (
            ("SLICE", (starts, stops - starts)) if (steps == 1).all() else ("STRIDED_SLICE", (starts, stops, steps))
        )
        self.operator(name, [self.index(x), *map(self.constant, bounds)], [self.declare(output)])

    def _take_along_axis(self, x: Value, indices: Value, axis: int, output: Value) -> None:
        """TFLite has no such operator, so this takes from the flattened array."""
        places = np.arange(x.example.size, dtype=np.int32).reshape(x.shape)
        stride = np.array(math.prod(x.shape[axis:][1:]), np.int32)
        along = self._made("MUL", [self.index(indices), self.constant(stride)], indices.example)
        flat = self._made("ADD", [along, self.constant(places.take([0], axis))], np.zeros(output.shape, np.int32))
        options = {"kind": "GatherOptions", "Axis": np.int32(0)}
        self.operator("GATHER", [self.copy(x, (x.example.size,)), flat], [self.declare(output)], options)

    def lower(self, node: Node) -> None:
        kind, attributes, (x, *others), output = node.kind, node.attributes, node.inputs, node.outputs[0]

        def emit(name: str, inputs: Sequence[Value | Array], options: Table | None = None) -> None:
            indices = [self.index(one) if isinstance(one, Value) else self.constant(one) for one in inputs]
            self.operator(name, indices, [self.declare(value) for value in node.outputs], options)

        match kind:
            case "MatMul":
                self._product(x, others[0], output)
            case "IntegerProduct":
                self._integer_product(x, others[0], others[1], output)
            case "Slice":
                self._slice(x, others, output)
            case "Dequantize":
                factors = [self._made("CAST", [self.index(x)], output.example), self.index(others[0])]
                self.operator("MUL", factors, [self.declare(output)])
            case "Concat" | "Gather":
                name = kind.replace("Concat", "Concatenation")
                emit(name.upper(), node.inputs, {"kind": f"{name}Options", "Axis": np.int32(attributes["axis"])})
            case "GatherElements":
                self._take_along_axis(x, others[0], attributes["axis"], output)
            case "CumSum":
                emit("CUMSUM", node.inputs)
            case "ReduceSum" | "ReduceMax":
                name, axes = ("SUM", others[0].example) if others else ("REDUCE_MAX", _indices(attributes["axes"]))
                options = {"kind": "ReducerOptions", "KeepDims": np.bool_(attributes["keepdims"])}
                emit(name, [x, axes % len(x.shape)], options)
            case "Split":
                options = {"kind": "SplitOptions", "NumSplits": np.int32(len(node.outputs))}
                emit("SPLIT", [np.array(attributes["axis"], np.int32), x], options)
            case "ArgMax":
                options = {"kind": "ArgMaxOptions", "OutputType": np.int8(TYPES["INT32"])}
                emit("ARG_MAX", [x, _indices([attributes["axis"]])], options)
            case "TopK":
                emit("TOPK_V2", [x, others[0].example.reshape(())])
            case "Transpose":
                emit("TRANSPOSE", [x, _indices(attributes["perm"])])
            case "MaxPool":
                (size,), time = attributes["kernel_shape"], x.shape[2]
                places = np.maximum(np.arange(time) - np.arange(size)[:, None], 0)
                options = {"kind": "GatherOptions", "Axis": np.int32(2)}
                near = self._made("GATHER", [self.index(x), self.constant(places)], x.example[:, :, places], options)
                self.operator("REDUCE_MAX", [near, self.constant(_indices([2]))], [self.declare(output)], _DROP_AXES)
            case "LpNormalization":
                emit("L2_NORMALIZATION", [x])
            case "Softmax":
                emit("SOFTMAX", [x], {"kind": "SoftmaxOptions", "Beta": np.float32(1)})
            case _:
                emit(_PLAIN[kind], node.inputs)

    def table(self, inputs: Sequence[int] = (), outputs: Sequence[int] = ()) -> Table:
        ports = {"Inputs": _indices(inputs), "Outputs": _indices(outputs)}
        return {"kind": "SubGraph", "Tensors": self.tensors, "Operators": self.operators, **ports}


def _code(name: str) -> Table:
    number, version = OPERATORS[name], np.int32(_VERSIONS.get(name, 1))
    codes = {"DeprecatedBuiltinCode": np.int8(min(number, 127)), "BuiltinCode": np.int32(number)}
    return {"kind": "OperatorCode", "Version": version, **codes}


def to_tflite(graph: Graph) -> bytes:
    model = _Model()
    main = _Subgraph(model, model.once if graph.inputs else None)
    inputs = {value.name: main.declare(value) for value in graph.inputs}
    for node in graph.nodes:
        if not node.outputs[0].fixed:
            main.lower(node)
    outputs: dict[str, int] = {}
    for name, value in graph.outputs.items():
        shared = value.fixed or main.index(value) in (*inputs.values(), *outputs.values())
        outputs[name] = main.copy(value, value.shape) if shared else main.index(value)
    signature: Table = {"kind": "SignatureDef", "SignatureKey": "serving_default"}
    for field, ports in (("Inputs", inputs), ("Outputs", outputs)):
        signature[field] = [{"kind": "TensorMap", "Name": k, "TensorIndex": np.uint32(at)} for k, at in ports.items()]
        for name, at in ports.items():
            main.tensors[at]["Name"] = name
    subgraphs = [main.table(list(inputs.values()), list(outputs.values()))]
    if model.once.operators:
        main.operator("CALL_ONCE", [], [], {"kind": "CallOnceOptions", "InitSubgraphIndex": np.int32(1)})
        main.operators.insert(0, main.operators.pop())
        subgraphs.append(model.once.table())
    codes = [_code(name) for name in model.operators]
    parts = {"OperatorCodes": codes, "Subgraphs": subgraphs, "Buffers": model.buffers, "SignatureDefs": [signature]}
    return serialized({"kind": "Model", "Version": np.uint32(3), **parts})
