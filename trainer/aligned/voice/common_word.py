"""Finding the keyword amid talk and noises, as what the takes have in common."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from earmark.device.encoders.network import FRAME_S, FRAME_SAMPLES, STRIDE
from earmark.device.methods.aligned.model import Network
from earmark.device.stages.features import SAMPLE_RATE
from earmark.device.stages.ops import NEVER, Array
from earmark.trainer.aligned.negatives import embeddings
from earmark.trainer.takes.reading import MAX_TAKES, Recording, spread
from earmark.trainer.takes.verdicts import MAX_WORD_S

SHORTEST_FRAMES, LONGEST_FRAMES = 12, round(MAX_WORD_S / FRAME_S)
CHANCE = 0.45
"""Unrelated speech can be warped to be nearly this alike."""
WARP_COST, PAUSE_COST = 0.06, 0.1
NOISE_LIKENESS, NOISE_WEIGHT = (0.5, 0.75), 0.1
"""One hiss or knock is much like another, so a frame counts for less as it nears them."""
AUDIBLE_SHARE, LIKE_SILENCE = 10 ** (-35 / 10), 0.6
KEPT_PAUSE_FRAMES, BREAK_FRAMES = 3, 35
VOTE_WEIGHTS = np.array([0.4, 1, 0.6, 0.35, 0.2, 0.2, 0.1, 0.1, 0.1])
"""Best match first. A word that three takes share outweighs a syllable that five do, or a cough that two do."""
MOST_SEEDS, MOST_FRAMES = 8, 3000
FOUND_SHARE, AGAIN_SHARE = 0.2, 0.6
"""Of the usual match: what a recording's best must reach, and what any further one must."""
FADING_FRAMES, QUIET_FRAMES = 8, 25


class _Stretch(NamedTuple):
    """Sound between two long pauses, with its short pauses made shorter."""

    source: int
    places: Array
    frames: Array
    is_speech: Array
    weights: Array


