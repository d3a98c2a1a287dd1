"""Samples at any common rate to 16 kHz, a block at a time."""

import math
from collections.abc import Callable
from functools import cached_property

import numpy as np

from earmark.device.errors import EarmarkError
from earmark.device.stages.features import SAMPLE_RATE
from earmark.device.stages.ops import NUMPY, Array, Ops

MIN_RATE, MAX_RATE = 8_000, 192_000
ZERO_CROSSINGS = 24
CUTOFF = 0.98
KAISER_BETA, BESSEL_TERMS = 7.0, 11
Resample = Callable[[Array, Array], tuple[Array, Array]]
"""`resample(past, block) -> (past, samples)`."""


def check_rate(rate: int) -> None:
    if not MIN_RATE <= rate <= MAX_RATE:
        raise EarmarkError(f"a sample rate of {rate} Hz is not supported; use {MIN_RATE} to {MAX_RATE}")


class Resampler:
    """A Kaiser-windowed sinc, as one matrix that turns a group of input samples into a group of output samples."""

    def __init__(self, rate: int, block_samples: int) -> None:
        check_rate(rate)
        if rate * block_samples % SAMPLE_RATE:
            raise EarmarkError(f"{rate} Hz gives no whole number of samples a block; use a multiple of 25 Hz")
        self.rate, self._ratio = int(rate), rate / SAMPLE_RATE
        self.input_samples = self.rate * block_samples // SAMPLE_RATE
        self._reach = 0 if rate == SAMPLE_RATE else math.ceil(ZERO_CROSSINGS * max(self._ratio, 1))
        self._outputs = next(
            n
            for n in range(1, block_samples + 1)
            if block_samples % n == 0 and n * rate % SAMPLE_RATE == 0 and n * self._ratio >= 2 * self._reach
        )
        self._group = self._outputs * self.rate // SAMPLE_RATE

    @property
    def delay_s(self) -> float:
        return self._reach / self.rate

    def silence(self) -> Array | None:
        """The state at the start of a stream. At 16 kHz there is none."""
        return np.zeros(2 * self._reach, np.float32) if self._reach else None

    def bind(self, ops: Ops) -> Resample:
        matrix, kept = self._matrix(ops) if self._reach else None, 2 * self._reach

        def resample(past: Array, block: Array) -> tuple[Array, Array]:
            if matrix is None:
                return past, block
            samples = ops.concat((past, block))
            before = ops.reshape(samples[:-kept], (-1, self._group))[:, :kept]
            groups = ops.concat((before, ops.reshape(block, (-1, self._group))), 1)
            return samples[-kept:], ops.reshape(ops.matmul(groups, matrix), (-1,))

        return resample

    @cached_property
    def in_numpy(self) -> Resample:
        return self.bind(NUMPY)

    def _matrix(self, ops: Ops) -> Array:
        inputs = np.arange(-self._reach, self._group + self._reach, dtype=np.float32)[:, None]
        distance = ops.abs(ops.asarray(inputs) - (np.arange(self._outputs) * self._ratio).astype(np.float32))
        inside = ops.relu(1 - distance * distance / self._reach**2)
        # The Bessel function's series, as no runtime has an operator for it.
        taper: Array = 1.0
        for term in range(BESSEL_TERMS, 0, -1):
            taper = 1 + taper * inside * (KAISER_BETA / 2 / term) ** 2
        angle = ops.maximum(distance * (math.pi * CUTOFF / max(self._ratio, 1)), 1e-6)
        matrix = ops.where(inside > 0, taper * ops.sin(angle) / angle, 0.0)
        return matrix / ops.sum(matrix, 0)
