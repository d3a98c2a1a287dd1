"""Damaged files, and commands that are killed."""

import json
import os
import shutil
import subprocess
import sys
from collections import Counter
from dataclasses import replace

import pytest

import earmark
from tests.support import ROOT, TAKES, in_a_room, write_audio

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's limits and signals")
CODECS = {"wav": "pcm_s16le", "aiff": "pcm_s24be", "flac": "flac", "mp3": "libmp3lame", "m4a": "aac"}


def test_a_thousand_damaged_files_are_read_or_clearly_refused(lantern_file, base, takes, tmp_path):
    shutil.copy(lantern_file, tmp_path / "whole.kws")
    shutil.copy(TAKES / "1.ogg", tmp_path / "whole.ogg")
    short = {
        name: getattr(base, name)._replace(values=getattr(base, name).values[:8000]) for name in ("bank", "calibration")
    }
    replace(base, **short).save(tmp_path / "whole.base")
    for suffix, codec in (CODECS | {"webm": "libopus", "caf": "pcm_f32le"}).items():
        write_audio(tmp_path / f"whole.{suffix}", takes[0], codec)
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    printed = subprocess.check_output([sys.executable, "-m", "tests.damage", tmp_path], cwd=ROOT, env=environment)
    rows = [json.loads(line) for line in printed.splitlines()]
    assert [row for row in rows if row[1] not in ("read", "named", "refused")] == []
    outcomes = Counter((suffix, outcome) for suffix, outcome, _ in rows)
    assert outcomes.total() == 1000
    assert outcomes[".kws", "refused"] > 350


_DYING = """
import os, signal, sys
from earmark.cli import main
from tests.remembering import remember_learning
remember_learning()
left = int(sys.argv[1])
def step(frame, event, arg):
    global left
    left -= 1
    if left < 0:
        os.kill(os.getpid(), signal.SIGKILL)
    return step
def saves_keyword(frame):
    return frame.f_code.co_name == "replacing" and str(frame.f_locals["path"]).endswith(".kws")
sys.settrace(lambda frame, event, arg: step if saves_keyword(frame) else None)
sys.exit(main(sys.argv[2:]))
"""


@pytest.mark.parametrize("command", ["enroll", "calibrate"])
def test_being_killed_at_any_point_of_saving_leaves_a_whole_file(garden, tmp_path, command):
    garden.save(path := tmp_path / "word.kws")
    old, room = path.read_bytes(), write_audio(tmp_path / "room.wav", in_a_room(pause_s=125))
    arguments = [garden.name, TAKES / "1.ogg", "--output", path] if command == "enroll" else [path, room]
    seen = []
    for lines in range(0, 100, 2):
        path.write_bytes(old)
        dying = [sys.executable, "-c", _DYING, str(lines), command, *arguments]
        done = subprocess.run(dying, capture_output=True, cwd=ROOT)
        seen.append((done.returncode, path.read_bytes() == old))
        assert earmark.Keyword.load(path).templates
        if not done.returncode:
            break
    assert seen[0] == (-9, True)
    assert seen[-2:] == [(-9, False), (0, False)]
