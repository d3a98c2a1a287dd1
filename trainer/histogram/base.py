"""A base for the histogram spotter: its GMM, and other speech as that GMM labels it."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from earmark.device.arguments import checked
from earmark.device.errors import EarmarkError
from earmark.device.formats.container import Header, StoredArrays, Tables
from earmark.device.formats.files import StrPath
from earmark.device.methods.histogram.model import TICK_HOPS, HistogramModel
from earmark.device.stages.features import HOP_SAMPLES, SAMPLE_RATE
from earmark.trainer.base import base_file as base
from earmark.trainer.histogram.labels import Heard

BUNDLED = Path(base.BUNDLED).with_name("histogram.base")
_SPEECH = ("bank", "calibration")


def hours(speech: Heard) -> float:
    return len(speech.labels) * HOP_SAMPLES / SAMPLE_RATE / 3600


def _tables(name: str, speech: Heard) -> Tables:
    return {f"{name}.labels": speech.labels, f"{name}.piece_ticks": (speech.pieces // TICK_HOPS).astype(np.float32)}


def _speech(model: HistogramModel, arrays: StoredArrays, name: str) -> Heard:
    labels, ticks = arrays.indices(f"{name}.labels", -1), arrays.floats(f"{name}.piece_ticks", -1, 2)
    inside = ticks.min() >= 0 and ticks.max() * TICK_HOPS <= len(labels) and np.diff(ticks).min() >= 1
    if not (inside and labels.min() >= 0 and labels.max() < model.components):
        raise ValueError(f"the {name} is out of range")
    return Heard(labels, ticks.astype(np.int64) * TICK_HOPS)


@dataclass(frozen=True, eq=False)
class HistogramBase:
    model: HistogramModel
    bank: Heard
    """Speech from which negative words and sentences are drawn, and into which takes are set."""
    calibration: Heard
    """Other speech, on which false alarms are counted."""

    @checked
    def save(self, path: StrPath, job: str = "") -> None:
        own = {key: table for name in _SPEECH for key, table in _tables(name, getattr(self, name)).items()}
        base.BASE_FILE.write(
            path, self.model.header() | {"job": job}, {**self.model.tables(), **own}, self.model.format_version
        )

    @classmethod
    def given(cls, given: HistogramBase | base.Base | StrPath | None) -> HistogramBase:
        if isinstance(given, base.Base):
            raise EarmarkError("the base is for the default method; make one with `train-base --method histogram`")
        return given if isinstance(given, HistogramBase) else cls.load(BUNDLED if given is None else given)

    @classmethod
    @checked
    def load(cls, path: StrPath = BUNDLED) -> HistogramBase:
        def build(header: Header, arrays: StoredArrays) -> HistogramBase | None:
            if header.get("method") != HistogramModel.method:
                return None
            model = HistogramModel.from_stored(arrays)
            return cls(model, *(_speech(model, arrays, name) for name in _SPEECH))

        if not (found := base.BASE_FILE.read(path, build)):
            raise EarmarkError(
                f"{path}: is a base for the default method; make one with `train-base --method histogram`"
            )
        return found
