"""The `tables` format: every table in one flat file, with its layout as JSON and as a C header."""

import json
from collections.abc import Sequence

from earmark.device.formats.bundle import LAYOUT, TABLES
from earmark.device.formats.container import flattened, stored_bytes
from earmark.device.formats.keyword import Keyword
from earmark.device.methods.protocol import Model
from earmark.device.stages.ops import Array

ALIGNMENT = 16
_C_TYPES = {"int8": "int8_t", "int16": "int16_t", "float32": "float"}


def named_arrays(model: Model, keywords: Sequence[Keyword]) -> dict[str, Array]:
    own = {name: table for n, keyword in enumerate(keywords) for name, table in keyword.tables(f"keyword.{n}.").items()}
    return flattened({**model.tables(), **own})


def c_string(text: str) -> str:
    """Octal escapes, since a hexadecimal one would swallow the letters after it."""
    plain = (chr(b) if b < 128 and (chr(b).isalnum() or chr(b) == " ") else f"\\{b:03o}" for b in text.encode())
    return f'"{"".join(plain)}"'


def _header(model: Model, keywords: Sequence[Keyword], arrays: dict[str, Array], size: int) -> str:
    fields = []
    for number, (name, array) in enumerate(arrays.items()):
        axes = "".join(f"[{axis}]" for axis in array.shape)
        fields.append(f"    {_C_TYPES[array.dtype.name]} {name.replace('.', '_')}{axes};")
        if padding := -array.nbytes % ALIGNMENT:
            fields.append(f"    uint8_t padding_{number}[{padding}];")
    lines = [
        f"/* The layout of {TABLES}, little-endian. An int8 table stands for itself times its scale, by column. */",
        "#ifndef EARMARK_TABLES_H",
        "#define EARMARK_TABLES_H",
        "",
        "#include <assert.h>",
        "#include <stdint.h>",
        "",
        f"#define EARMARK_BASE_ID 0x{model.id}u",
        f"#define EARMARK_TABLES_BYTES {size}",
        f"#define EARMARK_KEYWORD_COUNT {len(keywords)}",
        "/* UTF-8, then a null pointer. */",
        f"#define EARMARK_KEYWORD_NAMES {{{''.join(c_string(keyword.name) + ', ' for keyword in keywords)}0}}",
        "",
        "typedef struct {",
        *fields,
        "} earmark_tables;",
        "",
        'static_assert(sizeof(earmark_tables) == EARMARK_TABLES_BYTES, "the compiler has padded earmark_tables");',
        "",
        "#endif",
    ]
    return "\n".join(lines) + "\n"


def table_files(model: Model, keywords: Sequence[Keyword]) -> dict[str, bytes]:
    arrays, data, tables = named_arrays(model, keywords), bytearray(), []
    for name, array in arrays.items():
        tables.append({"name": name, "type": array.dtype.name, "shape": array.shape, "offset": len(data)})
        data += stored_bytes(array) + bytes(-array.nbytes % ALIGNMENT)
    layout = model.header() | {"keywords": [keyword.header() for keyword in keywords], "tables": tables}
    header = _header(model, keywords, arrays, len(data))
    return {TABLES: bytes(data), LAYOUT: json.dumps(layout).encode(), "earmark_tables.h": header.encode()}
