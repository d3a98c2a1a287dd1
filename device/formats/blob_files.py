"""Blobs as bytes and files, outside any graph."""

from enum import IntEnum

import numpy as np

from earmark.device.errors import EarmarkError
from earmark.device.formats.files import StrPath, read_bytes
from earmark.device.stages.ops import Array

SUFFIX, MAGIC = ".blob", b"EMKB"
MAX_BYTES = 1 << 20


class Status(IntEnum):
    LOADED = 0
    NOT_A_BLOB = 1
    NEWER = 2
    OTHER_BASE = 3
    OTHER_BAG = 4
    DAMAGED = 5
    NO_SUCH_SLOT = 6


_WHY_NOT = {
    Status.NOT_A_BLOB: "is not a keyword blob; make one with `earmark convert` or the enrolment graph",
    Status.NEWER: "has a newer blob format than this release reads; upgrade Earmark",
    Status.OTHER_BASE: "was enrolled on another base; use that base, or enrol it again from its takes",
    Status.OTHER_BAG: "has another bag size than the bundle; export again with the same --members",
    Status.DAMAGED: "is damaged or cut short; copy it again, or enrol it again from its takes",
    Status.NO_SUCH_SLOT: "does not fit in the bundle's slots; export again with a higher --max-keywords",
}


def refusal(status: int, label: object) -> EarmarkError:
    return EarmarkError(f"{label}: {_WHY_NOT[Status(status)]}")


def check_status(status: int, label: object) -> None:
    if status != Status.LOADED:
        raise refusal(status, label)


def fitted(data: bytes, size: int) -> Array:
    return np.frombuffer(data[:size].ljust(size, b"\0"), np.uint8)


def read_blob(path: StrPath) -> bytes:
    return read_bytes(path, MAX_BYTES)
