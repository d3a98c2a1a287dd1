"""From padded takes to a keyword's int8 tables. It is written in `ops`, like the stages that listen."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from earmark.device.encoders.network import Layer
from earmark.device.formats.int8 import UNIT_STEP, Int8, dequantize, quantize
from earmark.device.methods.aligned import guard
from earmark.device.methods.aligned.alignment import HISTORY_FRAMES, ROWS
from earmark.device.methods.aligned.model import Network
from earmark.device.methods.aligned.response import part_shares
from earmark.device.methods.aligned.template import COPIES, AlignedTemplate
from earmark.device.methods.aligned.vote import MEMBERS, median
from earmark.device.stages.ops import NEVER, Array, Ops
from earmark.device.stages.scores import DEFAULT_SCORE, rate_scores
from earmark.trainer.aligned.bagging import Negatives, train_bag
from earmark.trainer.aligned.embedded_audio import EmbeddedAudio
from earmark.trainer.aligned.proposer import Proposer, proposal_count, train_proposer
from earmark.trainer.aligned.screening import NO_SUSPECTS, Suspects, Unwanted, aligned_frames, screened
from earmark.trainer.aligned.voice import copies
from earmark.trainer.aligned.voice.agreement import Agreement, is_deaf
from earmark.trainer.aligned.voice.consensus import Consensus, average, consensus, retrimmed
from earmark.trainer.base.base_file import Base
from earmark.trainer.enrol.calibration import Tail, calibrate

DECOYS = 48
BANK_NEGATIVES, USER_NEGATIVES = 800, 96
COST, NEGATIVE_COST, DECOY_COST, USER_COST, FOUND_COST = 0.0036, 0.036, 0.0018, 0.2, 0.012
PHRASE_FRAMES, PHRASE_DECOY_COST = (42, 54), 0.009
"""Part of a phrase is a word that people say. Part of a short word is not, and is much like the word in noise."""
UNFINISHED_SHARES, UNFINISHED_COST = (0.25, 0.45), 0.0006
"""Without these as negatives, a proposal that comes before the last syllable can fire early."""
WARY_COST_TIMES = 3
"""Whoever gives negatives, as a set does, minds false triggers most. Parts of the word then count for more."""
VOTE_TAIL = Tail(trials_per_hour=1e12, usual_slope=1.58, usual_share=0.6, joining_ranks=tuple(range(4, 21)))
"""The vote's rarest false alarms are near words, so its tail is nearly as long as an exponential's."""
MATCH_WEIGHT = 1.0
"""Each member's margin has the plain match to the template added, which carries over to other voices better."""


class Outcome(IntEnum):
    ENROLLED = 0
    NO_USABLE_TAKE = 1
    NEGATIVE_HOLDS_KEYWORD = 2
    TAKES_DIFFER = 3
    TAKES_UNHEARD = 4


class Discoveries(NamedTuple):
    """What `improve` found in unlabelled audio, each among the sound around it."""

    occurrences: copies.Copies | None = None
    others: copies.Copies | None = None


NOTHING_FOUND = Discoveries()


class Examples(NamedTuple):
    """Everything that comes before the vote: the template, the first stage, and what they make of the audio."""

    takes: Consensus
    originals: copies.Copies
    frames: Int8
    proposer: Proposer
    positives: Array
    negatives: list[Negatives]
    speech: EmbeddedAudio
    suspects: Suspects


class Learnt(NamedTuple):
    template: AlignedTemplate
    word_frames: Array
    consistency: Array
    agreement: Agreement
    take_scores: Array
    """What the takes themselves score, as they were recorded. NEVER for one that the first stage lets pass."""
    suspects: Suspects

    def outcome(self, ops: Ops) -> Array:
        """[1]: an `Outcome`. Python and `enroll.onnx` both go by it."""
        deaf = is_deaf(ops, self.agreement.used, self.take_scores >= DEFAULT_SCORE)
        faults = {
            Outcome.TAKES_DIFFER: self.agreement.is_split,
            Outcome.NEGATIVE_HOLDS_KEYWORD: self.suspects.surely >= 0,
            Outcome.TAKES_UNHEARD: deaf,
        }
        return ops.take(np.array([Outcome.ENROLLED, *faults], np.int32), ops.first_of(list(faults.values())))


