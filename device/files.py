"""Writing files so that a reader sees the old content or the new, never a part."""

import io
import os
import unicodedata
import wave
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from earmark.device.errors import EarmarkError

StrPath = str | os.PathLike[str]
Paths = StrPath | Iterable[StrPath]


def each_path(paths: Paths) -> list[StrPath]:
    return [paths] if isinstance(paths, str | os.PathLike) else list(paths)


@contextmanager
def replacing(path: StrPath) -> Iterator[BinaryIO]:
    """Open a file that takes the place of `path` only if the block ends without an error."""
    target = Path(os.path.realpath(path))
    draft = target.parent / f".earmark-{os.urandom(6).hex()}.part"
    try:
        with open(draft, "xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, target)
    except OSError as error:
        raise EarmarkError(f"{path}: cannot be written ({error.strerror}); choose another path") from error
    finally:
        if draft.exists():
            draft.unlink()


def file_stem(name: str) -> str:
    """A keyword's name as a file's: letters, digits and marks of any script, joined by hyphens."""
    kept = "".join(c if unicodedata.category(c)[0] in "LNM" else " " for c in unicodedata.normalize("NFC", name))
    return "-".join(kept.split()).encode()[:120].decode(errors="ignore") or "keyword"


def read_bytes(path: StrPath, limit: int) -> bytes:
    try:
        with open(path, "rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise EarmarkError(f"{path}: cannot be read ({error.strerror}); check the path") from error
    if len(data) > limit:
        raise EarmarkError(f"{path}: is larger than {limit:,} bytes, so is some other kind of file; check the path")
    return data


def wav_bytes(pcm: bytes, rate: int, channels: int = 1) -> bytes:
    """16-bit samples as a WAV file."""
    with wave.open(buffer := io.BytesIO(), "wb") as file:
        file.setparams((channels, 2, rate, 0, "NONE", ""))
        file.writeframes(pcm)
    return buffer.getvalue()


def check_output(path: StrPath, magic: bytes) -> None:
    """Before any long work: `path` can be written, and holds nothing but an earlier file of the same kind."""
    target = Path(os.path.realpath(path))
    if not (target.parent.is_dir() and os.access(target.parent, os.W_OK)):
        raise EarmarkError(f"{path}: its folder is missing or read-only; make the folder, or choose another path")
    if target.is_file():
        with open(target, "rb") as file:
            if file.read(len(magic)) in (magic, b""):
                return
    if target.exists():
        raise EarmarkError(f"{path}: already exists and is something else; delete it, or choose another path")
