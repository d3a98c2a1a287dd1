"""Bundles, run by a host that knows only what docs/exports.md says."""

import shutil
import subprocess
import zlib
from dataclasses import replace
from importlib import import_module

import numpy as np
import pytest

import earmark
from earmark.audio import samples
from earmark.audio.decoding import decode
from earmark.device.formats.int8 import Int8
from earmark.export import contents
from earmark.export.backends import choice as backends
from tests.export.app_host import Host, check_reference_vectors
from tests.support import SPEECH, assert_at, assert_refused, at_rate, events, heard, run, spoken, write_audio

GRAPH_FORMATS = [name for name, backend in backends.RUNS.items() if backend in backends.installed()]


@pytest.fixture(scope="module", params=GRAPH_FORMATS)
def empty(request, tmp_path_factory, base):
    folder = tmp_path_factory.mktemp("bundle")
    options = {"sample_rate": 44100, "max_keywords": 3, "with_enrolment": False, "base": base}
    earmark.export_bundle([], folder, profile="android", format=request.param, **options)
    return folder


@pytest.fixture(scope="module")
def tables(tmp_path_factory, lantern, garden, base):
    keywords = [lantern, replace(garden, name='你好 "a"\\ ??/ */ 9')]
    folder = tmp_path_factory.mktemp("tables")
    earmark.export_bundle(keywords, folder, profile="linux-64mb", format="tables", base=base)
    return folder, keywords


def test_a_host_gives_the_reference_vectors(empty):
    check_reference_vectors(Host(empty))


@pytest.mark.skipif("onnx" not in GRAPH_FORMATS, reason="needs ONNX Runtime")
def test_int8_graphs_give_their_reference_vectors(base, tmp_path):
    """`.ci/run` tries those of TFLite, on the oldest runtime."""
    options = {"max_keywords": 1, "with_enrolment": False, "base": base}
    earmark.export_bundle([], tmp_path, profile="android", format="onnx", int8=True, **options)
    check_reference_vectors(Host(tmp_path))


def test_slots_rates_and_switches_change_with_no_new_graph(empty, lantern, garden, garage, speech):
    host, samples = Host(empty), at_rate(speech, 44100)
    assert [host.load(earmark.to_blobs(one)[0], slot) for slot, one in enumerate([garage, garden, lantern])] == [0] * 3
    assert [one.keyword for one in host.hear(samples)] == [2, 1, 0, 2]
    host.values |= {"switches": np.float32([0, 1, 1]), "rates": np.float32([0.5, 1e-30, 0.5])}
    assert [one.keyword for one in host.hear(samples)] == [2, 2]
    assert host.load(earmark.to_blobs(garden)[0], 2) == 0
    assert_at(host.hear(samples)[:1], spoken("Open the garden."))


def test_load_says_why_not_and_changes_nothing(empty, lantern):
    host, (blob,) = Host(empty), earmark.to_blobs(lantern)

    def edited(at, data, mend=True):
        body = blob[:at] + data + blob[at + len(data) : -4]
        return body + (zlib.adler32(body).to_bytes(4, "little") if mend else blob[-4:])

    before = {name: value for name, value in host.values.items() if name not in ("blob", "slot")}
    cases = [
        (b"", 1),
        (SPEECH.read_bytes(), 1),
        (edited(4, b"\2"), 2),
        (edited(8, b"base"), 3),
        (edited(5, b"\3"), 4),
        (blob[:9000], 5),
        (edited(20_000, b"oops", mend=False), 5),
        (edited(12, np.float32(5000).tobytes()), 5),
        (edited(40, np.float32("nan").tobytes()), 5),
    ]
    assert [host.load(data, 0) for data, _ in cases] == [status for _, status in cases]
    assert [host.load(blob, slot) for slot in (-1, 3)] == [6, 6]
    for name, value in before.items():
        np.testing.assert_array_equal(host.values[name], value)


def test_the_graphs_are_small_and_the_bundle_complete(empty):
    manifest = Host(empty).manifest
    sizes = {path.relative_to(empty).as_posix(): path.stat().st_size for path in empty.rglob("*.*") if path.is_file()}
    assert sum(size for name, size in sizes.items() if name.endswith(manifest["format"])) <= 600_000
    assert {"README.md", "LICENSE", "NOTICE", "reference/vectors.json"} <= set(manifest["files"])
    assert all(zlib.crc32((empty / name).read_bytes()) == file["crc32"] for name, file in manifest["files"].items())
    if manifest["format"] == "onnx":
        onnx = import_module("onnx")
        for path in empty.glob("*.onnx"):
            onnx.checker.check_model(model := onnx.load(path), full_check=True)
            assert [opset.domain for opset in model.opset_import] == [""]
            assert all(x.data_type == x.INT8 for x in model.graph.initializer if np.prod(x.dims) > 2000)


def test_the_spotter_runs_a_bundle_of_graphs(empty, lantern, speech):
    spotter = earmark.Spotter([empty, lantern], sample_rate=44100)
    assert_at(heard(spotter, at_rate(speech, 44100)), spoken("Hey lantern."))
    for keywords, options, cause in (
        ([empty, lantern], {}, "only 44100 Hz"),
        ([empty, lantern], {"backend": "numpy"}, "run only on"),
        ([empty], {"sample_rate": 44100}, "holds no keywords"),
        ([empty, *[lantern] * 4], {"sample_rate": 44100}, "--max-keywords"),
    ):
        with pytest.raises(earmark.EarmarkError, match=cause):
            earmark.Spotter(keywords, **options)


