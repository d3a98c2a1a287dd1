"""From candidates to detections: one for each utterance, and only the best among rival keywords.

A candidate is a row of (slot, start, end, score, votes). Times are in frames before now, so nothing here grows
with uptime. The slots of one keyword are a team: they share a hold-off, and never wait for each other.
"""

from typing import NamedTuple

import numpy as np

from earmark.device.stages.ops import Array, Ops

SLOT, START, END, SCORE, VOTES = range(5)
NOTHING = np.array([-1, 0, 0, 0, 0], np.float32)
RIVAL_WAIT_FRAMES = 36
"""A match waits while a rival's response is still rising, but no longer than this after its own end."""
OVERLAP_FRAMES = 3
"""A word may seem to start this long before the last one ended, and still be a new utterance."""
LONG_AGO_FRAMES = 1e4
_AGES = np.array([0, 1, 1, 0, 0], np.float32)


class Controls(NamedTuple):
    """What the host may change between blocks."""

    rates: Array
    switches: Array
    floors: Array
    teams: Array
    compete: Array


class Decision(NamedTuple):
    held: Array
    """The match that waits for its rivals."""
    waiting: Array
    last_end: Array
    elapsed: Array
    """Frames since the last decision."""

    @classmethod
    def blank(cls, slots: int) -> Decision:
        return cls(NOTHING, np.zeros(1, np.float32), np.zeros(slots, np.float32), np.zeros(1, np.float32))


def decide(
    ops: Ops, before: Decision, controls: Controls, found: Array, threshold: Array, queued: Array, rising: Array
) -> tuple[Decision, Array]:
    """The next state, and the detection. `queued` and `rising` say which slots have, or may soon have, another peak."""
    listening, teams, elapsed = controls.switches > 0, controls.teams, before.elapsed
    held, last_end = before.held + elapsed * _AGES, ops.minimum(before.last_end + elapsed, LONG_AGO_FRAMES)

    def of_slot(per_slot: Array, row: Array) -> Array:
        return ops.take(per_slot, ops.astype(ops.relu(row[:1]), np.int64))

    def is_live(row: Array) -> Array:
        return (row[:1] >= 0) & (of_slot(controls.switches, row) > 0)

    passes = is_live(found) & (found[SCORE] >= threshold) & (found[START] < of_slot(last_end, found) + OVERLAP_FRAMES)
    held = ops.where(passes & (~is_live(held) | (found[SCORE] > held[SCORE])), found, held)
    team = teams == of_slot(teams, held)
    rivals = ~team & (controls.compete > 0)
    contested = ops.count(rivals & listening & (queued | (rising & (held[END] < RIVAL_WAIT_FRAMES))), 0, True) > 0
    fires, waits = is_live(held) & ~contested, is_live(held) & contested
    last_end = ops.where(fires & (team | rivals), ops.minimum(last_end, held[END]), last_end)
    after = Decision(ops.where(waits, held, NOTHING), ops.astype(waits, np.float32), last_end, elapsed * 0)
    return after, ops.where(fires, held, NOTHING)
