"""What the tests of the C export share."""

import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from earmark.export.c.building import FLAGS, has_compiler

HERE = Path(__file__).parent
CC = os.environ.get("CC", "cc")
SANITIZED = ["-O1", "-Werror", "-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover=all"]
needs_compiler = pytest.mark.skipif(not (has_compiler() and shutil.which("make")), reason="needs gcc and make")


def compiled(program, *arguments):
    subprocess.run([CC, *FLAGS, *SANITIZED, *arguments, "-lm", "-o", program], check=True)
    return program


def run_c(program, *arguments, stdin=b""):
    # The library allocates nothing, and the leak checker cannot run in every container.
    environment = os.environ | {"ASAN_OPTIONS": "detect_leaks=0"}
    done = subprocess.run([program, *map(str, arguments)], input=stdin, capture_output=True, env=environment)
    return subprocess.CompletedProcess(arguments, done.returncode, done.stdout.decode(), done.stderr.decode())


def assert_same(printed, expected):
    assert [(one["keyword"], one["accepted"]) for one in printed] == [(one.keyword, one.accepted) for one in expected]
    for field, within in (("start", 0.045), ("end", 0.045), ("score", 0.1)):
        ours, theirs = [one[field] for one in printed], [getattr(one, field) for one in expected]
        np.testing.assert_allclose(ours, theirs, atol=within)
