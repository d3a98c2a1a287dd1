"""Finding the keyword itself among the user's negatives, where learning against it would make it deaf."""

from typing import NamedTuple

import numpy as np

from earmark.device.formats.int8 import UNIT_STEP, Int8, dequantize
from earmark.device.methods.aligned.alignment import ROWS
from earmark.device.methods.aligned.response import PARTS
from earmark.device.stages.ops import NEVER, Array, Ops
from earmark.trainer.aligned.voice.agreement import weakest_part

SUSPECT_GAIN, PART_SHORTFALL = 0.005, 0.045
NEIGHBOURS, OFTEN = 4, 3
FAINT_MATCH, CLEAR_MATCH, SHARED_WEAKEST = 0.4, 0.68, 0.55


class Unwanted(NamedTuple):
    """The user's own negatives, and what is known of each frame."""

    frames: Int8
    as_recorded: Array
    """It is not from a corrupted copy, where noise may have hidden how a near word differs."""
    real: Array | None = None
    """It is audio, and not padding."""
    unchosen: Array | None = None
    """It is from a long recording, where the user cannot have vouched for every word."""


class Suspects(NamedTuple):
    """Each is [1]: a frame of the negatives, or -1."""

    maybe: Array
    """It matches better than the keyword's own corrupted copies."""
    surely: Array
    """It does so in every part."""
    passed_over: Array
    """It is in a long recording, and is clearly like the keyword, so it was not learnt against."""


NO_SUSPECTS = Suspects(*[np.array([-1])] * 3)


def aligned_frames(ops: Ops, features: Array, width: int) -> Array:
    """[batch, rows, width], from what the members see."""
    return ops.reshape(ops.dequantize(features[:, : ROWS * width], UNIT_STEP), (-1, ROWS, width))


def _like_keyword(ops: Ops, template: Array, aligned: Array, real: Array) -> Array:
    """The keyword fits in every part, in noise once averaged with its nearest. A near word keeps its flaw."""
    flat = ops.reshape(aligned, (aligned.shape[0], -1))
    closeness = ops.where(real, flat @ ops.permute_dims(flat, (1, 0)), NEVER)
    nearest = ops.top_k(closeness, min(NEIGHBOURS + 1, aligned.shape[0]))[1]
    together = ops.unit_length(ops.sum(ops.take(aligned, nearest), 1))
    alone, shared = (weakest_part(ops, ops.sum(rows * template, 2)) > SHARED_WEAKEST for rows in (aligned, together))
    return alone | shared


def screened(
    ops: Ops, frames: Int8, positives: Array, features: Array, real: Array, places: Array, own: Unwanted
) -> tuple[Suspects, Array]:
    """Of the negatives' best proposals at `places`: the suspects, and which are safe to learn against.

    A new utterance of the keyword nearly always matches better than its corrupted copies, and in every part. A near
    word may match better on the whole, but not where it differs.
    """
    template = dequantize(ops, frames)
    aligned, copies = (aligned_frames(ops, seen, template.shape[1]) for seen in (features, positives))
    rows, usual = ops.sum(aligned * template, 2), ops.mean(ops.sum(copies * template, 2), 0)
    gains = ops.mean(ops.reshape(rows - usual, (-1, PARTS, ROWS // PARTS)), 2)
    match, gain = ops.mean(rows, 1), ops.mean(gains, 1)

    def best(among: Array) -> Array:
        highest, index = ops.top_k(ops.where(among, match, NEVER), 1)
        return ops.where(highest > NEVER / 2, ops.take(places, index), -1)

    maybe = real & (gain > SUSPECT_GAIN)
    surely = maybe & (ops.min(gains, 1) > -PART_SHORTFALL) & ops.take(own.as_recorded, places)
    if own.unchosen is None:
        return Suspects(best(maybe), best(surely), NO_SUSPECTS.passed_over), real
    doubtful = ops.take(own.unchosen, places) & (match > FAINT_MATCH)
    doubtful = doubtful & _like_keyword(ops, template, aligned, real)
    clear = doubtful & (match > CLEAR_MATCH)
    # Where it is clearly said again and again, it is also said too faintly to be told from other words.
    doubtful = doubtful | (ops.take(own.unchosen, places) & (ops.count(clear, 0, True) >= OFTEN))
    return Suspects(best(maybe & ~doubtful), best(surely), best(clear)), real & ~doubtful
