"""The array operations that stages are written in, and NumPy's version of them.

A stage uses these and Python's operators on arrays of fixed shape, and never branches on a value.
Given `NUMPY` it computes; given a recorder from `earmark.export` it writes itself down as a graph.
Names follow the array API standard where it has one.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

Array = Any
"""A NumPy array, or a recorder's stand-in for one."""

NEVER = -1e9
"""Lower than any score or time. Unlike -inf, it survives being multiplied by zero."""

_ONE_THREAD_PRODUCTS = (1 << 19) - 1
"""OpenBLAS shares a larger matrix product among threads, which then spin between blocks."""
_add: Callable[..., Array] = np.add.reduce
_highest: Callable[..., Array] = np.maximum.reduce


class Ops:
    """Array methods and ufuncs are called directly: at these sizes NumPy's wrappers cost more than the maths."""

    abs: Callable[..., Array] = np.abs
    exp: Callable[..., Array] = np.exp
    log: Callable[..., Array] = np.log
    sin: Callable[..., Array] = np.sin
    sqrt: Callable[..., Array] = np.sqrt
    round: Callable[..., Array] = np.rint
    maximum: Callable[..., Array] = np.maximum
    minimum: Callable[..., Array] = np.minimum

    def asarray(self, constant: Array) -> Array:
        """A graph computes what is made from this, and so need not store it."""
        return constant

    def where(self, condition: Array, yes: Array, no: Array) -> Array:
        chosen: Array = np.where(condition, yes, no)
        return chosen.astype(np.float32) if chosen.dtype == np.float64 else chosen

    def astype(self, x: Array, dtype: type) -> Array:
        return x.astype(dtype)

    def concat(self, arrays: Sequence[Array], axis: int = 0) -> Array:
        return np.concatenate(arrays, axis)

    def stack(self, arrays: Sequence[Array], axis: int = 0) -> Array:
        return np.stack(arrays, axis)

    def split(self, x: Array, parts: int, axis: int) -> Sequence[Array]:
        size, before = x.shape[axis] // parts, (slice(None),) * axis
        return [x[(*before, slice(start, start + size))] for start in range(0, x.shape[axis], size)]

    def reshape(self, x: Array, shape: Sequence[int]) -> Array:
        return x.reshape(shape)

    def permute_dims(self, x: Array, axes: Sequence[int]) -> Array:
        return x.transpose(axes)

    def take(self, x: Array, indices: Array, axis: int = 0) -> Array:
        return x.take(indices, axis)

    def take_along_axis(self, x: Array, indices: Array, axis: int) -> Array:
        return np.take_along_axis(x, indices, axis)

    def sum(self, x: Array, axis: int, keepdims: bool = False) -> Array:
        return _add(x, axis, keepdims=keepdims)

    def max(self, x: Array, axis: int, keepdims: bool = False) -> Array:
        return _highest(x, axis, keepdims=keepdims)

    def argmax(self, x: Array, axis: int) -> Array:
        return x.argmax(axis)

    def cumulative_sum(self, x: Array, axis: int) -> Array:
        return x.cumsum(axis)

    def top_k(self, x: Array, k: int) -> tuple[Array, Array]:
        """The `k` largest along the last axis, largest first, and their indices. Ties keep their order."""
        order = np.argsort(-x, axis=-1, kind="stable")[..., :k]
        return np.take_along_axis(x, order, -1), order

    def scan(self, advance: Callable[[Array, Array], Array], state: Array, rows: Array) -> Array:
        """The state after `advance(state, row)` has been applied for each of `rows`."""
        for row in rows:
            state = advance(state, row)
        return state

    def map(self, function: Callable[..., Array], *arrays: Array) -> Array:
        """`function` of each row of `arrays`, stacked. Only one row's intermediates are in memory at a time."""
        first = function(*(array[0] for array in arrays))
        results = np.empty((len(arrays[0]), *first.shape), first.dtype)
        results[0] = first
        for row in range(1, len(results)):
            results[row] = function(*(array[row] for array in arrays))
        return results

    def matmul(self, x: Array, matrix: Array) -> Array:
        """`x @ matrix`. One that is only a little too large for a single thread is summed from a few smaller ones."""
        products, (inner, columns) = x.size * matrix.shape[1], matrix.shape
        if not _ONE_THREAD_PRODUCTS < products <= 16 * _ONE_THREAD_PRODUCTS:
            return x @ matrix
        parts = 1
        while inner % (2 * parts) == 0 and products > parts * _ONE_THREAD_PRODUCTS:
            parts *= 2
        pieces = x.reshape(-1, parts, inner // parts).swapaxes(0, 1) @ matrix.reshape(parts, -1, columns)
        return _add(pieces, 0).reshape(*x.shape[:-1], columns)

    def trailing_max(self, x: Array, size: int) -> Array:
        """[batch, channels, time]: the highest of each value and those before it, `size` in all: a power of two."""
        for power in range(size.bit_length() - 1):
            x, earlier = x.copy(), x[..., : -(1 << power)]
            np.maximum(x[..., 1 << power :], earlier, out=x[..., 1 << power :])
        return x

    def power_spectrum(self, frames: Array, window: Array) -> Array:
        return np.square(np.abs(np.fft.rfft(frames * window))).astype(np.float32, copy=False)

    # The rest are made of the above. A back end replaces one only where it has something faster.

    def mean(self, x: Array, axis: int, keepdims: bool = False) -> Array:
        return self.sum(x, axis, keepdims) * np.float32(1 / x.shape[axis])

    def min(self, x: Array, axis: int, keepdims: bool = False) -> Array:
        return -self.max(-x, axis, keepdims)

    def clip(self, x: Array, low: Array, high: Array) -> Array:
        return self.minimum(self.maximum(x, low), high)

    def relu(self, x: Array) -> Array:
        return self.maximum(x, np.float32(0))

    def linear(self, x: Array, weight: Array, bias: Array) -> Array:
        return self.matmul(x, weight) + bias

    def dequantize(self, values: Array, scale: Array) -> Array:
        return self.astype(values, np.float32) * scale

    def count(self, condition: Array, axis: int, keepdims: bool = False) -> Array:
        return self.sum(self.astype(condition, np.float32), axis, keepdims)

    def first_of(self, conditions: Sequence[Array]) -> Array:
        """The number, from 1, of the first condition that holds; 0 if none does."""
        held = [self.astype(condition, np.float32) for condition in conditions]
        return self.astype(self.argmax(self.stack([held[0] * 0 + 0.5, *held]), 0), np.int32)

    def softmax(self, x: Array) -> Array:
        odds = self.exp(x - self.max(x, -1, True))
        return odds / self.sum(odds, -1, True)

    def unit_length(self, x: Array) -> Array:
        return x / self.sqrt(self.sum(x * x, -1, True) + np.float32(1e-12))

    def windows(self, x: Array, size: int, stride: int = 1, dilation: int = 1) -> Array:
        """[..., time, channels] to [..., windows, size * channels], oldest row first."""
        if size == x.shape[-2]:
            return self.reshape(x, (*x.shape[:-2], 1, -1))
        rows = self.window_rows(x.shape[-2], size, stride, dilation)
        return self.reshape(self.take(x, rows, -2), (*x.shape[:-2], rows.shape[0], -1))

    def filter_channels(self, x: Array, taps: Array, dilation: int) -> Array:
        """[..., time, channels], each channel through its own filter. `taps` is [size, channels], oldest first."""
        return self.sum(self.take(x, self.window_rows(x.shape[-2], taps.shape[0], 1, dilation), -2) * taps, -2)

    def window_rows(self, rows: int, size: int, stride: int, dilation: int) -> Array:
        return self.asarray(np.arange(0, rows - (size - 1) * dilation, stride)[:, None]) + np.arange(size) * dilation

    def continued(self, past: Array, x: Array) -> tuple[Array, Array]:
        """`x` with the rows before it, and the rows to keep for the next block."""
        joined = self.concat((past, x), -2)
        return joined, joined[..., x.shape[-2] :, :]


NUMPY = Ops()
NUMPY.window_rows = lru_cache(maxsize=64)(NUMPY.window_rows)  # type: ignore[method-assign]
