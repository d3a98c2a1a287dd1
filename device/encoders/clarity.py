"""A separable encoder whose last output says how clear the audio is: one voice, close by, and little else."""

from dataclasses import asdict, dataclass
from typing import ClassVar

from earmark.device.encoders.network import EncoderShape
from earmark.device.encoders.separable import SeparableShape
from earmark.device.stages.ops import Array

CLARITY_SCALE = 0.2
"""Small, so that it hardly changes how alike two frames are."""


@dataclass(frozen=True)
class ClarityShape(SeparableShape):
    format_version: ClassVar[int] = 4
    tells_clarity: ClassVar[bool] = True
    sound_outputs: int
    """All but the last."""

    def is_sound(self, bands: int) -> bool:
        return super().is_sound(bands) and self.sound_outputs == self.outputs - 1


def with_clarity(shape: EncoderShape) -> EncoderShape:
    """What an encoder becomes when it is trained on."""
    return ClarityShape(**asdict(shape), sound_outputs=shape.outputs - 1) if type(shape) is SeparableShape else shape


def clarity(last_output: Array) -> Array:
    """About 0 to 1, from the last output of a frame of unit length."""
    return 0.5 + last_output / CLARITY_SCALE
