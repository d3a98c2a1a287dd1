"""The folder beside a `.kws` file. It keeps all that made the keyword, so that enrolling again forgets nothing."""

import json
import os
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import count, groupby
from pathlib import Path
from typing import Any

from earmark.audio.sources import Source, digest, files_under, without_repeats
from earmark.device.errors import EarmarkError
from earmark.device.formats.container import DamagedFileError
from earmark.device.formats.files import StrPath, check_output, file_stem, replacing, write_bytes
from earmark.device.formats.keyword import KEYWORD_FILE, Keyword
from earmark.device.formats.locks import updating
from earmark.trainer.enrol.material import (
    BASE_FILE_NAME,
    IMPROVED,
    KEPT_KINDS,
    NEGATIVES,
    RIVALS,
    ROOM,
    SENTENCES,
    SETTINGS_FILE,
    TAKES,
    Material,
    gather,
    read_settings,
)

REPLACED = ".replaced"
"""Copies that the keyword no longer uses are moved here, as they may be the only ones left."""


def new_path(folder: Path, stem: str, suffix: str) -> Path:
    """The first free name in a folder, which is made if it is missing."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise EarmarkError(f"{folder}: cannot be made a folder ({error.strerror}); choose another output") from error
    return next(path for n in count(1) if not (path := folder / f"{stem}-{n}{suffix}").exists())


def _copy(file: Path, target: Path, may_link: bool) -> None:
    if may_link:
        with suppress(OSError):
            return os.link(file.resolve(), target)
    with open(file, "rb") as source, replacing(target, like=file) as copy:
        return shutil.copyfileobj(source, copy)


def held_keyword(file: StrPath) -> Keyword | None:
    """What an output path holds now. A damaged file is worth nothing, but one from a newer release is."""
    with suppress(DamagedFileError):
        return Keyword.load(file) if os.path.isfile(file) and os.path.getsize(file) else None
    return None


class KeywordFolder:
    def __init__(self, keyword_file: StrPath) -> None:
        self.file = Path(keyword_file)
        self.path = self.file.with_suffix("") if self.file.suffix else self.file.with_name(f"{self.file.name}-audio")

    @contextmanager
    def claimed(self, name: str) -> Iterator[Keyword | None]:
        """For writing the keyword `name` here. It gives the earlier one, which nothing else may change meanwhile."""
        check_output(self.file, KEYWORD_FILE.magic)
        if self.path.exists() and not self.path.is_dir():
            raise EarmarkError(f"{self.path}: is a file, where the keyword's folder must go; choose another --output")
        with updating(self.file):
            if (earlier := held_keyword(self.file)) and earlier.name != name:
                raise EarmarkError(
                    f'{self.file}: holds the keyword "{earlier.name}"; delete it, or choose another --output'
                )
            yield earlier

    def kept(self, kind: str) -> list[Path]:
        return files_under(self.path / kind)

    def material(
        self, takes: Sequence[StrPath], negatives: Sequence[StrPath] = (), sentences: Sequence[StrPath] = ()
    ) -> Material:
        """What is given, with all that was kept. The kept takes are used unless others are given."""
        if not (takes or files_under(self.path)):
            raise EarmarkError(f"{self.path}: holds no takes; give some after the name, or run `earmark record`")
        material = gather(takes or self.path, negatives, (), sentences)
        own = Material()
        for kind in filter(self.kept, KEPT_KINDS):
            own.add_folder(self.path / kind, is_kept_kind=True)
        lists: dict[str, Any] = {
            kind: without_repeats(getattr(own, kind) + getattr(material, kind)) for kind in KEPT_KINDS if kind != RIVALS
        }
        settings = read_settings(self.path)[0].over(material.settings)
        return replace(material, **lists, rivals=material.rivals | own.rivals, settings=settings)

    def add(self, place: StrPath, sources: Iterable[Source], may_link: bool = False) -> list[Path]:
        """Where each file lies in the subfolder `place`, once it has been copied there if need be."""
        folder, places = self.path / place, []
        there = {digest(file): file for file in files_under(folder)}
        for file in (Path(one) for one in sources if isinstance(one, str | os.PathLike) and os.path.isfile(one)):
            if (content := digest(file)) not in there:
                there[content] = new_path(folder, file.stem.lstrip(".")[:50], file.suffix)
                _copy(file, there[content], may_link)
            places.append(there[content])
        return places

    def _keep_takes(self, material: Material) -> Iterator[Path]:
        for person, takes in material.voices.items():
            inside = [
                one for one in takes if isinstance(one, Path) and one.resolve().is_relative_to(self.path.resolve())
            ]
            yield from (self.path / one.resolve().relative_to(self.path.resolve()) for one in inside)
            yield from self.add(Path(TAKES, person), (one for one in takes if one not in inside))

    def _keep_base(self, base: StrPath) -> None:
        if not (target := self.path / BASE_FILE_NAME).exists() or digest(target) != digest(Path(base)):
            _copy(Path(base), draft := new_path(self.path, ".base", ".part"), may_link=True)
            self._retire(target)
            draft.replace(target)

    def _retire(self, file: Path) -> None:
        if file.is_file() and file.resolve().is_relative_to(self.path.resolve()):
            file.rename(new_path(self.path / REPLACED, file.stem, file.suffix))

    def keep(self, material: Material) -> int:
        """Make the folder hold this material and its settings. The result is how many files were copied in."""
        (stored, copies), before = read_settings(self.path), set(files_under(self.path))
        for kind in (NEGATIVES, ROOM, SENTENCES):
            self.add(kind, getattr(material, kind))
        used = set(self._keep_takes(material))
        for rival, voices in material.rivals.items():
            for person, takes in voices.items():
                # A set of a hundred would otherwise hold each take a hundred times.
                used.update(self.add(Path(RIVALS, file_stem(rival), person), takes, may_link=True))
        for judgement, clips in groupby(sorted(map(Path, map(str, material.improved))), lambda clip: clip.parent.name):
            used.update(self.add(Path(IMPROVED, judgement), clips))
        ours = {self.path / name for name in copies}
        for file in ours - used:
            self._retire(file)
        settings = material.settings
        if settings.base:
            self._keep_base(settings.base)
        else:
            self._retire(self.path / BASE_FILE_NAME)
        copies = sorted(file.relative_to(self.path).as_posix() for file in used if file in ours or file not in before)
        text = replace(settings, base=None).given() | {"copies": copies}
        if copies or settings.given() or stored.given() or ours:
            self.path.mkdir(exist_ok=True)
            write_bytes(self.path / SETTINGS_FILE, json.dumps(text, indent=1).encode())
        return len(set(files_under(self.path)) - before)
