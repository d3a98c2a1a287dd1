"""The folder where clips are left for review. What lies in it is what is learnt, and no clip is ever changed."""

import json
import os
from collections.abc import Iterable, Iterator
from itertools import count
from pathlib import Path
from typing import Any

from earmark.audio.decoding import PIECE_S, decode_stream
from earmark.audio.sources import files_under, whole, within
from earmark.device.errors import EarmarkError
from earmark.device.formats.files import StrPath, file_stem, read_bytes, wav_bytes, write_bytes
from earmark.device.stages.features import SAMPLE_RATE
from earmark.self_training.clips import Judgement, Labelled, cut_whole

LEDGER = "labels.json"
MAX_CLIPS, MAX_LEDGER_BYTES = 1000, 100_000_000


def _prefix(label: Judgement) -> str:
    """A clip is the model's while its name and its folder agree."""
    return f"model-{label}-"


def read_clip(file: Path, label: Judgement) -> Labelled:
    complaint = f"{file}: is longer than {PIECE_S} s; cut it to one word and the sound around it"
    samples = whole(within(decode_stream(file), PIECE_S, complaint))
    return Labelled(cut_whole(str(file), samples), label, not file.name.startswith(_prefix(label)))


class Review:
    """The ledger lists every clip that was ever offered, so that a deleted one does not come back."""

    def __init__(self, folder: StrPath, keyword_name: str) -> None:
        self.folder, self._name = Path(folder), keyword_name
        self._check_place()
        self._offered = self._ledger()
        self.clips = self._clips()

    def _check_place(self) -> None:
        home = self.folder if os.path.lexists(self.folder) else self.folder.absolute().parent
        if not (home.is_dir() and os.access(home, os.W_OK)):
            raise EarmarkError(f"{self.folder}: cannot be used as a folder for clips; choose another with --review")
        if (self.folder / LEDGER).exists():
            return
        if any(file.relative_to(self.folder).parts[0] not in tuple(Judgement) for file in files_under(self.folder)):
            raise EarmarkError(f"{self.folder}: already holds other files; choose another folder with --review")

    def _ledger(self) -> list[dict[str, Any]]:
        if not (path := self.folder / LEDGER).exists():
            return []
        text = read_bytes(path, MAX_LEDGER_BYTES)
        try:
            ledger = json.loads(text)
            name = ledger["keyword"]
            clips = [one | {"fingerprints": one["fingerprints"].strip()} for one in ledger["clips"]]
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
            raise EarmarkError(
                f"{path}: is damaged; delete it. Moved clips will still count, but deleted ones may come back"
            ) from error
        if name != self._name:
            raise EarmarkError(f"{self.folder}: holds the clips of {name!r}; choose another folder with --review")
        return clips

    def _read(self, label: Judgement) -> Iterator[Labelled]:
        if len(files := files_under(self.folder / label)) > MAX_CLIPS:
            raise EarmarkError(f"{self.folder / label}: holds more than {MAX_CLIPS} clips; delete some")
        return (read_clip(file, label) for file in files)

    def _clips(self) -> list[Labelled]:
        """A clip that was copied to another folder, and not moved, is a correction all the same."""
        kept: dict[bytes, Labelled] = {}
        for one in sorted((one for label in Judgement for one in self._read(label)), key=lambda one: not one.by_user):
            if (first := kept.setdefault(one.clip.pcm, one)).label != one.label and one.by_user:
                raise EarmarkError(f"{one.clip.source}: is the same clip as {first.clip.source}; delete one of the two")
        return list(kept.values())

    def add(self, clips: Iterable[Labelled]) -> int:
        """Write those that were never offered before, and say how many."""
        known = {mark for one in self._offered for mark in one["fingerprints"].split()}
        known |= {mark for one in self.clips for mark in one.clip.fingerprints}
        room = {label: MAX_CLIPS - len(files_under(self.folder / label)) for label in Judgement}
        for label in Judgement:
            (self.folder / label).mkdir(parents=True, exist_ok=True)
        earlier = len(self._offered)
        try:
            for clip, label, _ in clips:
                if room[label] and not (clip.is_silent or clip.is_among(known)):
                    self._write(Labelled(clip, label))
                    room[label] -= 1
        finally:
            write_bytes(
                self.folder / LEDGER, json.dumps({"keyword": self._name, "clips": self._offered}, indent=1).encode()
            )
        self.clips = self._clips()
        return len(self._offered) - earlier

    def _write(self, labelled: Labelled) -> None:
        clip, label, _ = labelled
        stem = f"{_prefix(label)}{file_stem(Path(clip.source).stem)}-at-{clip.start_s:.1f}s"
        # A name is free in all the folders, so that moving one clip never replaces another.
        names = (f"{stem}-{number}.wav" for number in count(1))
        name = next(n for n in names if not any((self.folder / own / n).exists() for own in Judgement))
        write_bytes(self.folder / label / name, wav_bytes(clip.pcm, SAMPLE_RATE))
        place = {"file": clip.source, "start": round(clip.start_s, 2), "end": round(clip.end_s, 2)}
        marks = " ".join(clip.fingerprints)
        self._offered.append({"clip": name, "model_label": label, **place, "fingerprints": marks})
