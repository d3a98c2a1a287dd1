"""Cutting spans out of a recording of any length."""

from collections.abc import Iterable, Iterator

import numpy as np

from earmark.audio.decoding import Samples
from earmark.device.stages.features import SAMPLE_RATE


def excerpts(pieces: Iterator[Samples], spans_s: Iterable[tuple[float, float]]) -> Iterator[Samples]:
    """The spans must come in the order of their starts. The recording is decoded once, as a seek need not be exact."""
    held, first = np.zeros(0, np.float32), 0
    for span in spans_s:
        start, stop = (max(round(edge * SAMPLE_RATE), 0) for edge in span)
        while first + len(held) < stop and (piece := next(pieces, None)) is not None:
            passed = min(start - first, len(held))
            held, first = np.concatenate((held[passed:], piece)), first + passed
        yield held[start - first : stop - first].copy()
