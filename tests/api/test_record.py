"""`record`, `devices` and `calibrate --mic`, on a real PortAudio stream that reads a file."""

import os
import subprocess

import numpy as np
import pytest

import earmark
from earmark.audio.decoding import decode
from earmark.cli import main
from earmark.cli.make import record
from earmark.firmware_profiles.footprint.replay import file_microphone
from tests.support import AUDIO, EARMARK, assert_at, assert_refused, heard, in_a_room, needs_portaudio, pcm, run, spoken

pytestmark = needs_portaudio


@pytest.fixture
def saying(tmp_path_factory):
    def microphone(*clips, then_s=5):
        samples = in_a_room(*clips, np.zeros(16000 * then_s, np.float32))
        return file_microphone(pcm(samples).tobytes(), tmp_path_factory.mktemp("microphone"))

    return microphone


def test_devices(saying):
    assert "default" in run("devices", env=saying()).stdout
    assert_refused(run("record", "word", "--device", "Gramophone", env=saying()), "Gramophone", "choose from 0")


def test_from_nothing_to_a_keyword_asking_again_for_bad_takes(saying, takes, speech, tmp_path):
    clipped, chatter = np.clip(takes[0] * 30, -1, 1), decode(AUDIO / "speech.ogg")[28000:80000]
    environment = saying(takes[0], clipped, takes[1], np.zeros(16000 * 13, np.float32), takes[2], chatter, *takes[3:])
    done = run("record", "hey/lantern", env=environment, cwd=tmp_path)
    assert (done.returncode, done.stderr) == (0, "")
    assert [word in done.stdout for word in ("clipped", "Nothing was heard", "may last 2 s", "from 5 takes")] == [
        True
    ] * 4
    assert sorted(path.name for path in (tmp_path / "hey-lantern").iterdir()) == [f"take-{n}.wav" for n in range(1, 6)]
    assert_at(heard(earmark.Spotter(tmp_path / "hey-lantern.kws"), speech), spoken("Hey lantern."))

    done = run("record", "hey/lantern", "--person", "Zoë", "--takes", 2, env=saying(*takes), cwd=tmp_path)
    assert "from 7 takes by 2 people" in done.stdout
    assert_refused(run("record", "hey lantern", env=environment, cwd=tmp_path), "holds the keyword", "--output")


def test_a_take_of_another_word_is_recorded_again(takes, tmp_path, monkeypatch, capsys):
    rounds = [in_a_room(*takes[:2], decode(AUDIO / "garden/1.ogg"), *takes[2:4]), in_a_room(takes[4])]

    def blocks(device):
        samples = rounds.pop(0)
        yield from samples[: len(samples) // 640 * 640].reshape(-1, 640)

    monkeypatch.setattr(record, "microphone_samples", blocks)
    monkeypatch.setattr(record, "microphone_format", lambda device: (16000, 1))
    assert main(["record", "word", "--output", str(tmp_path / "word.kws")]) == 0
    assert [take.used for take in earmark.Keyword.load(tmp_path / "word.kws").takes] == [True] * 5
    assert "Take 1 of 1" in capsys.readouterr().out


def test_giving_up_keeps_the_good_takes(saying, takes, tmp_path):
    assert_refused(run("record", "word", env=saying(takes[0], then_s=60), cwd=tmp_path), "no usable take")
    assert [path.name for path in tmp_path.rglob("*.*")] == ["take-1.wav"]


def test_on_a_terminal_it_shows_a_meter_and_offers_a_try(saying, takes, tmp_path):
    ours, theirs = os.openpty()
    options = {"stdin": theirs, "stdout": theirs, "stderr": theirs, "env": saying(*takes), "cwd": tmp_path}
    with subprocess.Popen(["timeout", "120", *EARMARK, "record", "word", "--takes", "3"], **options) as process:
        os.close(theirs)
        os.write(ours, b"\n")
        shown = b""
        while b"word  score" not in shown:
            shown += os.read(ours, 4096)
        process.terminate()
        os.close(ours)
    assert b"[####" in shown
    assert b"Try it now?" in shown


def test_calibrating_on_the_microphone_keeps_audio_only_on_request(saying, lantern, tmp_path):
    lantern.save(path := tmp_path / "word.kws")
    environment = saying(then_s=130)
    assert "laxer" in run("calibrate", path, "--mic", 2, env=environment).stdout
    assert list(tmp_path.iterdir()) == [path]
    assert run("calibrate", path, "--mic", 2, "--keep", env=environment).returncode == 0
    assert len(decode(tmp_path / "word/room/microphone-1.wav")) == pytest.approx(120 * 16000, rel=0.01)
    assert_refused(run("calibrate", path, "--mic", "0.5", env=environment), "2 to 1440 minutes")
