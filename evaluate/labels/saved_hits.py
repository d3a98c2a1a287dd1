"""The JSON lines that `search` and `detect` write, as hits in known recordings."""

import json
import logging
import math
import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from earmark.device.errors import EarmarkError
from earmark.device.formats.files import StrPath
from earmark.device.formats.keyword import check_name
from earmark.device.host.stream import Detection
from earmark.evaluate.labels.label_files import folded
from earmark.evaluate.labels.recordings import LabelledAudio
from earmark.evaluate.labels.text_files import FileFinder, read_lines

HitFile = StrPath | tuple[str, StrPath]
"""A path, or the word that was searched for and a path."""

_log = logging.getLogger("earmark")


def _lines(path: Path) -> Iterator[tuple[str | None, Detection]]:
    """The file that each line names, and its hit, whose keyword may be empty."""
    for number, line in enumerate(read_lines(path), 1):
        if not line.strip():
            continue
        try:
            row: dict[str, Any] = json.loads(line)
            start, end, score = (float(row[key]) for key in ("start", "end", "score"))
            file, name, accepted = row.get("file"), row.get("keyword", ""), row.get("accepted", True)
            are_typed = isinstance(file, str | None) and isinstance(name, str) and isinstance(accepted, bool)
            if not (are_typed and 0 <= start <= end < math.inf and math.isfinite(score)):
                raise ValueError("a field is out of range")
        except (ValueError, TypeError, KeyError, OverflowError, RecursionError) as error:
            raise EarmarkError(
                f"{path}, line {number}: is not JSON with a start, an end and a score; "
                "give what `earmark search --json` or `earmark detect --json` wrote"
            ) from error
        yield file, Detection(name, start, end, score, 0, accepted)


class SavedHits:
    """Lines without a keyword are for the word given with their file, or else the one that the file is named after."""

    def __init__(self, files: Iterable[HitFile]) -> None:
        self._lines: list[tuple[Path, str | None, Detection]] = []
        self._guessed: dict[str, Path] = {}
        names: dict[str, str] = {}
        for given in files:
            word, path = (given[0], Path(given[1])) if isinstance(given, tuple) else ("", Path(given))
            lines = list(_lines(path))
            if not (word or any(hit.keyword for _, hit in lines)):
                self._guessed[folded(path.stem)] = path
            # A search that found nothing is still scored.
            if word or not lines:
                names.setdefault(folded(word or path.stem), word or path.stem)
            for file, hit in lines:
                name = hit.keyword or word or path.stem
                name = names.setdefault(folded(name), name)
                self._lines.append((path, file, replace(hit, keyword=name)))
        self.keywords = list(names.values())
        if not names:
            raise EarmarkError("there are no hits to score; give at least one file of them")
        for name in self.keywords:
            check_name(name)

    def settle_words(self, recordings: Sequence[LabelledAudio]) -> None:
        """A lone file that is not named after a label is for the labels' word, if they have only one."""
        words = {folded(label.word): label.word for recording in recordings for label in recording.labels}
        for path in (path for name, path in self._guessed.items() if words and name not in words):
            if len(words) > 1 or len(self.keywords) > 1:
                raise EarmarkError(f"{path}: does not say which word its hits are for; give it as WORD={path}")
            self.keywords = list(words.values())
            self._lines = [(source, file, replace(hit, keyword=self.keywords[0])) for source, file, hit in self._lines]

    def by_recording(self, recordings: Sequence[LabelledAudio]) -> defaultdict[Path, list[Detection]]:
        known, finder = {os.path.realpath(one.path): one.path for one in recordings}, FileFinder()
        hits, strays = defaultdict[Path, list[Detection]](list), Counter[str]()
        places: dict[tuple[Path, str], Path | None] = {}
        for source, file, hit in self._lines:
            if file is None and len(recordings) > 1:
                raise EarmarkError(f"{source}: does not say which file a hit is in; run `detect` on all files at once")
            if (key := (source, str(recordings[0].path) if file is None else file)) not in places:
                found = finder.find(key[1], Path(), source.parent)
                places[key] = known.get(os.path.realpath(found)) if found else None
            if place := places[key]:
                hits[place].append(hit)
            else:
                strays[key[1]] += 1
        if strays and not hits:
            raise EarmarkError(
                f"no hit is in the labelled audio: one is in {min(strays)!r}; "
                "give that file too, and run this in the folder where the hits were made"
            )
        if strays:
            _log.warning("%d hits are left out, in audio that was not given, such as %r", strays.total(), min(strays))
        return hits
