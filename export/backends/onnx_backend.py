"""The `onnxruntime` back end: graphs run on buffers that are bound once."""

import os
from collections.abc import Iterable, Mapping
from copy import copy
from typing import Any

import numpy as np

from earmark.device.stages.ops import Array
from earmark.device.stages.values import Values
from earmark.export.graphs.graph import NEXT

# ONNX Runtime reports usage unless this is set before it is imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime


def open_session(model: bytes | str) -> Any:
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def _buffer(port: Any) -> Array:
    return np.zeros(port.shape, port.type.removeprefix("tensor(").removesuffix(")").replace("float", "float32"))


class OnnxMachine:
    """What the first graph replaces has two copies. It reads one and writes the other, so nothing is copied."""

    def __init__(self, models: Mapping[str, bytes], values: Values) -> None:
        self._sessions = {name: open_session(model) for name, model in models.items()}
        self._busiest = next(iter(models))
        self._allocate(values)

    def twin(self) -> OnnxMachine:
        twin = copy(self)
        twin._allocate(self._sides[self._side])
        return twin

    def _allocate(self, values: Values) -> None:
        made = {name: {p.name: _buffer(p) for p in session.get_outputs()} for name, session in self._sessions.items()}
        first = {name.removeprefix(NEXT): np.zeros_like(x) for own in made.values() for name, x in own.items()}
        first |= {name: np.array(value, order="C") for name, value in values.items()}
        second = {name.removeprefix(NEXT): x for name, x in made[self._busiest].items() if name.startswith(NEXT)}
        self._sides = [first, first | second]
        self._replaced = {
            stage: {name.removeprefix(NEXT): x for name, x in own.items() if name.startswith(NEXT)}
            for stage, own in made.items()
        }
        self._bindings = {stage: [self._binding(stage, side) for side in range(2)] for stage in made}
        self._side = 0

    def _binding(self, stage: str, side: int) -> Any:
        session, now = self._sessions[stage], self._sides[side]
        after = self._sides[1 - side] if stage == self._busiest else self._replaced[stage]
        buffers, binding = now | {NEXT + name: x for name, x in after.items()}, session.io_binding()
        for bind, ports in ((binding.bind_input, session.get_inputs()), (binding.bind_output, session.get_outputs())):
            for port in ports:
                array = buffers[port.name]
                bind(port.name, "cpu", 0, array.dtype.type, array.shape, array.ctypes.data)
        return binding

    def run(self, stage: str) -> None:
        self._sessions[stage].run_with_iobinding(self._bindings[stage][self._side])
        if stage == self._busiest:
            self._side ^= 1
        else:
            for name, value in self._replaced[stage].items():
                self.set(name, value)

    def get(self, name: str) -> Array:
        return self._sides[self._side][name]

    def set(self, name: str, value: Array) -> None:
        self._sides[self._side][name][...] = value


def enrolled(model: bytes | str, takes: Iterable[Array], negatives: Iterable[Array] = ()) -> Values:
    """The outputs of an enrolment graph, given float samples at its rate."""
    session = open_session(model)
    inputs = {port.name: _buffer(port) for port in session.get_inputs()}
    for kind, clips in (("take", takes), ("negative", negatives)):
        for row, clip in enumerate(clips):
            inputs[f"{kind}s"][row, : len(clip)], inputs[f"{kind}_lengths"][row] = clip, len(clip)
    return dict(zip((port.name for port in session.get_outputs()), session.run(None, inputs), strict=True))
