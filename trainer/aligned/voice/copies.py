"""The takes replayed: as they are, as other voices in other rooms, and cut up into decoys."""

from typing import NamedTuple

import numpy as np

from earmark.device.encoders.network import STRIDE
from earmark.device.formats.int8 import UNIT_STEP, Int8, unit_int8
from earmark.device.methods.aligned.alignment import HISTORY_FRAMES
from earmark.device.methods.aligned.model import Network
from earmark.device.methods.aligned.response import MAX_MARGIN_FRAMES
from earmark.device.methods.aligned.template import COPIES
from earmark.device.stages.features import compress
from earmark.device.stages.ops import Array, Ops
from earmark.trainer.aligned.embedded_audio import EmbeddedAudio
from earmark.trainer.aligned.voice.corruption import Conditions, Severity, corrupt, draw_conditions, log_uniform
from earmark.trainer.base.base_file import NOISE_HOPS

COPY_HOPS = 320
TAIL_HOPS = 56
"""After the word: room for its margin, the encoder's lag and the wait for a peak."""
PIECE_COPIES = 4
SEVERITY = Severity(
    warp=(0.93, 1.08),
    tempo=(0.82, 1.2),
    snr_db=(8, 32),
    gain_db=(-15, 5),
    ripple_db=2,
    echo_share=0.3,
    echo_db=(-8, 9),
    decay_s=(0.3, 1.0),
)
DECOY_TURNS = (0, 1, 0, 2, 0, 3, 0, 4, 1, 5, 0, 1)
"""Which kind each decoy is. A phrase's first part alone is the likeliest to be said, and to fire."""
MARGIN_SHARE = 0.08

_HOPS_AFTER_WORD = np.arange(COPY_HOPS, dtype=np.float32) - (COPY_HOPS - TAIL_HOPS)


class Use(NamedTuple):
    """How the keyword will be said. Learnt amid speech, it is missed more when said alone, most of all in echo."""

    in_speech_share: float
    """Of the copies, those with speech right before the word; and as many, after it."""
    shortest_template_frames: int


ALONE, IN_SENTENCES = Use(0.2, 22), Use(0.8, 12)


class Words(NamedTuple):
    """Power spectra of takes, [takes, hops, bins], and their loudness, with a silent hop at each end.

    `kept` is 0 for hops that count as silence. `start` and `end` are the word's place in each, in hops.
    """

    spectra: Array
    kept: Array
    level: Array
    start: Array
    end: Array
    use: Use = ALONE


class Copies(NamedTuple):
    embedded: EmbeddedAudio
    word_frames: Array
    ends: Array
    """Where the template's last row falls on the embedded audio, for each copy."""


def margin_frames(ops: Ops, use: Use, word_frames: Array) -> Array:
    """How much a template takes in on each side of the word. A short word needs its faint edges the most."""
    wanted = ops.maximum(word_frames * MARGIN_SHARE, (use.shortest_template_frames - word_frames) / 2)
    return ops.minimum(wanted, float(MAX_MARGIN_FRAMES))


def _phase(words: Words, ops: Ops, takes: Array, tempo: Array) -> tuple[Array, Array]:
    """For each hop of each copy, how far through its word it is (0 to 1); and the word's length in frames."""
    hops = ops.maximum(ops.take(words.end - words.start, takes), 4.0) / tempo
    return 1 + _HOPS_AFTER_WORD / hops[:, None], hops / STRIDE


def _played(words: Words, ops: Ops, takes: Array, phase: Array) -> Array:
    _, hops, bins = words.spectra.shape
    start, end = ops.take(words.start, takes)[:, None], ops.take(words.end, takes)[:, None]
    source = ops.astype(ops.clip(ops.round(start + phase * (end - start)), 0.0, hops - 1.0), np.int64)
    source = source + takes[:, None] * hops
    source = source * ops.astype(ops.take(ops.reshape(words.kept, (-1,)), source), np.int64)
    return ops.take(ops.reshape(words.spectra, (-1, bins)), source)


def encoded(network: Network, mel_power: Array) -> Array:
    """[batch, hops, bands] to the embeddings of each, from a blank state, end to end."""
    state = network.shape.blank_state(network.front.bands, mel_power.shape[0])
    frames = network.embed(state, compress(network.ops, network.front, mel_power))[1]
    return network.ops.reshape(frames, (-1, network.shape.outputs))


