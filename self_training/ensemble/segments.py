"""The published ensemble's segments: an SVM, trained on the audio's own loudest and quietest frames, finds speech."""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from earmark.audio.decoding import Samples
from earmark.device.stages.ops import Array
from earmark.search.segment_features import ENERGY, WINDOWS_S, frame_features, window_statistics
from earmark.self_training.clips import Block, Clip
from earmark.trainer.takes.verdicts import HOPS_PER_S, MAX_WORD_S

EXTREME_SHARE, MOST_EXAMPLES = 0.1, 200
SMOOTHING_HOPS, PAUSE_HOPS, SHORTEST_HOPS = 11, 20, 15


class Segment(NamedTuple):
    clip: Clip
    features: Array
    """[windows, 68]"""


def _is_speech(frames: Array) -> Array:
    extreme = max(int(EXTREME_SHARE * len(frames)), 1)
    ranks = np.linspace(0, extreme - 1, min(extreme, MOST_EXAMPLES)).astype(int)
    examples = frames[np.argsort(frames[:, ENERGY])[np.concatenate([ranks, -1 - ranks])]]
    scaler, svm = StandardScaler(), SVC(kernel="linear")
    margins = make_pipeline(scaler, svm).fit(examples, np.repeat([0, 1], len(ranks))).decision_function(frames)
    edged = np.pad(margins.clip(-1, 1), SMOOTHING_HOPS // 2, "edge")
    return np.convolve(edged, np.ones(SMOOTHING_HOPS), "valid") > 0


def speech_spans(frames: Array) -> Iterator[tuple[int, int]]:
    """The first hop of each segment and the one after its last. Speech too long for a keyword is cut evenly."""
    hops = np.flatnonzero(_is_speech(frames))
    for run in np.split(hops, np.flatnonzero(np.diff(hops) > PAUSE_HOPS) + 1):
        if len(run) >= SHORTEST_HOPS:
            pieces = 1 + int((run[-1] - run[0]) / (MAX_WORD_S * HOPS_PER_S))
            edges = np.linspace(run[0], run[-1] + 1, pieces + 1).astype(int).tolist()
            yield from pairwise(edges)


def _described(frames: Array) -> Array:
    return np.stack([window_statistics(frames, window_s) for window_s in WINDOWS_S])


def segments(blocks: Iterable[Block]) -> Iterator[Segment]:
    for block in blocks:
        frames = frame_features(block.samples)
        for start, stop in speech_spans(frames):
            if block.owns(stop / HOPS_PER_S):
                yield Segment(block.clip(start / HOPS_PER_S, stop / HOPS_PER_S), _described(frames[start:stop]))


def middle_segment(samples: Samples) -> Array:
    """[windows, 68] of the segment nearest the middle of a take or a clip, or else of all of it."""
    frames = frame_features(samples)
    start, stop = min(speech_spans(frames), key=lambda span: abs(sum(span) - len(frames)), default=(0, len(frames)))
    return _described(frames[start:stop])
