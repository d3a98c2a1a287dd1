"""Enrolment in C, built with CMake."""

import os
import platform
import shutil
import subprocess

import numpy as np
import pytest

import earmark
from earmark.export.c import building
from tests.export.c.support import CC, needs_compiler, run_c
from tests.support import assert_at, assert_refused, heard, pcm, spoken

pytestmark = [needs_compiler, pytest.mark.skipif(not shutil.which("cmake"), reason="needs cmake")]


@pytest.fixture(scope="module")
def program(tmp_path_factory, base):
    folder, build = tmp_path_factory.mktemp("c"), tmp_path_factory.mktemp("build")
    with pytest.MonkeyPatch.context() as patch:
        # test_library.py has the export check itself, which takes seconds.
        patch.setattr(building, "has_compiler", lambda: False)
        exported = earmark.export_bundle([], folder, format="c", base=base, with_enrolment=True)
    assert 0 < exported.enrolment_memory_bytes < 32e6
    flags = "-O1 -Werror" + " -march=native" * (platform.machine() == "x86_64")
    options = ["-DCMAKE_BUILD_TYPE=None", f"-DCMAKE_C_FLAGS={flags} {os.environ.get('CFLAGS', '')}"]
    subprocess.run(["cmake", "-S", folder, "-B", build, f"-DCMAKE_C_COMPILER={CC}", *options], check=True)
    subprocess.run(["cmake", "--build", build, "--target", "earmark-enroll"], check=True)
    return build / "earmark-enroll"


def test_its_blob_finds_the_keyword_and_a_bad_take_is_named(program, takes, base, speech, tmp_path):
    paths = [tmp_path / f"{number}.raw" for number in range(len(takes) + 1)]
    for path, take in zip(paths, [*takes, np.zeros(16000)], strict=True):
        path.write_bytes(pcm(take).tobytes())
    done = run_c(program, "--output", tmp_path / "word.blob", *paths)
    assert done.returncode == 0, done.stderr
    assert f"{paths[-1]}: is silent" in done.stderr
    assert len(done.stdout.splitlines()) == len(takes)
    keyword = earmark.from_blobs("word", [tmp_path / "word.blob"], base=base)
    assert_at(heard(earmark.Spotter(keyword, backend="numpy"), speech), spoken("Hey lantern."))


def test_bad_input_is_refused_before_any_work(program, tmp_path):
    (short := tmp_path / "short.raw").write_bytes(bytes(100))
    (long := tmp_path / "long.raw").write_bytes(bytes(2 * 16000 * 5 + 2))
    output = ["--output", tmp_path / "word.blob"]
    assert_refused(run_c(program, *output, long), long, "over 5 s")
    assert_refused(run_c(program, *output, *[short] * 11), short, "at most 10")
    assert_refused(run_c(program, "--output", long, short), long, "something else")
    assert run_c(program, short).returncode == 2
