"""One GMM and the histogram keywords that share it: from samples to curves, and from a finished piece to a vote.

No curve is stored. Each has a column of running totals, which is set aside when its piece ends.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from earmark.device.encoders.network import STRIDE
from earmark.device.formats.container import Header
from earmark.device.formats.int8 import dequantize
from earmark.device.methods.histogram import pauses
from earmark.device.methods.histogram.classifier import Classifier, sentence_features
from earmark.device.methods.histogram.model import (
    LEVEL_TICKS,
    TICK_FRAMES,
    TICK_HOPS,
    FrontState,
    HistogramModel,
    Labeller,
    features,
)
from earmark.device.methods.histogram.words import WordStage
from earmark.device.methods.protocol import Timing
from earmark.device.stages import mfcc
from earmark.device.stages.ops import NEVER, Array, Ops
from earmark.device.stages.scores import rate_scores
from earmark.device.stages.values import Stage, Values, named, read

HIGH, LOW, TOTAL, SQUARES, COUNT, SINCE_HIGH, SINCE_WINDOW = range(7)
_NO_CURVE = np.array([NEVER, -NEVER, 0, 0, 0, 0, pauses.LONGEST_TICKS], np.float32)[:, None]
_TIME_PASSES = (np.arange(len(_NO_CURVE)) == SINCE_HIGH).astype(np.float32)[:, None]


class _State(NamedTuple):
    curve: Array
    labels: Array
    age: Array
    quiet: Array
    totals: Array
    finished: Array


class HistogramGroup(NamedTuple):
    """Unlike templates, classifiers differ in size, so they are part of the stages and not values."""

    model: HistogramModel
    classifiers: Sequence[Classifier]
    suffix: str = ""

    @property
    def slots(self) -> int:
        return len(self.classifiers)

    @property
    def timing(self) -> Timing:
        memory = (LEVEL_TICKS + 1) * TICK_FRAMES + self._window_hops
        return Timing(TICK_FRAMES, mfcc.DELTA_REACH // STRIDE, pauses.LONGEST_TICKS * TICK_FRAMES, memory)

    @property
    def blob_bytes(self) -> int:
        return 0

    @property
    def _window_hops(self) -> int:
        return max(one.layout.window_hops for one in self.classifiers)

    def manifest(self) -> Header:
        return self.model.header()

    def blank_state(self, block_frames: int) -> Values:
        columns = sum(one.word_members + 1 for one in self.classifiers)
        state = _State(
            curve=np.zeros((self.slots, block_frames, 1), np.float32),
            labels=np.zeros((self._window_hops, 1), np.float32),
            age=np.zeros(1, np.float32),
            quiet=np.zeros(1, np.float32),
            totals=_NO_CURVE.repeat(columns, 1),
            finished=np.ones((len(_NO_CURVE), columns), np.float32),
        )
        return named(state, self.suffix) | named(FrontState(), self.suffix)

    def slot_values(self, block_frames: int) -> Values:
        return {}

    def loading(self, ops: Ops, block_frames: int) -> dict[str, Stage]:
        return {}

    def scorer(self, ops: Ops) -> HistogramScorer:
        return HistogramScorer(ops, self)


def _with_window(ops: Ops, totals: Array, responses: Array, strides: Array) -> Array:
    """`totals` a tick later. A curve takes in its response only once a stride."""
    high, low, total, squares, count, since_high, since_window = (totals[row] for row in range(len(_NO_CURVE)))
    due = since_window + 1 >= strides
    weight, higher = ops.astype(due, np.float32), due & (responses > high)
    extremes = ops.where(higher, responses, high), ops.where(due & (responses < low), responses, low)
    sums = total + weight * responses, squares + weight * responses * responses, count + weight
    return ops.stack((*extremes, *sums, ops.where(higher, 0.0, since_high + 1), ops.where(due, 0.0, since_window + 1)))


class HistogramScorer:
    def __init__(self, ops: Ops, group: HistogramGroup) -> None:
        self._ops, self._group, own = ops, group, group.classifiers
        self._suffix, self._label = group.suffix, Labeller(ops, group.model)
        self._word_stages = [WordStage(ops, one) for one in own]
        words, self._members = np.array([(one.word_members, one.members) for one in own]).T
        self._mean_columns = np.cumsum(words + 1) - 1
        self._strides = np.repeat([one.layout.stride_ticks for one in own], words + 1).astype(np.float32)
        self._first_member = np.cumsum(self._members) - self._members
        columns = [np.repeat(np.arange(-n, 0), m // n) for n, m in zip(words, self._members, strict=True)]
        self._columns = (np.concatenate(columns) + np.repeat(self._mean_columns, self._members)).astype(np.int32)
        self._weights = ops.permute_dims(ops.concat([dequantize(ops, one.sentence_weights) for one in own], 1), (1, 0))
        self._bias = np.concatenate([one.sentence_bias for one in own])
        self._calibration = np.stack([one.calibration for one in own])
        # The word is taken to lie in the middle of its best window.
        edges = [(one.layout.window_hops + np.array([1, -1]) * one.layout.word_hops) / 2 for one in own]
        self._edge_frames = (np.array(edges) / STRIDE + group.timing.lag).astype(np.float32)

    def step(self, values: Values, samples: Array, floors: Array) -> tuple[Values, Array]:
        """The next state, and [slots, block frames, 1]: true at the last frame if a piece has ended."""
        ops = self._ops
        _, labels, age, quiet, totals, finished = read(_State, values, self._suffix)
        past, rows, speech = features(ops, read(FrontState, values, self._suffix), samples)
        ticks = rows.shape[0] // TICK_HOPS
        recent, labels = ops.continued(labels, ops.astype(self._label(rows), np.float32)[:, None])
        one_hot = ops.astype(recent == np.arange(self._group.model.components, dtype=np.float32), np.float32)
        responses, ended = ops.concat([stage(one_hot, ticks) for stage in self._word_stages], 1), age * 0
        for tick in range(ticks):
            totals = _with_window(ops, ops.where(age > 0, totals, _NO_CURVE), responses[tick], self._strides)
            age, quiet, length = pauses.advance(ops, age, quiet, speech[tick])
            finished = ops.where(length > 0, totals, finished + _TIME_PASSES * ended)
            ended = ops.minimum(ended + length, 1.0)
        frames = np.arange(ticks * TICK_FRAMES)
        curve = ops.permute_dims(ops.take(ops.take(responses, self._mean_columns, 1), frames // TICK_FRAMES), (1, 0))
        state = named(_State(curve[:, :, None], labels, age, quiet, totals, finished), self._suffix)
        last = np.tile(frames == frames[-1], (self._group.slots, 1))[:, :, None]
        return state | named(past, self._suffix), last & (ended > 0)

    def rising(self, values: Values) -> Array:
        return np.zeros(self._group.slots, bool)

    def judge(self, values: Values, slot: Array, frame: Array, threshold: Array) -> Array:
        """(start, end, score, votes) of the piece that has just ended. Times are frames before now."""
        ops, totals = self._ops, read(_State, values, self._suffix).finished
        count, places = ops.take(self._members, slot[None]), np.arange(self._members.max())
        members = ops.take(self._first_member, slot) + ops.minimum(ops.asarray(places), count - 1)
        own = ops.take(totals, ops.take(self._columns, members), 1)[:, :, None]
        summary = sentence_features(ops, own[HIGH], own[LOW], own[TOTAL] / own[COUNT], own[SQUARES] / own[COUNT])
        margins = ops.sum(summary * ops.take(self._weights, members), 1) + ops.take(self._bias, members)
        scores = ops.where(places < count, rate_scores(ops, margins, ops.take(self._calibration, slot)), NEVER)
        middle = ops.take(ops.top_k(scores, len(places) // 2 + 1)[0], ops.take(self._members // 2, slot[None]))
        since = ops.take(totals[SINCE_HIGH], ops.take(self._mean_columns, slot)) * TICK_FRAMES
        return ops.concat((ops.take(self._edge_frames, slot) + since, middle, ops.count(scores >= threshold, 0, True)))
