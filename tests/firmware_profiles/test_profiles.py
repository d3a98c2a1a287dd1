import json
import sys
from dataclasses import replace

import pytest

import earmark
from earmark.firmware_profiles.footprint.verdicts import Host, judged
from earmark.firmware_profiles.profile import FOLDER
from tests.support import SPEECH, assert_at, assert_refused, heard, needs_portaudio, run, spoken

NAMES = ["android", "browser", "ios", "linux-64mb", "pi-4", "pi-5", "pi-zero-2"]
MICROCONTROLLERS = ["cortex-m33", "cortex-m4", "cortex-m7", "esp32-s3"]
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="memory is judged on Linux")


def test_the_bundled_profiles_set_every_budget():
    assert sorted(path.stem for path in FOLDER.glob("*.toml")) == sorted(NAMES + MICROCONTROLLERS)
    for name in NAMES + MICROCONTROLLERS:
        data = earmark.Profile.load(name).as_data()
        assert (len(data["listening"]), len(data["enrolment"])) == (5, 5 if name in NAMES else 0)
        assert data["hardware"]["source"] or name in ("linux-64mb", *MICROCONTROLLERS)
        assert earmark.Profile.from_data(json.loads(json.dumps(data))) == earmark.Profile.load(name)


@pytest.mark.parametrize("name", NAMES)
def test_one_blob_works_under_every_profile_at_full_capacity(name, lantern, base, speech):
    keyword, profile = earmark.from_blobs("word", earmark.to_blobs(lantern), base=base), earmark.Profile.load(name)
    spotter = earmark.Spotter([keyword] * profile.build.templates, profile=name, backend="numpy")
    assert spotter.block_s == profile.build.block_ms / 1000
    found, plain = heard(spotter, speech), heard(earmark.Spotter(lantern, backend="numpy"), speech)
    assert_at(found, [(one.start, one.end) for one in plain], within=0.001)
    with pytest.raises(earmark.EarmarkError, match=f"over the {name} profile's budget.*capacity"):
        earmark.Spotter([keyword] * (profile.build.templates + 1), profile=name)


def test_two_profiles_give_different_footprints(base, tmp_path):
    small, large = (
        earmark.export_bundle([], tmp_path / name, profile=name, format="tables", base=base).bundle.manifest
        for name in ("pi-zero-2", "pi-5")
    )
    assert (small["block_samples"], large["block_samples"]) == (2560, 640)
    assert small["state_bytes"] * 3 < large["state_bytes"]
    assert small["storage_bytes"] * 2 < large["storage_bytes"]


def test_the_longest_block_keeps_rivals_and_repeats_apart(lantern, garden, garage, speech, backend):
    profile = earmark.Profile.from_data({"name": "slow", "build": {"block_ms": 320}})
    found = heard(earmark.Spotter([lantern, garden, garage], profile=profile, backend=backend), speech)
    assert [one.keyword for one in found] == ["hey lantern", "open the garden", "open the garage", "hey lantern"]
    assert_at([found[0], found[3]], spoken("Hey lantern."))


def test_the_runtime_obeys_the_state_budget(lantern, lantern_file, tmp_path):
    one, two = (earmark.Spotter([lantern] * count, profile="pi-4").state_bytes for count in (1, 2))
    (path := tmp_path / "own.toml").write_text(f"[listening]\r\nstate_kb = {(one + two) / 2000}\r\n", "utf-8-sig")
    assert earmark.Spotter(lantern, profile=path).state_bytes == one < two
    twice = ["--keyword", lantern_file] * 2
    assert_refused(run("detect", SPEECH, *twice, "--profile", path), "state", "against")
    assert_refused(run("listen", "--stdin", *twice, "--profile", path), "state", "against")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (b"[listening]\nrss = 3", "`listening.rss` is unknown"),
        (b"[listning]", "`listning` is unknown"),
        (b"[listening]\nrss_mb = '64'", "number above 0"),
        (b"[listening]\nrss_mb = nan", "number above 0"),
        (b"[build]\ntemplates = 1.5", "whole number"),
        (b"[build]\nblock_ms = 100", "40, 80, 160, 320"),
        (b"[build]\nbackends = ['abacus']", "must list some of"),
        (b"[build", "correct the profile"),
        ("[build]".encode("utf-16"), "UTF-8"),
    ],
)
def test_a_wrong_profile_is_explained(tmp_path, text, cause):
    (tmp_path / "own.toml").write_bytes(text)
    with pytest.raises(earmark.EarmarkError, match=rf"own\.toml: .*{cause}"):
        earmark.Profile.load(tmp_path / "own.toml")


