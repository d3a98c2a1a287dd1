"""Making an index, and bringing one up to date."""

import logging
import os
import time
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from earmark.audio.sources import audio_files
from earmark.device.arguments import checked
from earmark.device.encoders.network import FRAME_S
from earmark.device.errors import EarmarkError
from earmark.device.formats.files import Paths, StrPath, each_path
from earmark.device.formats.locks import holding
from earmark.device.host.channels import chosen_channel
from earmark.search.index.contents import BASE, CONTENTS, LOCK, MIXTURE, Index, check_method, is_index
from earmark.search.index.shards import SUFFIX, Batch, IndexedFile, encode_batch, read_shard, salvaged
from earmark.search.index.workers import Workers, workers
from earmark.search.matching import embeddings, posteriorgram
from earmark.trainer.base.base_file import Base
from earmark.trainer.progress import Progress, quietly

BATCHES, BATCH_BYTES, BATCH_FILES = 32, (2 << 20, 32 << 20), 500
"""Enough batches to share among the cores, but large enough to fill shards. The number of cores does not come into
it, so that every machine makes the same index."""
SAVE_EVERY_S = 2
FIT_SHARDS = 60
OUR_SUFFIXES = {SUFFIX, Path(CONTENTS).suffix, ".html"}
"""An index or a report may lie among the recordings."""

OnFault = Callable[[str], None]


def warn(message: str) -> None:
    logging.getLogger("earmark").warning("%s", message)


class Faults:
    """An `OnFault` that warns and counts."""

    count = 0

    def __call__(self, message: str) -> None:
        warn(message)
        self.count += 1


def paths_to_search(paths: Paths) -> list[StrPath]:
    listed = each_path(paths)
    if not (listed and all(isinstance(path, str | os.PathLike) for path in listed)):
        raise EarmarkError("the audio to search must be one or more paths; save it to files first")
    return listed


def recordings_in(paths: Iterable[StrPath]) -> dict[IndexedFile, Path]:
    """Each file once, with the name that it was given by."""
    found = {}
    for path in paths:
        for file in audio_files(path):
            if not (recording := IndexedFile.at(file)):
                raise EarmarkError(f"{file}: there is no such file or folder; check the path")
            if file.suffix not in OUR_SUFFIXES:
                found[recording] = file
        if is_index(path):
            raise EarmarkError(f"{path}: is an index; give the folder of recordings")
    return found


def _is_ours(path: Path) -> bool:
    return path.name in (LOCK, BASE) or path.match(".earmark-*.part")


@contextmanager
def _held(folder: Path) -> Iterator[None]:
    try:
        # A first run that is stopped at once leaves only the lock and the base.
        started = (folder / LOCK).exists()
        if folder.is_dir() and not is_index(folder) and not all(started and _is_ours(f) for f in folder.iterdir()):
            raise EarmarkError(f"{folder}: holds other files, and no {CONTENTS}; choose a new or empty folder")
        folder.mkdir(exist_ok=True)
    except OSError as error:
        raise EarmarkError(f"{folder}: cannot be made an index ({error.strerror}); choose another path") from error
    if not os.access(folder, os.W_OK):
        raise EarmarkError(f"{folder}: is read-only; choose another path")
    with holding(folder / LOCK, folder):
        yield


def _started(folder: Path, method: str | None, base: Base | None) -> Index:
    if is_index(folder):
        (index := Index.load(folder)).check_made_with(method, base)
        if chosen_channel.get() not in (None, index.channel):
            raise EarmarkError(f"{folder}: was not made of that channel; leave out --channel, or make another index")
        return index
    if method == posteriorgram.NAME:
        return Index(folder, method, None, channel=chosen_channel.get())
    (base := Base.given(base)).save(folder / BASE)
    return Index(folder, embeddings.NAME, base.model.id, channel=chosen_channel.get())


def _kept(before: Index, wanted: Collection[IndexedFile], forget_missing: bool) -> Iterator[Batch]:
    """What need not be encoded again. A recording that is missing may be on a disk that is away, so it stays."""
    moved = {(one.size, one.modified_ns) for one in set(wanted).difference(before.recordings)}
    for batch in before.batches:
        now = {recording: IndexedFile.at(recording.file) for recording in batch.recordings}
        missing = [one for one in now if not now[one]]
        away = [one for one in missing if not forget_missing and (one.size, one.modified_ns) not in moved]
        try:
            for path in batch.paths(before.folder):
                read_shard(path)
        except EarmarkError:
            away = []
        else:
            if all(found == one or one in away for one, found in now.items()):
                yield batch
            elif away:
                yield salvaged(before.folder, batch, away)
        for one in missing:
            fate = "it stays in the index until `index --forget-missing`" if one in away else "it has left the index"
            warn(f"{one.file}: is missing; {fate}")