def _in_turn(ops: Ops, used: Array, count: int) -> Array:
    """`count` take numbers. Steps of the golden ratio share them evenly among however many takes are in use."""
    filled = ops.cumulative_sum(ops.astype(used, np.float32), 0)
    places = ((np.arange(count) + 0.5) * 0.618034 % 1).astype(np.float32)[:, None] * filled[-1]
    return ops.astype(ops.count(filled <= places, 1), np.int64)


def _match_weights(ops: Ops, frames: Int8) -> Array:
    """Weights for the aligned frames that give their mean similarity to the template."""
    return ops.reshape(dequantize(ops, frames), (-1,)) / ROWS


def gather_examples(
    network: Network,
    base: Base,
    words: copies.Words,
    present: Array,
    own: Unwanted | None,
    found: Discoveries = NOTHING_FOUND,
) -> Examples:
    ops, random = network.ops, np.random.default_rng(0)
    words, noise = retrimmed(network, words, present), base.noise
    originals = copies.originals(network, words)
    agreed = consensus(ops, words, originals, present)
    length = agreed.length_frames
    replayed = copies.variations(network, random, words, noise, _in_turn(ops, agreed.agreement.used, COPIES + DECOYS))
    if found.occurrences:
        replayed = copies.joined(network, found.occurrences, replayed)
    count = replayed.ends.shape[0] - DECOYS
    positives = copies.Copies(replayed.embedded, replayed.word_frames[:count], replayed.ends[:count])
    frames = quantize(ops, average(ops, positives.embedded.aligned(agreed.frames, length, positives.ends)))
    bank, speech = EmbeddedAudio(network, base.bank), EmbeddedAudio(network, base.calibration)
    proposer = train_proposer(ops, random, part_shares(ops, length), positives, bank, speech)

    def seen(embedded: EmbeddedAudio, curve: Array, peaks: Array) -> Array:
        return embedded.candidates(dequantize(ops, frames), length, curve, peaks)

    curve, peaks = proposer.at_ends(replayed)
    early = copies.too_early(ops, random, positives, UNFINISHED_SHARES)
    own_voice = seen(replayed.embedded, curve, ops.concat((peaks, early)))
    phrase = ops.clip((length - PHRASE_FRAMES[0]) / (PHRASE_FRAMES[1] - PHRASE_FRAMES[0]), 0.0, 1.0)
    wary = 0.0 if own is None else 1.0 if own.real is None else ops.minimum(ops.count(own.real, 0, True), 1.0)
    phrase, care = ops.maximum(phrase, wary), 1 + wary * (WARY_COST_TIMES - 1)
    wanted, suspects = own_voice[:count], NO_SUSPECTS
    negatives = [
        Negatives(seen(bank, *proposer.best(bank, BANK_NEGATIVES)), NEGATIVE_COST),
        Negatives(own_voice[count:-count], (DECOY_COST + phrase * (PHRASE_DECOY_COST - DECOY_COST)) * care),
        Negatives(own_voice[-count:], UNFINISHED_COST * care),
    ]
    if found.others:
        negatives.append(Negatives(seen(found.others.embedded, *proposer.at_ends(found.others)), FOUND_COST))
    if own is not None:
        embedded = EmbeddedAudio(network, own.frames)
        curve = proposer.curve(embedded)
        heard = (
            curve if own.real is None else ops.where(ops.concat((own.real[:HISTORY_FRAMES], own.real)), curve, NEVER)
        )
        heights, peaks = embedded.best_peaks(heard, USER_NEGATIVES)
        features, places = seen(embedded, curve, peaks), peaks - HISTORY_FRAMES
        suspects, safe = screened(ops, frames, wanted[-COPIES:], features, heights > NEVER / 2, places, own)
        negatives.append(Negatives(features, USER_COST, share=1, real=safe))
    return Examples(agreed, originals, frames, proposer, wanted, negatives, speech, suspects)


def train_vote(ops: Ops, examples: Examples) -> Layer:
    members = train_bag(ops, np.random.default_rng(1), examples.positives, COST, examples.negatives, UNIT_STEP.item())
    match = _match_weights(ops, examples.frames)[:, None] * MATCH_WEIGHT
    aligned = match.shape[0]
    return Layer(ops.concat((members.weight[:aligned] + match, members.weight[aligned:])), members.bias)


def _margins(ops: Ops, template: AlignedTemplate, features: Array) -> Array:
    weights = dequantize(ops, template.member_weights) * UNIT_STEP
    return ops.linear(ops.astype(features, np.float32), weights, template.member_bias)


