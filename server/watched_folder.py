"""A folder of `.kws` files that may change at any time, as one Spotter to make twins of."""

import logging
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from earmark.device.errors import EarmarkError
from earmark.device.formats.files import StrPath
from earmark.device.formats.keyword import Keyword
from earmark.device.host.stream import StreamHost

_log = logging.getLogger("earmark.serve")


class _Version(NamedTuple):
    modified_ns: int
    size: int
    inode: int
    changed_ns: int
    """It moves when permissions are mended, too."""


class KeywordFile(NamedTuple):
    path: Path
    keyword: Keyword
    size: int


class WatchedFolder:
    """`check` raises an `EarmarkError` for files that do not fit together, and `build` makes their Spotter."""

    def __init__(
        self,
        folder: StrPath,
        check: Callable[[Sequence[KeywordFile]], None],
        build: Callable[[Sequence[Keyword]], StreamHost],
    ) -> None:
        self.spotter: StreamHost | None = None
        """Replaced whole, never changed or run, so another thread may read it. None while there are no keywords."""
        self._folder, self._check, self._build = Path(folder), check, build
        self._seen = self._versions()
        self._read: dict[Path, _Version] = {}
        self._files: dict[Path, KeywordFile] = {}
        self._served: list[KeywordFile] = []
        self._reported: dict[Path, str] = {}

    def refresh(self) -> None:
        """Take up what has changed and then kept still since the last call. It waits for the disk."""
        try:
            before, self._seen = self._seen, self._versions()
        except EarmarkError as error:
            self._report(self._folder, "unreadable", f"{error} (its keywords stay in use)")
            return
        self._reported = {path: fault for path, fault in self._reported.items() if path in self._seen}
        # Some programs delete a file before they write it again.
        gone = self._read.keys() - self._seen.keys() - before.keys()
        fresh = [path for path, version in self._seen.items() if before.get(path) == version != self._read.get(path)]
        for path in gone:
            del self._read[path]
            self._files.pop(path, None)
        for path in fresh:
            self._load(path)
        if (gone or fresh) and set(chosen := self._chosen()) != set(self._served):
            keywords = sorted((file.keyword for file in chosen), key=lambda keyword: keyword.name)
            self.spotter, self._served = self._build(keywords) if keywords else None, chosen
            _log.info("keywords: %s", ", ".join(repr(keyword.name) for keyword in keywords) or "none")

    def _versions(self) -> dict[Path, _Version]:
        try:
            with os.scandir(self._folder) as entries:
                named = [entry for entry in entries if entry.name.endswith(".kws") and not entry.name.startswith(".")]
        except OSError as error:
            cause = f"cannot be read as a folder ({error.strerror})"
            raise EarmarkError(f"{self._folder}: {cause}; give the folder that holds the .kws files") from error
        versions = {}
        for entry in named:
            # It may be gone already.
            with suppress(OSError):
                if entry.is_file():
                    stat = entry.stat()
                    versions[Path(entry)] = _Version(stat.st_mtime_ns, stat.st_size, stat.st_ino, stat.st_ctime_ns)
        return versions

    def _load(self, path: Path) -> None:
        self._read[path] = self._seen[path]
        try:
            keyword = Keyword.load(path)
        except Exception as error:
            text = error if isinstance(error, EarmarkError) else f"{path}: cannot be used ({error!r}); enrol it again"
            in_use = any(file.path == path for file in self._served)
            self._report(path, "damaged", f"{text}{' (its last good version stays in use)' * in_use}")
            return
        if self._reported.get(path) == "damaged":
            del self._reported[path]
        models = {file.keyword.model.id: file.keyword.model for file in self._files.values()}
        shared = replace(keyword, model=models.get(keyword.model.id, keyword.model))
        self._files[path] = KeywordFile(path, shared, self._read[path].size)

    def _chosen(self) -> list[KeywordFile]:
        """What is in use keeps its place. Then the older file wins, so that a restart mostly chooses the same."""
        served = {file.path: file for file in self._served}

        def seniority(file: KeywordFile) -> tuple[bool, bool, int, Path]:
            return served.get(file.path) != file, file.path not in served, self._read[file.path].modified_ns, file.path

        chosen: dict[str, KeywordFile] = {}
        for file in sorted(self._files.values(), key=seniority):
            if first := chosen.get(name := file.keyword.name):
                cause = f"{first.path.name} already has the name {name!r}"
                self._report(file.path, "duplicate", f"{file.path}: left out, as {cause}; remove one of the two")
            elif served.get(file.path) == file or self._fits(file, [*chosen.values()]):
                chosen[name] = file
                if self._reported.get(file.path) != "damaged":
                    self._reported.pop(file.path, None)
        return list(chosen.values())

    def _fits(self, file: KeywordFile, others: list[KeywordFile]) -> bool:
        try:
            self._check([*others, file])
        except EarmarkError as error:
            self._report(file.path, "excess", f"{file.path}: left out, as it would be {error}")
            return False
        return True

    def _report(self, path: Path, fault: str, message: str) -> None:
        if self._reported.get(path) not in (fault, "damaged"):
            self._reported[path] = fault
            _log.warning("%s", message)