def _noise_frames(network: Network) -> Array:
    """What bursts of noise, from a hiss to a rumble, are encoded as. The last is silence."""
    hiss = np.random.default_rng(0).standard_normal(SAMPLE_RATE, np.float32)
    lasting = [np.arange(len(hiss)) < length_s * SAMPLE_RATE for length_s in (0.02, 0.5)]
    bursts = [np.convolve(hiss, np.ones(width) / width, "same") * on / 10 for width in (1, 4, 30) for on in lasting]
    heard = np.concatenate([*bursts, 0 * hiss]).astype(np.float32) + np.tile(hiss[::-1], len(bursts) + 1) / 2000
    return embeddings(network, heard)[: len(heard) // FRAME_SAMPLES]


def _stretches(network: Network, number: int, samples: Array, level: Array, noises: Array) -> Iterator[_Stretch]:
    frames = embeddings(network, samples)[network.shape.lag_frames :][: len(level)]
    speech = (level > AUDIBLE_SHARE * np.quantile(level[level > 0], 0.9)) & (frames @ noises[-1] < LIKE_SILENCE)
    weights = np.interp((frames @ noises.T).max(1), NOISE_LIKENESS, (1, NOISE_WEIGHT)).astype(np.float32)
    spoken = np.flatnonzero(speech)
    for run in np.split(spoken, np.flatnonzero(np.diff(spoken) > BREAK_FRAMES) + 1):
        if len(run) >= SHORTEST_FRAMES // 2:
            places = np.unique((run[:, None] + np.arange(KEPT_PAUSE_FRAMES + 1)).clip(0, run[-1]))
            yield _Stretch(number, places, frames[places], speech[places], weights[places])


def _gains(rows: _Stretch, among: Sequence[_Stretch]) -> tuple[Array, Array]:
    """[rows, columns] against all the stretches, with two barred columns before each; and where each starts."""
    blocks = []
    for other in among:
        gains = rows.frames @ other.frames.T - np.float32(CHANCE)
        gains = np.minimum(gains, gains * rows.weights[:, None])
        gains[:, ~other.is_speech] = -CHANCE / 2
        gains[~rows.is_speech] = -PAUSE_COST * np.diff(rows.places, append=0)[~rows.is_speech, None].clip(1)
        blocks += [np.full((len(gains), 2), NEVER, np.float32), gains]
    return np.concatenate(blocks, 1), np.cumsum([0, *(len(other.places) + 2 for other in among[:-1])])


def _moves(totals: Array) -> Array:
    """From the row before: one column on, the same column, or two on."""
    return np.stack([np.roll(totals, 1, -1), totals - WARP_COST, np.roll(totals, 2, -1) - WARP_COST])


def _most_shared(seed: _Stretch, others: Sequence[_Stretch]) -> tuple[float, _Stretch]:
    """The part of `seed` that the others match best. Every start is followed at once, a row at a time."""
    gains, firsts = _gains(seed, others)
    starts = np.flatnonzero(seed.is_speech)[::2]
    totals, best = np.zeros((len(starts), gains.shape[1]), np.float32), (0.0, 0, len(gains))
    for length in range(1, LONGEST_FRAMES + 1):
        if not len(starts := starts[starts + length <= len(gains)]):
            break
        totals = _moves(totals[: len(starts)]).max(0) + gains[starts + length - 1]
        votes = -np.sort(-np.maximum.reduceat(totals, firsts, 1).clip(0))[:, : len(VOTE_WEIGHTS)]
        fits = seed.places[starts + length - 1] - seed.places[starts] < LONGEST_FRAMES
        scores = votes @ VOTE_WEIGHTS[: votes.shape[1]] * fits * (length >= SHORTEST_FRAMES)
        best = max(best, (float(scores.max()), int(starts[scores.argmax()]), length))
    part = slice(best[1], best[1] + best[2])
    return best[0], _Stretch(seed.source, *(column[part] for column in seed[1:]))


def _matches(word: _Stretch, stretch: _Stretch) -> Iterator[tuple[float, int, int]]:
    """The score and the first and last frame of each place where the word is, best first."""
    gains = _gains(word, [stretch])[0]
    totals, firsts = gains[0], (columns := np.arange(gains.shape[1]))
    for row in gains[1:]:
        moves = _moves(totals)
        totals, firsts = moves.max(0) + row, firsts[columns - np.array([1, 0, 2])[moves.argmax(0)]]
    while totals[last := totals.argmax()] > 0:
        yield float(totals[last]), stretch.places[firsts[last] - 2], stretch.places[last - 2]
        totals[(columns >= firsts[last]) & (firsts <= last)] = NEVER


def _reach(level: Array, loudest: float) -> int:
    """How many frames beyond a word's edge belong to its take: its own fading end, and the quiet after that."""
    audible = level[:QUIET_FRAMES] > 3 * AUDIBLE_SHARE * loudest
    if audible[:FADING_FRAMES].all():
        return int(level[:3].argmin()) if len(level) >= FADING_FRAMES else len(level)
    quiet_from = int(audible.argmin())
    again = np.flatnonzero(audible[quiet_from:])
    return quiet_from + int(again[0]) - 1 if len(again) else len(audible)


def _cut(recording: Recording, level: Array, first: int, last: int) -> Recording:
    loudest = level[first : last + 1].max()
    start, stop = first - _reach(level[:first][::-1], loudest), last + 1 + _reach(level[last + 1 :], loudest)
    samples = recording.samples[start * FRAME_SAMPLES : stop * FRAME_SAMPLES]
    ramp = np.minimum(np.arange(len(samples)) / (0.005 * SAMPLE_RATE), 1).astype(np.float32)
    return Recording(f"{recording.label} at {first * FRAME_S:.1f} s", samples * ramp * ramp[::-1])


def common_word(network: Network, given: Sequence[tuple[Recording, Array]]) -> list[list[Recording]]:
    """For each recording and its `speech_level`, the places where it says what most of them say."""
    noises = _noise_frames(network)
    levels = [level[0, 1::STRIDE] for _, level in given]
    stretches = [
        stretch
        for number, (recording, _) in enumerate(given)
        for stretch in _stretches(network, number, recording.samples, levels[number], noises)
    ]
    short = sorted(spread(stretches, 4 * MAX_TAKES), key=lambda one: len(one.places))
    voters = short[: np.searchsorted(np.cumsum([len(one.places) for one in short]), MOST_FRAMES)]
    if len(voters) < 2:
        return [[] for _ in given]
    seeds = spread([one for one in voters if len(one.places) >= SHORTEST_FRAMES] or voters, MOST_SEEDS)
    shared = (_most_shared(seed, [one for one in voters if one is not seed]) for seed in seeds)
    word = max(shared, key=lambda found: found[0])[1]
    found = sorted(((*match, one.source) for one in stretches for match in _matches(word, one)), reverse=True)
    usual, places = np.median([score for score, *_ in found[1:4]] or [np.inf]), [list[Recording]() for _ in given]
    for score, first, last, number in found:
        if score >= usual * (AGAIN_SHARE if places[number] else FOUND_SHARE):
            places[number].append(_cut(given[number][0], levels[number], first, last))
    return places
