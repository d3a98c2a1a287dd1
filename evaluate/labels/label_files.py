"""The two kinds of file that hold labels: Audacity's, and a table."""

import csv
import math
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from earmark.audio.sources import clock_seconds
from earmark.device.errors import EarmarkError
from earmark.evaluate.labels.text_files import FileFinder, caseless, read_lines

DELIMITERS = "\t;,"
_HEADINGS = {
    "file": "(audio|wav)?(file)?(name|path)?|recording|clip",
    "label": "label|word|keyword|term|class|text",
    "start": "(start|begin|onset)(time)?(s|secs?|seconds)?",
    "end": "(end|stop)(time)?(s|secs?|seconds)?",
}
_TIME = re.compile(r"(\d+:){0,2}(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d\d?)?", re.IGNORECASE)
_TIME_HEADING, _END_HEADING = re.compile("start|begin|onset|offset|^time$"), re.compile("^end|^stop|^dur|length|offset")


class Label(NamedTuple):
    word: str
    start: float = 0.0
    end: float = math.inf
    """Without times, a label says only that the word is somewhere in the recording."""

    @property
    def is_timed(self) -> bool:
        return self.end < math.inf


def folded(name: str) -> str:
    """What is left of a name without its case, spaces and punctuation: "Hey, lamp!" is `hey_lamp`."""
    return "".join(c for c in caseless(name) if unicodedata.category(c)[0] not in "PZC") or name.strip()


def _seconds(text: str, where: str) -> float:
    if not _TIME.fullmatch(text) or len(text) > 40:
        raise EarmarkError(f"{where}: {text[:40]!r} is not a time; give seconds, such as 12.5, or 1:02.5")
    return clock_seconds(text.replace(",", "."))


def _timed(word: str, start: str, end: str, where: str) -> Label:
    label = Label(word, _seconds(start, where), _seconds(end or start, where))
    if label.end < label.start:
        raise EarmarkError(f"{where}: the label ends at {end}, before its start at {start}; give start, then end")
    return label


def is_audacity(path: Path) -> bool:
    """As against a table, which Excel also saves as `.txt`."""
    first = next((line.split() for line in read_lines(path) if line.strip()), None)
    return not first or bool(_TIME.fullmatch(first[0]))


def audacity_labels(path: Path) -> list[Label]:
    """Lines of start, end and name. A point label has one time, or the same twice."""
    labels = []
    for number, line in enumerate(read_lines(path), 1):
        # A line that starts with a backslash holds the frequency range of the label above it.
        if not line.strip() or line.startswith("\\"):
            continue
        where, (start, end, word) = f"{path}, line {number}", [*line.strip().split(None, 2), "", ""][:3]
        if not _TIME.fullmatch(start):
            raise EarmarkError(f"{where}: is not a label of start, end and name; export the labels again from Audacity")
        if not _TIME.fullmatch(end):
            end, word = "", f"{end} {word}".strip()
        if not word:
            raise EarmarkError(f"{where}: the label has no name; name it after the word that is said, or delete it")
        labels.append(_timed(word, start, end, where))
    return labels


def _columns(cells: list[str], path: Path) -> dict[str, int]:
    """The place of each column that the header names; none if this is no header."""
    headings, found = [folded(cell) for cell in cells], {}
    for column, pattern in _HEADINGS.items():
        places = [place for place, heading in enumerate(headings) if heading and re.fullmatch(pattern, heading)]
        if places:
            found[column] = min(places, key=lambda place: (headings[place] != column, headings[place] == "name"))
    if not {"file", "label"} <= found.keys():
        return {}
    # Times under an unknown heading would be dropped, and any hit in the recording would then pass for the word.
    unknown = [heading for place, heading in enumerate(headings) if place not in found.values()]
    if "start" not in found and ("end" in found or any(map(_TIME_HEADING.search, unknown))):
        raise EarmarkError(f"{path}: has times but no column `start`; head them `start` and `end`, in seconds")
    if "start" in found and "end" not in found and any(map(_END_HEADING.search, unknown)):
        raise EarmarkError(f"{path}: has no column `end`; give each label's end there, in seconds")
    return found


def _unnamed_columns(cells: list[str]) -> dict[str, int]:
    """A table without a header is read only where its first row leaves no doubt."""
    times = tuple(place for place, cell in enumerate(cells) if _TIME.fullmatch(cell.strip()))
    if not (cells and Path(cells[0]).suffix):
        return {}
    if len(cells) == 2:
        return {"file": 0, "label": 1}
    if len(cells) == 4 and times in ((1, 2), (2, 3)):
        return {"file": 0, "start": times[0], "end": times[1], "label": 3 if times[0] == 1 else 1}
    return {}


def _rows(path: Path) -> Iterator[tuple[str, dict[str, str]]]:
    """Where each row is, and its cells by column."""
    # Excel's "sep=;" line is blanked, not dropped, so that the others keep their numbers.
    lines = ["" if re.fullmatch("sep=.?", line.strip()) else line + "\n" for line in read_lines(path)]
    for delimiter in DELIMITERS:
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
        rows = ((reader.line_num, cells) for cells in reader if "".join(cells).strip())
        try:
            first_number, first = next(rows, (0, []))
        except csv.Error:
            # Quoted cells, parted by another delimiter.
            continue
        if columns := (named := _columns(first, path)) or _unnamed_columns(first):
            break
    else:
        raise EarmarkError(f"{path}: has no columns `file` and `label`; start it with the line file,label,start,end")
    for number, cells in rows if named else [(first_number, first), *rows]:
        if "".join(cells[len(first) :]).strip():
            raise EarmarkError(f"{path}, line {number}: has too many cells; quote those that hold {delimiter!r}")
        yield f"{path}, line {number}", {name: "".join(cells[at : at + 1]).strip() for name, at in columns.items()}


def table_labels(path: Path, finder: FileFinder) -> Iterator[tuple[Path, list[Label]]]:
    """The file of each row, and its label. A row without a label names a recording that holds no keyword."""
    try:
        for where, row in _rows(path):
            if not (file := finder.find(row["file"], path.parent, Path())):
                raise EarmarkError(f"{where}: there is no file {row['file']!r}; give its path from the table's folder")
            word, start, end = row["label"], row.get("start", ""), row.get("end", "")
            yield file, [_timed(word, start, end, where) if start or end else Label(word)] if word else []
    except csv.Error as error:
        raise EarmarkError(f"{path}: cannot be read as a table ({error}); save it again as CSV") from error
