"""The generated headers, and the exported keywords as C."""

from collections.abc import Mapping, Sequence

import numpy as np

from earmark.device.formats.keyword import Keyword
from earmark.export.c.writer.buffers import ALIGNMENT, Buffer
from earmark.export.c.writer.constants import initializer, literal
from earmark.export.c.writer.source_file import GENERATED
from earmark.export.flat_tables import c_string


def header(name: str, *sections: str) -> str:
    guard = name.upper().replace(".", "_")
    guard = guard if guard.startswith("EARMARK") else f"EM_{guard}"
    return "\n\n".join([f"{GENERATED}\n#ifndef {guard}\n#define {guard}", *sections, "#endif\n"])


def defines(numbers: Mapping[str, float]) -> str:
    return "\n".join(f"#define {name} {literal(number)}" for name, number in numbers.items())


def struct(name: str, fields: Mapping[str, Buffer]) -> str:
    """Whole vectors first, which stay aligned, and then the widest elements, so that nothing is padded."""
    ordered = sorted(fields.items(), key=lambda field: (field[1].size % ALIGNMENT > 0, -field[1].storage.size))
    lines = (f"    {buffer.storage.ctype} {field}[{buffer.count}];" for field, buffer in ordered)
    return "\n".join(["typedef struct {", *lines, f"}} {name};"])


def keywords_source(keywords: Sequence[Keyword]) -> str:
    """A keyword's team is the number of its first slot, which no blob that is loaded after it starts with."""
    tables, rows = list[str](), list[str]()
    for keyword in keywords:
        team = len(rows)
        for blob in keyword.blobs():
            tables.append(f"static const uint8_t blob_{len(rows)}[] = {initializer(np.frombuffer(blob, np.uint8))};\n")
            rows.append(f"    {{{c_string(keyword.name)}, blob_{len(rows)}, {team}}},")
    listing = ["const earmark_keyword earmark_keywords[] = {", *rows, "    {NULL, NULL, 0},", "};\n"]
    return "\n".join([f'{GENERATED}\n#include "earmark.h"\n', *tables, *listing])
