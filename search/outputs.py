"""What `earmark search` writes besides its list: a clip of each hit, and a page on which to hear them."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from earmark.audio.decoding import Samples, decode_stream
from earmark.audio.excerpts import excerpts
from earmark.device.errors import EarmarkError
from earmark.device.formats.files import file_stem, wav_bytes, write_bytes
from earmark.device.host.chunks import as_pcm
from earmark.device.stages.features import SAMPLE_RATE
from earmark.evaluate.reports import page
from earmark.search.hits import Hit
from earmark.search.index.indexing import OnFault

AROUND_S = 0.5
MAX_PLAYERS = 200
"""About 15 MB. Further hits are listed without their audio."""
_CLIP_NAME, _NOTE = re.compile(r"\d{4,}-.*-\d+\.\d\ds\.wav"), ".earmark-search"


def _title(queries: Sequence[str]) -> str:
    return f"Search for {', '.join(queries)}"


def _earlier_clips(folder: Path, queries: Sequence[str]) -> list[Path]:
    """Those of an earlier run of this search, which the new ones replace."""
    clips = [file for file in folder.glob("*.wav") if _CLIP_NAME.fullmatch(file.name)]
    if clips and not ((note := folder / _NOTE).is_file() and note.read_bytes() == os.fsencode(_title(queries))):
        raise EarmarkError(f"{folder}: holds the clips of another search; choose a new folder, or empty this one")
    return clips


def check_outputs(queries: Sequence[str], clips: str | None, report: str | None) -> None:
    if clips:
        nearest = next(
            folder for folder in (Path(clips).absolute(), *Path(clips).absolute().parents) if folder.exists()
        )
        if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
            raise EarmarkError(f"{clips}: is not a folder that can be written to; choose another")
        _earlier_clips(Path(clips), queries)
    if report:
        page.check_page_output(report, _title(queries))


def _clips(hits: Sequence[Hit], on_fault: OnFault) -> Iterator[tuple[int, Samples]]:
    """Each hit's number and sound, a file at a time."""
    in_file = defaultdict[str, list[int]](list)
    for number in sorted(range(len(hits)), key=lambda number: hits[number].start):
        in_file[hits[number].file].append(number)
    for file, numbers in in_file.items():
        spans = ((hits[number].start - AROUND_S, hits[number].end + AROUND_S) for number in numbers)
        try:
            yield from zip(numbers, excerpts(decode_stream(file), spans), strict=True)
        except EarmarkError as error:
            on_fault(str(error))


def _write_report(path: str, queries: Sequence[str], hits: Sequence[Hit], players: dict[int, page.Html]) -> None:
    rows = (
        (str(number + 1), hit.file, f"{hit.start:.2f}", f"{hit.end:.2f}", f"{hit.score:.2f}", players.get(number, ""))
        for number, hit in enumerate(hits)
    )
    meaning = "A score of 1 is reached by other speech about once in 10 hours, and 2 once in 100."
    page.write_page(
        path,
        _title(queries),
        page.tag("p", f"{len(hits)} hit{'s' * (len(hits) != 1)}. {meaning}"),
        page.table(("", "File", "Start, s", "End, s", "Score", "Audio"), rows),
    )


def write_outputs(
    hits: Sequence[Hit], queries: Sequence[str], clips: str | None, report: str | None, on_fault: OnFault
) -> None:
    players, wanted = {}, hits if clips else hits[: MAX_PLAYERS if report else 0]
    if clips:
        Path(clips).mkdir(parents=True, exist_ok=True)
        for earlier in _earlier_clips(Path(clips), queries):
            earlier.unlink()
        write_bytes(Path(clips, _NOTE), os.fsencode(_title(queries)))
    for number, samples in _clips(wanted, on_fault):
        if clips:
            name = f"{number + 1:04}-{file_stem(Path(hits[number].file).stem)}-{hits[number].start:.2f}s.wav"
            write_bytes(Path(clips, name), wav_bytes(as_pcm(samples), SAMPLE_RATE))
        if report and number < MAX_PLAYERS:
            players[number] = page.audio_clip(samples)
    if report:
        _write_report(report, queries, hits, players)
