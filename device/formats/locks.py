"""One writer at a time. SQLite's lock works on every system, and ends with its process however that ends."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from earmark.device.errors import EarmarkError
from earmark.device.formats.files import StrPath


@contextmanager
def holding(lock: Path, what: StrPath) -> Iterator[None]:
    try:
        lock.touch()
        before, connection = lock.stat(), sqlite3.connect(lock, timeout=0)
    except (OSError, sqlite3.Error) as error:
        raise EarmarkError(f"{what}: its folder is missing or read-only; make it, or choose another path") from error
    with closing(connection):
        try:
            connection.execute("pragma journal_mode = off")
            connection.execute("begin exclusive")
            # The last holder may have removed the file meanwhile, and a lock on a removed file stops nobody.
            is_held = os.path.samestat(before, lock.stat())
        except sqlite3.Error, FileNotFoundError:
            is_held = False
        if not is_held:
            raise EarmarkError(f"{what}: another `earmark` command is changing it; wait for that to end")
        yield


@contextmanager
def updating(path: StrPath) -> Iterator[None]:
    """For reading a file and writing it again. The lock lies beside it, and is removed afterwards."""
    target = Path(os.path.realpath(path))
    with holding(lock := target.with_name(f".{target.name[:200]}.lock"), path):
        try:
            yield
        finally:
            with suppress(OSError):
                lock.unlink()
