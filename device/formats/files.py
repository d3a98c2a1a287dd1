"""Writing files so that a reader sees the old content or the new, never a part."""

import io
import os
import stat
import unicodedata
import wave
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from earmark.device.errors import EarmarkError

StrPath = str | os.PathLike[str]
Paths = StrPath | Iterable[StrPath]


def each_path(paths: Paths) -> list[StrPath]:
    return [paths] if isinstance(paths, str | os.PathLike) else list(paths)


def keep_permissions(earlier: Path, new: Path) -> None:
    with suppress(OSError):
        status = earlier.stat()
        new.chmod(stat.S_IMODE(status.st_mode))
        if hasattr(os, "chown"):
            os.chown(new, -1, status.st_gid)
            os.chown(new, status.st_uid, -1)


@contextmanager
def replacing(path: StrPath, like: StrPath | None = None) -> Iterator[BinaryIO]:
    """Open a file that takes the place of `path` only if the block ends without an error.

    It has the permissions of the file that it replaces, or of `like`.
    """
    target = Path(os.path.realpath(path))
    draft = target.parent / f".earmark-{os.urandom(6).hex()}.part"
    try:
        with open(draft, "xb") as file:
            keep_permissions(Path(like) if like else target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, target)
    except OSError as error:
        raise EarmarkError(f"{path}: cannot be written ({error.strerror}); choose another path") from error
    finally:
        if draft.exists():
            draft.unlink()


def write_bytes(path: StrPath, data: bytes, like: StrPath | None = None) -> None:
    with replacing(path, like) as file:
        file.write(data)


def file_stem(name: str) -> str:
    """A keyword's name as a file's: letters, digits and marks of any script, joined by hyphens."""
    kept = "".join(c if unicodedata.category(c)[0] in "LNM" else " " for c in unicodedata.normalize("NFC", name))
    return "-".join(kept.split()).encode()[:120].decode(errors="ignore") or "keyword"


@contextmanager
def reading(path: StrPath) -> Iterator[io.BufferedReader]:
    try:
        with open(path, "rb") as file:
            yield file
    except OSError as error:
        raise EarmarkError(f"{path}: cannot be read ({error.strerror}); check the path") from error


def read_bytes(path: StrPath, limit: int) -> bytes:
    with reading(path) as file:
        data = file.read(limit + 1)
    if len(data) > limit:
        raise EarmarkError(f"{path}: is larger than {limit:,} bytes, so is some other kind of file; check the path")
    return data


def wav_bytes(pcm: bytes, rate: int, channels: int = 1) -> bytes:
    """16-bit samples as a WAV file."""
    with wave.open(buffer := io.BytesIO(), "wb") as file:
        file.setparams((channels, 2, rate, 0, "NONE", ""))
        file.writeframes(pcm)
    return buffer.getvalue()


def check_output(path: StrPath, magic: bytes, is_same_job: Callable[[bytes], bool] = lambda _: True) -> None:
    """Before any long work: `path` can be written, and holds nothing but an earlier output of the same job.

    That starts with `magic`, and passes `is_same_job`, which is given its start.
    """
    target = Path(os.path.realpath(path))
    if not (target.parent.is_dir() and os.access(target.parent, os.W_OK)):
        raise EarmarkError(f"{path}: its folder is missing or read-only; make the folder, or choose another path")
    if target.is_file():
        with open(target, "rb") as file:
            if not (start := file.read(1 << 16)) or (start.startswith(magic) and is_same_job(start)):
                return
    if target.exists():
        raise EarmarkError(f"{path}: already exists and is something else; delete it, or choose another path")
