"""The histogram spotter's front end: each 10 ms of audio becomes the number of its most probable GMM component."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np

from earmark.device.encoders.network import STRIDE
from earmark.device.formats.container import Header, StoredArrays, Tables, checksum
from earmark.device.formats.int8 import Int8, dequantize
from earmark.device.stages import mfcc
from earmark.device.stages.ops import NEVER, Array, Ops

TICK_FRAMES = 4
"""Windows move, and pauses are judged, in ticks of 80 ms."""
TICK_HOPS = TICK_FRAMES * STRIDE
FEATURES = 3 * mfcc.COEFFICIENTS
LEVEL_TICKS = 38
"""The loudest and the quietest level are taken over the last 3 s."""
ABOVE_FLOOR, BELOW_PEAK, DIGITAL_SILENCE = 2.0, 6.5, 1.0
"""In natural logs of energy: speech is 9 dB above the floor and within 28 dB of the peak."""
LEAST_RANGE, MOST_RANGE = 4.0, 12.0
_ENERGY = np.eye(1, FEATURES, dtype=np.float32)


@dataclass(frozen=True, eq=False)
class HistogramModel:
    """A GMM with diagonal covariances, on 39 MFCCs."""

    method: ClassVar[str] = "histogram"
    format_version: ClassVar[int] = 2
    means: Int8
    log_deviations: Int8
    log_weights: Array

    @property
    def components(self) -> int:
        return len(self.log_weights)

    @cached_property
    def id(self) -> str:
        return checksum(self.method, self.tables())

    def header(self) -> Header:
        return {"method": self.method}

    def tables(self) -> Tables:
        return {f"mixture.{name}": getattr(self, name) for name in ("means", "log_deviations", "log_weights")}

    @classmethod
    def from_stored(cls, arrays: StoredArrays) -> HistogramModel:
        weights = arrays.floats("mixture.log_weights", -1)
        means, spreads = (arrays.int8(f"mixture.{n}", len(weights), FEATURES) for n in ("means", "log_deviations"))
        return cls(means, spreads, weights)


class FrontState(NamedTuple):
    samples: Array = mfcc.FRAMING.silence()
    cepstra: Array = np.zeros((2 * mfcc.DELTA_REACH, mfcc.COEFFICIENTS), np.float32)
    levels: Array = np.zeros((LEVEL_TICKS - 1, 1), np.float32)


def features(ops: Ops, past: FrontState, samples: Array) -> tuple[FrontState, Array, Array]:
    """For whole ticks of samples: the next state, [hops, 39], and whether each tick is speech.

    The energy counts from the recent peak, so that the microphone's gain does not matter.
    """
    samples_past, plain = mfcc.cepstra(ops, past.samples, samples)
    plain, cepstra_past = ops.continued(past.cepstra, plain)
    rows = mfcc.with_derivatives(ops, plain)
    energy = ops.reshape(rows[:, :1], (-1, TICK_HOPS))
    level = ops.max(energy, 1, True)
    levels, levels_past = ops.continued(past.levels, level)
    recent = ops.windows(levels, LEVEL_TICKS)
    peak, floor = ops.max(recent, 1, True), ops.min(ops.where(recent > DIGITAL_SILENCE, recent, -NEVER), 1, True)
    relative = ops.maximum(energy - ops.maximum(peak, floor + LEAST_RANGE), -MOST_RANGE)
    rows = rows + ops.reshape(relative - energy, (-1, 1)) * _ENERGY
    speech = level > ops.maximum(floor + ABOVE_FLOOR, peak - BELOW_PEAK)
    return FrontState(samples_past, cepstra_past, levels_past), rows, ops.astype(speech, np.float32)


class Labeller:
    """A model's tables, unpacked for one back end."""

    def __init__(self, ops: Ops, model: HistogramModel) -> None:
        means, log_deviations = dequantize(ops, model.means), dequantize(ops, model.log_deviations)
        precisions = ops.exp(log_deviations * -2)
        self._ops = ops
        self._weight = ops.permute_dims(ops.concat((means * precisions, precisions * -0.5), 1), (1, 0))
        self._bias = model.log_weights - ops.sum(log_deviations + means * means * precisions * 0.5, 1)

    def __call__(self, rows: Array) -> Array:
        ops = self._ops
        return ops.argmax(ops.linear(ops.concat((rows, rows * rows), 1), self._weight, self._bias), 1)
