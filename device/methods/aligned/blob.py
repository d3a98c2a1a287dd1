"""One template as bytes that a graph can write, check and read. docs/formats.md describes them.

Standard operators cannot look at a float's bits, so the bytes are worked out by arithmetic. It is exact.
"""

import math

import numpy as np

from earmark.device.formats.blob_files import MAGIC
from earmark.device.formats.int8 import Int8
from earmark.device.methods.aligned.model import AlignedModel
from earmark.device.methods.aligned.template import INT8_TABLES, AlignedTemplate, table_shapes
from earmark.device.stages.ops import Array, Ops

VERSION = 1
MEMBERS_AT, HEADER_BYTES, CHECKSUM_BYTES = 5, 12, 4
_ADLER, _ADLER_ROW = 65521, 256
_POWERS = np.ldexp(np.float32(1), np.clip(np.arange(256), 1, 254) - 127).astype(np.float32)
_MANTISSA = float(1 << 23)
_LARGEST = 1e12


def _header(model: AlignedModel, members: int) -> Array:
    return np.array([*MAGIC, VERSION, members, 0, 0, *bytes.fromhex(model.id)], np.int64)


def _counts(model: AlignedModel, members: int) -> tuple[int, int]:
    """How many floats, and how many int8 values."""
    shapes = table_shapes(model, members)
    floats = sum(shape[-1] if name in INT8_TABLES else math.prod(shape) for name, shape in shapes.items())
    return floats, sum(math.prod(shapes[name]) for name in INT8_TABLES)


def blob_bytes(model: AlignedModel, members: int) -> int:
    floats, values = _counts(model, members)
    return HEADER_BYTES + 4 * floats + values + CHECKSUM_BYTES


def _digits(ops: Ops, numbers: Array, count: int) -> Array:
    """[n] whole floats to [n, count] bytes, lowest first."""
    return ops.astype(numbers[:, None] / 256 ** np.arange(count, dtype=np.float32), np.int64) % 256


def _checksum(ops: Ops, data: Array) -> Array:
    """Adler-32, summed in rows so that 32-bit integers are enough."""
    size = data.shape[0]
    rows = ops.reshape(ops.concat((np.zeros(-size % _ADLER_ROW, np.int64), data)), (-1, _ADLER_ROW))
    plain = ops.sum(rows, 1) % _ADLER
    weighted = ops.sum(rows * np.arange(_ADLER_ROW, 0, -1), 1) % _ADLER
    later_rows = plain * _ADLER_ROW % _ADLER * np.arange(rows.shape[0] - 1, -1, -1) % _ADLER
    sums = ops.concat((ops.sum(plain, 0, True) + 1, ops.sum(weighted + later_rows, 0, True) + size)) % _ADLER
    return ops.reshape(_digits(ops, ops.astype(sums, np.float32), 2), (-1,))


def _float_bytes(ops: Ops, numbers: Array) -> Array:
    size = ops.abs(numbers)
    exponent = ops.count(size[:, None] >= _POWERS[1:-1], 1)
    mantissa = size / ops.take(_POWERS, ops.astype(exponent, np.int64)) * _MANTISSA
    top = exponent * 128 + ops.where(numbers < 0, 32768.0, 0.0)
    low, high = _digits(ops, mantissa, 3), _digits(ops, top, 2)
    return ops.reshape(ops.concat((low[:, :2], low[:, 2:] % 128 + high[:, :1], high[:, 1:]), 1), (-1,))


def _floats(ops: Ops, data: Array) -> Array:
    low, middle, high, top = (ops.astype(ops.reshape(data, (-1, 4)), np.float32)[:, at] for at in range(4))
    negative, odd = (ops.astype(byte >= 128, np.float32) for byte in (top, high))
    exponent = (top - 128 * negative) * 2 + odd
    mantissa = low + 256 * middle + 65536.0 * (high - 128 * odd) + ops.where(exponent > 0, _MANTISSA, 0.0)
    return mantissa / _MANTISSA * ops.take(_POWERS, ops.astype(exponent, np.int64)) * (1 - 2 * negative)


def pack(ops: Ops, model: AlignedModel, template: AlignedTemplate) -> Array:
    tables = template.tables().values()
    floats = [ops.reshape(table.scale if isinstance(table, Int8) else table, (-1,)) for table in tables]
    values = ops.concat([ops.reshape(table.values, (-1,)) for table in tables if isinstance(table, Int8)])
    parts = _header(model, template.members), _float_bytes(ops, ops.concat(floats))
    body = ops.concat((*parts, (ops.astype(values, np.int64) + 256) % 256))
    return ops.astype(ops.concat((body, _checksum(ops, body))), np.uint8)


def unpack(ops: Ops, model: AlignedModel, members: int, blob: Array) -> tuple[list[Array], AlignedTemplate]:
    """Whether it has each fault from `NOT_A_BLOB` to `DAMAGED`, and the template, which is junk if it has any."""
    data, values_at = ops.astype(blob, np.int64), HEADER_BYTES + 4 * _counts(model, members)[0]
    floats = ops.clip(_floats(ops, data[HEADER_BYTES:values_at]), -_LARGEST, _LARGEST)
    values = ops.astype((data[values_at:-CHECKSUM_BYTES] + 128) % 256 - 128, np.int8)
    tables, next_float, next_value = [], 0, 0
    for name, shape in table_shapes(model, members).items():
        size = math.prod(shape)
        if name in INT8_TABLES:
            own, scale = values[next_value : next_value + size], floats[next_float : next_float + shape[-1]]
            tables.append(Int8(ops.reshape(own, shape), scale))
            next_float, next_value = next_float + shape[-1], next_value + size
        else:
            tables.append(ops.reshape(floats[next_float : next_float + size], shape))
            next_float += size
    template, header = AlignedTemplate.of(tables), _header(model, members)

    def differs(start: int, stop: int | None, expected: Array) -> Array:
        return ops.count(~(data[start:stop] == expected), 0, True) > 0

    damaged = differs(-CHECKSUM_BYTES, None, _checksum(ops, data[:-CHECKSUM_BYTES])) | ~template.is_sound(ops)
    return [
        differs(0, 4, header[:4]),
        data[4:5] > VERSION,
        differs(8, 12, header[8:]),
        differs(MEMBERS_AT, MEMBERS_AT + 1, members),
        damaged | (ops.max(ops.abs(floats), 0, True) >= _LARGEST),
    ], template