def _copies(network: Network, use: Use, frames: Array | Int8, word_frames: Array) -> Copies:
    ops = network.ops
    last = np.arange(word_frames.shape[0]) * (COPY_HOPS // STRIDE) + (COPY_HOPS - TAIL_HOPS) // STRIDE
    margin = ops.astype(ops.round(margin_frames(ops, use, word_frames)), np.int64)
    return Copies(
        EmbeddedAudio(network, frames), word_frames, margin + (last + HISTORY_FRAMES + network.shape.lag_frames - 1)
    )


def joined(network: Network, first: Copies, second: Copies) -> Copies:
    ops = network.ops
    frames = [
        unit_int8(ops, one.embedded.at(np.arange(HISTORY_FRAMES, one.embedded.length))) for one in (first, second)
    ]
    ends = ops.concat((first.ends, second.ends + frames[0].shape[0]))
    embedded = EmbeddedAudio(network, Int8(ops.concat(frames), UNIT_STEP))
    return Copies(embedded, ops.concat((first.word_frames, second.word_frames)), ends)


def draw_batches(random: np.random.Generator, network: Network, noise: Int8, batches: int, size: int) -> list[Array]:
    """The draws for `corrupted`, with a row for each batch."""
    conditions = [draw_conditions(random, network.front, SEVERITY, size) for _ in range(batches)]
    noise_starts = random.integers(len(noise.values), size=(batches, size, 1))
    return [noise_starts, *(np.stack(rows) for rows in zip(*conditions, strict=True))]


def corrupted(network: Network, spectra: Array, noise: Int8, noise_start: Array, *conditions: Array) -> Array:
    """The mel power of a batch of spectra, each in its own room and noise."""
    ops, into_clip = network.ops, noise_start % NOISE_HOPS
    hops = noise_start - into_clip + (into_clip + np.arange(spectra.shape[-2])) % NOISE_HOPS
    noises = ops.exp(ops.dequantize(ops.take(noise.values, hops), noise.scale))
    return corrupt(ops, network.front, Conditions(*conditions), spectra, noises)


def _replayed(
    network: Network, random: np.random.Generator, words: Words, noise: Int8, takes: Array, phase: Array
) -> Int8:
    ops, batches = network.ops, takes.shape[0] // PIECE_COPIES

    def replay(own_takes: Array, own_phase: Array, *draws: Array) -> Array:
        power = corrupted(network, _played(words, ops, own_takes, own_phase), noise, *draws)
        return unit_int8(ops, encoded(network, power))

    pieces = ops.reshape(takes, (batches, -1)), ops.reshape(phase, (batches, PIECE_COPIES, -1))
    frames = ops.map(replay, *pieces, *draw_batches(random, network, noise, batches, PIECE_COPIES))
    return Int8(ops.reshape(frames, (-1, network.shape.outputs)), UNIT_STEP)


def originals(network: Network, words: Words) -> Copies:
    takes = np.arange(words.spectra.shape[0])
    phase, word_frames = _phase(words, network.ops, takes, 1.0)

    def play(take: Array, own_phase: Array) -> Array:
        return encoded(network, _played(words, network.ops, take, own_phase) @ network.filters)

    frames = network.ops.map(play, takes[:, None], phase[:, None])
    return _copies(network, words.use, network.ops.reshape(frames, (-1, network.shape.outputs)), word_frames)


def too_early(ops: Ops, random: np.random.Generator, copies: Copies, shares: tuple[float, float]) -> Array:
    """For each copy, a position before its end by a share of the word, and by at least 200 ms."""
    drawn = random.uniform(*shares, copies.ends.shape[0]).astype(np.float32)
    return copies.ends - ops.astype(ops.maximum(copies.word_frames * drawn, 10.0), np.int64)


def _fraction(ops: Ops, x: Array) -> Array:
    return x - ops.round(x - 0.5)


def _in_speech(ops: Ops, random: np.random.Generator, share: float, phase: Array) -> Array:
    """Some copies have speech right before or after: the same word, backwards."""
    before, after = random.random((2, phase.shape[0], 1)) < share
    other_speech = _fraction(ops, random.random((phase.shape[0], 1), np.float32) - phase)
    return ops.where(((phase < 0) & before) | ((phase > 1) & after), other_speech, phase)


def _decoys(ops: Ops, random: np.random.Generator, phase: Array) -> Array:
    """What is not the keyword, in the user's own voice: its halves alone, swapped, repeated or backwards."""
    count = phase.shape[0]
    cut = random.uniform(0.35, 0.7, (count, 1)).astype(np.float32)
    inside, early = (phase >= 0) & (phase <= 1), phase < cut
    kinds = [
        ops.where(early, phase, phase + (1 - cut)),
        ops.where(early, phase - cut, phase),
        ops.where(inside, _fraction(ops, phase + cut), phase),
        ops.where(inside & ~early, phase - cut, phase),
        ops.where(inside & early, phase + (1 - cut), phase),
        1 - phase,
    ]
    return ops.take(ops.concat(kinds), np.resize(DECOY_TURNS, count) * count + np.arange(count))


def variations(network: Network, random: np.random.Generator, words: Words, noise: Int8, takes: Array) -> Copies:
    """A corrupted copy of each of `takes`. The first `COPIES` are the keyword, and the rest are decoys."""
    ops, tempo = network.ops, log_uniform(random, SEVERITY.tempo, takes.shape[0]).astype(np.float32)
    phase, word_frames = _phase(words, ops, takes, tempo)
    keyword = _in_speech(ops, random, words.use.in_speech_share, phase[:COPIES])
    phase = ops.concat((keyword, _decoys(ops, random, phase[COPIES:])))
    return _copies(network, words.use, _replayed(network, random, words, noise, takes, phase), word_frames)
