"""Whether a take can be learnt from."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from earmark.device.stages.features import HOP_SAMPLES, SAMPLE_RATE
from earmark.device.stages.ops import NEVER, Array, Ops

HOPS_PER_S = SAMPLE_RATE // HOP_SAMPLES
MIN_TAKE_S, MAX_WORD_S = 0.125, 2.0
FAINT_RMS = 3e-4
MIN_SPEECH_SHARE = 0.25
"""Of the loudest moments' power, at least this much must stand above the steady noise."""
LOUD_SHARE = 0.02
CLIPPED_SHARE = 0.02


class Verdict(IntEnum):
    ABSENT = 0
    GOOD = 1
    CLIPPED = 2
    TOO_SHORT = 3
    TOO_FAINT = 4
    NO_WORD = 5
    TOO_LONG = 6
    UNLIKE = 7
    NOT_SAMPLES = 8


class Measures(NamedTuple):
    """Of each take."""

    length_s: Array
    loudest_rms: Array
    has_word: Array
    clipped_share: Array
    speech_s: Array


def hop_levels(ops: Ops, samples: Array) -> Array:
    """[..., samples] to [..., hops, 2]: each hop's deviation, and the share of it that is clipped."""
    hops = ops.reshape(samples, (*samples.shape[:-1], -1, HOP_SAMPLES))
    centred = hops - ops.mean(hops, -1, True)
    clipped = ops.count(ops.abs(hops) > 0.99, -1, True) / HOP_SAMPLES
    return ops.concat((ops.sqrt(ops.mean(centred * centred, -1, True)), clipped), -1)


def measure(ops: Ops, length_s: Array, levels: Array, mel_power: Array, loudness: Array, vowels: Array) -> Measures:
    count, hops = vowels.shape[1], np.arange(vowels.shape[1], dtype=np.float32)
    rank = ops.astype(ops.minimum(length_s * HOPS_PER_S, float(count)) * LOUD_SHARE, np.int64)[:, None]
    loud = ops.take_along_axis(ops.top_k(ops.sum(mel_power, 2), int(count * LOUD_SHARE) + 1)[0], rank, 1)[:, 0]
    spoken = ops.count(vowels, 1)
    return Measures(
        length_s,
        ops.max(levels[:, :, 0], 1),
        (spoken > 0) & (ops.max(loudness, 1) >= MIN_SPEECH_SHARE * loud),
        ops.sum(ops.where(vowels, levels[:, :, 1], 0.0), 1) / ops.maximum(spoken, 1.0),
        (ops.max(ops.where(vowels, hops, NEVER), 1) - ops.min(ops.where(vowels, hops, -NEVER), 1)) / HOPS_PER_S,
    )


def verdicts(ops: Ops, measures: Measures) -> Array:
    """For each take, before it is compared with the others."""
    faults = {
        Verdict.ABSENT: measures.length_s <= 0,
        Verdict.TOO_SHORT: measures.length_s < MIN_TAKE_S,
        Verdict.TOO_FAINT: measures.loudest_rms < FAINT_RMS,
        Verdict.NO_WORD: ~measures.has_word,
        Verdict.TOO_LONG: measures.speech_s > MAX_WORD_S,
        Verdict.CLIPPED: measures.clipped_share > CLIPPED_SHARE,
    }
    return ops.take(np.array([Verdict.GOOD, *faults], np.int32), ops.first_of(list(faults.values())))
