"""What `listen` does on a detection, and how it stops."""

import json
import os
import shlex
import signal
import subprocess
import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import earmark
from earmark.audio.decoding import decode
from earmark.cli import parsed
from earmark.device.host.clips import ClipFolder
from tests.support import (
    AUDIO,
    EARMARK,
    ROOT,
    UNGUARDED_RATE,
    assert_at,
    assert_refused,
    events,
    heard,
    pcm,
    run,
    spoken,
)

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="uses a POSIX shell")


def test_details_reach_the_command_only_as_variables(lantern, speech, tmp_path):
    name = '$(touch oops) `touch oops`; "يا" /x'
    replace(lantern, name=name).save(tmp_path / "word.kws")
    command = 'printf "%s|%s|%s\\n" "$EARMARK_KEYWORD" "$EARMARK_END" "$(head -c4 "$EARMARK_CLIP")" >> log; cat; exit 7'
    options = ["--keyword", "word.kws", "--run", command, "--save-clips", "clips", "--json", "--candidates"]
    found = [
        one
        for one in events(run("listen", "--stdin", *options, stdin=speech.tobytes(), cwd=tmp_path))
        if one["accepted"]
    ]
    assert sorted((tmp_path / "log").read_text().splitlines()) == sorted(f"{name}|{one['end']}|RIFF" for one in found)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["clips", "log", "word.kws"]
    assert len(found) == len(list((tmp_path / "clips").iterdir())) == 2


def test_a_slow_command_never_blocks_the_audio_and_sigterm_is_a_clean_stop(lantern_file, speech, tmp_path):
    os.mkfifo(tmp_path / "gate")
    gate = os.open(tmp_path / "gate", os.O_RDWR)
    command = [
        *EARMARK,
        "listen",
        "--stdin",
        "--json",
        "--keyword",
        lantern_file,
        "--run",
        "exec cat gate >/dev/null 2>&1",
    ]
    with subprocess.Popen(
        command, cwd=tmp_path, start_new_session=True, **dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    ) as process:
        process.stdin.write(np.pad(speech, (0, 16000)).tobytes())
        process.stdin.flush()
        ends = [json.loads(process.stdout.readline())["end"] for _ in range(2)]
        process.send_signal(signal.SIGTERM)
        # Python sees a signal that comes just before a read only when that read ends, so the source stays live.
        with suppress(BrokenPipeError):
            os.write(process.stdin.fileno(), bytes(320))
        assert (process.wait(30), process.stderr.read()) == (0, b"")
        os.killpg(process.pid, signal.SIGTERM)
    os.close(gate)
    np.testing.assert_allclose(ends, [end for _, end in spoken("Hey lantern.")], atol=0.15)
    assert [path.name for path in tmp_path.iterdir()] == ["gate"]


def test_a_saved_false_trigger_goes_back_in_and_stays_in(speech, tmp_path):
    enroll = ["enroll", "garden", AUDIO / "garden", "--output", "garden.kws"]
    run(*enroll, cwd=tmp_path)
    listen = ["listen", "--stdin", "--keyword", "garden.kws", "--false-alarms-per-hour", UNGUARDED_RATE]
    run(*listen, "--save-clips", "clips", stdin=speech.tobytes(), cwd=tmp_path)
    true_trigger, false_trigger = sorted((tmp_path / "clips").iterdir())
    assert 1.5 < len(decode(false_trigger)) / 16000 < 3
    assert "Copied 1 file into garden," in run(*enroll, "--negatives", false_trigger, cwd=tmp_path).stdout
    assert "Copied" not in run(*enroll, "--negatives", false_trigger, cwd=tmp_path).stdout
    false_trigger.unlink()
    assert "against 1 negative;" in run(*enroll, cwd=tmp_path).stdout
    assert_at(heard(earmark.Spotter(tmp_path / "garden.kws"), speech), spoken("Open the garden."))
    assert_refused(run(*enroll, "--negatives", true_trigger, cwd=tmp_path), true_trigger.name, "holds the keyword")
    assert len(list((tmp_path / "garden/negatives").iterdir())) == 1


def test_clips_are_bounded_and_other_files_are_left(tmp_path):
    (tmp_path / "mine.wav").write_bytes(bytes(5000))
    folder = ClipFolder(tmp_path, max_bytes=3000)
    saved = [folder.save("../a/b", bytes(1000)) for _ in range(10)]
    assert sorted(tmp_path.iterdir()) == [*saved[-3:], tmp_path / "mine.wav"]


def test_each_keyword_has_its_own_rate(lantern_file, garden, speech, tmp_path):
    replace(garden, name="a=b").save(tmp_path / "garden.kws")
    listen = ["listen", "--stdin", "--json", "--keyword", lantern_file, "--keyword", tmp_path / "garden.kws"]
    rates = ["--false-alarms-per-hour", "a=b=0.5", "--false-alarms-per-hour", "1e-30"]
    assert {one["keyword"] for one in events(run(*listen, *rates, stdin=speech.tobytes()))} == {"a=b"}
    assert_refused(run(*listen, "--false-alarms-per-hour", "lamp=2"), "no keyword 'lamp'", "'hey lantern', 'a=b'")


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_idle_listening_is_one_sleeping_thread(lantern_file, speech, backend):
    command = [*EARMARK, "listen", "--stdin", "--keyword", lantern_file, "--backend", backend]
    environment = {name: value for name, value in os.environ.items() if "THREADS" not in name}
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment) as process:
        process.stdin.write(pcm(speech[:40_000] / 32768).tobytes())
        process.stdin.flush()
        process.stdout.readline()
        states = set()
        for _ in range(50):
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(0.02)
            states = {*states, Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()[0]}
        assert len(os.listdir(f"/proc/{process.pid}/task")) == 1
        assert "S" in states


def test_the_systemd_unit_gives_a_command_that_parses():
    unit = (ROOT / "examples/systemd/earmark-listen.service").read_text().replace("\\\n", " ")
    (line,) = (line for line in unit.splitlines() if line.startswith("ExecStart="))
    assert parsed(shlex.split(line)[1:])[0].__name__ == "earmark.cli.listen.listen"
