"""An export as firmware, on one of QEMU's Cortex-M boards."""

import struct
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from earmark.device.host.stream import Detection
from earmark.export.c.building import compile_listener, run_tool
from earmark.firmware_profiles.footprint.emulation.tools import SOURCES, Run

TOOLS = ("arm-none-eabi-gcc", "qemu-system-arm")
_COSTS, _DETECTION = struct.Struct("<5I"), struct.Struct("<5f")
"""As board.c writes them."""


class Board(NamedTuple):
    machine: str
    flags: tuple[str, ...]
    flash_start: int = 0
    ram_start: int = 0x2000_0000
    stand_in: str = ""
    """What runs in the core's place, if it cannot be emulated."""


_M4 = ("-mcpu=cortex-m4", "-mfpu=fpv4-sp-d16")
BOARDS = {
    "cortex-m4": Board("mps2-an386", _M4),
    "cortex-m7": Board("mps2-an500", ("-mcpu=cortex-m7", "-mfpu=fpv5-sp-d16")),
    "cortex-m33": Board("mps2-an505", ("-mcpu=cortex-m33", "-mfpu=fpv5-sp-d16"), 0x1000_0000, 0x3800_0000),
    "esp32-s3": Board("mps2-an386", (*_M4, "-DEARMARK_PORTABLE"), stand_in="a Cortex-M4 with the portable kernel"),
}


def _image(export: Path, board: Board) -> Path:
    places = f"-Wl,--defsym=flash_start={board.flash_start},--defsym=ram_start={board.ram_start},--gc-sections"
    compiler = [TOOLS[0], "-O2", *board.flags, "-mthumb", "-mfloat-abi=hard", "-ffunction-sections", "-fdata-sections"]
    compiler += ["--specs=nano.specs", "-nostartfiles", places, "-T", str(SOURCES / "board.ld")]
    return compile_listener(export, [SOURCES / "board.c"], export / "firmware.elf", compiler)


def run_on(core: str, export: Path, names: Sequence[str], pcm: bytes) -> Run:
    """`names` has one for each slot in use."""
    board = BOARDS[core]
    image = _image(export, board)
    (export / "audio.raw").write_bytes(pcm)
    unplugged = ["-display", "none", "-monitor", "none", "-serial", "none", "-nic", "none"]
    counting = ["-icount", "shift=0", "-semihosting-config", "enable=on,target=native"]
    run_tool([TOOLS[1], "-machine", board.machine, *unplugged, *counting, "-kernel", image], folder=export)
    results = (export / "results.bin").read_bytes()
    million_ticks, *ticks, stack_bytes = _COSTS.unpack(results[-_COSTS.size :])
    startup, speech, worst = (round(1e6 * one / million_ticks) for one in ticks)
    detections = [
        Detection(names[int(slot)], start_ms / 1e3, end_ms / 1e3, score, int(votes), True)
        for slot, start_ms, end_ms, score, votes in _DETECTION.iter_unpack(results[: -_COSTS.size])
    ]
    code, data, zeroed = map(int, run_tool(["arm-none-eabi-size", image]).splitlines()[1].split()[:3])
    emulator = f"{TOOLS[1]} -machine {board.machine}"
    return Run(emulator, speech, startup, detections, worst, code + data, data + zeroed + stack_bytes)
