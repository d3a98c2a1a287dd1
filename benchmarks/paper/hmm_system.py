"""The HMM baselines, on the very MFCCs that the histogram spotter hears."""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from benchmarks.paper.systems import Clip, Take, Takes
from earmark.device.stages.features import HOP_SAMPLES, SAMPLE_RATE
from earmark.device.stages.mfcc import DELTA_REACH
from earmark.device.stages.ops import Array
from earmark.evaluate.hmm import Garbage
from earmark.evaluate.hmm_baselines import GARBAGE, HmmClassifier, HmmSpotter, Sentence
from earmark.trainer.histogram.labels import feature_stream


def _frames(clip: Clip) -> Array:
    rows, _ = next(feature_stream([np.pad(clip.samples, (0, DELTA_REACH * HOP_SAMPLES))]))
    return rows[DELTA_REACH:][: len(clip.samples) // HOP_SAMPLES]


def _words(frames: Callable[[Clip], Array], takes: Sequence[Take]) -> list[Array]:
    hops = (np.rint(np.array(take.span_s) * SAMPLE_RATE / HOP_SAMPLES).astype(int) for take in takes)
    return [frames(take.sentence)[start:stop] for take, (start, stop) in zip(takes, hops, strict=True)]


class Hmms:
    threshold = 0.0

    def spot(self, sets: Sequence[Takes], negatives: Sequence[Clip], tests: Sequence[Clip]) -> list[Array]:
        frames = cache(_frames)
        garbage = Garbage(list(map(frames, negatives)), GARBAGE)

        @cache
        def heard(clip: Clip) -> Sentence:
            return Sentence.heard(frames(clip), garbage)

        def spotter(takes: Takes) -> HmmSpotter:
            words = {name: _words(frames, own) for name, own in takes.items()}
            positives = {name: [heard(take.sentence) for take in own] for name, own in takes.items()}
            return HmmSpotter(words, positives, list(map(heard, negatives)))

        return [spotter(takes).scores(list(map(heard, tests))) for takes in sets]

    def classify(self, takes: Takes, tests: Sequence[Take]) -> list[str]:
        frames = cache(_frames)
        classifier = HmmClassifier({name: _words(frames, own) for name, own in takes.items()})
        return classifier.classify(_words(frames, tests))