def _jobs(recordings: list[IndexedFile]) -> list[tuple[str, list[IndexedFile]]]:
    """Names are never used twice, so a worker left over from a stopped run can spoil nothing."""
    most = np.clip(sum(one.size for one in recordings) / BATCHES, *BATCH_BYTES)
    batches, size = list[list[IndexedFile]](), np.inf
    for recording in recordings:
        if size >= most or len(batches[-1]) == BATCH_FILES:
            batches.append([])
            size = 0
        batches[-1].append(recording)
        size += recording.size
    run = os.urandom(4).hex()
    return [(f"{run}{number:06x}", batch) for number, batch in enumerate(batches)]


def _encoded(index: Index, recordings: list[IndexedFile], pool: Workers, progress: Progress) -> Iterator[Batch]:
    is_published = index.method == posteriorgram.NAME
    encoding = (
        (posteriorgram.encode, posteriorgram.FRAME_S) if is_published else (embeddings.encoder(index.base()), FRAME_S)
    )
    jobs, total, done, files = dict(_jobs(recordings)), sum(one.size + 1 for one in recordings), 0, 0
    progress("indexing", 0, f"0 of {len(recordings)} files")
    for batch in pool.run(partial(encode_batch, index.folder, *encoding, index.channel), list(jobs.items())):
        yield batch
        done, files = done + sum(one.size + 1 for one in jobs[batch.name]), files + len(jobs[batch.name])
        progress("indexing", done / total, f"{files} of {len(recordings)} files")


def _with(index: Index, batches: Iterable[Batch]) -> Index:
    """In the order of their files, whichever worker finished first."""
    return replace(index, batches=tuple(sorted(batches, key=lambda batch: batch.recordings[0])))


def _fit_mixture(index: Index, progress: Progress) -> None:
    progress("fitting the GMM", 0)
    shards = index.shards[:: -(-len(index.shards) // FIT_SHARDS)]
    speech = []
    for path in shards:
        heard = np.concatenate([part.stored[posteriorgram.audible(part.stored)] for part in read_shard(path)])
        stretches = np.array_split(heard, len(heard) // posteriorgram.SHUFFLE_FRAMES + 1)
        speech.append(np.concatenate(stretches[:: len(heard) * len(shards) // posteriorgram.SPEECH_FRAMES or 1]))
    if sum(map(len, speech)) < posteriorgram.MIN_FIT_FRAMES:
        raise EarmarkError(
            "the recordings hold too little speech to fit a GMM to; give more, or use the default method"
        )
    posteriorgram.fit(np.concatenate(speech), index.folder / MIXTURE)
    progress("fitting the GMM", 1)


def _has_mixture(index: Index) -> bool:
    try:
        return bool(index.opened(None))
    except EarmarkError:
        return False


def _sweep(index: Index) -> None:
    for path in {*index.folder.glob(f"*{SUFFIX}"), *index.folder.glob(".earmark-*.part")} - set(index.shards):
        path.unlink(missing_ok=True)


def update(
    folder: StrPath,
    wanted: Collection[IndexedFile],
    method: str | None,
    base: Base | None,
    pool: Workers,
    progress: Progress,
    on_fault: OnFault,
    forget_missing: bool = False,
) -> Index:
    if method == posteriorgram.NAME and base:
        raise EarmarkError("the posteriorgram method uses no base; leave out --base")
    with _held(Path(folder)):
        before = _started(Path(folder).absolute(), method, base)
        batches = list(_kept(before, wanted, forget_missing))
        sound = {recording for batch in batches for recording in batch.recordings}
        for batch in batches:
            for recording in batch.recordings:
                if recording.file in batch.faults:
                    on_fault(batch.faults[recording.file])
        earlier = filter(None, (IndexedFile.at(one.file) for one in before.recordings if one not in sound))
        index, saved_at = _with(replace(before, finished=False), batches), time.monotonic()
        if missing := sorted({*wanted, *earlier} - sound):
            index.save()
            try:
                for batch in _encoded(index, missing, pool, progress):
                    batches += [batch] if batch.recordings else []
                    for fault in batch.faults.values():
                        on_fault(fault)
                    if time.monotonic() - saved_at > SAVE_EVERY_S:
                        _with(index, batches).save()
                        saved_at = time.monotonic()
            finally:
                (index := _with(index, batches)).save()
        if not index.shards:
            raise EarmarkError("none of the files could be read as audio; check the paths")
        unchanged = before.finished and index.shards == before.shards
        if index.method == posteriorgram.NAME and not (unchanged and _has_mixture(index)):
            _fit_mixture(index, progress)
        (index := replace(index, finished=True)).save()
        _sweep(index)
        return index


@checked
def build_index(
    audio: Paths,
    output: StrPath,
    *,
    method: str | None = None,
    base: Base | StrPath | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    forget_missing: bool = False,
    progress: Progress = quietly,
    on_fault: OnFault = warn,
) -> Index:
    """Encode files and folders into the folder `output`, or bring the index there up to date.

    An index keeps its method, its base, and the recordings of earlier calls. A file that cannot be
    read is named to `on_fault`, and the rest go on.
    """
    check_method(method)
    wanted, given = recordings_in(paths_to_search(audio)), None if base is None else Base.given(base)
    with workers(jobs, scheduler) as pool:
        return update(output, wanted, method, given, pool, progress, on_fault, forget_missing)
