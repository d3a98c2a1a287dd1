"""Audio as the histogram spotter hears it: a GMM label for every 10 ms, in pieces between pauses."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np

from earmark.audio.decoding import Samples
from earmark.device.methods.histogram import pauses
from earmark.device.methods.histogram.classifier import MAX_WINDOW_HOPS
from earmark.device.methods.histogram.model import TICK_HOPS, FrontState, HistogramModel, Labeller, features
from earmark.device.stages.features import HOP_SAMPLES, SAMPLE_RATE
from earmark.device.stages.mfcc import DELTA_REACH
from earmark.device.stages.ops import NUMPY, Array

TICK_SAMPLES = TICK_HOPS * HOP_SAMPLES
LEAD_HOPS = MAX_WINDOW_HOPS
"""A sentence is its labels with this many before them, which its first windows reach back into."""
_ENDING = np.zeros((pauses.PAUSE_TICKS + 1) * TICK_SAMPLES, np.float32)


class Heard(NamedTuple):
    labels: Array
    """int16. They lag the audio by `DELTA_REACH` hops."""
    pieces: Array
    """[count, 2]: the hops at which each starts and stops."""

    def between(self, start_s: float, stop_s: float) -> Array:
        """The labels of a word."""
        start, stop = (round(time_s * SAMPLE_RATE / HOP_SAMPLES) + DELTA_REACH for time_s in (start_s, stop_s))
        return self.labels[start : max(stop, start + 1)]

    def _with_lead(self, start: int, stop: int) -> Array:
        return self.labels.take(np.arange(start - LEAD_HOPS, stop), mode="clip")

    def sentences(self) -> list[Array]:
        """One for each piece, as a Spotter would judge them."""
        return [self._with_lead(start, stop) for start, stop in self.pieces.tolist()]

    def sentence(self) -> Array:
        """All the speech as one, or everything if no part stands out as speech."""
        start, stop = (self.pieces[0, 0], self.pieces[-1, 1]) if len(self.pieces) else (0, len(self.labels))
        return self._with_lead(start, stop)


def feature_stream(audio: Iterable[Samples]) -> Iterator[tuple[Array, Array]]:
    """The MFCCs and the speech flags of each part of one recording. Only the last part need not be whole ticks."""
    past = FrontState()
    for samples in audio:
        past, rows, speech = features(NUMPY, past, np.pad(samples, (0, -len(samples) % TICK_SAMPLES)))
        yield rows, speech[:, 0]


def _pieces(speech: Array) -> Iterator[tuple[int, int]]:
    age = quiet = np.zeros((), np.float32)
    for tick, flag in enumerate(speech, 1):
        age, quiet, length = pauses.advance(NUMPY, age, quiet, flag)
        if length:
            yield (tick - int(length)) * TICK_HOPS, tick * TICK_HOPS


def hear(model: HistogramModel, audio: Iterable[Samples] | Samples) -> Heard:
    """One recording, whole or in the parts that `decode_stream` gives, and the silence that a flush adds."""
    label, labels, speech = Labeller(NUMPY, model), [], []
    for rows, flags in feature_stream(chain([audio] if isinstance(audio, np.ndarray) else audio, [_ENDING])):
        labels.append(label(rows).astype(np.int16))
        speech.append(flags)
    return Heard(np.concatenate(labels), np.array(list(_pieces(np.concatenate(speech))), np.int64).reshape(-1, 2))
