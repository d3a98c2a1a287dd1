"""What a back end must do, and the one that runs stages directly in NumPy."""

from collections.abc import Callable, Mapping
from copy import copy
from typing import Protocol

from earmark.device.stages.ops import NUMPY, Array, Ops
from earmark.device.stages.values import Stage, Values

BACKENDS = ("tflite", "numpy", "onnxruntime")
"""In order of preference. ONNX Runtime takes far more memory than the others."""
Stages = Callable[[Ops], Mapping[str, Stage]]
"""The stages by name, written in the given operations. The first is the one that runs most."""


class Machine(Protocol):
    def run(self, stage: str) -> None: ...

    def get(self, name: str) -> Array:
        """Good until the next run."""

    def set(self, name: str, value: Array) -> None:
        """`value` must not change before the next run."""

    def twin(self) -> Machine:
        """One with a copy of the values, that shares the stages. Only one of the two may run at a time."""


Backend = Callable[[Stages, Values], Machine]


class NumpyMachine:
    def __init__(self, stages: Stages, values: Values) -> None:
        self._stages, self._values = stages(NUMPY), dict(values)

    def run(self, stage: str) -> None:
        self._values.update(self._stages[stage](self._values))

    def get(self, name: str) -> Array:
        return self._values[name]

    def set(self, name: str, value: Array) -> None:
        self._values[name] = value

    def twin(self) -> NumpyMachine:
        twin = copy(self)
        twin._values = dict(self._values)
        return twin
