"""Labelled audio in any of its forms, as a list of recordings."""

import difflib
import logging
import os
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from earmark.audio.sources import audio_files, files_under
from earmark.device.errors import EarmarkError
from earmark.device.formats.files import Paths, each_path
from earmark.evaluate.labels.label_files import Label, audacity_labels, folded, is_audacity, table_labels
from earmark.evaluate.labels.text_files import FileFinder, caseless
from earmark.trainer.enrol.material import NEGATIVES, ROOM

NAMES_SHOWN = 8
_FORMS = "give a folder per word, a CSV, or Audacity labels under each recording's own name"

_log = logging.getLogger("earmark")


class LabelledAudio(NamedTuple):
    path: Path
    labels: Sequence[Label]


class _Reader:
    def __init__(self, keywords: Collection[str]) -> None:
        self._finder, self._telling = FileFinder(), {*map(folded, keywords), NEGATIVES, ROOM}

    def _labels_beside(self, audio: Path) -> Path | None:
        found = (self._finder.find(f"{name}.txt", audio.parent) for name in (audio.name, audio.stem))
        return next(filter(None, found), None)

    def _unlabelled(self, audio: Path) -> EarmarkError:
        return EarmarkError(f"{audio}: has no labels; {_FORMS} ({audio.stem}.txt), or pass it as background")

    def _folder(self, root: Path) -> Iterator[LabelledAudio]:
        beside = {file: self._labels_beside(file) for file in audio_files(root)}
        with_times, own_name = {file.parent for file in beside if beside[file]}, Path(os.path.abspath(root)).name
        is_one_word = folded(own_name) in self._telling or all(file.parent == root for file in beside)
        for file, label_file in beside.items():
            folders = file.relative_to(root).parts[:-1] or (own_name,) * is_one_word
            if label_file:
                yield LabelledAudio(file, audacity_labels(label_file))
            elif file.parent in with_times or not folders:
                raise self._unlabelled(file)
            else:
                # Folders for speakers may lie above or below those for words.
                word = next((name for name in reversed(folders) if folded(name) in self._telling), folders[0])
                yield LabelledAudio(file, [Label(word)])

    def _audio_beside(self, labels: Path) -> Path:
        near = (file for file in files_under(labels.parent) if file.parent == labels.parent)
        found = [file for file in near if caseless(labels.stem) in (caseless(file.stem), caseless(file.name))]
        if len(found) != 1:
            raise EarmarkError(
                f"{labels}: {len(found)} recordings beside it have its name; name it after one, as talk.wav.txt"
            )
        return found[0]

    def read(self, path: Path) -> Iterable[tuple[Path, Sequence[Label]]]:
        if not path.exists():
            raise EarmarkError(f"{path}: there is no such file or folder; check the path")
        if path.is_dir():
            return self._folder(path)
        if path.suffix.lower() == ".txt" and is_audacity(path):
            return [(self._audio_beside(path), audacity_labels(path))]
        if path.suffix.lower() in (".csv", ".tsv", ".txt"):
            return table_labels(path, self._finder)
        if not (label_file := self._labels_beside(path)):
            raise self._unlabelled(path)
        return [(path, audacity_labels(label_file))]


def read_recordings(labelled: Paths, background: Paths = (), keywords: Collection[str] = ()) -> list[LabelledAudio]:
    """Each file once, however often it is named, with each of its labels once."""
    reader, paths = _Reader(keywords), dict[str, Path]()
    labels: dict[str, dict[Label, Label]] = {}
    given = [one for path in each_path(labelled) for one in reader.read(Path(path))]
    for file, own in given + [(file, []) for path in each_path(background) for file in audio_files(path)]:
        if not file.exists():
            raise EarmarkError(f"{file}: there is no such file or folder; check the path")
        paths.setdefault(real := os.path.realpath(file), file)
        labels.setdefault(real, {}).update({label._replace(word=folded(label.word)): label for label in own})
    if not paths:
        raise EarmarkError(f"there is no audio to evaluate on; {_FORMS}")
    return [LabelledAudio(paths[real], list(own.values())) for real, own in labels.items()]


def commonest(counts: Mapping[str, int]) -> str:
    shown = ", ".join(f"{word[:60]!r} ({count})" for word, count in Counter(counts).most_common(NAMES_SHOWN))
    return shown + f" and {len(counts) - NAMES_SHOWN} more" * (len(counts) > NAMES_SHOWN)


def other_labels(recordings: Iterable[LabelledAudio], keywords: Collection[str]) -> dict[str, int]:
    """How often each label that names no keyword is used. A slip in one would skew every figure, so they are told."""
    counts = Counter(label.word for recording in recordings for label in recording.labels)
    names, used = {folded(name): name for name in keywords}, set(map(folded, counts))
    others = Counter({word: count for word, count in counts.items() if folded(word) not in names})
    if counts and others == counts:
        raise EarmarkError(
            f"no label names a keyword, such as {min(keywords)!r}: the labels are {commonest(others)}; {_FORMS}"
        )
    if others:
        _log.warning("these labels name no keyword, and count as other speech: %s", commonest(others))
    for key, name in names.items():
        if alike := difflib.get_close_matches(name, others, 1, 0.8):
            _log.warning("the label %r is nearly %r; if it means that keyword, correct it", alike[0], name)
        if counts and key not in used:
            _log.warning("no label names %r, so only its false alarms are measured", name)
    return dict(others)