@pytest.mark.parametrize(
    ("name", "host", "backend", "verdicts"),
    [
        ("pi-4", Host("Linux", "aarch64", "Raspberry Pi 4 Model B Rev 1.4"), "numpy", ["pass", "pass", "pass"]),
        ("pi-4", Host("Linux", "aarch64", "Raspberry Pi 5 Model B"), "numpy", ["pass", "pass", "unverified"]),
        ("pi-4", Host("Linux", "x86_64", "Xeon"), "numpy", ["pass", "unverified", "unverified"]),
        ("android", Host("Linux", "aarch64", ""), "onnxruntime", ["pass", "unverified", "unverified"]),
        ("linux-64mb", Host("Linux", "riscv64", ""), "numpy", ["pass", "pass", "unverified"]),
        ("linux-64mb", Host("Linux", "x86_64", ""), "tflite", ["pass", "unverified", "unverified"]),
    ],
)
def test_only_evidence_passes_a_budget_and_any_machine_can_fail_it(name, host, backend, verdicts):
    for figure, expected in ((1e-3, verdicts), (1e9, ["fail"] * 3)):
        figures = dict.fromkeys(("state", "memory", "cpu"), figure)
        budgets = judged(earmark.Profile.load(name), figures, host, backend, enrolment=False)
        assert [budget.verdict for budget in budgets.values()] == expected


@needs_portaudio
def test_ten_keywords_on_the_microphone_fit_in_64_mb(garden, tmp_path):
    for number in range(10):
        replace(garden, name=f"word {number}").save(tmp_path / f"{number}.kws")
    done = run("profile", *tmp_path.iterdir(), "--profile=linux-64mb", "--mode=mic", "--json", "--check=memory,storage")
    report = json.loads(done.stdout)
    assert (done.returncode, report["backend"], report["budgets"]["cpu"]["verdict"]) == (0, "numpy", "unverified")
    assert 20 < report["peak_rss_mb"] <= 64
    assert report["votes"] > 0
    assert 25e6 < report["multiply_adds_per_s"] < 100e6
    assert report["block_ms"]["p50"] <= report["block_ms"]["p99"] <= report["block_ms"]["max"]
    assert [row["keywords"] for row in report["growth"]] == [1, 10, 50]
    assert report["growth"][1]["state_bytes"] == report["state_bytes"]


@on_linux
def test_a_failed_or_unverified_budget_has_its_own_status(tmp_path):
    (path := tmp_path / "own.toml").write_text("[enrolment]\nrss_mb = 5")
    enrol = ["profile", "--mode", "enroll", "--profile"]
    assert (done := run(*enrol, path)).returncode == 3
    assert "the memory budget failed" in done.stderr
    assert run(*enrol, "linux-64mb", "--check", "memory,storage").returncode == 0
    assert run(*enrol, path, "--check", "storage,cpu").stderr == "earmark: the cpu budget is unverified\n"
    assert_refused(run(*enrol, path, "--check", "speed"), "no budget 'speed'")
    assert_refused(run(*enrol, "pi-9"), "pi-zero-2")


@on_linux
def test_a_bundle_with_no_keywords_can_be_profiled(base, tmp_path):
    pytest.importorskip("onnxruntime")
    earmark.export_bundle([], tmp_path, profile="android", format="onnx", sample_rate=48000, base=base)
    report = earmark.measure_footprint([tmp_path], profile="android")
    assert (report["sample_rate"], report["budgets"]["memory"]["verdict"]) == (48000, "unverified")
    assert earmark.measure_footprint([tmp_path], profile="android", mode="enroll")["peak_rss_mb"] <= 150
