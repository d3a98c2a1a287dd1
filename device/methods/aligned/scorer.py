"""One model and the slots that share it: from samples to response curves, and from a peak to a vote."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from earmark.device.formats.container import Header
from earmark.device.formats.int8 import dequantize
from earmark.device.methods.aligned import alignment, blob, guard, response
from earmark.device.methods.aligned.model import AlignedModel, Network
from earmark.device.methods.aligned.template import AlignedTemplate
from earmark.device.methods.aligned.vote import CURVE_FRAMES, describe, median
from earmark.device.methods.protocol import Timing
from earmark.device.stages.features import compress, spectra
from earmark.device.stages.ops import NUMPY, Array, Ops
from earmark.device.stages.scores import rate_scores
from earmark.device.stages.values import Port, Stage, Values, named, read

_PEAK_CONTEXT = response.PEAK_BEFORE_FRAMES + response.PEAK_AFTER_FRAMES


class SlotTables(NamedTuple):
    """A template as a slot holds it: in float what every block needs, in int8 what only a vote does."""

    histogram_weights: Array
    spread: Array
    length_frames: Array
    word_rows: Array
    frames_scale: Array
    member_scale: Array
    member_bias: Array
    calibration: Array
    ending: Array
    frames: Array
    member_weights: Array

    @classmethod
    def of(cls, ops: Ops, template: AlignedTemplate, block_frames: int) -> SlotTables:
        # Every histogram sums to one, so the bias can be spread over the weights.
        weights = dequantize(ops, template.histogram_weights) + template.histogram_bias / response.PARTS
        return cls(
            histogram_weights=ops.permute_dims(weights, (1, 0)),
            spread=response.spreading(ops, response.part_shares(ops, template.length_frames), block_frames),
            length_frames=template.length_frames,
            word_rows=template.word_rows,
            frames_scale=template.frames.scale,
            member_scale=template.member_weights.scale,
            member_bias=template.member_bias,
            calibration=template.calibration,
            ending=guard.UNGUARDED if template.ending is None else template.ending,
            frames=template.frames.values,
            member_weights=template.member_weights.values,
        )


class _State(NamedTuple):
    history: Array
    curve: Array
    ahead: Array
    samples: Array


class AlignedGroup(NamedTuple):
    model: AlignedModel
    members: int
    slots: int
    suffix: str = ""
    templates: Sequence[AlignedTemplate] = ()
    """One for each slot, or none if they are to be loaded."""

    @property
    def timing(self) -> Timing:
        memory = self.model.shape.memory_frames + response.WINDOW_FRAMES + alignment.HISTORY_FRAMES + 16
        return Timing(1, self.model.shape.lag_frames, response.MAX_MARGIN_FRAMES + response.PEAK_AFTER_FRAMES, memory)

    @property
    def blob_bytes(self) -> int:
        return blob.blob_bytes(self.model, self.members)

    @property
    def layer_names(self) -> list[str]:
        return [f"encoder_{n}{self.suffix}" for n in range(1 + len(self.model.shape.dilations))]

    def manifest(self) -> Header:
        return {"members": self.members, "blob_bytes": self.blob_bytes}

    def scorer(self, ops: Ops) -> AlignedScorer:
        return AlignedScorer(ops, self)

    def blank_state(self, block_frames: int) -> Values:
        front, shape = self.model.front, self.model.shape
        state = _State(
            history=np.zeros((alignment.HISTORY_FRAMES + block_frames, shape.outputs), np.float32),
            curve=np.zeros((self.slots, CURVE_FRAMES - 1 + block_frames, 1), np.float32),
            ahead=np.zeros((self.slots, response.WINDOW_FRAMES - 1), np.float32),
            samples=front.silence(),
        )
        return named(state, self.suffix) | dict(zip(self.layer_names, shape.blank_state(front.bands), strict=True))

    def slot_values(self, block_frames: int) -> Values:
        """An empty slot's curve is flat, so it never peaks."""
        if self.templates:
            filled = [SlotTables.of(NUMPY, template, block_frames) for template in self.templates]
            return named(SlotTables._make(map(np.stack, zip(*filled, strict=True))), self.suffix)
        like = SlotTables.of(NUMPY, AlignedTemplate.blank(self.model, self.members), block_frames)
        return named(SlotTables._make(np.zeros((self.slots, *one.shape), one.dtype) for one in like), self.suffix)

    def loading(self, ops: Ops, block_frames: int) -> dict[str, Stage]:
        def load(values: Values) -> Values:
            faults, template = blob.unpack(ops, self.model, self.members, values[Port.BLOB])
            slot, slots = ops.astype(values[Port.SLOT], np.int64), np.arange(self.slots)
            status = ops.first_of([*faults, (slot < 0) | (slot >= self.slots)])
            rows = ops.where((slot == slots) & (status == 0), self.slots, slots)
            pairs = zip(read(SlotTables, values), SlotTables.of(ops, template, block_frames), strict=True)
            filled = SlotTables._make(ops.take(ops.concat((held, new[None])), rows) for held, new in pairs)
            return named(filled) | {Port.STATUS: status}

        return {"load": load}


