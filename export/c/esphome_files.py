"""An export as an external component of ESPHome."""

import re
from collections.abc import Mapping
from pathlib import Path

COMPONENT = Path(__file__).parent / "esphome"
FOLDER = "esphome/earmark"
_FOR_SPEED = b"""\
/* Firmware is usually compiled for size, which would slow the products. */
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC optimize("O2")
#endif

"""
_INCLUDE = re.compile(rb'^#include "(\S+)"\n', re.MULTILINE)


def _with_private_headers(source: bytes, files: Mapping[str, bytes]) -> bytes:
    """ESPHome includes every header of a component in C++, which these are not written for."""

    def expanded(include: re.Match[bytes]) -> bytes:
        header = files.get(f"src/{include[1].decode()}")
        return include[0] if header is None else _with_private_headers(header, files)

    return _INCLUDE.sub(expanded, source)


def component_files(files: Mapping[str, bytes]) -> dict[str, bytes]:
    """`files` are the export's. A component is one flat folder."""
    own = {name: (COMPONENT / name).read_bytes() for name in ("wake_word.h", "wake_word.cpp")}
    own["__init__.py"] = (COMPONENT / "component.py").read_bytes()
    for name, data in files.items():
        if name.startswith("include/"):
            own[Path(name).name] = data
        elif name.startswith("src/") and name.endswith(".c"):
            own[Path(name).name] = _FOR_SPEED + _with_private_headers(data, files)
    return {f"{FOLDER}/{name}": data for name, data in own.items()}
