"""The stages that listen: `step` for every block, and `verify` while there is work pending.

They depend on the models, the input format, the block length and the number of slots. Keywords are values, which
an exported pipeline creates with `start` and fills with `load`. docs/exports.md describes what a host sees.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import accumulate, pairwise

import numpy as np

from earmark.device.encoders.network import FRAME_S, FRAME_SAMPLES
from earmark.device.methods.protocol import Group
from earmark.device.stages.decision import NOTHING, Controls, Decision, decide
from earmark.device.stages.features import SAMPLE_RATE
from earmark.device.stages.ops import Array, Ops
from earmark.device.stages.resampling import Resample, Resampler
from earmark.device.stages.scores import DEFAULT_FALSE_ALARMS_PER_HOUR
from earmark.device.stages.values import Port, Stage, Values, named, read

BLOCK_FRAMES, SHORT_FRAMES = 12, 4
HURRY_HEIGHT = 0.15
"""A response above this is worth hurrying for. Most false proposals stay below it, and a keyword passes it early."""
_QUEUE, _RESAMPLER, _ELAPSED = "queue", "resampler", "elapsed"
_IN_SECONDS = np.array([1, FRAME_S, FRAME_S, 1, 1], np.float32)


def state_bytes(values: Values) -> int:
    """All that a host holds between blocks, apart from the model's weights."""
    return sum(value.nbytes for value in values.values())