class AlignedScorer:
    def __init__(self, ops: Ops, group: AlignedGroup) -> None:
        self._ops, self._network = ops, Network(ops, group.model)
        self._suffix, self._layers = group.suffix, group.layer_names

    def step(self, values: Values, samples: Array, floors: Array) -> tuple[Values, Array]:
        ops, network = self._ops, self._network
        past, tables = read(_State, values, self._suffix), read(SlotTables, values, self._suffix)
        samples_past, power = spectra(ops, network.front, past.samples, samples)
        log_mel = compress(ops, network.front, power @ network.filters)
        layers, frames = network.embed([values[name] for name in self._layers], log_mel)
        count, slots = frames.shape[0], past.curve.shape[0]
        weights = ops.reshape(tables.histogram_weights, (slots * response.PARTS, -1))
        weighed = ops.matmul(weights, ops.permute_dims(network.posteriors(frames), (1, 0)))
        weighed = ops.permute_dims(ops.reshape(weighed, (slots, response.PARTS, count)), (0, 2, 1))
        sums = response.contributions(ops, weighed, tables.spread[:, :, : response.WINDOW_FRAMES + count])
        sums = sums + ops.concat((past.ahead, np.zeros((slots, count), np.float32)), 1)
        curve = ops.concat((past.curve[:, count:], sums[:, :count, None]), 1)
        state = _State(ops.concat((past.history[count:], frames)), curve, sums[:, count:], samples_past)
        peaks = response.peaks(ops, curve[:, -(count + _PEAK_CONTEXT) :], floors)
        return named(state, self._suffix) | dict(zip(self._layers, layers, strict=True)), peaks

    def rising(self, values: Values) -> Array:
        return response.rising(self._ops, read(_State, values, self._suffix).curve[:, :, 0])

    def judge(self, values: Values, slot: Array, frame: Array, threshold: Array) -> Array:
        ops, network, state = self._ops, self._network, read(_State, values, self._suffix)
        own = SlotTables._make(ops.take(table, slot) for table in read(SlotTables, values, self._suffix))
        template, frames_at = ops.dequantize(own.frames, own.frames_scale), partial(ops.take, state.history)
        newest = frame + alignment.HISTORY_FRAMES
        path = alignment.align(ops, template, own.length_frames, frames_at, newest, network.is_guarded)
        aligned = frames_at(path)
        features = describe(network, aligned, ops.take(state.curve, slot)[:, 0], frame + (CURVE_FRAMES - 1))
        margins = features @ ops.astype(own.member_weights, np.float32) * own.member_scale + own.member_bias
        scores = rate_scores(ops, margins, own.calibration)
        if network.is_guarded:
            scores = guard.guarded(ops, scores, aligned, template, own.ending)
        edges = ops.take(path[0], ops.astype(own.word_rows, np.int64))
        ago = state.history.shape[0] - 1 + network.shape.lag_frames - ops.astype(edges, np.float32)
        return ops.concat((ago, median(ops, scores), ops.count(scores >= threshold, 1)))
