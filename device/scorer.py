"""One model and the slots that share it: from samples to response curves, and from a peak to a vote."""

from functools import partial
from typing import NamedTuple

import numpy as np

from earmark.device import alignment, response
from earmark.device.backend import Values
from earmark.device.features import compress, spectra
from earmark.device.int8 import dequantize
from earmark.device.model import Model, Network
from earmark.device.ops import Array, Ops
from earmark.device.template import Template
from earmark.device.vote import CURVE_FRAMES, KNOTS, describe, feature_count, median, rate_scores

_PEAK_CONTEXT = response.PEAK_BEFORE_FRAMES + response.PEAK_AFTER_FRAMES


def slot_tables(ops: Ops, template: Template, block_frames: int) -> Values:
    """A template as one slot holds it: in float what every block needs, in int8 what only a vote does."""
    # Every histogram sums to one, so the bias can be spread over the weights.
    weights = dequantize(ops, template.histogram_weights) + template.histogram_bias / response.PARTS
    return {
        "histogram_weights": ops.permute_dims(weights, (1, 0)),
        "spread": response.spreading(ops, response.part_shares(ops, template.length_frames), block_frames),
        "length_frames": template.length_frames,
        "word_rows": template.word_rows,
        "frames": template.frames.values,
        "frames_scale": template.frames.scale,
        "member_weights": template.member_weights.values,
        "member_scale": template.member_weights.scale,
        "member_bias": template.member_bias,
        "calibration": template.calibration,
    }


class Group(NamedTuple):
    model: Model
    members: int
    slots: int
    suffix: str = ""
    """Ends the names of its values, when a Spotter has several groups."""

    @property
    def tick_frames(self) -> int:
        """A block is a whole number of these."""
        return 1

    @property
    def lag_frames(self) -> int:
        return self.model.shape.lag_frames

    @property
    def wait_frames(self) -> int:
        """The longest from a word's end, at its enrolled pace, to its proposal, less the lag."""
        return response.MAX_MARGIN_FRAMES + response.PEAK_AFTER_FRAMES

    @property
    def memory_frames(self) -> int:
        return self.model.shape.memory_frames + response.WINDOW_FRAMES + alignment.HISTORY_FRAMES + 16

    def scorer(self, ops: Ops) -> Scorer:
        return Scorer(ops, self)

    def named(self, values: Values) -> Values:
        return {name + self.suffix: value for name, value in values.items()}

    def blank_state(self, block_frames: int) -> Values:
        model = self.model
        state = {
            "history": np.zeros((alignment.HISTORY_FRAMES + block_frames, model.shape.outputs), np.float32),
            "curve": np.zeros((self.slots, CURVE_FRAMES - 1 + block_frames, 1), np.float32),
            "ahead": np.zeros((self.slots, response.WINDOW_FRAMES - 1), np.float32),
            "samples": model.front.silence(),
        }
        layers = {f"encoder_{n}": past for n, past in enumerate(model.shape.blank_state(model.front.bands))}
        return self.named(state | layers)

    def empty_slots(self, block_frames: int) -> Values:
        """Their curve is flat, so they never peak."""
        outputs = self.model.shape.outputs
        floats = {
            "histogram_weights": (response.PARTS, self.model.components),
            "spread": (response.PARTS, response.WINDOW_FRAMES + block_frames),
            "length_frames": (1,),
            "word_rows": (2,),
            "frames_scale": (outputs,),
            "member_scale": (self.members,),
            "member_bias": (self.members,),
            "calibration": (2, KNOTS),
        }
        int8 = {"frames": (alignment.ROWS, outputs), "member_weights": (feature_count(self.model), self.members)}
        kinds = ((floats, np.float32), (int8, np.int8))
        return self.named({k: np.zeros((self.slots, *s), dtype) for shapes, dtype in kinds for k, s in shapes.items()})


class Scorer:
    def __init__(self, ops: Ops, group: Group) -> None:
        self._ops, self._network, self._suffix = ops, Network(ops, group.model), group.suffix
        self._state = list(group.blank_state(1))
        self._tables = ("histogram_weights" + group.suffix, "spread" + group.suffix)

    def step(self, values: Values, samples: Array, floors: Array) -> tuple[Values, Array]:
        """The next state, and [slots, block frames, 1]: true where a slot's curve has just peaked above its floor."""
        ops, network = self._ops, self._network
        history, curve, ahead, samples_past, *encoder_past = [values[name] for name in self._state]
        samples_past, power = spectra(ops, network.front, samples_past, samples)
        encoder_past, frames = network.embed(encoder_past, compress(ops, network.front, power @ network.filters))
        count, slots, weights = frames.shape[0], curve.shape[0], values[self._tables[0]]
        weighed = ops.matmul(
            ops.reshape(weights, (slots * response.PARTS, -1)), ops.permute_dims(network.posteriors(frames), (1, 0))
        )
        weighed = ops.permute_dims(ops.reshape(weighed, (slots, response.PARTS, count)), (0, 2, 1))
        sums = response.contributions(ops, weighed, values[self._tables[1]][:, :, : response.WINDOW_FRAMES + count])
        sums = sums + ops.concat((ahead, np.zeros((slots, count), np.float32)), 1)
        history = ops.concat((history[count:], frames))
        curve = ops.concat((curve[:, count:], sums[:, :count, None]), 1)
        state = dict(zip(self._state, (history, curve, sums[:, count:], samples_past, *encoder_past), strict=True))
        return state, response.peaks(ops, curve[:, -(count + _PEAK_CONTEXT) :], floors)

    def rising(self, values: Values) -> Array:
        return response.rising(self._ops, values["curve" + self._suffix][:, :, 0])

    def judge(self, values: Values, slot: Array, frame: Array, threshold: Array) -> Array:
        """(start, end, score, votes) of the peak at this frame of the block, [1]. Times are frames before now."""
        ops, network, history = self._ops, self._network, values["history" + self._suffix]

        def own(name: str) -> Array:
            return ops.take(values[name + self._suffix], slot)

        template = ops.dequantize(own("frames"), own("frames_scale"))
        frames_at = partial(ops.take, history)
        path = alignment.align(ops, template, own("length_frames"), frames_at, frame + alignment.HISTORY_FRAMES)
        features = describe(network, frames_at(path), own("curve")[:, 0], frame + (CURVE_FRAMES - 1))
        margins = features @ ops.astype(own("member_weights"), np.float32) * own("member_scale") + own("member_bias")
        scores = rate_scores(ops, margins, own("calibration"))
        edges = ops.take(path[0], ops.astype(own("word_rows"), np.int64))
        ago = history.shape[0] - 1 + network.shape.lag_frames - ops.astype(edges, np.float32)
        return ops.concat((ago, median(ops, scores), ops.count(scores >= threshold, 1)))
