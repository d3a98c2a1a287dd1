"""The cross-compilers and emulators, and what each run of them gives."""

import shutil
from pathlib import Path
from typing import NamedTuple

from earmark.device.errors import EarmarkError
from earmark.device.host.stream import Detection
from earmark.export.c.building import run_tool

SOURCES = Path(__file__).parent / "sources"
PACKAGES = {
    "arm-none-eabi-gcc": "gcc-arm-none-eabi",
    "qemu-system-arm": "qemu-system-arm",
    "aarch64-linux-gnu-gcc": "gcc-aarch64-linux-gnu",
    "qemu-aarch64": "qemu-user",
    "cc": "gcc",
}
_C_LIBRARIES = {"arm-none-eabi-gcc": "libnewlib-arm-none-eabi", "aarch64-linux-gnu-gcc": "libc6-dev-arm64-cross"}


class Run(NamedTuple):
    """Only firmware has the last three."""

    emulator: str
    speech_instructions: int
    startup_instructions: int
    detections: list[Detection]
    worst_block_instructions: int | None = None
    flash_bytes: int | None = None
    ram_bytes: int | None = None


def require(*tools: str) -> None:
    if absent := [tool for tool in tools if not shutil.which(tool)]:
        packages = " ".join(PACKAGES[tool] for tool in absent)
        raise EarmarkError(f"emulation needs {' and '.join(absent)}; install Debian's {packages}")
    for compiler in (tool for tool in tools if tool in _C_LIBRARIES):
        # It prints the bare name of a file that it does not find.
        if run_tool([compiler, "-print-file-name=libm.a"]).strip() == b"libm.a":
            raise EarmarkError(f"{compiler} has no C library; install Debian's {_C_LIBRARIES[compiler]}")
