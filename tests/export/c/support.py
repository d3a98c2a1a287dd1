"""What the tests of the C export share."""

import os
import shutil
import subprocess
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import pytest

import earmark
from earmark.device.encoders.clarity import ClarityShape
from earmark.export.c.building import FLAGS, has_compiler
from tests.support import TAKES

HERE = Path(__file__).parent
CC = os.environ.get("CC", "cc")
SANITIZED = ["-O1", "-Werror", "-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover=all"]
needs_compiler = pytest.mark.skipif(not (has_compiler() and shutil.which("make")), reason="needs gcc and make")


def guarded(base):
    """With the pause-skipping alignment and the guard, which make the larger graphs."""
    if base.model.is_guarded:
        return base
    shape = ClarityShape(**asdict(base.model.shape), sound_outputs=base.model.shape.outputs - 1)
    return replace(base, model=replace(base.model, shape=shape))


def guarded_lantern(base):
    return earmark.enroll("hey lantern", TAKES, base=guarded(base))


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
