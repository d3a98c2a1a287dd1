"""Each system's measurements, kept on disk a draw at a time, and the tables that they make."""

import json
import re
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from earmark.device.errors import EarmarkError
from earmark.device.formats.files import replacing

Record = dict[str, Any]
"""A `value`, and the fields that say what was measured."""
MISSING = "-"


class Figure(NamedTuple):
    """The value of each draw that has been run."""

    draws: list[float]

    @property
    def mean(self) -> float:
        return float(np.mean(self.draws)) if self.draws else np.nan

    @property
    def error(self) -> float:
        """The standard error of the mean."""
        return float(np.std(self.draws, ddof=1) / np.sqrt(len(self.draws))) if len(self.draws) > 1 else np.inf

    def plain(self, decimals: int) -> str:
        return f"{self.mean:.{decimals}f}" if self.draws else MISSING

    def with_error(self, decimals: int) -> str:
        return self.plain(decimals) + (f" ± {self.error:.{decimals}f}" if len(self.draws) > 1 else "")


class Run(NamedTuple):
    """One draw of one experiment, by one system."""

    records: list[Record]
    cpu_s: float


class Results:
    def __init__(self, folder: Path) -> None:
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise EarmarkError(f"{folder}: cannot be made ({error.strerror}); choose another folder") from error
        self._folder, self._read = folder, cache(lambda file: Run(**json.loads(file.read_text())))

    def _file(self, system: str, experiment: str, draw: int | str) -> Path:
        return self._folder / f"{system}-{experiment}-{draw}.json"

    def _files(self, system: str, experiment: str) -> list[Path]:
        return sorted(self._folder.glob(self._file(system, experiment, "*").name))

    def has(self, system: str, experiment: str, draw: int) -> bool:
        return self._file(system, experiment, draw).exists()

    def save(self, system: str, experiment: str, draw: int, records: list[Record], cpu_s: float) -> None:
        with replacing(self._file(system, experiment, draw)) as saved:
            saved.write(json.dumps(Run(records, cpu_s)._asdict()).encode())

    def forget(self, system: str, experiment: str) -> None:
        for file in self._files(system, experiment):
            file.unlink()

    def runs(self, system: str, experiment: str) -> list[Run]:
        return list(map(self._read, self._files(system, experiment)))

    def matching(self, system: str, experiment: str, **fields: Any) -> list[list[Record]]:
        """Each draw's records that have these fields."""
        runs = self.runs(system, experiment)
        return [[one for one in run.records if fields.items() <= one.items()] for run in runs]

    def figure(self, system: str, experiment: str, **fields: Any) -> Figure:
        draws = self.matching(system, experiment, **fields)
        return Figure([float(np.mean([one["value"] for one in own])) for own in draws if own])


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [f"| {' | '.join(map(str, row))} |" for row in (header, *rows)]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])


def paste(tables: Iterable[str], page: Path) -> None:
    """Each table takes the place of the one in the page that has the same header."""
    text = page.read_text(encoding="utf-8")
    for new in tables:
        header = new.splitlines()[0]
        if not (old := re.search(rf"^{re.escape(header)}(\n\|.*)+", text, re.MULTILINE)):
            raise EarmarkError(f"{page}: has no table headed {header}; add one")
        text = text.replace(old[0], new)
    with replacing(page) as saved:
        saved.write(text.encode())
