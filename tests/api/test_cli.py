import json
import os
import signal
import subprocess
from dataclasses import asdict, replace
from functools import partial

import numpy as np
import pytest
from matplotlib.image import imread

import earmark
from earmark.cli import COMMANDS
from earmark.firmware_profiles.footprint.replay import file_microphone
from tests.support import (
    EARMARK,
    SPEECH,
    TAKES,
    assert_refused,
    at_rate,
    events,
    heard,
    needs_portaudio,
    pcm,
    run,
    spoken,
    write_audio,
)


def test_demo_finds_the_keyword_in_three_voices(tmp_path):
    done = run("demo", cwd=tmp_path, fresh=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.count("hey lantern  score") == 3
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("name", [name for group in COMMANDS.values() for name in group])
def test_each_command_loads_in_a_new_interpreter(name):
    done = run(name, "--help", fresh=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.startswith(f"usage: earmark {name}")


def test_enroll_then_detect(tmp_path):
    name, path = 'يا "lamp" $x/y', tmp_path / "word.kws"
    for _ in range(2):
        done = run("enroll", name, TAKES, "--output", path)
        assert "from 5 takes; consistency 0." in done.stdout
    found = events(run("detect", SPEECH, "--keyword", path, "--json"))
    assert [list(event) for event in found] == [["keyword", "start", "end", "score", "votes", "accepted"]] * 2
    assert found == [asdict(one) for one in earmark.detect(earmark.Spotter(path), SPEECH)]
    assert found[0]["keyword"] == name
    assert run("detect", SPEECH, "--keyword", path, env=os.environ | {"PYTHONIOENCODING": "ascii"}).returncode == 0


def test_the_dial_and_candidates(lantern_file):
    strict = ["detect", SPEECH, "--keyword", lantern_file, "--false-alarms-per-hour", "1e-60"]
    assert events(run(*strict, "--json")) == []
    assert {event["accepted"] for event in events(run(*strict, "--json", "--candidates"))} == {False}
    assert "turned down" in run(*strict, "--candidates").stdout


def test_one_bad_file_stops_no_other(lantern_file, tmp_path):
    done = run("detect", tmp_path / "gone.wav", SPEECH, SPEECH, "--keyword", lantern_file, "--json")
    assert_refused(done, "gone.wav")
    found = [json.loads(line) for line in done.stdout.splitlines()]
    assert found[:2] == found[2:]
    assert found[0]["file"] == str(SPEECH)


def test_plot(lantern, lantern_file, tmp_path):
    replace(lantern, name="_你好 $\\oops$").save(tmp_path / "odd.kws")
    keywords = ["--keyword", lantern_file, "--keyword", tmp_path / "odd.kws"]
    done = run("detect", SPEECH, TAKES, *keywords, "--plot", tmp_path / "plot.png")
    assert (done.returncode, done.stdout) == (0, run("detect", SPEECH, TAKES, *keywords).stdout)
    assert "Warning" not in done.stderr
    assert imread(tmp_path / "plot.png").std() > 0.1


@pytest.fixture(params=["empty", "no samples", "cannot be decoded", "cannot be read"])
def bad_audio(request, tmp_path):
    path = tmp_path / "bad.wav"
    header = write_audio(tmp_path / "good.wav", np.ones(2, np.int16)).read_bytes()[:-4]
    contents = {"empty": b"", "no samples": header, "cannot be decoded": b"not audio" * 99}
    if request.param in contents:
        path.write_bytes(contents[request.param])
    return path, request.param


def test_bad_audio_gets_one_line_and_no_output(bad_audio, lantern_file, tmp_path):
    path, cause = bad_audio
    assert_refused(run("enroll", "word", TAKES, path, "--output", tmp_path / "out"), path, cause)
    assert_refused(run("enroll", "word", TAKES, "--negatives", path, "--output", tmp_path / "out"), path, cause)
    assert_refused(run("detect", path, "--keyword", lantern_file, "--plot", tmp_path / "out"), path, cause)
    assert not (tmp_path / "out").exists()


def test_silence(lantern_file, tmp_path):
    path = write_audio(tmp_path / "silent.wav", np.zeros(32000, np.int16))
    assert_refused(run("enroll", "word", path, "--output", tmp_path / "out"), path, "silent")
    assert not (tmp_path / "out").exists()
    done = run("detect", path, "--keyword", lantern_file)
    assert (done.returncode, done.stdout) == (0, "")
    assert f"{path}: is silent" in done.stderr


@pytest.mark.parametrize(("at", "cause"), [(8, "newer"), (9999, "damaged")])
def test_a_newer_or_damaged_keyword(lantern_file, tmp_path, at, cause):
    data = bytearray(lantern_file.read_bytes())
    data[at] ^= 3
    (tmp_path / "bad.kws").write_bytes(data)
    assert_refused(run("detect", SPEECH, "--keyword", tmp_path / "bad.kws"), "bad.kws", cause)
    assert_refused(run("listen", "--stdin", "--keyword", tmp_path / "bad.kws"), "bad.kws", cause)


def test_output_never_replaces_a_recording(speech, lantern_file, tmp_path):
    before = (path := write_audio(tmp_path / "take.wav", speech)).read_bytes()
    assert_refused(run("enroll", "word", TAKES, "--output", path), path, "something else")
    assert_refused(run("detect", path, "--keyword", lantern_file, "--plot", path), path, "something else")
    assert_refused(run("enroll", "word", TAKES, "--output", tmp_path / "no/word.kws"), "folder is missing")
    assert path.read_bytes() == before


def test_listen_on_stdin(lantern_file, speech, backend):
    stereo = np.repeat(pcm(at_rate(speech, 48000)), 2)
    options = ["--keyword", lantern_file, "--json", "--backend", backend, "--rate", 48000, "--channels", 2]
    spotter = earmark.Spotter(lantern_file, sample_rate=48000, channels=2, backend=backend)
    found = events(run("listen", "--stdin", *options, stdin=stereo.tobytes()))
    assert found == [asdict(one) for one in heard(spotter, stereo)] != []
    assert_refused(run("listen", "--stdin", *options), "no audio arrived")


def test_listen_reports_before_the_pipe_ends_and_stops_quietly(lantern_file, speech):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    # A shell's background job ignores Ctrl-C, and so would its children.
    pipes["preexec_fn"] = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen([*EARMARK, "listen", "--stdin", "--keyword", lantern_file], **pipes) as process:
        process.stdin.write(speech[:40_000].tobytes())
        process.stdin.flush()
        assert b"hey lantern" in process.stdout.readline()
        process.send_signal(signal.SIGINT)
        assert (process.wait(30), process.stderr.read()) == (130, b"")


@needs_portaudio
def test_listen_on_a_real_portaudio_stream(lantern_file, speech, tmp_path):
    command = [*EARMARK, "listen", "--keyword", lantern_file, "--json", "--rate=48000", "--channels=2"]
    environment = file_microphone(np.repeat(pcm(at_rate(np.pad(speech, (0, 32000)), 48000)), 2).tobytes(), tmp_path)
    with subprocess.Popen(["timeout", "60", *command], env=environment, stdout=subprocess.PIPE) as process:
        ends = [json.loads(process.stdout.readline())["end"] for _ in range(2)]
        process.terminate()
    np.testing.assert_allclose(ends, [end for _, end in spoken("Hey lantern.")], atol=0.15)


EXTRAS = [
    "ai_edge_litert",
    "wyoming",
    "zeroconf",
    "onnx",
    "onnxruntime",
    "sklearn",
    "scipy",
    "torch",
    "matplotlib",
]


def test_listening_needs_only_numpy(lantern_file, speech):
    listen = partial(run, "listen", "--keyword", lantern_file, "--json", without=["av", "sounddevice", *EXTRAS])
    assert len(events(listen("--stdin", "--rate=44100", stdin=pcm(at_rate(speech, 44100)).tobytes()))) == 2
    assert_refused(listen("--stdin", "--backend=onnxruntime"), "not installed")
    assert_refused(run("serve", lantern_file.parent, without=EXTRAS), "`pi` extra")


def test_enrolment_needs_only_numpy_and_av(tmp_path):
    assert run("enroll", "word", TAKES, "--output", tmp_path / "word.kws", without=EXTRAS).returncode == 0
    assert_refused(run("train-base", TAKES, "--output", tmp_path / "own.base", without=["torch"]), "`train` extra")
