"""The default method: a base's embeddings, compared by their cosine, under subsequence DTW."""

from collections.abc import Iterable, Iterator
from functools import partial

import numpy as np

from earmark.audio.decoding import Samples
from earmark.device.encoders.network import FRAME_S
from earmark.device.formats.int8 import UNIT_STEP, Int8, dequantize, unit_int8
from earmark.device.methods.aligned.model import AlignedModel, Network
from earmark.device.stages.ops import NUMPY, Array
from earmark.search.matching.search_method import Encoder, SearchMethod
from earmark.search.matching.warping import Subsequence
from earmark.trainer.aligned.embedded_audio import PIECE_FRAMES
from earmark.trainer.aligned.negatives import encoded_stream
from earmark.trainer.aligned.voice.consensus import average
from earmark.trainer.base.base_file import Base
from earmark.trainer.enrol.calibration import GAUSSIAN, LOW_RANKS, calibrate

NAME = "embedding"
TAIL_SLOPE = 0.53
"""How fast false margins rise with the deviations of `calibration`'s Gaussian tail, over the fourth root of the query's
frames. It is a little above the median, for queries of 0.3 to 2.4 s."""


class Embeddings:
    frame_s, warp = FRAME_S, Subsequence()

    def searched(self, stored: Array) -> Array:
        return np.arange(len(stored))

    def frames(self, stored: Array) -> Array:
        frames = stored.astype(np.float32)
        frames *= UNIT_STEP.item()
        return frames

    def similarity(self, rows: Array, frames: Array) -> Array:
        return rows @ frames.T

    def average(self, aligned: Array) -> Array:
        return average(NUMPY, aligned)


def _encoded(model: AlignedModel, pieces: Iterable[Samples]) -> Iterator[Array]:
    lag, late = model.shape.lag_frames, encoded_stream(Network(NUMPY, model), pieces)
    held = next(late)[lag:]
    for frames in late:
        yield unit_int8(NUMPY, held)
        held = frames
    # What is held is the closing pause, which starts with the end of the recording.
    yield unit_int8(NUMPY, held[:lag])


def encoder(base: Base) -> Encoder:
    return partial(_encoded, base.model)


def _stored(table: Int8) -> Array:
    """A piece at a time, as the floats would be the largest thing in a search."""
    pieces = (
        Int8(values, table.scale) for values in np.array_split(table.values, len(table.values) // PIECE_FRAMES + 1)
    )
    return np.concatenate([unit_int8(NUMPY, dequantize(NUMPY, piece).clip(-1, 1)) for piece in pieces])


def _calibrated(margins: Array, hours: float, rows: int) -> Array:
    """A word of everyday speech may well be in the base's, where it takes the best ranks and would hide itself. So
    those ranks give way to a tail of the usual slope, from the level of the middle ranks."""
    ranked = np.sort(margins)[::-1]
    deviations = np.sqrt(np.log(GAUSSIAN.trials_per_hour * hours / np.arange(0.55, LOW_RANKS[-1])))
    tail = ranked[LOW_RANKS - 1].mean() + TAIL_SLOPE / rows**0.25 * (deviations - deviations[LOW_RANKS - 1].mean())
    ranked[: len(tail)] = tail
    return calibrate(NUMPY, ranked, hours)


def method(base: Base) -> SearchMethod:
    speech, bank = _stored(base.calibration), _stored(base.bank)
    return SearchMethod(Embeddings(), encoder(base), speech, _calibrated, bank, base.model.id, passes=2, edge_frames=1)
