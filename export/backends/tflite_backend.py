"""The `tflite` back end, on LiteRT."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from copy import copy

from ai_edge_litert.interpreter import Interpreter

from earmark.device.stages.ops import Array
from earmark.device.stages.values import Values
from earmark.export.graphs.graph import NEXT


@contextmanager
def _without_notice() -> Iterator[None]:
    """LiteRT announces its delegate on standard error, and has no switch for that. Its faults come as exceptions."""
    kept = os.dup(2)
    with open(os.devnull, "wb") as nowhere:
        os.dup2(nowhere.fileno(), 2)
    try:
        yield
    finally:
        os.dup2(kept, 2)
        os.close(kept)


class _Interpreter:
    def __init__(self, model: bytes) -> None:
        self.interpreter = Interpreter(model_content=model, num_threads=1)
        with _without_notice():
            self.interpreter.allocate_tensors()
        self.inputs = {port["name"]: port["index"] for port in self.interpreter.get_input_details()}
        self.outputs = {p["name"].removeprefix(NEXT): p["index"] for p in self.interpreter.get_output_details()}
        self.given: Values = {}


class TfliteMachine:
    """An input is copied in only when it has been replaced, so a vote does not pay for every keyword's tables."""

    def __init__(self, models: Mapping[str, bytes], values: Values) -> None:
        self._stages = {name: _Interpreter(model) for name, model in models.items()}
        self._values = dict(values)

    def run(self, stage: str) -> None:
        own, values = self._stages[stage], self._values
        for name, index in own.inputs.items():
            if own.given.get(name) is not (value := values[name]):
                own.interpreter.set_tensor(index, value)
                own.given[name] = value
        own.interpreter.invoke()
        for name, index in own.outputs.items():
            values[name] = own.interpreter.get_tensor(index)

    def get(self, name: str) -> Array:
        return self._values[name]

    def set(self, name: str, value: Array) -> None:
        self._values[name] = value.copy()

    def twin(self) -> TfliteMachine:
        twin = copy(self)
        twin._values = dict(self._values)
        return twin
