"""Where a keyword's templates match: in hours of audio, and within each of some clips."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from earmark.device.alignment import HISTORY_FRAMES
from earmark.device.encoder import FRAME_S
from earmark.device.features import SAMPLE_RATE
from earmark.device.int8 import UNIT_STEP, Int8, dequantize, unit_int8
from earmark.device.model import Network
from earmark.device.ops import NUMPY, Array
from earmark.device.template import Template
from earmark.search.improve_clips import Best, Block, Clip
from earmark.trainer.decoding import Samples
from earmark.trainer.learning import features_at, median_scores, proposer_of
from earmark.trainer.negatives import embeddings
from earmark.trainer.reel import Reel

CANDIDATES = 300
PEAKS_PER_S = 3
PEAKS_PER_CLIP = 2
SAME_EVENT_S = 0.4
"""Matches with less than this between them are one candidate."""


class Matches(NamedTuple):
    scores: Array
    features: Array
    """What the members see of each."""
    peaks: Array
    proposed: Array
    """Whether the first stage would let it through."""

    def at(self, rows: Array) -> Matches:
        return Matches(*(column[rows] for column in self))


class Span(NamedTuple):
    score: float
    start_s: float
    end_s: float


def encode(network: Network, samples: Samples) -> Array:
    """The embeddings of a recording and of a pause after it, in steps of `UNIT_STEP`."""
    return unit_int8(NUMPY, embeddings(network, samples))


def encode_blocks(network: Network, blocks: Iterable[Block]) -> Iterator[tuple[Block, Reel]]:
    return ((block, reel_of(network, [encode(network, block.samples)])) for block in blocks)


def reel_of(network: Network, recordings: Sequence[Array]) -> Reel:
    return Reel(network, Int8(np.concatenate(recordings), UNIT_STEP))


def _judged(template: Template, reel: Reel, curve: Array, peaks: Array) -> Matches:
    features = features_at(NUMPY, template, reel, curve, peaks)
    return Matches(median_scores(NUMPY, template, features), features, peaks, curve[peaks] > 0)


def paths_of(template: Template, reel: Reel, peaks: Array) -> Array:
    return reel.paths(dequantize(NUMPY, template.frames), template.length_frames, peaks)


def best_in_each(network: Network, template: Template, clips: Sequence[Array]) -> Matches:
    """The best match in each encoded clip. Its peak is a position on `reel_of` them."""
    reel = reel_of(network, clips)
    curve = proposer_of(NUMPY, template).curve(reel)
    ranked = reel.best_peaks(curve, reel.length)[1]
    owners = np.searchsorted(np.cumsum([len(clip) for clip in clips]), ranked - HISTORY_FRAMES, "right")
    peaks = ranked[np.argsort(owners, kind="stable")]
    firsts = np.searchsorted(np.sort(owners), np.arange(len(clips)))
    matches = _judged(template, reel, curve, peaks[(firsts[:, None] + np.arange(PEAKS_PER_CLIP)).ravel()])
    return matches.at(np.arange(len(clips)) * PEAKS_PER_CLIP + matches.scores.reshape(len(clips), -1).argmax(1))


def best_scores(network: Network, templates: Sequence[Template], clips: Sequence[Array]) -> Array:
    """[templates, clips]"""
    if not clips:
        return np.zeros((len(templates), 0))
    return np.stack([best_in_each(network, template, clips).scores for template in templates])


def spans(network: Network, template: Template, reel: Reel) -> Iterator[Span]:
    """Everything that the first stage proposes."""
    curve = proposer_of(NUMPY, template).curve(reel)
    heights, peaks = reel.best_peaks(curve, int(reel.hours * 3600 * PEAKS_PER_S) + 1)
    if len(peaks := peaks[heights > 0]):
        edges = paths_of(template, reel, peaks)[:, template.word_rows.astype(int)]
        times_s = (edges - HISTORY_FRAMES - network.shape.lag_frames + [0, 1]) * FRAME_S
        yield from map(Span, _judged(template, reel, curve, peaks).scores.tolist(), *times_s.T.tolist())


def _events(found: Iterable[Span]) -> list[Span]:
    kept: list[Span] = []
    for span in sorted(found, reverse=True):
        if all(max(span.start_s - one.end_s, one.start_s - span.end_s) > SAME_EVENT_S for one in kept):
            kept.append(span)
    return kept


def candidates(network: Network, templates: Sequence[Template], encoded: Iterable[tuple[Block, Reel]]) -> list[Clip]:
    """The places that are most like the keyword, best first."""
    best = Best[Clip](CANDIDATES)
    for block, reel in encoded:
        for span in _events(span for template in templates for span in spans(network, template, reel)):
            if block.owns(span.end_s) and span.end_s > 0 and span.start_s < len(block.samples) / SAMPLE_RATE:
                best.add(span.score, block.clip(span.start_s, span.end_s))
    return best.ranked()