def test_tables_listen_as_their_keywords_do(tables, garage, speech, tmp_path):
    folder, keywords = tables
    (tmp_path / "extra.blob").write_bytes(earmark.to_blobs(garage)[0])
    spotter = earmark.Spotter([folder, tmp_path / "extra.blob"])
    assert (spotter.backend, spotter.block_s) == ("numpy", 0.16)
    same = earmark.Spotter([*keywords, replace(garage, name="extra")], profile="linux-64mb")
    assert heard(spotter, speech) == heard(same, speech)
    assert len(events(run("detect", SPEECH, "--keyword", folder, "--keyword", tmp_path / "extra.blob", "--json"))) == 4


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
def test_c_reads_the_tables_through_the_header(tables, tmp_path):
    folder, keywords = tables
    (tmp_path / "main.c").write_text("""
#include <stdio.h>
#include "earmark_tables.h"
static earmark_tables t;
int main(void) {
    const char *names[] = EARMARK_KEYWORD_NAMES;
    if (fread(&t, sizeof t, 1, stdin) != 1 || getchar() != EOF) return 1;
    printf("%s\\n%d\\n%.9g", names[1], t.encoder_3_weight[100][7], t.keyword_1_template_0_calibration[1][15]);
}
""")
    subprocess.run(["cc", "-std=c11", "-Wall", "-Werror", "-I", folder, "main.c"], cwd=tmp_path, check=True)
    printed = subprocess.check_output(tmp_path / "a.out", input=(folder / "tables.bin").read_bytes())
    name, weight, knot = printed.decode().split("\n")
    assert (name, int(weight)) == (keywords[1].name, keywords[0].model.layers[3].weight.values[100, 7])
    assert np.float32(knot) == keywords[1].templates[0].calibration[1, 15]


@pytest.mark.parametrize("name", ["tables.bin", "layout.json", "manifest.json"])
def test_a_damaged_bundle_is_named(tables, tmp_path, name):
    path = shutil.copytree(tables[0], tmp_path / "bundle") / name
    path.write_bytes(path.read_bytes().replace(b"4", b"3", 1))
    with pytest.raises(earmark.EarmarkError, match=f"{name}: is damaged"):
        earmark.Spotter(path.parent)


def test_export_replaces_only_a_bundle_and_only_by_one_that_works(tables, lantern, tmp_path, monkeypatch):
    folder, options = shutil.copytree(tables[0], tmp_path / "bundle"), {"profile": "pi-4", "format": "tables"}
    (folder / "notes.txt").write_text("mine")
    with pytest.raises(earmark.EarmarkError, match=r"holds notes\.txt"):
        earmark.export_bundle(lantern, folder, **options)
    (folder / "notes.txt").unlink()
    table_files, (template,) = contents.table_files, lantern.templates
    wrong = replace(lantern, templates=(template._replace(member_bias=template.member_bias + 0.2),))
    with monkeypatch.context() as patch, pytest.raises(earmark.EarmarkError, match="disagrees with Python"):
        patch.setattr(contents, "table_files", lambda model, _: table_files(model, [wrong]))
        earmark.export_bundle(lantern, folder, **options)
    assert len(earmark.Spotter(folder).names) == 2
    earmark.export_bundle(lantern, folder, **options)
    assert earmark.Spotter(folder).names == ("hey lantern",)
    assert list(tmp_path.iterdir()) == [folder]


def test_over_budget_is_refused_until_a_smaller_bag_is_asked_for(lantern_file, speech, tmp_path):
    (tmp_path / "tiny.toml").write_text("[build]\ntemplates = 8\n[listening]\nstorage_kb = 600\n")
    export = ["export", lantern_file, "--profile", "tiny.toml", "--format", "tables", "--output", "out"]
    assert_refused(run(*export, cwd=tmp_path), "storage 6", "KB against 600", "--members 3")
    assert_refused(run(*export, "--max-keywords", 9, cwd=tmp_path), "capacity 9 templates against 8")
    assert not (tmp_path / "out").exists()
    assert "false alarms an hour; with the whole bag" in run(*export, "--members", 3, cwd=tmp_path).stdout
    found = heard(earmark.Spotter(tmp_path / "out"), speech)
    assert_at(found, spoken("Hey lantern."))
    assert {one.votes for one in found} == {3}


@pytest.mark.parametrize("form", GRAPH_FORMATS)
def test_a_keyword_whose_base_is_gone_still_exports(lantern, garden, tmp_path, form, caplog):
    weight, bias = lantern.model.mixture
    mixture = lantern.model.mixture._replace(weight=Int8(weight.values, weight.scale * 1.01), bias=bias)
    old = replace(lantern, model=replace(lantern.model, mixture=mixture))
    bundle = earmark.export_bundle(old, tmp_path / "out", profile="android", format=form).bundle
    assert len(list(earmark.detect(earmark.Spotter(bundle.folder), SPEECH))) == 2
    assert ("enroll.onnx is left out" in caplog.text) == (form == "onnx")
    with pytest.raises(earmark.EarmarkError, match="different bases"):
        earmark.export_bundle([old, garden], tmp_path / "out", profile="android", format=form)


def test_the_self_check_sees_a_fault_in_a_keyword_that_the_speech_lacks(garage, base, tmp_path, monkeypatch):
    table_files, (template,) = contents.table_files, garage.templates
    monkeypatch.setattr(samples, "SPEECH", write_audio(tmp_path / "start.wav", decode(samples.SPEECH)[48_000:288_000]))
    assert list(earmark.detect(earmark.Spotter(garage, candidates=True), samples.SPEECH)) == []
    wrong = replace(garage, templates=(template._replace(member_bias=template.member_bias + 0.2),))
    monkeypatch.setattr(contents, "table_files", lambda model, _: table_files(model, [wrong]))
    with pytest.raises(earmark.EarmarkError, match=f'disagrees with Python .for "{garage.name}"'):
        earmark.export_bundle(garage, tmp_path / "out", profile="pi-4", format="tables", base=base)
