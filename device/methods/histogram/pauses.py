"""Cutting a stream into pieces at its pauses. The histogram spotter takes each piece for a sentence."""

from earmark.device.stages.ops import Array, Ops

PAUSE_TICKS = 5
"""This much quiet always ends a piece, so that a word said alone is answered soon."""
USUAL_TICKS, BREATH_TICKS = 56, 2
"""From 4.5 s on, a shorter pause will do."""
LONGEST_TICKS = 100


def advance(ops: Ops, age: Array, quiet: Array, speech: Array) -> tuple[Array, Array, Array]:
    """One tick. `age` and `quiet` count the ticks of the open piece, and of the pause in it; both start at zero.

    The result is both for the next tick, and the piece's age if it ends with this tick, or else zero.
    """
    age = ops.where((age > 0) | (speech > 0), age + 1, 0.0)
    quiet = ops.where((age > 0) & (speech < 1), quiet + 1, 0.0)
    ends = (quiet >= PAUSE_TICKS) | ((age >= USUAL_TICKS) & (quiet >= BREATH_TICKS)) | (age >= LONGEST_TICKS)
    return ops.where(ends, 0.0, age), quiet, ops.where(ends, age, 0.0)
