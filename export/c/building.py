"""Compiling and running a `c` export on this machine."""

import json
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from earmark.device.errors import EarmarkError
from earmark.device.formats.files import StrPath
from earmark.device.host.stream import Detection

FLAGS = ("-std=c99", "-Wall", "-Wextra", "-ffp-contract=fast", "-fno-math-errno", "-fno-trapping-math")
"""As in the Makefile."""


def run_tool(command: Sequence[StrPath], given: bytes = b"", folder: StrPath | None = None) -> bytes:
    """What it prints."""
    done = subprocess.run(command, input=given, capture_output=True, cwd=folder)
    if done.returncode:
        lines = done.stderr.decode(errors="replace").strip().splitlines() or [f"status {done.returncode}"]
        cause = next((line for line in lines if "error" in line), lines[-1])
        raise EarmarkError(f"{Path(command[0]).name} failed ({cause}); check that it is installed whole")
    return done.stdout


@cache
def has_compiler() -> bool:
    """A `cc` may be only an offer to install one, or lack the C library's headers."""
    if not shutil.which("cc"):
        return False
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "empty.c").write_text("#include <math.h>\nint main(void) { return 0; }\n")
        return not subprocess.run(["cc", "empty.c", "-lm"], cwd=folder, capture_output=True).returncode


def listening_sources(export: Path) -> list[Path]:
    return [path for path in sorted((export / "src").glob("*.c")) if not path.name.startswith("enrol")]


def compile_listener(export: Path, main: Sequence[Path], program: Path, compiler: Sequence[str]) -> Path:
    """`main` is the sources that use the library, and `compiler` has its own flags."""
    export = export.absolute()
    run_tool([*compiler, *FLAGS, f"-I{export / 'include'}", *listening_sources(export), *main, "-lm", "-o", program])
    return program


def detections(printed: bytes) -> list[Detection]:
    return [Detection(**json.loads(line)) for line in printed.splitlines()]
