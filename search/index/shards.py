"""The files of an index that hold frames: about ten minutes each, of several recordings or of a part of one."""

import os
from collections.abc import Iterable, Iterator
from itertools import accumulate, chain
from pathlib import Path
from typing import NamedTuple

import numpy as np

from earmark.audio.decoding import Samples, SilentAudioError, decode_stream
from earmark.device.errors import EarmarkError
from earmark.device.formats.container import Container, Header, StoredArrays
from earmark.device.formats.files import StrPath
from earmark.device.formats.int8 import Int8
from earmark.device.host.channels import only_channel
from earmark.device.stages.ops import Array
from earmark.search.matching.search_method import Encoder

SHARD_S = 600
MAX_QUERY_S = 4
OVERLAP_S = 2 * MAX_QUERY_S
"""A recording that runs on into the next shard repeats this much, so that the slowest match is whole in one."""
SUFFIX = ".shard"
SHARD_FILE = Container(b"EARMARKS", "part of an index", "run `earmark index` again")


class IndexedFile(NamedTuple):
    """An audio file, as it was when it was encoded."""

    file: str
    size: int
    modified_ns: int

    @classmethod
    def at(cls, file: StrPath) -> IndexedFile | None:
        try:
            status = os.stat(file)
        except OSError:
            return None
        return cls(os.path.abspath(file), status.st_size, status.st_mtime_ns)


class Part(NamedTuple):
    file: str
    first_frame: int
    stored: Array


class Batch(NamedTuple):
    """Recordings that were encoded together. If one changes, so do all their shards."""

    name: str
    recordings: list[IndexedFile]
    shards: int
    seconds: float
    faults: dict[str, str]
    """Why a file could not be read to its end. One that gave no audio at all is not in `recordings`."""

    def paths(self, folder: Path) -> list[Path]:
        return [_path(folder, self.name, number) for number in range(self.shards)]


def _path(folder: Path, batch: str, number: int) -> Path:
    return folder / f"{batch}-{number}{SUFFIX}"


def write_shard(path: Path, parts: list[Part]) -> None:
    stored = np.concatenate([part.stored for part in parts])
    header = {"parts": [(part.file, part.first_frame, len(part.stored)) for part in parts]}
    SHARD_FILE.write(path, header, {"frames": Int8(stored, np.ones(stored.shape[1], np.float32))})


def present(path: Path) -> Path:
    if not path.exists():
        raise EarmarkError(f"{path}: this part of the index is missing; {SHARD_FILE.remedy}")
    return path


def read_shard(path: Path, width: int = -1) -> list[Part]:
    def build(header: Header, arrays: StoredArrays) -> list[Part]:
        stored, (files, firsts, counts) = arrays.int8("frames", -1, width).values, zip(*header["parts"], strict=True)
        if min(counts) < 1 or sum(counts) != len(stored):
            raise ValueError("the parts do not add up")
        return list(map(Part, map(str, files), map(int, firsts), np.split(stored, list(accumulate(counts[:-1])))))

    return SHARD_FILE.read(present(path), build)


def salvaged(folder: Path, batch: Batch, recordings: list[IndexedFile]) -> Batch:
    """A new batch of only these recordings, which cannot be encoded again."""
    name, files, shards, kept, total = os.urandom(7).hex(), {one.file for one in recordings}, 0, 0, 0
    for parts in map(read_shard, batch.paths(folder)):
        total += sum(len(part.stored) for part in parts)
        if parts := [part for part in parts if part.file in files]:
            write_shard(_path(folder, name, shards), parts)
            shards, kept = shards + 1, kept + sum(len(part.stored) for part in parts)
    faults = {file: fault for file, fault in batch.faults.items() if file in files}
    return Batch(name, recordings, shards, batch.seconds * kept / max(total, 1), faults)


def _readable(file: str, faults: dict[str, str]) -> Iterator[Samples]:
    try:
        yield from decode_stream(file)
    except SilentAudioError:
        pass
    except EarmarkError as error:
        faults[file] = str(error)


def _parts(file: str, pieces: Iterable[Array], frame_s: float) -> Iterator[Part]:
    size, overlap = round(SHARD_S / frame_s), round(OVERLAP_S / frame_s)
    held, first = list[Array](), 0
    for piece in pieces:
        held.append(piece)
        if sum(map(len, held)) > size + overlap:
            stored = np.concatenate(held)
            yield Part(file, first, stored[: size + overlap])
            held, first = [stored[size:]], first + size
    yield Part(file, first, np.concatenate(held))


def encode_batch(
    folder: Path, encode: Encoder, frame_s: float, channel: int | None, job: tuple[str, list[IndexedFile]]
) -> Batch:
    """A cluster may run this twice over, and both runs write the same files."""
    with only_channel(channel):
        return _encoded_batch(folder, encode, frame_s, *job)


def _encoded_batch(folder: Path, encode: Encoder, frame_s: float, name: str, recordings: list[IndexedFile]) -> Batch:
    read, faults, waiting = list[IndexedFile](), dict[str, str](), list[Part]()
    shards = frames = 0
    for recording in recordings:
        pieces = _readable(recording.file, faults)
        if (first := next(pieces, None)) is None:
            continue
        for part in _parts(recording.file, encode(chain([first], pieces)), frame_s):
            if waiting and sum(len(one.stored) for one in [*waiting, part]) * frame_s > SHARD_S + OVERLAP_S:
                write_shard(_path(folder, name, shards), waiting)
                waiting, shards = [], shards + 1
            waiting += [part] if len(part.stored) else []
        read.append(recording)
        frames += part.first_frame + len(part.stored)
    if waiting:
        write_shard(_path(folder, name, shards), waiting)
    return Batch(name, read, shards + bool(waiting), frames * frame_s, faults)
