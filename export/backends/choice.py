"""The back ends by name, and the file format that each one runs."""

from collections.abc import Mapping, Sequence
from functools import partial
from importlib.util import find_spec

from earmark.device.errors import EarmarkError, check_choice, install_advice
from earmark.device.host.backend import BACKENDS, Backend, Machine, NumpyMachine, Stages
from earmark.device.stages.values import Values
from earmark.export.graphs.graph import Graph

_NEEDS = {"tflite": ("ai_edge_litert", "flatbuffers"), "numpy": (), "onnxruntime": ("onnxruntime", "onnx")}
_EXTRAS = {"onnxruntime": "export", "tflite": "tflite"}
RUNS = {"onnx": "onnxruntime", "tflite": "tflite"}
"""The back end for each format of graph."""


def installed() -> list[str]:
    return [name for name in BACKENDS if all(map(find_spec, _NEEDS[name]))]


def choose(wanted: Sequence[str]) -> str:
    """The first that is installed."""
    for name in wanted:
        check_choice("back end", name, BACKENDS)
    if not (ready := [name for name in wanted if name in installed()]):
        raise EarmarkError(f"the {wanted[0]} back end is not installed; {install_advice(_EXTRAS[wanted[0]])}")
    return ready[0]


def written(backend: str, graph: Graph) -> bytes:
    if backend == "tflite":
        from earmark.export.graphs.tflite_writer import to_tflite

        return to_tflite(graph)
    from earmark.export.graphs.onnx_writer import to_onnx

    return to_onnx(graph)


def running(backend: str, models: Mapping[str, bytes], values: Values) -> Machine:
    if backend == "tflite":
        from earmark.export.backends.tflite_backend import TfliteMachine

        return TfliteMachine(models, values)
    from earmark.export.backends.onnx_backend import OnnxMachine

    return OnnxMachine(models, values)


def _recorded(backend: str, stages: Stages, values: Values) -> Machine:
    from earmark.export.graphs.recorder import record

    return running(backend, {name: written(backend, graph) for name, graph in record(stages, values).items()}, values)


def named(backend: str) -> Backend:
    return NumpyMachine if backend == "numpy" else partial(_recorded, backend)
