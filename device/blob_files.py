"""Blobs as bytes and files, outside any graph."""

import numpy as np

from earmark.device import blob
from earmark.device.blob import Status
from earmark.device.errors import EarmarkError
from earmark.device.files import StrPath, read_bytes
from earmark.device.histogram.model import HistogramModel
from earmark.device.int8 import dequantize
from earmark.device.keyword import AnyModel, Keyword
from earmark.device.ops import NUMPY, Array
from earmark.device.template import Template
from earmark.device.vote import BAG_SIZES, MEMBERS

SUFFIX = ".blob"
MAX_BYTES = 1 << 20
SAME_WORD = 0.7
"""Two enrolments from much the same takes are this alike in every row."""
_WHY_NOT = {
    Status.NOT_A_BLOB: "is not a keyword blob; make one with `earmark convert` or the enrolment graph",
    Status.NEWER: "has a newer blob format than this release reads; upgrade Earmark",
    Status.OTHER_BASE: "was enrolled on another base; use that base, or enrol it again from its takes",
    Status.OTHER_BAG: "has another bag size than the bundle; export again with the same --members",
    Status.DAMAGED: "is damaged or cut short; copy it again, or enrol it again from its takes",
    Status.NO_SUCH_SLOT: "does not fit in the bundle's slots; export again with a higher --max-keywords",
}


def check_status(status: int, label: object) -> None:
    if status != Status.LOADED:
        raise EarmarkError(f"{label}: {_WHY_NOT[Status(status)]}")


def fitted(data: bytes, size: int) -> Array:
    return np.frombuffer(data[:size].ljust(size, b"\0"), np.uint8)


def blobs_of(keyword: Keyword) -> list[bytes]:
    """One for each template."""
    model, templates = keyword.aligned("a blob")
    return [blob.pack(NUMPY, model, template).tobytes() for template in templates]


def template_of(data: bytes, model: AnyModel, label: object) -> Template:
    if isinstance(model, HistogramModel):
        raise EarmarkError(f"{label}: {_WHY_NOT[Status.OTHER_BASE]}")
    stated = int.from_bytes(data[blob.MEMBERS_AT : blob.MEMBERS_AT + 1])
    members = stated if stated in BAG_SIZES else MEMBERS
    faults, template = blob.unpack(NUMPY, model, members, fitted(data, blob.blob_bytes(model, members)))
    check_status(int(NUMPY.first_of(faults)[0]), label)
    return template


def read_blob(path: StrPath) -> bytes:
    return read_bytes(path, MAX_BYTES)


def is_same_word(keyword: Keyword, data: bytes) -> bool:
    """A blob has no name, so it is known by its template."""
    model, templates = keyword.aligned("a blob")
    try:
        theirs = dequantize(NUMPY, template_of(data, model, "").frames)
    except EarmarkError:
        return False
    return any((dequantize(NUMPY, one.frames) * theirs).sum(1).min() > SAME_WORD for one in templates)
