"""An export's `earmark-detect` for 64-bit ARM Linux, under `qemu-user`."""

import re
from pathlib import Path

from earmark.export.c.building import compile_listener, detections, run_tool
from earmark.firmware_profiles.footprint.emulation.tools import SOURCES, Run

TOOLS = ("aarch64-linux-gnu-gcc", "qemu-aarch64", "cc")
CORES = ("cortex-a53", "cortex-a72", "cortex-a76")


def _counter(folder: Path) -> Path:
    major = int(re.findall(rb"version (\d+)", run_tool([TOOLS[1], "--version"]))[0])
    # The calls that it makes have not changed, but QEMU 9 refuses plugins of the first version.
    version, plugin = f"-DPLUGIN_VERSION={1 if major < 9 else 2}", folder / "counter.so"
    run_tool(["cc", "-O2", "-shared", "-fPIC", version, SOURCES / "counter.c", "-o", plugin])
    return plugin


def run_on(core: str, export: Path, pcm: bytes) -> Run:
    compiler = [TOOLS[0], f"-mcpu={core}", "-O3", "-static"]
    program = compile_listener(export, [export / "tools/detect.c"], export / "earmark-detect", compiler)
    command = [TOOLS[1], "-cpu", core, "-plugin", f"./{_counter(export).name}", str(program), "--hear-quiet"]
    # The count is the last line. With no audio it is that of starting and ending.
    idle = int(run_tool(command, folder=export))
    *lines, total = run_tool(command, pcm, export).splitlines(keepends=True)
    return Run(f"{TOOLS[1]} -cpu {core}", int(total) - idle, idle, detections(b"".join(lines)))
