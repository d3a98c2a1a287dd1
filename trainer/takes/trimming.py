"""Where the word is in an untrimmed take."""

import numpy as np

from earmark.device.stages.ops import NEVER, Array, Ops

SMOOTHING_HOPS = 5
STRONG_SHARE = 10 ** (-14 / 10)
WEAK_SHARE = 10 ** (-30 / 10)
GAP_HOPS = 15
"""Weak sound this close to the rest is part of the word: the release of a stop, say."""
LONG_PAUSE_HOPS, CONTEXT_HOPS = 90, 50
FLOOR_QUANTILE = 0.1
NOISE_MARGIN = 5.0
DIGITAL_SILENCE = 1e-3


def _around(ops: Ops, x: Array, size: int) -> Array:
    """[takes, hops, bands] to [takes, hops, size, bands]: each hop with its neighbours."""
    hops = x.shape[1]
    return ops.take(x, np.clip(np.arange(hops)[:, None] + np.arange(size) - size // 2, 0, hops - 1), 1)


def loudness(ops: Ops, mel_power: Array) -> Array:
    """[takes, hops]: the power that stands above each band's steady noise."""
    takes, hops, bands = mel_power.shape
    # Padding, and the zeros that recorders start with, say nothing of the noise.
    live = ops.min(_around(ops, ops.sum(mel_power, 2, True), SMOOTHING_HOPS), 2) > DIGITAL_SILENCE
    smooth = ops.mean(_around(ops, mel_power, SMOOTHING_HOPS), 2)
    quietest = -ops.top_k(ops.permute_dims(ops.where(live, -smooth, NEVER), (0, 2, 1)), hops // 2)[0]
    rank = ops.astype(ops.sum(ops.astype(live, np.float32), 1, True) * FLOOR_QUANTILE, np.int64)
    floor = ops.take_along_axis(quietest, rank + np.zeros((takes, bands, 1), np.int64), 2)
    return ops.sum(ops.relu(smooth - NOISE_MARGIN * ops.permute_dims(floor, (0, 2, 1))), 2)


def strong(ops: Ops, level: Array) -> Array:
    """Where a vowel is: loud, and for longer than a click."""
    lasting = ops.min(_around(ops, level[:, :, None], SMOOTHING_HOPS + 2), 2)[:, :, 0]
    return lasting > ops.max(lasting, 1, True) * STRONG_SHARE


def near(ops: Ops, marked: Array, hops: int) -> Array:
    """1 within half of `hops` of a marked hop, else 0."""
    so_far, last = ops.cumulative_sum(ops.astype(marked, np.float32), 1), marked.shape[1]
    so_far, at = ops.concat((np.zeros((marked.shape[0], 1), np.float32), so_far), 1), np.arange(last)
    before, after = (ops.take(so_far, np.clip(at + step, 0, last), 1) for step in (-(hops // 2), hops // 2 + 1))
    return ops.minimum(after - before, 1.0)


def main_utterance(ops: Ops, level: Array) -> Array:
    """The vowels of the utterance with the most energy. A cough well before the word is another utterance."""
    vowels = strong(ops, level)
    utterance = ops.cumulative_sum(1 - near(ops, vowels, LONG_PAUSE_HOPS), 1)

    def strongest(number: Array, energy: Array) -> Array:
        return ops.take(number, ops.argmax(ops.astype(number[:, None] == number, np.float32) @ energy, 0))

    return vowels & (utterance == ops.map(strongest, utterance, ops.where(vowels, level, 0.0))[:, None])


def word_spans(ops: Ops, level: Array, vowels: Array) -> tuple[Array, Array]:
    """The first and last hop of each take's word: its vowels, and the weaker sounds joined to them."""
    hops = np.arange(level.shape[1], dtype=np.float32)
    weak = level > ops.max(ops.where(vowels, level, 0.0), 1, True) * WEAK_SHARE
    run = ops.cumulative_sum(1 - near(ops, weak, GAP_HOPS), 1)
    first_run = ops.min(ops.where(vowels, run, -NEVER), 1, True)
    last_run = ops.max(ops.where(vowels, run, NEVER), 1, True)
    word = weak & (run >= first_run) & (run <= last_run)
    # Smoothing and the analysis window each widen the word a little.
    start, end = ops.min(ops.where(word, hops, hops[-1]), 1) + 1, ops.max(ops.where(word, hops, 0.0), 1) - 2
    return ops.minimum(start, end), end
