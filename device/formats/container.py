"""The envelope that keywords and base models are stored in. docs/formats.md describes it."""

import json
import math
import os
import struct
import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from earmark.device.errors import EarmarkError
from earmark.device.formats.files import StrPath, reading, replacing
from earmark.device.formats.int8 import Int8
from earmark.device.stages.ops import Array

VERSION = 4
"""The newest. A file is written as the oldest version that can hold it, so that earlier releases open what they can."""
MAX_BYTES = 256 << 20
_PREFIX = struct.Struct("<8sII")
_CHECKSUM = struct.Struct("<I")
_DTYPES = {"int8": "i1", "int16": "<i2", "float32": "<f4"}

Header = dict[str, Any]
Tables = Mapping[str, Array | Int8]


class DamagedFileError(EarmarkError):
    """It is of the right kind and no newer than this release, but cannot be read."""


class StoredArrays(dict[str, Array]):
    """A file's arrays by name. A reader says what shape it expects, with -1 for any size."""

    def add(self, name: str, dtype: str, shape: list[int], data: bytes | memoryview, offset: int) -> int:
        """Read one array from `data`, and say how many bytes it took."""
        stored = np.frombuffer(data, _DTYPES[dtype], math.prod(shape), offset)
        self[name] = stored.astype(dtype).reshape(shape)
        self[name].flags.writeable = False
        return stored.nbytes

    def floats(self, name: str, *shape: int) -> Array:
        return self._checked(name, np.float32, shape)

    def indices(self, name: str, *shape: int) -> Array:
        return self._checked(name, np.int16, shape)

    def int8(self, name: str, *shape: int) -> Int8:
        values = self._checked(name, np.int8, shape)
        return Int8(values, self.floats(f"{name}.scale", values.shape[-1]))

    def _checked(self, name: str, dtype: type, shape: tuple[int, ...]) -> Array:
        array = self[name]
        fits = all(wanted in (size, -1) for size, wanted in zip(array.shape, shape, strict=True))
        if not (fits and array.size and array.dtype == dtype and np.isfinite(array).all()):
            raise ValueError(f"table {name} is malformed")
        return array


def flattened(tables: Tables) -> dict[str, Array]:
    arrays: dict[str, Array] = {}
    for name, table in tables.items():
        arrays |= {name: table.values, f"{name}.scale": table.scale} if isinstance(table, Int8) else {name: table}
    return arrays


def checksum(settings: str, tables: Tables) -> str:
    """Equal for equal models, whichever file they came from."""
    digest = zlib.crc32(settings.encode())
    for array in flattened(tables).values():
        digest = zlib.crc32(array.tobytes(), digest)
    return f"{digest:08x}"


def stored_bytes(array: Array) -> bytes:
    return bytes(array.astype(_DTYPES[array.dtype.name]).tobytes())


@dataclass(frozen=True)
class Container:
    magic: bytes
    kind: str
    remedy: str

    def write(self, path: StrPath, header: Header, tables: Tables, version: int = 1) -> None:
        arrays = flattened(tables)
        layout = [[name, array.dtype.name, array.shape] for name, array in arrays.items()]
        text = json.dumps(header | {"arrays": layout}).encode()
        data = map(stored_bytes, arrays.values())
        body = b"".join([_PREFIX.pack(self.magic, version, len(text)), text, *data])
        with replacing(path) as file:
            file.write(body)
            file.write(_CHECKSUM.pack(zlib.crc32(body)))

    def read[T](self, path: StrPath, build: Callable[[Header, StoredArrays], T]) -> T:
        body, header_bytes = self._verified(path)
        try:
            offset = _PREFIX.size + header_bytes
            header, arrays = json.loads(bytes(body[_PREFIX.size : offset])), StoredArrays()
            for name, dtype, shape in header["arrays"]:
                offset += arrays.add(name, dtype, shape, body, offset)
            return build(header, arrays)
        except (KeyError, TypeError, ValueError, OverflowError, RecursionError) as error:
            raise self._damaged(path, f"unexpected contents: {error}") from error

    def _damaged(self, path: StrPath, cause: str) -> EarmarkError:
        return DamagedFileError(f"{path}: the {self.kind} is damaged ({cause}); copy it again, or {self.remedy}")

    def _verified(self, path: StrPath) -> tuple[memoryview, int]:
        with reading(path) as file:
            prefix = file.read(_PREFIX.size)
            if not prefix.startswith(self.magic):
                cause = "not an Earmark" if prefix else "empty, so not a"
                raise EarmarkError(f"{path}: {cause} {self.kind}; {self.remedy}")
            data = prefix + file.read(min(os.fstat(file.fileno()).st_size or MAX_BYTES, MAX_BYTES))
        if len(data) < _PREFIX.size + _CHECKSUM.size:
            raise self._damaged(path, "cut short")
        _, version, header_bytes = _PREFIX.unpack_from(data)
        if version > VERSION:
            raise EarmarkError(
                f"{path}: format {version} is newer than this release reads ({VERSION}); upgrade Earmark"
            )
        body = memoryview(data)[: -_CHECKSUM.size]
        if _CHECKSUM.unpack_from(data, len(body))[0] != zlib.crc32(body):
            raise self._damaged(path, "wrong checksum")
        return body, header_bytes
