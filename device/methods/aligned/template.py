"""The tables that are learnt from one voice's takes."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from earmark.device.formats.container import Header, StoredArrays, Tables
from earmark.device.formats.int8 import Int8, dequantize, quantize
from earmark.device.methods.aligned.alignment import ROWS
from earmark.device.methods.aligned.model import AlignedModel
from earmark.device.methods.aligned.response import PARTS, WINDOW_FRAMES
from earmark.device.methods.aligned.vote import BAG_SIZES, feature_count, median
from earmark.device.stages.ops import NUMPY, Array, Ops
from earmark.device.stages.scores import KNOTS, false_alarms_at, stricter

COPIES = 96
INT8_TABLES = ("frames", "histogram_weights", "member_weights", "copy_margins")


def table_shapes(model: AlignedModel, members: int) -> dict[str, tuple[int, ...]]:
    """In the order of `AlignedTemplate`'s fields."""
    return {
        "length_frames": (1,),
        "word_rows": (2,),
        "frames": (ROWS, model.shape.outputs),
        "histogram_weights": (model.components, PARTS),
        "histogram_bias": (1,),
        "member_weights": (feature_count(model), members),
        "member_bias": (members,),
        "calibration": (2, KNOTS),
        "copy_margins": (COPIES, members),
    } | ({"ending": (2, ROWS)} if model.is_guarded else {})


class AlignedTemplate(NamedTuple):
    length_frames: Array
    word_rows: Array
    """The rows where the word starts and ends; those outside hold the sound around it."""
    frames: Int8
    histogram_weights: Int8
    histogram_bias: Array
    member_weights: Int8
    member_bias: Array
    calibration: Array
    copy_margins: Int8
    """What each member made of each noisy copy of the takes. Listening does not use it."""
    ending: Array | None = None
    """For the guard, if the model has one."""

    @property
    def members(self) -> int:
        return self.member_bias.shape[0]

    def is_sound(self, ops: Ops) -> Array:
        """[1]: whether it is safe to listen with."""
        length, first, last = self.length_frames, self.word_rows[:1], self.word_rows[1:]
        rises = ops.reshape(self.calibration[:, 1:] - self.calibration[:, :-1], (-1,))
        in_range = (length >= PARTS) & (length <= WINDOW_FRAMES) & (first >= 0) & (first < last) & (last < ROWS)
        return in_range & (ops.min(rises, 0, True) > 0)

    def false_alarms_per_hour(self, ops: Ops = NUMPY) -> Array:
        """[1]: the expected false alarms at the rate that catches nine in ten of the noisy copies."""
        lowest = -ops.top_k(-median(ops, dequantize(ops, self.copy_margins)), COPIES // 10 + 1)[0][-1:]
        return false_alarms_at(ops, lowest, self.calibration)

    def stricter(self, shift: float) -> AlignedTemplate:
        return self._replace(calibration=stricter(self.calibration, shift))

    def header(self) -> Header:
        return {}

    def tables(self) -> Tables:
        return {name: table for name, table in self._asdict().items() if table is not None}

    @classmethod
    def of(cls, tables: Iterable[Array]) -> AlignedTemplate:
        return cls(*tables)

    @classmethod
    def blank(cls, model: AlignedModel, members: int) -> AlignedTemplate:
        """It has only the shapes and types of one."""
        full = {name: np.full(shape, PARTS, np.float32) for name, shape in table_shapes(model, members).items()}
        return cls.of(quantize(NUMPY, table) if name in INT8_TABLES else table for name, table in full.items())

    @classmethod
    def from_stored(cls, model: AlignedModel, arrays: StoredArrays, prefix: str) -> AlignedTemplate:
        members = len(arrays.floats(f"{prefix}member_bias", -1))
        template = cls.of(
            (arrays.int8 if name in INT8_TABLES else arrays.floats)(prefix + name, *shape)
            for name, shape in table_shapes(model, members).items()
        )
        if not (members in BAG_SIZES and template.is_sound(NUMPY)[0]):
            raise ValueError("the template is out of range")
        return template
