"""The part of a base model that listens: front end, encoder and Gaussian mixture."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np

from earmark.device.encoders import stored_shape
from earmark.device.encoders.network import EncoderShape, Layer, encode
from earmark.device.formats.container import Header, StoredArrays, Tables, checksum
from earmark.device.formats.int8 import Int8, dequantize
from earmark.device.stages.features import FrontEnd
from earmark.device.stages.ops import Array, Ops


class StoredLayer(NamedTuple):
    weight: Int8
    bias: Array

    def unpacked(self, ops: Ops) -> Layer:
        return Layer(dequantize(ops, self.weight), self.bias)


@dataclass(frozen=True, eq=False)
class AlignedModel:
    method: ClassVar[str] = "aligned"
    front: FrontEnd
    shape: EncoderShape
    layers: tuple[StoredLayer, ...]
    mixture: StoredLayer
    """A spherical GMM. On vectors of unit length its log-densities are linear."""

    @property
    def components(self) -> int:
        return len(self.mixture.bias)

    @property
    def format_version(self) -> int:
        return self.shape.format_version

    @property
    def is_guarded(self) -> bool:
        """Whether its keywords skip pauses and have a guard. Those of earlier formats stay as they were calibrated."""
        return self.shape.tells_clarity

    @cached_property
    def id(self) -> str:
        return checksum(repr(sorted(asdict(self.front).items()) + sorted(asdict(self.shape).items())), self.tables())

    def header(self) -> Header:
        return {"front_end": asdict(self.front), "encoder": asdict(self.shape)}

    def tables(self) -> Tables:
        named = {f"encoder.{index}": layer for index, layer in enumerate(self.layers)} | {"mixture": self.mixture}
        return {f"{name}.{part}": table for name, layer in named.items() for part, table in layer._asdict().items()}

    @classmethod
    def from_stored(cls, header: Header, arrays: StoredArrays) -> AlignedModel:
        def layer(name: str, inputs: int, outputs: int) -> StoredLayer:
            weight = arrays.int8(f"{name}.weight", inputs, outputs)
            return StoredLayer(weight, arrays.floats(f"{name}.bias", len(weight.scale)))

        front, shape = FrontEnd(**header["front_end"]), stored_shape(header["encoder"])
        if not (front.is_sound() and shape.is_sound(front.bands)):
            raise ValueError("the model's settings are out of range")
        layers = (layer(f"encoder.{index}", *size) for index, size in enumerate(shape.weight_shapes(front.bands)))
        return cls(front, shape, tuple(layers), layer("mixture", shape.outputs, -1))


class Network:
    """A model's weights, unpacked for one back end."""

    def __init__(self, ops: Ops, model: AlignedModel) -> None:
        self.ops, self.front, self.shape = ops, model.front, model.shape
        self.is_guarded = model.is_guarded
        self.filters = model.front.warped_filters(ops, np.ones((), np.float32))
        self._layers = [layer.unpacked(ops) for layer in model.layers]
        self._mixture = model.mixture.unpacked(ops)

    def embed(self, state: Sequence[Array], log_mel: Array) -> tuple[list[Array], Array]:
        state, frames = encode(self.ops, self.shape, self._layers, state, log_mel)
        return state, self.ops.unit_length(frames)

    def posteriors(self, frames: Array) -> Array:
        return self.ops.softmax(self.ops.linear(frames, *self._mixture))