@dataclass(frozen=True)
class Pipeline:
    groups: Sequence[Group]
    """Slots are numbered through the groups in order."""
    sample_rate: int = SAMPLE_RATE
    block_frames: int = BLOCK_FRAMES
    hurries: bool = False
    """Whether there is a `short_step`, for the `SHORT_FRAMES` of `short_audio`, to run while `hurry` is above 0."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "block_frames", math.lcm(self.block_frames, *(one.timing.tick for one in self.groups)))

    @cached_property
    def resampler(self) -> Resampler:
        return Resampler(self.sample_rate, self.block_frames * FRAME_SAMPLES)

    @property
    def slots(self) -> int:
        return sum(group.slots for group in self.groups)

    @property
    def delay_s(self) -> float:
        """The longest from a word's end, at its enrolled pace, to the end of the block that reports it."""
        wait = max(group.timing.wait + group.timing.lag for group in self.groups)
        return (wait + self.block_frames) * FRAME_S + self.resampler.delay_s

    def blank_state(self) -> Values:
        """All that a stream leaves behind, as it is at the start."""
        state = named(Decision.blank(self.slots)) | {_QUEUE: np.zeros((self.slots, self.block_frames, 1), np.float32)}
        if (silence := self.resampler.silence()) is not None:
            state[_RESAMPLER] = silence
        return state | {name: v for group in self.groups for name, v in group.blank_state(self.block_frames).items()}

    def blank_values(self) -> Values:
        memory, slots = max(group.timing.memory for group in self.groups), self.slots
        controls = Controls(
            rates=np.full(slots, DEFAULT_FALSE_ALARMS_PER_HOUR, np.float32),
            switches=np.ones(slots, np.float32),
            floors=np.zeros((slots, 1, 1), np.float32),
            teams=np.arange(slots, dtype=np.float32),
            compete=np.ones(1, np.float32),
        )
        values = self.blank_state() | {Port.AUDIO: np.zeros(self.resampler.input_samples, np.float32)} | named(controls)
        values[Port.SILENCE_BLOCKS] = np.array([math.ceil(memory / self.block_frames)], np.int32)
        if self.hurries:
            values[Port.SHORT_AUDIO] = values[Port.AUDIO][: len(values[Port.AUDIO]) * SHORT_FRAMES // self.block_frames]
        return values | {name: v for group in self.groups for name, v in group.slot_values(self.block_frames).items()}

    @property
    def state_bytes(self) -> int:
        return state_bytes(self.blank_values())

    def start_values(self) -> Values:
        """What an exported pipeline's `start` gives. It has one group."""
        (group,) = self.groups
        loading = {Port.BLOB.value: np.zeros(group.blob_bytes, np.uint8), Port.SLOT.value: np.zeros(1, np.int32)}
        return self.blank_values() | (loading if group.blob_bytes else {})

    def listening(self, ops: Ops) -> dict[str, Stage]:
        stages = _Stages(ops, self)
        short = {"short_step": stages.stepper(SHORT_FRAMES, Port.SHORT_AUDIO)} if self.hurries else {}
        return {"step": stages.stepper(self.block_frames, Port.AUDIO), "verify": stages.verify, **short}

    def exported(self, ops: Ops) -> dict[str, Stage]:
        (group,) = self.groups
        return self.listening(ops) | group.loading(ops, self.block_frames)


class _Stages:
    def __init__(self, ops: Ops, pipeline: Pipeline) -> None:
        self._ops, self._pipeline = ops, pipeline
        self._scorers = [group.scorer(ops) for group in pipeline.groups]
        self._slots = [slice(*pair) for pair in pairwise([0, *accumulate(group.slots for group in pipeline.groups)])]

    def _joined(self, per_group: Sequence[Array]) -> Array:
        return per_group[0] if len(per_group) == 1 else self._ops.concat(per_group)

    def stepper(self, frames: int, port: str) -> Stage:
        resampler = Resampler(self._pipeline.sample_rate, frames * FRAME_SAMPLES)
        return partial(self._step, frames, port, resampler.bind(self._ops))

    def _step(self, frames: int, port: str, resample: Resample, values: Values) -> Values:
        ops, pipeline, peaks = self._ops, self._pipeline, []
        controls, decision = read(Controls, values), read(Decision, values)
        past, samples = resample(values.get(_RESAMPLER), values[port])
        after = {} if past is None else {_RESAMPLER: past}
        for scorer, slots in zip(self._scorers, self._slots, strict=True):
            state, found = scorer.step(values, samples, controls.floors[slots])
            after |= state
            peaks.append(found)
        queue = ops.astype(self._joined(peaks), np.float32) * controls.switches[:, None, None]
        after[Port.PENDING] = ops.max(ops.reshape(queue, (-1,)), 0, True) + decision.waiting
        if earlier := pipeline.block_frames - frames:
            queue = ops.concat((np.zeros((pipeline.slots, earlier, 1), np.float32), queue), 1)
        after[_QUEUE], after[_ELAPSED] = queue, decision.elapsed + frames
        if pipeline.hurries:
            # A peak among these frames is not yet known, and one may be about to follow them.
            newest = self._joined([after[Port.CURVE + group.suffix][:, -SHORT_FRAMES:] for group in pipeline.groups])
            after[Port.HURRY] = ops.max(ops.reshape(newest, (-1,)), 0, True) - HURRY_HEIGHT
        return after

    def _judge(self, values: Values, slot: Array, frame: Array, threshold: Array) -> Array:
        """A graph cannot branch, so every group judges its nearest slot, and the right group's row is kept."""
        ops, row = self._ops, None
        for scorer, slots in zip(self._scorers, self._slots, strict=True):
            own = scorer.judge(values, (ops.clip(slot, slots.start, slots.stop - 1) - slots.start)[0], frame, threshold)
            row = own if row is None else ops.where(slot >= slots.start, own, row)
        return ops.concat((ops.astype(slot, np.float32), row))

    def verify(self, values: Values) -> Values:
        """Judge the earliest peak in the queue, if there is one, and decide."""
        ops, controls = self._ops, read(Controls, values)
        queue = ops.astype(values[_QUEUE][:, :, 0] > 0, np.float32)
        frame = ops.argmax(ops.max(queue, 0, True), 1)
        slot = ops.argmax(ops.take(queue, frame, 1), 0)
        threshold = ops.log(ops.take(controls.rates, slot)) * -math.log10(math.e)
        is_peak = ops.max(ops.reshape(queue, (-1,)), 0, True) > 0
        found = ops.where(is_peak, self._judge(values, slot, frame, threshold), NOTHING)
        judged = (np.arange(queue.shape[0])[:, None] == slot) & (np.arange(queue.shape[1]) == frame)
        queue = ops.where(judged, 0.0, queue)
        queued, rising = ops.max(queue, 1), self._joined([scorer.rising(values) for scorer in self._scorers])
        after, detection = decide(ops, read(Decision, values), controls, found, threshold, queued > 0, rising)
        return named(after) | {
            Port.DETECTION: detection * _IN_SECONDS,
            _QUEUE: queue[:, :, None],
            Port.PENDING: ops.max(queued, 0, True),
            Port.CANDIDATE: found * _IN_SECONDS,
        }
