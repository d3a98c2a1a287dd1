"""From what the user gave as a query to examples: the frames of the word alone."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from earmark.device.alignment import ROWS
from earmark.device.errors import EarmarkError
from earmark.device.features import SAMPLE_RATE, FrontEnd, mel_power
from earmark.device.int8 import dequantize
from earmark.device.keyword import Keyword
from earmark.device.ops import NUMPY, Array
from earmark.search.examples import stretched
from earmark.search.excerpts import excerpts
from earmark.search.hits import Hit
from earmark.search.method import Method
from earmark.search.shards import MAX_QUERY_S
from earmark.trainer.audio import Source, clock_seconds, each_source
from earmark.trainer.decoding import Samples
from earmark.trainer.negatives import padded
from earmark.trainer.takes import read_takes
from earmark.trainer.trimming import loudness, main_utterance, strong, word_spans
from earmark.trainer.verdicts import FAINT_RMS, HOPS_PER_S

MIN_QUERY_S, MAX_EXAMPLES = 0.1, 20
CONTEXT_S = 1
"""The encoder hears this much on each side of a span, as it did when it encoded the archive."""
_TIME = r"(?:\d{1,4}:){0,2}(?:\d{1,9}\.?\d*|\.\d+)"
_SPAN = re.compile(rf"(.+)@({_TIME})-({_TIME})", re.DOTALL)
_FRONT = FrontEnd()

Query = Source | Keyword | Hit
Queries = Query | Iterable[Query]


class Spoken(NamedTuple):
    """A word, with the sound around it."""

    label: str
    samples: Samples
    start_s: float
    end_s: float


def as_span(query: Query) -> Hit | None:
    """A file that exists is never taken for a span, whatever its name."""
    if isinstance(query, str | os.PathLike) and not os.path.exists(query):
        if parts := _SPAN.fullmatch(os.fspath(query)):
            return Hit(parts[1], clock_seconds(parts[2]), clock_seconds(parts[3]), np.inf)
        if os.path.isfile(os.fspath(query).rpartition("@")[0]):
            raise EarmarkError(f"{query}: is not a span; write it as FILE@12.3-13.0, or FILE@1:02.3-1:03")
    return query if isinstance(query, Hit) else None


def _trimmed(label: str, samples: Samples, span_s: tuple[float, float] | None = None) -> Spoken:
    level = loudness(NUMPY, mel_power(NUMPY, _FRONT, _FRONT.silence(), padded(samples))[1][None])
    if span_s:
        times = np.arange(level.shape[1]) / HOPS_PER_S
        level = level * ((times >= span_s[0]) & (times <= span_s[1] + 2 / HOPS_PER_S))
    vowels = (strong if span_s else main_utterance)(NUMPY, level)
    if not vowels.any():
        # In loud noise there is nothing to trim by, but the user has said where the word is.
        return Spoken(label, samples, *(span_s or (0, len(samples) / SAMPLE_RATE)))
    start, end = word_spans(NUMPY, level, vowels)
    return Spoken(label, samples, float(start[0] - 1) / HOPS_PER_S, float(end[0] + 1) / HOPS_PER_S)


def _cut(span: Hit) -> Spoken:
    label = f"{span.file}@{span.start:g}-{span.end:g}"
    if not (span.start >= 0 and MIN_QUERY_S <= round(span.end - span.start, 6) <= MAX_QUERY_S):
        raise EarmarkError(
            f"{label}: a span must end {MIN_QUERY_S} to {MAX_QUERY_S} s after its start; check the times"
        )
    lead_s = min(span.start, CONTEXT_S)
    samples = next(excerpts(span.file, [(span.start - lead_s, span.end + CONTEXT_S)]))
    inside = samples[round(lead_s * SAMPLE_RATE) : round((lead_s + span.end - span.start) * SAMPLE_RATE)]
    if len(inside) < MIN_QUERY_S * SAMPLE_RATE - 1:
        raise EarmarkError(f"{label}: is past the end of the recording; check the times")
    if inside.std() < FAINT_RMS:
        raise EarmarkError(f"{label}: is silent; check the times")
    return _trimmed(label, samples, (lead_s, lead_s + span.end - span.start))


def each_query(queries: Queries) -> list[Query]:
    return [queries] if isinstance(queries, Keyword | Hit) else list(each_source(queries))  # type: ignore[arg-type]


def read_queries(queries: list[Query], rate: int) -> list[Spoken | Keyword]:
    """Before any long work, so that a slip in a query costs nothing."""
    read: list[Spoken | Keyword] = []
    for query in queries:
        if span := as_span(query):
            read.append(_cut(span))
        elif isinstance(query, Keyword):
            read.append(query)
        elif isinstance(query, str | os.PathLike) and Path(query).suffix.lower() == ".kws":
            read.append(Keyword.load(query))
        elif not isinstance(query, Hit):
            read += [_trimmed(*take) for take in read_takes(_FRONT, [query], rate)]
        if len(read) > MAX_EXAMPLES:
            raise EarmarkError(f"the query has more than {MAX_EXAMPLES} examples; give fewer, all of one word")
    return read


def check_keyword(keyword: Keyword, model_id: str | None) -> None:
    """A keyword holds no audio, so only its own base can search for it."""
    model, _ = keyword.aligned("searching")
    if model_id is None:
        raise EarmarkError(f"{keyword.name}: the posteriorgram method needs audio; give the takes as the query")
    if model.id != model_id:
        raise EarmarkError(
            f"{keyword.name}: was enrolled on another base than this search uses; give its takes as the query, "
            "or enrol it and index the audio with the same --base"
        )


def _of_keyword(keyword: Keyword) -> Iterable[Array]:
    """A template's first and last rows are the silence around the word, which a word in a sentence lacks."""
    for template in keyword.aligned("searching")[1]:
        first, last = template.word_rows.astype(int)
        frames = round(float(template.length_frames[0]) * (last - first) / (ROWS - 1)) + 1
        yield stretched(dequantize(NUMPY, template.frames)[first : last + 1], frames)


def _of_audio(spoken: Spoken, method: Method) -> Array:
    space, edge = method.space, method.edge_frames
    stored = np.concatenate(list(method.encode([spoken.samples])))
    searched = space.searched(stored)
    first, stop = (round(time_s / space.frame_s) for time_s in (spoken.start_s, spoken.end_s))
    word = searched[(searched >= first + edge) & (searched < stop - edge)]
    if len(word) * space.frame_s < MIN_QUERY_S / 2:
        raise EarmarkError(f"{spoken.label}: holds too little sound to search for; give the whole word")
    return space.frames(stored[word[: round(MAX_QUERY_S / space.frame_s)]])


def examples_of(queries: list[Spoken | Keyword], method: Method) -> list[Array]:
    return [
        example
        for query in queries
        for example in (_of_keyword(query) if isinstance(query, Keyword) else [_of_audio(query, method)])
    ]
