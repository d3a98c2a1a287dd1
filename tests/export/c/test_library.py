"""One export, built by its own Makefile with every warning an error, and run under the sanitizers."""

import platform
import re
import shutil
import subprocess
import zlib
from argparse import ArgumentParser
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

import earmark
from earmark.cli.ship import export
from earmark.device.host.gate import Gate
from earmark.export.c import building
from tests.export.c.support import (
    CC,
    HERE,
    SANITIZED,
    assert_same,
    compiled,
    needs_compiler,
    run_c,
)
from tests.support import ROOT, SPEECH, assert_refused, events, heard, in_a_room, pcm, run, spoken

pytestmark = needs_compiler
NAME = '你好 "a"\\ ??/ */ %s 9'
PROFILE = earmark.Profile.from_data({"name": "two", "build": {"templates": 2}})


@pytest.fixture(scope="module")
def keyword(lantern):
    return replace(lantern, name=NAME)


@pytest.fixture(scope="module")
def folder(tmp_path_factory, keyword, base):
    folder = tmp_path_factory.mktemp("c")
    assert earmark.export_bundle(keyword, folder, format="c", profile=PROFILE, base=base).checked
    native = ["-march=native"] * (platform.machine() == "x86_64")
    subprocess.run(["make", "-s", "-C", folder, f"CC={CC}", f"CFLAGS={' '.join(SANITIZED + native)}"], check=True)
    return folder


@pytest.fixture(scope="module")
def word(speech):
    """Up to just after the keyword."""
    return speech[: round(16000 * (spoken("Hey lantern.")[0][1] + 0.05))]


def _linked(folder, source, tmp_path):
    includes = [f"-I{folder / name}" for name in ("include", "src")]
    return compiled(tmp_path / "program", *includes, HERE / source, folder / "build/libearmark.a")


def _detect(folder, samples, *arguments):
    return run_c(folder / "earmark-detect", *arguments, stdin=samples.tobytes())


def test_it_prints_pythons_detections_with_the_name_as_text(folder, keyword, speech):
    expected = heard(earmark.Spotter(keyword, profile=PROFILE, backend="numpy"), speech)
    assert len(expected) == 2
    assert_same(events(_detect(folder, speech)), expected)


def test_a_blob_is_named_after_its_file_and_rivals_the_others(folder, keyword, word, tmp_path):
    (blob := tmp_path / 'a "b".c.blob').write_bytes(keyword.blobs()[0])
    assert len(events(_detect(folder, word, blob))) == 1
    both = events(_detect(folder, word, "--candidates", blob))
    assert [one["keyword"] for one in both if one["accepted"]] == [NAME, 'a "b".c']
    assert events(_detect(folder, word, "--false-alarms-per-hour", "1e-30", blob)) == []


def test_the_header_keeps_its_promises(folder, word, tmp_path):
    done = run_c(_linked(folder, "promises.c", tmp_path), stdin=word.tobytes())
    assert done.returncode == 0, done.stderr


def test_the_documented_program_works(folder, word, tmp_path):
    (source,) = re.findall(r"```c\n(.*?)```", (ROOT / "docs/c.md").read_text(encoding="utf-8"), re.DOTALL)
    (path := tmp_path / "example.c").write_text(source)
    assert run_c(_linked(folder, path, tmp_path), stdin=word.tobytes()).stdout.startswith(f"{NAME} at ")


def test_steady_background_is_skipped_as_in_python(folder, keyword, word, tmp_path):
    samples = pcm(in_a_room(word / 32768, word / 32768, pause_s=3.5))
    gate, blocks = Gate(1280, 16000), samples[: len(samples) // 1280 * 1280].reshape(-1, 1280) / np.float32(32768)
    skipped = "".join(str(int(not gate.passed(block))) for block in blocks)
    assert skipped.count("10") == 2
    assert run_c(_linked(folder, "gate_trace.c", tmp_path), stdin=samples.tobytes()).stdout == skipped
    expected = heard(earmark.Spotter(keyword, profile=PROFILE, backend="numpy"), samples)
    assert len(expected) == 2
    assert_same(events(_detect(folder, samples)), expected)


def test_nothing_is_heard_in_what_is_not_speech(folder):
    square = np.where(np.arange(8000) % 320 < 160, 32767, -32768)
    samples = np.concatenate([np.zeros(8000), np.full(8000, -32768), square]).astype(np.int16)
    assert events(_detect(folder, samples, "--hear-quiet")) == []
    assert events(run_c(folder / "earmark-detect", stdin=b"\1")) == []


def test_bad_blobs_and_options_are_refused(folder, keyword, word, tmp_path):
    (blob,), path = keyword.blobs(), tmp_path / "word.blob"

    def edited(at, data):
        body = blob[:at] + data + blob[at + len(data) : -4]
        return body + zlib.adler32(body).to_bytes(4, "little")

    for data, phrase in (
        (b"", "not a keyword blob"),
        (edited(4, b"\2"), "newer"),
        (edited(8, b"base"), "another base"),
        (edited(5, b"\3"), "another bag"),
        (blob[:-100], "cut short"),
        (blob[:-9] + bytes([blob[-9] ^ 1]) + blob[-8:], "damaged"),
        (edited(12, np.float32("nan").tobytes()), "damaged"),
    ):
        path.write_bytes(data)
        assert_refused(_detect(folder, word, path), path, phrase)
    path.write_bytes(blob)
    assert_refused(_detect(folder, word, path, path), path, "--max-keywords")
    assert_refused(_detect(folder, word, tmp_path / "absent"), "absent", "cannot be read")
    for options in (["--false-alarms-per-hour", "0"], ["--floor", "low"], ["--floor"], ["--loud"]):
        assert _detect(folder, word, *options).returncode == 2


def test_no_damaged_blob_does_harm(folder, tmp_path):
    done = run_c(_linked(folder, "fuzz_loader.c", tmp_path), 250)
    assert done.returncode == 0, done.stderr
    statuses = Counter(done.stdout.split())
    assert min(statuses["0"], statuses["5"]) > 10


@pytest.mark.skipif(platform.system() != "Linux" or not shutil.which("nm"), reason="needs binutils")
def test_the_library_needs_only_libm_and_has_no_variables(folder):
    listing = subprocess.check_output(["nm", "--format=sysv", folder / "build/libearmark.a"], text=True)
    rows = [[field.strip() for field in line.split("|")] for line in listing.splitlines() if "|" in line]
    # The others are the sanitizers'.
    own = [(row[0], row[-1]) for row in rows if not row[0].startswith(("_", "."))]
    defined = {name: section for name, section in own if section != "*UND*"}
    assert {name for name, _ in own} - set(defined) <= {"memcpy", "memmove", "memset", "sqrtf", "rintf", "expf"}
    assert "earmark_keywords" in defined
    assert all(section.startswith((".text", ".rodata", ".data.rel.ro")) for section in defined.values()), defined


def test_a_built_export_is_replaced_but_not_listened_to(folder, lantern_file, tmp_path, monkeypatch, capsys):
    copy = shutil.copytree(folder, tmp_path / "out")
    assert_refused(run("detect", SPEECH, "--keyword", copy), copy, "C source")
    monkeypatch.setattr(building, "has_compiler", lambda: False)
    export.add_options(parser := ArgumentParser())
    assert export.run(parser.parse_args([str(lantern_file), "--format", "c", "--output", str(copy)])) == 0
    printed = capsys.readouterr().out
    assert "1 of 4 slots" in printed
    assert "no C compiler" in printed
    assert not (copy / "earmark-detect").exists()
