"""Whether takes are of one word. Python and `enroll.onnx` both judge with these."""

from typing import NamedTuple

import numpy as np

from earmark.device.methods.aligned.alignment import ROWS
from earmark.device.stages.ops import NEVER, Array, Ops

PART_ROWS = 8
_PARTS = (np.abs(np.arange(ROWS)[:, None] - np.arange(ROWS - PART_ROWS + 1) - 3.5) < 4).astype(np.float32) / PART_ROWS
BELONGING_SHARE, CLOSEST = 0.55, 0.85
"""A take is left out if it is less like the others than this share of what the most typical take is, up to that."""
ONE_WORD = 0.35
"""Takes of one word are at least this alike, even by different people."""
OTHER_WORD, OWN_VOICE = 0.55, 0.7
"""An accent may change one part. A take is surely of another word if it is less alike than the first on the whole, or
if it has a partner that, like the others among themselves, is as alike as the second."""
UNHEARD_SHARE = 1 / 2


class Agreement(NamedTuple):
    alike: Array
    """[takes, takes]"""
    used: Array
    level: Array
    """[1]: how alike the takes in use are."""
    is_split: Array
    """[1]: whether it is in doubt which word is meant."""


def weakest_part(ops: Ops, similarity: Array) -> Array:
    """[..., rows] to the mean of the worst quarter. Two words may be alike on the whole, but not in every part."""
    return ops.min(similarity @ _PARTS, -1)


def mean_to_others(ops: Ops, alike: Array, among: Array) -> Array:
    """Each take's mean likeness to the other takes `among`; 1 if there are none."""
    others = ops.astype(among, np.float32) * (1 - np.eye(alike.shape[0], dtype=np.float32))
    return (ops.sum(alike * others, 1) + 1e-6) / (ops.sum(others, 1) + 1e-6)


def agreement(ops: Ops, alike: Array, whole: Array, present: Array) -> Agreement:
    """`alike` is each pair's similarity in its weakest part, and `whole` over all of it."""

    def reaching(likeness: Array, best: Array) -> Array:
        return present & (likeness >= ops.minimum(BELONGING_SHARE * ops.minimum(best, CLOSEST), best))

    # Strays drag every take's mean down, so the takes are judged again among the most typical one's likes.
    typical = ops.argmax(ops.where(present, mean_to_others(ops, alike, present), NEVER), 0)
    to_typical = ops.where(present, ops.take(alike, typical), NEVER)
    core = reaching(to_typical, ops.max(ops.where(np.arange(alike.shape[0]) == typical, NEVER, to_typical), 0, True))
    typicality = mean_to_others(ops, alike, core)
    level = ops.max(ops.where(core, typicality, NEVER), 0, True)
    used, count = reaching(typicality, level), ops.count(present, 0, True)
    odd = present & ~used & (typicality < ONE_WORD)
    foreign = odd & (mean_to_others(ops, whole, core) < OTHER_WORD)
    partner = ops.max(ops.where(present & ~used & ~np.eye(alike.shape[0], dtype=bool), alike, NEVER), 1)
    rivals = (foreign & (partner > ONE_WORD + 0.05)) | (odd & (ops.minimum(partner, level) > OWN_VOICE))
    has_rival = ops.count(rivals, 0, True) > 0
    foreigners = ops.count(foreign, 0, True)
    is_loose = level < ONE_WORD + 0.05 * foreigners
    return Agreement(alike, used, level, (count > 1) & (is_loose | has_rival | (2 * foreigners >= count)))


def is_deaf(ops: Ops, used: Array, heard: Array) -> Array:
    """[1]: whether a keyword misses too many of its own takes to be of use."""
    return ops.count(used & ~heard, 0, True) > ops.count(used, 0, True) * UNHEARD_SHARE
