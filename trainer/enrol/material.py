"""What a keyword is learnt from, and reading it from files and from keywords' folders."""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any

from earmark.audio.sources import Source, Sources, audio_files, each_source, without_repeats
from earmark.device.errors import EarmarkError
from earmark.device.formats.files import read_bytes
from earmark.device.formats.keyword import MAX_TEMPLATES
from earmark.device.methods.registry import DEFAULT_METHOD

TAKES, NEGATIVES, ROOM, RIVALS, SENTENCES, IMPROVED = "takes", "negatives", "room", "rivals", "sentences", "improved"
KEPT_KINDS = (NEGATIVES, ROOM, RIVALS, SENTENCES, IMPROVED)
SETTINGS_FILE, BASE_FILE_NAME = "earmark.json", "model.base"
Voices = Mapping[str, Sources] | Sources
"""One voice's takes, a keyword's folder, or each person's takes by name."""
type TakesByPerson = dict[str, list[Source]]


@dataclass(frozen=True)
class Settings:
    """None is whatever was used before, or else the default."""

    method: str | None = None
    base: Any = None
    in_sentences: bool | None = None
    parts: int | None = None
    kernel: str | None = None
    channel: int | None = None

    def given(self) -> dict[str, Any]:
        return {one.name: value for one in fields(self) if (value := getattr(self, one.name)) is not None}

    def over(self, earlier: Settings) -> Settings:
        """One method's options mean nothing to another."""
        same_method = self.method in (None, earlier.method or DEFAULT_METHOD)
        return replace(earlier if same_method else Settings(channel=earlier.channel), **self.given())


_STORED: dict[str, type] = {"method": str, "in_sentences": bool, "parts": int, "kernel": str, "channel": int}


def read_settings(folder: Path) -> tuple[Settings, list[str]]:
    """Also the files that Earmark itself copied into the folder."""
    if not (path := folder / SETTINGS_FILE).is_file():
        return Settings(), []
    text = read_bytes(path, 1 << 24)
    try:
        stored = json.loads(text)
        copies = [str(name) for name in stored.pop("copies", [])]
        if wrong := [key for key, value in stored.items() if type(value) is not _STORED.get(key)]:
            raise ValueError(f"`{wrong[0]}` is unknown or of the wrong type")
    except (ValueError, TypeError, AttributeError, RecursionError) as error:
        raise EarmarkError(f"{path}: is damaged ({error}); mend it, or delete it and give the options again") from error
    return Settings(**stored, base=base if (base := folder / BASE_FILE_NAME).exists() else None), copies


@dataclass
class Material:
    voices: TakesByPerson = field(default_factory=dict)
    negatives: list[Source] = field(default_factory=list)
    room: list[Source] = field(default_factory=list)
    rivals: dict[str, TakesByPerson] = field(default_factory=dict)
    """The takes of the others in its set."""
    sentences: list[Source] = field(default_factory=list)
    improved: list[Source] = field(default_factory=list)
    """The clips that `improve` learnt from."""
    settings: Settings = field(default_factory=Settings)

    def add_folder(self, folder: Path, is_kept_kind: bool = False) -> None:
        """A keyword's folder, or with `is_kept_kind` one of its subfolders. Other keywords' folders are passed over."""
        self.settings = self.settings.over(read_settings(folder)[0])
        for file in audio_files(folder):
            inner = file.relative_to(folder).parents[:-1]
            if not any((folder / parent / SETTINGS_FILE).exists() for parent in inner):
                parts = (folder.name,) * is_kept_kind + file.relative_to(folder).parts[:-1]
                self._list_for(*[part for part in parts if part.lower() != TAKES] or [""]).append(file)

    def _list_for(self, place: str, rival: str = "", person: str = "", *_: str) -> list[Source]:
        if place.lower() == RIVALS:
            return self.rivals.setdefault(rival, {}).setdefault(person, [])
        return getattr(self, place.lower()) if place.lower() in KEPT_KINDS else self.voices.setdefault(place, [])


def _is_kept(source: Source) -> bool:
    return isinstance(source, str | os.PathLike) and Path(source).name.lower() in KEPT_KINDS


def gather(takes: Voices, negatives: Sources = (), room: Sources = (), sentences: Sources = ()) -> Material:
    material = Material()
    if isinstance(takes, Mapping):
        material.voices.update({person: each_source(own) for person, own in takes.items()})
    else:
        sources = each_source(takes)
        # `hey-lamp/*` names `room` among the takes. But the keyword may itself be "room".
        home = 0 if all(map(_is_kept, sources)) else None
        for number, source in enumerate(sources):
            if isinstance(source, str | os.PathLike) and os.path.isdir(source):
                material.add_folder(Path(source), _is_kept(source) and number != home)
            elif isinstance(source, str | os.PathLike) and Path(source).name in (SETTINGS_FILE, BASE_FILE_NAME):
                material.settings = material.settings.over(read_settings(Path(source).parent)[0])
            else:
                material.voices.setdefault("", []).append(source)
    if len(material.voices) > MAX_TEMPLATES:
        raise EarmarkError(
            f"there are takes by {len(material.voices)} people ({', '.join(name or '.' for name in material.voices)}), "
            f"and a keyword holds {MAX_TEMPLATES}; enrol the rest under another name, or put all takes in one folder"
        )
    return replace(
        material,
        voices={person: without_repeats(own) for person, own in material.voices.items()} or {"": []},
        negatives=without_repeats([*material.negatives, *each_source(negatives)]),
        room=without_repeats([*material.room, *each_source(room)]),
        rivals={name: {who: without_repeats(one) for who, one in own.items()} for name, own in material.rivals.items()},
        sentences=without_repeats([*material.sentences, *each_source(sentences)]),
    )


def as_a_set(materials: Mapping[str, Material]) -> dict[str, Material]:
    return {
        name: replace(own, rivals={rival: theirs.voices for rival, theirs in materials.items() if rival != name})
        for name, own in materials.items()
    }
