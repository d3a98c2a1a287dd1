"""The back ends by name, and the file format that each one runs."""

from collections.abc import Mapping, Sequence
from functools import partial
from importlib.util import find_spec

from earmark.device.backend import Backend, Machine, NumpyMachine, Stages, Values
from earmark.device.errors import EarmarkError, install_advice
from earmark.export.graph import Graph

_NEEDS = {"tflite": ("ai_edge_litert", "flatbuffers"), "numpy": (), "onnxruntime": ("onnxruntime", "onnx")}
"""Each back end and its packages, in order of preference. ONNX Runtime takes far more memory than the others."""
_EXTRAS = {"onnxruntime": "export", "tflite": "tflite"}
BACKENDS = tuple(_NEEDS)
RUNS = {"onnx": "onnxruntime", "tflite": "tflite"}
"""The back end for each format of graph."""


def installed() -> list[str]:
    return [name for name, packages in _NEEDS.items() if all(map(find_spec, packages))]


def choose(wanted: Sequence[str]) -> str:
    """The first that is installed."""
    if unknown := [name for name in wanted if name not in BACKENDS]:
        raise EarmarkError(f"there is no back end {unknown[0]!r}; choose from {', '.join(BACKENDS)}")
    if not (ready := [name for name in wanted if name in installed()]):
        raise EarmarkError(f"the {wanted[0]} back end is not installed; {install_advice(_EXTRAS[wanted[0]])}")
    return ready[0]


def written(backend: str, graph: Graph) -> bytes:
    if backend == "tflite":
        from earmark.export.tflite_writer import to_tflite

        return to_tflite(graph)
    from earmark.export.onnx_writer import to_onnx

    return to_onnx(graph)


def running(backend: str, models: Mapping[str, bytes], values: Values) -> Machine:
    if backend == "tflite":
        from earmark.export.tflite_backend import TfliteMachine

        return TfliteMachine(models, values)
    from earmark.export.onnx_backend import OnnxMachine

    return OnnxMachine(models, values)


def _recorded(backend: str, stages: Stages, values: Values) -> Machine:
    from earmark.export.recorder import record

    return running(backend, {name: written(backend, graph) for name, graph in record(stages, values).items()}, values)


def named(backend: str) -> Backend:
    return NumpyMachine if backend == "numpy" else partial(_recorded, backend)
