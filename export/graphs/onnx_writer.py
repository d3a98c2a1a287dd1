"""A graph as an ONNX model of standard operators."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from earmark.export.graphs.graph import Graph, Node, Value

OPSET, IR_VERSION = 17, 8


def _declared(name: str, value: Value) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(value.dtype), value.shape)


def _attribute(value: Any) -> Any:
    if isinstance(value, np.dtype):
        return helper.np_dtype_to_tensor_dtype(value)
    return _graph(value, "body") if isinstance(value, Graph) else value


def _integer_product(x: str, weights: str, scale: str, output: str) -> Iterator[onnx.NodeProto]:
    """The weights are made unsigned, as uint8 times int8 silently saturates on x86 without VNNI.

    ONNX Runtime does that once, when it loads.
    """
    own = {name: f"{output}_{name}" for name in ("middle", "wide", "raised", "unsigned", "zero", "rounded", "step")}
    own |= {name: f"{output}_{name}" for name in ("offset", "sums", "floats", "steps")}
    yield helper.make_node("Constant", [], [own["middle"]], value=numpy_helper.from_array(np.array(128, np.int32)))
    yield helper.make_node("Cast", [weights], [own["wide"]], to=onnx.TensorProto.INT32)
    yield helper.make_node("Add", [own["wide"], own["middle"]], [own["raised"]])
    yield helper.make_node("Cast", [own["raised"]], [own["unsigned"]], to=onnx.TensorProto.UINT8)
    yield helper.make_node("Cast", [own["middle"]], [own["zero"]], to=onnx.TensorProto.UINT8)
    yield helper.make_node("DynamicQuantizeLinear", [x], [own["rounded"], own["step"], own["offset"]])
    yield helper.make_node("MatMulInteger", [own[n] for n in ("rounded", "unsigned", "offset", "zero")], [own["sums"]])
    yield helper.make_node("Cast", [own["sums"]], [own["floats"]], to=onnx.TensorProto.FLOAT)
    yield helper.make_node("Mul", [own["step"], scale], [own["steps"]])
    yield helper.make_node("Mul", [own["floats"], own["steps"]], [output])


def _nodes(node: Node) -> Iterator[onnx.NodeProto]:
    inputs, outputs = [value.name for value in node.inputs], [value.name for value in node.outputs]
    if node.kind == "Dequantize":
        # ONNX Runtime folds these two when it loads, but would run DequantizeLinear on every block.
        yield helper.make_node("Cast", inputs[:1], [f"{outputs[0]}_"], to=onnx.TensorProto.FLOAT)
        yield helper.make_node("Mul", [f"{outputs[0]}_", inputs[1]], outputs)
    elif node.kind == "IntegerProduct":
        yield from _integer_product(*inputs, *outputs)
    else:
        yield helper.make_node(node.kind, inputs, outputs, **{k: _attribute(v) for k, v in node.attributes.items()})


def _graph(graph: Graph, name: str) -> onnx.GraphProto:
    nodes = [written for node in graph.nodes for written in _nodes(node)]
    nodes += [helper.make_node("Identity", [value.name], [key]) for key, value in graph.outputs.items()]
    for node in nodes:
        # ONNX Runtime 1.21 names the nodes that it fuses after these, and refuses two of one name.
        node.name = node.output[0]
    inputs = [_declared(value.name, value) for value in graph.inputs]
    return helper.make_graph(nodes, name, inputs, [_declared(key, value) for key, value in graph.outputs.items()])


def to_onnx(graph: Graph) -> bytes:
    written = _graph(graph, "earmark")
    stored = {value.name: value for value in graph.reads() if value.stored}
    written.initializer.extend(numpy_helper.from_array(value.example, name) for name, value in stored.items())
    model = helper.make_model(written, opset_imports=[helper.make_opsetid("", OPSET)], ir_version=IR_VERSION)
    return bytes(model.SerializeToString())
