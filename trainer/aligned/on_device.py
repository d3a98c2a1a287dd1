"""Enrolment as one stage of fixed shapes, for an app to run. docs/exports.md describes its values."""

from dataclasses import dataclass

import numpy as np

from earmark.device.encoders.network import FRAME_S
from earmark.device.formats.int8 import UNIT_STEP, Int8, unit_int8
from earmark.device.host.chunks import MAX_FLOAT
from earmark.device.methods.aligned import blob
from earmark.device.methods.aligned.model import Network
from earmark.device.methods.aligned.vote import MEMBERS
from earmark.device.stages.features import SAMPLE_RATE
from earmark.device.stages.ops import Array, Ops
from earmark.device.stages.resampling import Resampler
from earmark.device.stages.scores import DEFAULT_SCORE
from earmark.device.stages.values import Stage, Values
from earmark.trainer.aligned.learning import Outcome, learn
from earmark.trainer.aligned.screening import Unwanted
from earmark.trainer.aligned.voice.copies import draw_batches
from earmark.trainer.aligned.voice.words import CLIP_COPIES, PAUSE_HOPS, Reader, clip_frames, find_words
from earmark.trainer.base.base_file import Base
from earmark.trainer.takes.verdicts import Verdict, verdicts

ROWS, ROW_S = 10, 5


@dataclass(frozen=True)
class Enroller:
    base: Base
    sample_rate: int = SAMPLE_RATE
    members: int = MEMBERS

    def blank_values(self) -> Values:
        audio = {name: np.zeros((ROWS, ROW_S * self.sample_rate), np.float32) for name in ("takes", "negatives")}
        return audio | {name: np.zeros(ROWS, np.int32) for name in ("take_lengths", "negative_lengths")}

    def stages(self, ops: Ops) -> dict[str, Stage]:
        return {"enroll": lambda values: self._enroll(Network(ops, self.base.model), values)}

    def _reader(self, ops: Ops, rows: Array, lengths: Array) -> tuple[Reader, Array]:
        """Also which rows are samples. Those that are not, and whatever follows a row's length, are read as zeros."""
        resampler, size = Resampler(self.sample_rate, ROW_S * SAMPLE_RATE), rows.shape[1]
        resample, run = resampler.bind(ops), np.arange(ROW_S * 100, dtype=np.int32)

        lag = round(resampler.delay_s * SAMPLE_RATE)

        def within(length: Array) -> Array:
            return ops.reshape(length - np.arange(0, size, len(run), dtype=np.int32)[:, None] > run, (-1,))

        def wild_samples(row: Array, length: Array) -> Array:
            return ops.count(within(length) & ~(ops.abs(row) <= MAX_FLOAT), 0)

        sane = (ops.map(wild_samples, rows, lengths) == 0) & (lengths >= 0) & (lengths <= size)
        kept = ops.where(sane, lengths, 0)

        def read(row: Array) -> Array:
            samples = ops.where(within(ops.take(kept, row)), ops.take(rows, row), 0.0)
            return ops.concat((resample(resampler.silence(), samples)[1][lag:], np.zeros(lag, np.float32)))

        return read, sane

    def _unwanted(self, network: Network, values: Values) -> Unwanted:
        ops, noise, lengths = network.ops, self.base.noise, values["negative_lengths"]
        read, sane = self._reader(ops, values["negatives"], lengths)

        def clip(row: Array, *draws: Array) -> Array:
            return unit_int8(ops, clip_frames(network, read(row), noise, *draws))

        frames = ops.map(
            clip, np.arange(ROWS), *draw_batches(np.random.default_rng(0), network, noise, ROWS, CLIP_COPIES)
        )
        # Each clip is heard up to the end of the pause that follows it.
        ends = ops.where(
            sane & (lengths > 0), ops.astype(lengths, np.float32) / (self.sample_rate * FRAME_S) + PAUSE_HOPS, 0.0
        )
        into_clip = np.arange(frames.shape[1], dtype=np.float32) % (frames.shape[1] // (1 + CLIP_COPIES))
        as_recorded = ops.asarray(np.arange(frames.shape[1]) < frames.shape[1] // (1 + CLIP_COPIES)) & (
            ends[:, None] > 0
        )
        flat = (ops.reshape(x, (-1,)) for x in (as_recorded, into_clip < ends[:, None]))
        return Unwanted(Int8(ops.reshape(frames, (-1, frames.shape[2])), UNIT_STEP), *flat)

    def _enroll(self, network: Network, values: Values) -> Values:
        ops, lengths = network.ops, values["take_lengths"]
        read, sane = self._reader(ops, values["takes"], lengths)
        words, measures = find_words(network, read, ops.astype(lengths, np.float32) / self.sample_rate)
        verdict = ops.where(sane, verdicts(ops, measures), Verdict.NOT_SAMPLES)
        usable = (verdict == Verdict.GOOD) | (verdict == Verdict.CLIPPED)
        none = ops.count(usable, 0, True) == 0
        unwanted = self._unwanted(network, values)
        # A graph cannot stop early: with no usable take it learns from the first row, and the result is dropped.
        learnt = learn(network, self.base, words, usable | (none & (np.arange(ROWS) == 0)), unwanted, self.members)
        outcome = ops.where(none, np.int32(Outcome.NO_USABLE_TAKE), learnt.outcome(ops))
        unheard = (outcome == Outcome.TAKES_UNHEARD) & (learnt.take_scores < DEFAULT_SCORE)
        unlike = usable & (~learnt.agreement.used | unheard)
        # An app is told that the takes are at fault, and their verdicts say which.
        status = ops.where(outcome > Outcome.NEGATIVE_HOLDS_KEYWORD, np.int32(Outcome.NO_USABLE_TAKE), outcome)
        data = ops.astype(blob.pack(ops, self.base.model, learnt.template), np.int32)
        suspect = (ops.astype(learnt.suspects.surely, np.float32) + 0.5) / (unwanted.frames.values.shape[0] // ROWS)
        return {
            "status": status,
            "blob": ops.astype(ops.where(status == Outcome.ENROLLED, data, 0), np.uint8),
            "verdicts": ops.where(unlike, Verdict.UNLIKE, verdict),
            "durations": ops.where(usable, learnt.word_frames * FRAME_S, 0.0),
            "consistency": ops.where(usable, learnt.consistency, 0.0),
            "suspect": ops.where(status == Outcome.NEGATIVE_HOLDS_KEYWORD, ops.astype(suspect, np.int32), -1),
            "false_alarms_per_hour": ops.where(none, 0.0, learnt.template.false_alarms_per_hour(ops)),
        }
