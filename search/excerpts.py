"""Cutting spans out of a recording of any length."""

from collections.abc import Iterable, Iterator

import numpy as np

from earmark.device.features import SAMPLE_RATE
from earmark.device.files import StrPath
from earmark.trainer.decoding import Samples, decode_stream


def excerpts(file: StrPath, spans_s: Iterable[tuple[float, float]]) -> Iterator[Samples]:
    """The spans must come in the order of their starts. The file is decoded once, as a seek need not be exact."""
    pieces, held, first = decode_stream(file), np.zeros(0, np.float32), 0
    for span in spans_s:
        start, stop = (max(round(edge * SAMPLE_RATE), 0) for edge in span)
        while first + len(held) < stop and (piece := next(pieces, None)) is not None:
            passed = min(start - first, len(held))
            held, first = np.concatenate((held[passed:], piece)), first + passed
        yield held[start - first : stop - first]
