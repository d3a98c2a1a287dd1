"""Live input that is not what it was said to be, and loops that share a Spotter."""

import os
import subprocess
from contextlib import suppress

import numpy as np
import pytest

import earmark
from earmark.device.host import health
from tests.support import (
    EARMARK,
    SPEECH,
    assert_at,
    assert_refused,
    at_rate,
    events,
    heard,
    pcm,
    run,
    spoken,
    write_audio,
)

LANTERNS = spoken("Hey lantern.")


def _padded(speech, width):
    return (speech.astype("<i4") << 16).view(np.uint8).reshape(-1, 4)[:, -width:].tobytes()


def _listened(keyword, data):
    chunks = (data[at : at + 4000] for at in range(0, len(data), 4000))
    return list(earmark.listen(earmark.Spotter(keyword, backend="numpy"), chunks))


@pytest.mark.parametrize("codec", ["pcm_s16le", "pcm_f32le"])
def test_a_piped_wav_is_read_by_its_header(lantern_file, speech, tmp_path, codec):
    data = write_audio(tmp_path / "piped.wav", speech, codec, 48000, "stereo").read_bytes()
    found = events(run("listen", "--stdin", "--keyword", lantern_file, "--json", stdin=data))
    np.testing.assert_allclose([(one["start"], one["end"]) for one in found], LANTERNS, atol=0.15)


def test_a_piped_wav_is_answered_before_it_ends(lantern_file, speech, tmp_path):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(
        ["timeout", "60", *EARMARK, "listen", "--stdin", "--keyword", lantern_file], **pipes
    ) as process:
        process.stdin.write(write_audio(tmp_path / "piped.wav", speech).read_bytes()[:96_000])
        process.stdin.flush()
        assert b"hey lantern" in process.stdout.readline()
        process.terminate()
        with suppress(BrokenPipeError):
            os.write(process.stdin.fileno(), bytes(320))
        assert (process.wait(30), process.stderr.read()) == (0, b"")


@pytest.mark.parametrize(
    ("convert", "looks_like"),
    [
        (lambda speech: (speech / np.float32(32768)).tobytes(), "32-bit floats"),
        (lambda speech: _padded(speech, 3), "24-bit"),
        (lambda speech: _padded(speech, 4), "32-bit samples"),
        (lambda speech: speech.byteswap().tobytes(), "big-endian"),
    ],
)
def test_samples_of_another_type_are_named_within_seconds(lantern, speech, convert, looks_like):
    with pytest.raises(earmark.EarmarkError, match=f"looks like {looks_like}"):
        _listened(lantern, convert(speech)[: 10 * 32000])


def test_the_command_ends_on_samples_of_another_type(lantern_file, speech):
    floats = (speech / np.float32(32768)).tobytes()
    assert_refused(run("listen", "--stdin", "--keyword", lantern_file, stdin=floats), "standard input", "32-bit floats")


@pytest.mark.parametrize(
    ("convert", "complaint"),
    [
        (lambda speech: speech, ""),
        (lambda speech: speech[::2].repeat(2), "every sample twice"),
        (lambda speech: pcm(speech / 100), "is clipped"),
        (lambda speech: pcm(at_rate(speech, 48000)), "rate were well above 16000"),
        (lambda speech: speech * 0, "only zeros"),
        (lambda speech: np.frombuffer(SPEECH.read_bytes()[:32000] * 8, "<i2"), "loud static"),
    ],
)
def test_other_faults_are_named_once(lantern, speech, caplog, convert, complaint):
    _listened(lantern, convert(speech).tobytes())
    assert [complaint in message for message in caplog.messages] == [True] * bool(complaint)


def test_a_stream_that_comes_at_another_rate_is_named(speech, monkeypatch):
    clock, complaints = iter(np.arange(1000) / 10), []
    monkeypatch.setattr(health.time, "monotonic", lambda: next(clock))
    check = health.Health("the stream", 48000, 1, complaints.append)
    for chunk in speech[:160_000].reshape(-1, 1600):
        check.hear(chunk)
    monkeypatch.undo()
    assert complaints == ["the stream: comes at 16000 samples a second, not 48000; check the rate and channels"]


def test_a_memoryview_keeps_its_type(lantern, speech):
    for samples in (speech / np.float32(32768), speech, speech.tobytes()):
        assert_at(heard(earmark.Spotter(lantern, backend="numpy"), memoryview(samples)), LANTERNS)


def test_a_second_loop_over_one_spotter_ends_the_first(lantern):
    spotter = earmark.Spotter(lantern, backend="numpy")
    next(first := earmark.detect(spotter, SPEECH))
    assert_at(list(earmark.detect(spotter, SPEECH)), LANTERNS)
    with pytest.raises(earmark.EarmarkError, match="another stream"):
        list(first)