def _ending(ops: Ops, examples: Examples) -> Array:
    frames, takes, originals = dequantize(ops, examples.frames), examples.takes, examples.originals
    used = ops.astype(takes.agreement.used, np.float32)[:, None]
    own = ops.sum(originals.embedded.aligned(frames, takes.length_frames, originals.ends) * frames, 2)
    copied = ops.sum(aligned_frames(ops, examples.positives, frames.shape[1]) * frames, 2)
    count = ops.sum(used, 0)
    # One or two takes fit the template that was made of them far better than the next utterance will.
    usual = ops.where(count > 2, ops.sum(own * used, 0) / count, ops.mean(copied, 0))
    return guard.ending_table(ops, usual, copied, takes.word_rows[1:])


def proposer_of(ops: Ops, template: AlignedTemplate) -> Proposer:
    return Proposer(ops, template.histogram_weights, part_shares(ops, template.length_frames), template.histogram_bias)


def median_margins(ops: Ops, template: AlignedTemplate, features: Array) -> Array:
    return median(ops, _margins(ops, template, features))


def features_at(ops: Ops, template: AlignedTemplate, embedded: EmbeddedAudio, curve: Array, peaks: Array) -> Array:
    return embedded.candidates(dequantize(ops, template.frames), template.length_frames, curve, peaks)


def median_scores(ops: Ops, template: AlignedTemplate, features: Array) -> Array:
    scores = rate_scores(ops, median_margins(ops, template, features), template.calibration)
    if template.ending is None:
        return scores
    frames = dequantize(ops, template.frames)
    aligned = aligned_frames(ops, features, frames.shape[1])
    return guard.guarded(ops, scores[:, None], aligned, frames, template.ending)[:, 0]


def proposals(ops: Ops, template: AlignedTemplate, embedded: EmbeddedAudio, count: int) -> tuple[Array, Array]:
    """Where the template's `count` best proposals in the audio are, and the median member's margin on each."""
    curve, peaks = proposer_of(ops, template).best(embedded, count)
    return peaks, median_margins(ops, template, features_at(ops, template, embedded, curve, peaks))


def _take_scores(ops: Ops, template: AlignedTemplate, takes: copies.Copies) -> Array:
    curve, peaks = proposer_of(ops, template).at_ends(takes)
    scores = median_scores(ops, template, features_at(ops, template, takes.embedded, curve, peaks))
    return ops.where(ops.take(curve, peaks) > 0, scores, NEVER)


def calibrated(ops: Ops, template: AlignedTemplate, speech: EmbeddedAudio) -> AlignedTemplate:
    margins = proposals(ops, template, speech, proposal_count(speech))[1]
    return template._replace(calibration=calibrate(ops, margins, speech.hours, VOTE_TAIL))


def with_members(template: AlignedTemplate, count: int) -> AlignedTemplate:
    """The first `count` members alone. It must be calibrated again."""

    def first(table: Int8) -> Int8:
        return Int8(table.values[:, :count], table.scale[:count])

    weights, margins = first(template.member_weights), first(template.copy_margins)
    return template._replace(member_weights=weights, member_bias=template.member_bias[:count], copy_margins=margins)


def learn(
    network: Network,
    base: Base,
    words: copies.Words,
    present: Array,
    own: Unwanted | None,
    members: int = MEMBERS,
    found: Discoveries = NOTHING_FOUND,
) -> Learnt:
    """`present` says which of `words` are takes. The tables are quantized first, so their own rates are calibrated."""
    ops, examples = network.ops, gather_examples(network, base, words, present, own, found)
    takes, proposer, bag = examples.takes, examples.proposer, train_vote(ops, examples)
    tables = (examples.frames, proposer.weights, proposer.bias, quantize(ops, bag.weight), bag.bias)
    ending = _ending(ops, examples) if network.is_guarded else None
    # The last tables are measured with the rest.
    template = AlignedTemplate.of((takes.length_frames, takes.word_rows, *tables, None, None, ending))
    margins = quantize(ops, _margins(ops, template, examples.positives[-COPIES:]))
    template = with_members(template._replace(copy_margins=margins), members)
    template = calibrated(ops, template, examples.speech)
    scores = _take_scores(ops, template, examples.originals)
    return Learnt(
        template, examples.originals.word_frames, takes.consistency, takes.agreement, scores, examples.suspects
    )
