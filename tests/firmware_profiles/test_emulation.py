import json
import shutil

import pytest

import earmark
from earmark.firmware_profiles.footprint.emulation.firmware import TOOLS
from earmark.firmware_profiles.footprint.emulation.tools import PACKAGES
from tests.support import assert_refused, run

ABSENT = [PACKAGES[tool] for tool in TOOLS if not shutil.which(tool)]


@pytest.mark.skipif(bool(ABSENT), reason=f"needs {' and '.join(ABSENT)}")
def test_one_keyword_fits_a_cortex_m4_and_is_heard_there(lantern, tmp_path):
    lantern.save(path := tmp_path / "word.kws")
    done = run("profile", path, "--profile", "cortex-m4", "--json", "--check", "storage,state,instructions")
    assert done.returncode == 0, done.stderr
    found = json.loads(done.stdout)
    assert "mps2-an386" in found["emulator"]
    assert found["detections"] == found["same_detections"] == found["python_detections"] > 0
    weights = sum(layer.weight.values.size for layer in lantern.model.layers)
    assert weights < found["flash_bytes"] <= 700_000
    assert found["ram_bytes"] <= 96_000
    # No instruction does more than two products.
    assert 50 * weights / 2 < found["instructions_per_s"] <= 60e6
    assert found["worst_block_instructions"] > found["instructions_per_s"] * found["block_s"]
    assert found["budgets"]["cpu"]["verdict"] == found["budgets"]["delay"]["verdict"] == "unverified"


@pytest.mark.parametrize(
    ("profile", "packages"), [("cortex-m33", "gcc-arm-none-eabi qemu-system-arm"), ("pi-4", "qemu-user")]
)
def test_a_missing_tool_is_named_with_its_package(profile, packages, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(earmark.EarmarkError, match=packages):
        earmark.measure_footprint(profile=profile, mode="emulate")


def test_what_a_profile_cannot_do_is_refused(lantern_file, tmp_path):
    assert_refused(run("profile", "--profile", "cortex-m4", "--mode", "mic"), "cortex-m4", "leave out --mode")
    assert_refused(run("profile", "--profile", "android", "--mode", "emulate"), "android", "no core")
    export = ["export", lantern_file, "--output", tmp_path / "out"]
    assert_refused(run(*export, "--profile", "esp32-s3", "--format", "tables"), "esp32-s3", "--format c")
    assert_refused(run(*export, "--profile", "esp32-s3", "--format", "c", "--with-enrolment"), "no room to enrol")
    assert_refused(run(*export, "--profile", "cortex-m4", "--format", "c", "--max-keywords", 2), "capacity")
    assert_refused(run(*export, "--format", "tables"), "--profile")
    assert not (tmp_path / "out").exists()
