"""Arrays in C's memory, and how their elements are held."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

ALIGNMENT = 32
"""Of a vector, as in kernels.h."""


class Storage(NamedTuple):
    ctype: str
    size: int
    load: str = "{}"
    store: str = "{}"


FLOAT, INT, INT16 = Storage("float", 4), Storage("int32_t", 4), Storage("int16_t", 2)
INT8, BYTE = Storage("int8_t", 1), Storage("uint8_t", 1)
PCM = Storage("int16_t", 2, "em_from_pcm({})", "em_to_pcm({})")
BFLOAT = Storage("uint16_t", 2, "em_from_bfloat({})", "em_to_bfloat({})")
UNIT = Storage("int8_t", 1, "em_from_unit({})", "em_to_unit({})")
"""Like `PCM`, for values from -1 to 1."""
BLOB = Storage("em_blob", 1)
"""The caller's bytes, which read as zeros past their end."""
_NATURAL = {"float32": FLOAT, "int64": INT, "int32": INT, "int8": INT8, "uint8": BYTE, "bool": BYTE}


def storage_of(dtype: np.dtype[Any]) -> Storage:
    """The stages keep their integers within 32 bits, as TFLite needs too."""
    return _NATURAL[dtype.name]


@dataclass(eq=False)
class Buffer:
    storage: Storage
    count: int
    address: str = ""
    """A C expression. Scratch has none until the routine is laid out."""

    @property
    def size(self) -> int:
        return self.storage.size * self.count


class InBlobs(NamedTuple):
    """An int8 table that stays in each slot's blob, and so in flash."""

    blobs: Buffer
    offset: int


Home = Buffer | InBlobs
