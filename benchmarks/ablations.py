"""Earmark with one part taken out, for enrolment and listening alike."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np

import earmark
from earmark.device.encoders.network import Layer
from earmark.device.formats.int8 import Int8
from earmark.device.methods.aligned import alignment, response
from earmark.device.methods.aligned.model import StoredLayer
from earmark.device.stages.ops import Array, Ops
from earmark.trainer.aligned import embedded_audio, learning, proposer
from earmark.trainer.base import banks

_train_vote = learning.train_vote
_FREE: dict[str, Any] = dict.fromkeys(
    ["COST", "NEGATIVE_COST", "DECOY_COST", "PHRASE_DECOY_COST", "UNFINISHED_COST"], 0
)


def _rigid(ops: Ops, template: Array, length_frames: Array, frames_at: object, newest: Array, *_: bool) -> Array:
    ago = ops.round(np.linspace(1, 0, alignment.ROWS, dtype=np.float32) * length_frames)
    return newest[:, None] - response.PEAK_AFTER_FRAMES - ops.astype(ago, np.int64)


@contextmanager
def _without_alignment() -> Iterator[None]:
    with patch.object(alignment, "align", _rigid), patch.object(embedded_audio, "align", _rigid):
        yield


def _frames_only(ops: Ops, examples: learning.Examples) -> Layer:
    seen = np.arange(examples.positives.shape[1]) < examples.frames.values.size
    negatives = [kind._replace(features=kind.features * seen) for kind in examples.negatives]
    return _train_vote(ops, examples._replace(positives=examples.positives * seen, negatives=negatives))


def without_first_stage() -> AbstractContextManager[Any]:
    """Every block is aligned and judged."""

    def every_block(ops: Ops, curve: Array, floor: Array) -> Array:
        recent = curve[..., response.PEAK_BEFORE_FRAMES : -response.PEAK_AFTER_FRAMES, :]
        return recent >= ops.max(recent, -2, True)

    return patch.object(response, "peaks", every_block)


VARIANTS: dict[str, Callable[[], AbstractContextManager[Any]]] = {
    "whole": nullcontext,
    "no-alignment": _without_alignment,
    "no-vote": lambda: patch.multiple(learning, **_FREE),
    "vote-on-frames-only": lambda: patch.object(learning, "train_vote", _frames_only),
}


def _unquantized(ops: Ops, table: Array) -> Int8:
    return Int8(table, np.ones(table.shape[-1], np.float32))


@contextmanager
def keywords_in_float() -> Iterator[None]:
    """A keyword's own tables are not quantized."""
    with (
        patch.object(learning, "quantize", _unquantized),
        patch.object(proposer, "quantize", _unquantized),
    ):
        yield


VARIANTS["float-keywords"] = keywords_in_float


@contextmanager
def in_float(checkpoint: Path, bank: Path, noise: Path) -> Iterator[earmark.Base]:
    """No table is quantized: yields the bundled base made again, in float, from its encoder's checkpoint."""
    from earmark.trainer.base.student import Student

    bundled = earmark.Base.load()
    student = Student(bundled.model.shape, bundled.model.front.bands)
    student.restore(checkpoint / "encoder.npz")
    layers = tuple(StoredLayer(_unquantized(Ops(), weight), bias) for weight, bias in student.arrays())
    with patch.object(banks, "quantize", _unquantized), keywords_in_float():
        yield earmark.refit_base([bank], replace(bundled, model=replace(bundled.model, layers=layers)), noise=[noise])
