"""Averaging takes into one template, and finding the takes that do not belong."""

from typing import NamedTuple

import numpy as np

from earmark.device.encoders.network import STRIDE
from earmark.device.methods.aligned.alignment import ROWS
from earmark.device.methods.aligned.model import Network
from earmark.device.methods.aligned.response import PARTS, WINDOW_FRAMES
from earmark.device.stages.ops import NEVER, Array, Ops
from earmark.trainer.aligned.voice.agreement import Agreement, agreement, mean_to_others, weakest_part
from earmark.trainer.aligned.voice.copies import Copies, Use, Words, margin_frames, originals

AUDIBLE_SHARE = 10 ** (-25 / 10)


class Consensus(NamedTuple):
    frames: Array
    length_frames: Array
    word_rows: Array
    consistency: Array
    agreement: Agreement


def average(ops: Ops, aligned: Array) -> Array:
    return ops.unit_length(ops.sum(aligned, 0))


def _length(ops: Ops, use: Use, word_frames: Array) -> Array:
    return ops.clip(word_frames + 2 * margin_frames(ops, use, word_frames), float(PARTS), float(WINDOW_FRAMES))


def _word_rows(ops: Ops, use: Use, word_frames: Array) -> Array:
    """[takes, 2]: the rows at which words of these lengths start and end in their templates."""
    margin = ops.round(margin_frames(ops, use, word_frames) / _length(ops, use, word_frames) * (ROWS - 1))
    return ops.stack((margin, ROWS - 1 - margin), 1)


def _each_on_each(ops: Ops, use: Use, takes: Copies) -> tuple[Array, Array]:
    """Every take as a template, [takes, rows, width], and its path through every take, [takes, takes, rows]."""
    lengths = _length(ops, use, takes.word_frames)
    ago = ops.round(np.linspace(1, 0, ROWS, dtype=np.float32) * lengths[:, None])
    own = takes.embedded.at(takes.ends[:, None] - ops.astype(ago, np.int64))
    return own, ops.map(lambda template, length: takes.embedded.paths(template, length, takes.ends), own, lengths)


def _compared(ops: Ops, own: Array, aligned: Array, present: Array) -> tuple[Array, Agreement]:
    """Each pair's similarity on the whole, and what the takes' weakest parts say."""
    rows = ops.sum(aligned * own[:, None], 3)
    whole, weakest = ((x + ops.permute_dims(x, (1, 0))) / 2 for x in (ops.mean(rows, 2), weakest_part(ops, rows)))
    return whole, agreement(ops, weakest, whole, present)


def _hops(ops: Ops, words: Words, takes: Copies, positions: Array) -> Array:
    """[..., takes, n] positions on the originals' embedded audio, as hops of each take."""
    after_word = ops.astype(positions - takes.ends[:, None], np.float32)
    return words.end[:, None] + STRIDE * (
        after_word + ops.round(margin_frames(ops, words.use, takes.word_frames))[:, None]
    )


def _audible_rows(ops: Ops, words: Words, hops: Array, weights: Array) -> Array:
    """The mean of the rows at which each take is first and last clearly audible. Detections report these."""
    at = ops.astype(ops.clip(ops.round(hops), 0.0, words.level.shape[1] - 1.0), np.int64)
    level = ops.take_along_axis(words.level, at, 1)
    audible, rows = level >= ops.max(level, 1, True) * AUDIBLE_SHARE, np.arange(ROWS, dtype=np.float32)
    edges = ops.stack((ops.min(ops.where(audible, rows, ROWS), 1), ops.max(ops.where(audible, rows, 0), 1)))
    mean = ops.round(edges @ weights / ops.sum(weights, 0))
    return ops.concat((ops.minimum(mean[:1], ROWS // 2 - 1), ops.maximum(mean[1:], ROWS // 2)))


def retrimmed(network: Network, words: Words, present: Array) -> Words:
    """Energy alone takes a breath for part of the word, or misses a faint last sound. So each take's edges
    move to the median of where all the takes' edges land on it."""
    ops, takes, count = network.ops, originals(network, words), present.shape[0]
    own, paths = _each_on_each(ops, words.use, takes)
    voters = _compared(ops, own, takes.embedded.at(paths), present)[1].used
    rows = ops.astype(_word_rows(ops, words.use, takes.word_frames), np.int64)[:, None] + np.zeros(
        (count, count, 2), np.int64
    )
    hops = _hops(ops, words, takes, ops.take_along_axis(paths, rows, 2))
    ranked = ops.top_k(ops.where(voters, ops.permute_dims(hops, (2, 1, 0)), NEVER), count)[0]
    middle = ops.sum(ops.astype(voters, np.float32), 0) / 2 + np.array([-0.25, 0.25], np.float32)
    edges = ops.mean(ops.take(ranked, ops.astype(middle, np.int64), 2), 2)
    return words._replace(start=ops.where(voters, edges[0], words.start), end=ops.where(voters, edges[1], words.end))


def consensus(ops: Ops, words: Words, takes: Copies, present: Array) -> Consensus:
    """Align every take to every other, and average around the most typical one."""
    own, paths = _each_on_each(ops, words.use, takes)
    aligned = takes.embedded.at(paths)
    whole, agreed = _compared(ops, own, aligned, present)
    used = agreed.used
    consistency, weights = mean_to_others(ops, whole, used), ops.astype(used, np.float32)
    typical = ops.argmax(ops.where(used, consistency, NEVER), 0)
    word_frames = ops.exp(ops.sum(ops.log(takes.word_frames) * weights, 0, True) / ops.sum(weights, 0))
    frames = average(ops, ops.take(aligned, typical) * weights[:, None, None])
    rows = _audible_rows(ops, words, _hops(ops, words, takes, ops.take(paths, typical)), weights)
    return Consensus(frames, _length(ops, words.use, word_frames), rows, consistency, agreed)
