"""The user's own negatives, encoded for enrolment to search."""

from bisect import bisect
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, chain, islice
from typing import NamedTuple

import numpy as np

from earmark.audio.decoding import PIECE_S, Samples
from earmark.audio.sources import Sources, streams
from earmark.device.encoders.network import FRAME_S, FRAME_SAMPLES
from earmark.device.errors import EarmarkError
from earmark.device.formats.int8 import UNIT_STEP, Int8, unit_int8
from earmark.device.methods.aligned.model import Network
from earmark.device.stages.features import SAMPLE_RATE, compress, mel_power
from earmark.device.stages.ops import NUMPY, Array
from earmark.trainer.aligned.screening import Unwanted
from earmark.trainer.aligned.voice.copies import draw_batches
from earmark.trainer.aligned.voice.words import CLIP_COPIES, clip_frames
from earmark.trainer.base.base_file import Base

MAX_HOURS = 10
CLIP_S = 6
"""A recording this short is taken for one mistaken word, and is learnt in other rooms and noise too."""
MAX_COPIED_CLIPS = 100
_PAUSE = np.zeros(25 * FRAME_SAMPLES, np.float32)


class Negative(NamedTuple):
    """A recording, or a piece of a long one, as embeddings in steps of `UNIT_STEP`."""

    label: str
    frames: Array
    copies: int = 0
    """So many corrupted copies of it follow it in `frames`."""
    start_s: float | None = None
    """Where it starts, if it is a piece of a long recording."""


def joined(negatives: Sequence[Negative]) -> Unwanted | None:
    if not negatives:
        return None
    as_recorded = np.concatenate([np.arange(len(one.frames)) < len(one.frames) / (1 + one.copies) for one in negatives])
    unchosen = np.concatenate([np.full(len(one.frames), one.start_s is not None) for one in negatives])
    frames = Int8(np.concatenate([one.frames for one in negatives]), UNIT_STEP)
    return Unwanted(frames, as_recorded, unchosen=unchosen if unchosen.any() else None)


def index_at(negatives: Sequence[Negative], frame: int) -> int:
    return bisect(list(accumulate(len(one.frames) for one in negatives[:-1])), frame)


def place_at(negatives: Sequence[Negative], frame: int) -> str:
    one = negatives[index := index_at(negatives, frame)]
    into_s = (frame - sum(len(earlier.frames) for earlier in negatives[:index])) * FRAME_S
    return one.label if one.start_s is None else f"{one.label} near {one.start_s + into_s:.0f} s"


def padded(samples: Samples) -> Samples:
    return np.pad(samples, (0, -len(samples) % FRAME_SAMPLES))


def encoded_stream(network: Network, pieces: Iterable[Samples]) -> Iterator[Array]:
    """The embeddings of each piece of one recording, then of a pause."""
    front = network.front
    past, state = front.silence(), network.shape.blank_state(front.bands)
    for piece in chain(pieces, [_PAUSE]):
        past, power = mel_power(NUMPY, front, past, padded(piece))
        state, frames = network.embed(state, compress(NUMPY, front, power))
        yield frames


def embeddings(network: Network, samples: Samples) -> Array:
    """Of a whole recording, and of a pause after it."""
    step = PIECE_S * SAMPLE_RATE
    return np.concatenate(
        list(encoded_stream(network, (samples[at : at + step] for at in range(0, len(samples), step))))
    )


def _encoded(network: Network, base: Base, sources: Sources, rate: int) -> Iterator[Negative]:
    noise, clips = base.noise, 0
    draws = draw_batches(np.random.default_rng(0), network, noise, MAX_COPIED_CLIPS, CLIP_COPIES)
    for label, pieces in streams(sources, rate, "negative"):
        head = list(islice(pieces, 2))
        is_clip = len(head) == 1 and len(head[0]) <= CLIP_S * SAMPLE_RATE
        if is_clip and clips < MAX_COPIED_CLIPS:
            frames = clip_frames(network, padded(head[0]), noise, *(draw[clips] for draw in draws))
            yield Negative(label, unit_int8(NUMPY, frames), CLIP_COPIES)
            clips += 1
        else:
            for number, frames in enumerate(encoded_stream(network, chain(head, pieces))):
                yield Negative(label, unit_int8(NUMPY, frames), 0, None if is_clip else number * PIECE_S)


def encode_negatives(network: Network, base: Base, sources: Sources, rate: int) -> list[Negative]:
    negatives, frames = [], 0
    for one in _encoded(network, base, sources, rate):
        negatives.append(one)
        if (frames := frames + len(one.frames)) * FRAME_S > MAX_HOURS * 3600:
            raise EarmarkError(f"{one.label}: takes the negatives past the limit of {MAX_HOURS} hours; give fewer")
    return negatives
