"""From what the user gave as a query to examples: the frames of the word alone."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from earmark.audio.decoding import Samples, decode_stream
from earmark.audio.excerpts import excerpts
from earmark.audio.sources import Source, clock_seconds, each_source
from earmark.device.errors import EarmarkError
from earmark.device.formats.int8 import dequantize
from earmark.device.formats.keyword import Keyword
from earmark.device.methods.aligned.alignment import ROWS
from earmark.device.methods.aligned.method import aligned_parts
from earmark.device.stages.features import SAMPLE_RATE, FrontEnd
from earmark.device.stages.ops import NUMPY, Array
from earmark.search.hits import Hit
from earmark.search.index.shards import MAX_QUERY_S
from earmark.search.matching.examples import stretched
from earmark.search.matching.search_method import SearchMethod
from earmark.trainer.aligned.negatives import padded
from earmark.trainer.takes.reading import read_takes, word_span
from earmark.trainer.takes.verdicts import FAINT_RMS, HOPS_PER_S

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
    if not (found := word_span(_FRONT, padded(samples), span_s)):
        # In loud noise there is nothing to trim by, but the user has said where the word is.
        return Spoken(label, samples, *(span_s or (0, len(samples) / SAMPLE_RATE)))
    return Spoken(label, samples, (round(found[0] * HOPS_PER_S) - 1) / HOPS_PER_S, found[1])


def _cut(span: Hit) -> Spoken:
    label = f"{span.file}@{span.start:g}-{span.end:g}"
    if not (span.start >= 0 and MIN_QUERY_S <= round(span.end - span.start, 6) <= MAX_QUERY_S):
        raise EarmarkError(
            f"{label}: a span must end {MIN_QUERY_S} to {MAX_QUERY_S} s after its start; check the times"
        )
    lead_s = min(span.start, CONTEXT_S)
    samples = next(excerpts(decode_stream(span.file), [(span.start - lead_s, span.end + CONTEXT_S)]))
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
    model, _ = aligned_parts(keyword, "searching")
    if model_id is None:
        raise EarmarkError(f"{keyword.name}: the posteriorgram method needs audio; give the takes as the query")
    if model.id != model_id:
        raise EarmarkError(
            f"{keyword.name}: was enrolled on another base than this search uses; give its takes as the query, "
            "or enrol it and index the audio with the same --base"
        )


def _of_keyword(keyword: Keyword) -> Iterable[Array]:
    """A template's first and last rows are the silence around the word, which a word in a sentence lacks."""
    for template in aligned_parts(keyword, "searching")[1]:
        first, last = template.word_rows.astype(int)
        frames = round(float(template.length_frames[0]) * (last - first) / (ROWS - 1)) + 1
        yield stretched(dequantize(NUMPY, template.frames)[first : last + 1], frames)


def _of_audio(spoken: Spoken, method: SearchMethod) -> Array:
    space, edge = method.space, method.edge_frames
    stored = np.concatenate(list(method.encode([spoken.samples])))
    searched = space.searched(stored)
    first, stop = (round(time_s / space.frame_s) for time_s in (spoken.start_s, spoken.end_s))
    word = searched[(searched >= first + edge) & (searched < stop - edge)]
    if len(word) * space.frame_s < MIN_QUERY_S / 2:
        raise EarmarkError(f"{spoken.label}: holds too little sound to search for; give the whole word")
    return space.frames(stored[word[: round(MAX_QUERY_S / space.frame_s)]])


def examples_of(queries: list[Spoken | Keyword], method: SearchMethod) -> list[Array]:
    return [
        example
        for query in queries
        for example in (_of_keyword(query) if isinstance(query, Keyword) else [_of_audio(query, method)])
    ]
