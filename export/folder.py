"""Writing a bundle's folder, so that a failure leaves the earlier one whole."""

import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from earmark.device.errors import EarmarkError
from earmark.device.formats.bundle import MANIFEST, Bundle, recovered, set_aside
from earmark.device.formats.files import StrPath, keep_permissions, write_bytes
from earmark.device.formats.locks import updating


def _own_files(bundle: Bundle) -> set[str]:
    """With what `make` and ESPHome add to a `c` export."""
    listed = {MANIFEST, *bundle.manifest["files"]}
    if bundle.format != "c":
        return listed
    objects = {f"build/{Path(name).stem}.o" for name in listed if name.startswith("src/")}
    cached = {path.relative_to(bundle.folder).as_posix() for path in bundle.folder.glob("esphome/*/__pycache__/*.pyc")}
    return listed | objects | cached | {"build/libearmark.a", "earmark-detect", "earmark-enroll"}


def check_folder(path: StrPath) -> None:
    """`path` is new, or holds nothing but an earlier bundle."""
    target = Path(os.path.realpath(recovered(path)))
    if not (target.parent.is_dir() and os.access(target.parent, os.W_OK)):
        raise EarmarkError(f"{path}: its parent folder is missing or read-only; make it, or choose another path")
    if target.exists() and not target.is_dir():
        raise EarmarkError(f"{path}: is a file; choose a new folder")
    if target == Path.cwd():
        raise EarmarkError(f"{path}: is the current folder, which cannot be replaced; choose a new folder in it")
    ours = _own_files(Bundle(target)) if (target / MANIFEST).is_file() else set()
    for file in target.rglob("*"):
        if not file.is_dir() and file.name != ".DS_Store" and file.relative_to(target).as_posix() not in ours:
            raise EarmarkError(f"{path}: holds {file.name}, which is no part of a bundle; choose a new folder")


@contextmanager
def replacing_folder(path: StrPath, files: Mapping[str, bytes]) -> Iterator[Path]:
    """A folder of `files`, which takes the place of `path` only if the block ends without an error."""
    target = Path(os.path.realpath(path))
    draft, earlier = target.with_name(f".{target.name[:200]}.draft"), set_aside(target)
    with updating(target):
        try:
            for leftover in (draft, earlier):
                shutil.rmtree(leftover, ignore_errors=True)
            draft.mkdir()
            keep_permissions(target, draft)
            for name, data in files.items():
                (draft / name).parent.mkdir(parents=True, exist_ok=True)
                write_bytes(draft / name, data, like=target / name)
            yield draft
            if target.exists():
                target.rename(earlier)
            draft.rename(target)
        except OSError as error:
            raise EarmarkError(f"{path}: cannot be written ({error.strerror}); choose another path") from error
        finally:
            shutil.rmtree(draft, ignore_errors=True)
            if recovered(target).exists():
                shutil.rmtree(earlier, ignore_errors=True)
