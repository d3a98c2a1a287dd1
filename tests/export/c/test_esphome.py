"""The ESPHome component, with the real `esphome`. It pins its libraries, so install it apart and put it on the PATH."""

import re
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest

import earmark
from earmark.export.c import building
from tests.export.c.support import HERE
from tests.support import ROOT, spoken

pytestmark = pytest.mark.skipif(not shutil.which("esphome"), reason="needs esphome")
NAME = 'hey "lantern" 灯'
ON_HOST = """
esphome:
  name: lamp
  on_boot:
    - earmark.start:
host:
logger:
external_components:
  - source: out/esphome
  - source: host_microphone
microphone:
earmark:
  on_wake_word_detected:
    - logger.log: {format: "heard <%s>", args: [wake_word.c_str()]}
    - if:
        condition: {earmark.is_running: }
        then: {logger.log: still running}
    - delay: 3s
    - earmark.start:
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory, lantern, base):
    folder = tmp_path_factory.mktemp("esphome")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(building, "has_compiler", lambda: False)
        earmark.export_bundle(replace(lantern, name=NAME), folder / "out", format="c", profile="esp32-s3", base=base)
    (folder / "secrets.yaml").write_text("wifi_ssid: home\nwifi_password: long enough\n")
    return folder


def _esphome(folder, configuration, *command):
    (folder / "device.yaml").write_text(configuration, encoding="utf-8")
    options = {"cwd": folder, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "encoding": "utf-8"}
    return subprocess.run(["esphome", *command, "device.yaml"], **options)


def test_the_documented_satellite_is_valid_and_a_wrong_rate_is_not(folder):
    satellite = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/esphome.md").read_text(encoding="utf-8"), re.DOTALL)[0]
    done = _esphome(folder, satellite, "config")
    assert done.returncode == 0, done.stdout
    done = _esphome(folder, satellite.replace("sample_rate: 16000", "sample_rate: 48000"), "config")
    assert done.returncode
    assert "earmark" in done.stdout


@pytest.mark.skipif(not shutil.which("g++"), reason="needs g++")
def test_on_the_host_platform_it_fires_stops_and_starts_again(folder, speech):
    shutil.copytree(HERE / "host_microphone", folder / "host_microphone")
    done = _esphome(folder, ON_HOST, "compile")
    assert done.returncode == 0, done.stdout
    word = speech[: round(16000 * spoken("Hey lantern.")[0][1]) + 1600]
    # The second comes while it is stopped.
    parts = [np.zeros(8000), word, np.zeros(8000), word, np.zeros(40000), word, np.zeros(24000)]
    np.concatenate(parts).astype("<i2").tofile(folder / "audio.raw")
    (program,) = (folder / ".esphome").rglob("program")
    log = subprocess.check_output([program], cwd=folder, encoding="utf-8", timeout=120)
    assert re.findall("heard <(.*)>", log) == [NAME, NAME], log
    assert "still running" not in log
