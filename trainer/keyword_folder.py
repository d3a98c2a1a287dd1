"""The folder that keeps what a keyword was learnt from: takes, a subfolder a person, `negatives/` and `room/`."""

import hashlib
import os
import shutil
from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import count
from pathlib import Path
from typing import NamedTuple

from earmark.device.errors import EarmarkError
from earmark.device.files import StrPath, replacing
from earmark.device.keyword import MAX_TEMPLATES
from earmark.trainer.audio import Source, Sources, audio_files, each_source, files_under

NEGATIVES, ROOM, TAKES = "negatives", "room", "takes"
Voices = Mapping[str, Sources] | Sources
"""One voice's takes, a keyword's folder, or each person's takes by name."""


class Material(NamedTuple):
    voices: dict[str, list[Source]]
    negatives: list[Source]
    room: list[Source]


def folder_of(keyword_file: StrPath) -> Path:
    """It lies beside the file, under the same name."""
    path = Path(keyword_file)
    return path.with_suffix("") if path.suffix else path.with_name(f"{path.name}-audio")


def _is_kept(source: Source) -> bool:
    return isinstance(source, str | os.PathLike) and Path(source).name.lower() in (NEGATIVES, ROOM)


def _sort_into(material: Material, folder: Path, own_kind: bool) -> None:
    for file in audio_files(folder):
        parts = [folder.name] if own_kind else file.relative_to(folder).parts[:-1]
        place = next((part for part in parts if part.lower() != TAKES), "")
        kept = {NEGATIVES: material.negatives, ROOM: material.room}.get(place.lower())
        (material.voices.setdefault(place, []) if kept is None else kept).append(file)


def _digest(file: Path) -> bytes:
    try:
        with open(file, "rb") as opened:
            return hashlib.file_digest(opened, "sha256").digest()
    except OSError as error:
        raise EarmarkError(f"{file}: cannot be read ({error.strerror}); check the path") from error


def without_repeats(sources: Iterable[Source]) -> list[Source]:
    """Folders are opened, and a file that has a copy earlier in the list is dropped."""
    opened = [one for s in sources for one in (audio_files(s) if isinstance(s, str | os.PathLike) else [s])]
    files = {place: one for place, one in enumerate(opened) if isinstance(one, Path) and one.is_file()}
    sizes = Counter(file.stat().st_size for file in files.values())
    digests = {place: _digest(file) for place, file in files.items() if sizes[file.stat().st_size] > 1}
    firsts: dict[bytes | int, Source] = {}
    for place, source in enumerate(opened):
        firsts.setdefault(digests.get(place, place), source)
    return list(firsts.values())


def gather(takes: Voices, negatives: Sources, room: Sources) -> Material:
    material = Material({}, [], [])
    if isinstance(takes, Mapping):
        material.voices.update({person: each_source(own) for person, own in takes.items()})
    else:
        sources = each_source(takes)
        # `hey-lamp/*` names `room` among the takes. But the keyword may itself be "room".
        home = 0 if all(map(_is_kept, sources)) else None
        for number, source in enumerate(sources):
            if isinstance(source, str | os.PathLike) and os.path.isdir(source):
                _sort_into(material, Path(source), _is_kept(source) and number != home)
            else:
                material.voices.setdefault("", []).append(source)
    if len(material.voices) > MAX_TEMPLATES:
        raise EarmarkError(
            f"there are takes by {len(material.voices)} people ({', '.join(name or '.' for name in material.voices)}), "
            f"and a keyword holds {MAX_TEMPLATES}; enrol the rest under another name, or put all takes in one folder"
        )
    unwanted = without_repeats([*material.negatives, *each_source(negatives)])
    return Material(material.voices or {"": []}, unwanted, without_repeats([*material.room, *each_source(room)]))


def kept(keyword_file: StrPath, kind: str) -> list[Path]:
    return files_under(folder_of(keyword_file) / kind)


def new_path(folder: Path, stem: str, suffix: str) -> Path:
    """The first free name in a folder, which is made if it is missing."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise EarmarkError(f"{folder}: cannot be made a folder ({error.strerror}); choose another output") from error
    return next(path for n in count(1) if not (path := folder / f"{stem}-{n}{suffix}").exists())


def keep(keyword_file: StrPath, kind: str, sources: Iterable[StrPath]) -> int:
    """Copy in the files that are not there yet, and say how many."""
    earlier = without_repeats(kept(keyword_file, kind))
    files = [file for file in without_repeats([*earlier, *sources])[len(earlier) :] if isinstance(file, Path)]
    for file in files:
        target = new_path(folder_of(keyword_file) / kind, file.stem.lstrip(".")[:50], file.suffix)
        with open(file, "rb") as source, replacing(target) as copy:
            shutil.copyfileobj(source, copy)
    return len(files)
