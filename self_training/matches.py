"""Where a keyword's templates match: in hours of audio, and within each of some clips."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from earmark.audio.decoding import Samples
from earmark.device.encoders.network import FRAME_S
from earmark.device.formats.int8 import UNIT_STEP, Int8, dequantize, unit_int8
from earmark.device.methods.aligned.alignment import HISTORY_FRAMES
from earmark.device.methods.aligned.model import Network
from earmark.device.methods.aligned.template import AlignedTemplate
from earmark.device.stages.features import SAMPLE_RATE
from earmark.device.stages.ops import NUMPY, Array
from earmark.self_training.clips import Best, Block, Clip
from earmark.trainer.aligned.embedded_audio import EmbeddedAudio
from earmark.trainer.aligned.learning import features_at, median_scores, proposer_of
from earmark.trainer.aligned.negatives import embeddings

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


def encode_blocks(network: Network, blocks: Iterable[Block]) -> Iterator[tuple[Block, EmbeddedAudio]]:
    return ((block, embedded_together(network, [encode(network, block.samples)])) for block in blocks)


def embedded_together(network: Network, recordings: Sequence[Array]) -> EmbeddedAudio:
    return EmbeddedAudio(network, Int8(np.concatenate(recordings), UNIT_STEP))


def _judged(template: AlignedTemplate, embedded: EmbeddedAudio, curve: Array, peaks: Array) -> Matches:
    features = features_at(NUMPY, template, embedded, curve, peaks)
    return Matches(median_scores(NUMPY, template, features), features, peaks, curve[peaks] > 0)


def paths_of(template: AlignedTemplate, embedded: EmbeddedAudio, peaks: Array) -> Array:
    return embedded.paths(dequantize(NUMPY, template.frames), template.length_frames, peaks)


def best_in_each(network: Network, template: AlignedTemplate, clips: Sequence[Array]) -> Matches:
    """The best match in each encoded clip. Its peak is a position on `embedded_together` them."""
    embedded = embedded_together(network, clips)
    curve = proposer_of(NUMPY, template).curve(embedded)
    ranked = embedded.best_peaks(curve, embedded.length)[1]
    owners = np.searchsorted(np.cumsum([len(clip) for clip in clips]), ranked - HISTORY_FRAMES, "right")
    peaks = ranked[np.argsort(owners, kind="stable")]
    firsts = np.searchsorted(np.sort(owners), np.arange(len(clips)))
    matches = _judged(template, embedded, curve, peaks[(firsts[:, None] + np.arange(PEAKS_PER_CLIP)).ravel()])
    return matches.at(np.arange(len(clips)) * PEAKS_PER_CLIP + matches.scores.reshape(len(clips), -1).argmax(1))


def best_scores(network: Network, templates: Sequence[AlignedTemplate], clips: Sequence[Array]) -> Array:
    """[templates, clips]"""
    if not clips:
        return np.zeros((len(templates), 0))
    return np.stack([best_in_each(network, template, clips).scores for template in templates])


def spans(network: Network, template: AlignedTemplate, embedded: EmbeddedAudio) -> Iterator[Span]:
    """Everything that the first stage proposes."""
    curve = proposer_of(NUMPY, template).curve(embedded)
    heights, peaks = embedded.best_peaks(curve, int(embedded.hours * 3600 * PEAKS_PER_S) + 1)
    if len(peaks := peaks[heights > 0]):
        edges = paths_of(template, embedded, peaks)[:, template.word_rows.astype(int)]
        times_s = (edges - HISTORY_FRAMES - network.shape.lag_frames + [0, 1]) * FRAME_S
        yield from map(Span, _judged(template, embedded, curve, peaks).scores.tolist(), *times_s.T.tolist())


def _events(found: Iterable[Span]) -> list[Span]:
    kept: list[Span] = []
    for span in sorted(found, reverse=True):
        if all(max(span.start_s - one.end_s, one.start_s - span.end_s) > SAME_EVENT_S for one in kept):
            kept.append(span)
    return kept


def candidates(
    network: Network, templates: Sequence[AlignedTemplate], encoded: Iterable[tuple[Block, EmbeddedAudio]]
) -> list[Clip]:
    """The places that are most like the keyword, best first."""
    best = Best[Clip](CANDIDATES)
    for block, embedded in encoded:
        for span in _events(span for template in templates for span in spans(network, template, embedded)):
            if block.owns(span.end_s) and span.end_s > 0 and span.start_s < len(block.samples) / SAMPLE_RATE:
                best.add(span.score, block.clip(span.start_s, span.end_s))
    return best.ranked()
