"""What may stand for audio: files, folders and arrays."""

import hashlib
import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from earmark.audio.decoding import Samples, array_stream, decode_stream
from earmark.device.errors import EarmarkError
from earmark.device.formats.files import StrPath, reading
from earmark.device.stages.features import SAMPLE_RATE

Source = StrPath | NDArray[Any]
Sources = Iterable[Source] | Source

NOT_AUDIO = {
    *(".kws", ".base", ".blob", ".txt", ".md", ".pdf", ".json", ".csv", ".tsv", ".toml", ".yaml", ".xml", ".log"),
    *(".png", ".jpg", ".jpeg", ".ini", ".db", ".asd", ".pkf", ".reapeaks", ".aup3", ".lab", ".textgrid"),
}
"""What lies beside recordings in a folder. Anything else there is decoded, whatever its name."""


def files_under(root: Path) -> list[Path]:
    """The files in and under a folder, less hidden ones and notes."""
    visible = (f for f in root.rglob("*") if not any(part.startswith(".") for part in f.relative_to(root).parts))
    return sorted(f for f in visible if f.is_file() and f.suffix.lower() not in NOT_AUDIO)


def audio_files(path: StrPath) -> list[Path]:
    """The file itself, or those in and under a folder."""
    if not (root := Path(path)).is_dir():
        return [root]
    if not (files := files_under(root)):
        raise EarmarkError(f"{path}: the folder holds no audio files; put the recordings in it")
    return files


def _is_one(sources: Sources) -> bool:
    """A path or one recording's array, as against a list of them or an array with one recording a row."""
    if isinstance(sources, np.ndarray):
        return sources.ndim < 2 or (sources.ndim == 2 and sources.shape[0] > sources.shape[1])
    return isinstance(sources, str | os.PathLike)


def each_source(sources: Sources) -> list[Source]:
    listed: Any = [sources] if _is_one(sources) else sources
    return list(listed)


def streams(sources: Sources, rate: int, kind: str) -> Iterator[tuple[str, Iterator[Samples]]]:
    """The label and the pieces of each file, each file of each folder, and each array, whose rate is `rate`."""
    for number, source in enumerate(each_source(sources), 1):
        if isinstance(source, str | os.PathLike):
            yield from ((str(file), decode_stream(file)) for file in audio_files(source))
        else:
            if not (array := np.asarray(source)).ndim:
                raise TypeError(f"{kind} {number} must be a path or an array, not {type(source).__name__}")
            yield f"{kind} {number}", array_stream(array, rate, f"{kind} {number}")


def clock_seconds(time: str) -> float:
    """Of 12.5, 1:02.5 or 1:00:02.5."""
    return float(sum(float(part) * 60**place for place, part in enumerate(reversed(time.split(":")))))


def within(pieces: Iterable[Samples], most_s: float, complaint: str) -> Iterator[Samples]:
    """The pieces, but an error as soon as they pass `most_s`."""
    left = most_s * SAMPLE_RATE
    for piece in pieces:
        if (left := left - len(piece)) < 0:
            raise EarmarkError(complaint)
        yield piece


def whole(pieces: Iterable[Samples]) -> Samples:
    return np.concatenate([np.zeros(0, np.float32), *pieces])


def digest(file: Path) -> bytes:
    with reading(file) as opened:
        return hashlib.file_digest(opened, "sha256").digest()


def without_repeats(sources: Iterable[Source]) -> list[Source]:
    """Folders are opened, and a file that has a copy earlier in the list is dropped."""
    opened = [one for s in sources for one in (audio_files(s) if isinstance(s, str | os.PathLike) else [s])]
    files = {place: one for place, one in enumerate(opened) if isinstance(one, Path) and one.is_file()}
    sizes = Counter(file.stat().st_size for file in files.values())
    digests = {place: digest(file) for place, file in files.items() if sizes[file.stat().st_size] > 1}
    firsts: dict[bytes | int, Source] = {}
    for place, source in enumerate(opened):
        firsts.setdefault(digests.get(place, place), source)
    return list(firsts.values())


def once_for_each[T](work: Callable[[Sequence[Source]], T], most: int = 1000) -> Callable[[Sequence[Source]], T]:
    """`work`, which remembers its results for the last `most` lists of sources."""
    known: dict[tuple[object, ...], tuple[Sequence[Source], T]] = {}

    def remembering(sources: Sequence[Source]) -> T:
        # The sources are kept with the result, so that no array's id is used again.
        if (key := tuple(one if isinstance(one, str | Path) else id(one) for one in sources)) not in known:
            if len(known) == most:
                del known[next(iter(known))]
            known[key] = sources, work(sources)
        return known[key][1]

    return remembering
