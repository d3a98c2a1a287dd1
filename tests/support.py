"""Audio and helpers that the tests share. The audio is synthesized: see NOTICE."""

import atexit
import json
import os
import shutil
import subprocess
import sys
import tempfile
from ctypes.util import find_library
from functools import cache
from pathlib import Path
from pydoc_data.topics import topics

import av
import numpy as np
import pytest
from scipy.signal import resample_poly

from earmark.audio import samples

ROOT = Path(__file__).parent.parent
AUDIO = ROOT / "tests/audio"
TAKES = samples.TAKES
SPEECH = AUDIO / "speech.ogg"
EARMARK = [sys.executable, "-m", "earmark"]
COMMAND_TIMEOUT_S = 600
UNGUARDED_RATE = 3.2
"""At this many false alarms an hour, the guard no longer keeps "garage" from setting off "garden"."""


def spoken(text):
    """When the test speech says `text`."""
    return [(start, end) for start, end, said in json.loads((AUDIO / "speech.json").read_text()) if said == text]


def assert_at(detections, spans, within=0.15):
    assert len(detections) == len(spans), detections
    np.testing.assert_allclose([(found.start, found.end) for found in detections], spans, atol=within)


def pcm(samples):
    return np.rint(np.clip(samples, -1, 1) * 32767).astype(np.int16)


def at_rate(samples, rate):
    """Floats at `rate`, from int16 or floats at 16 kHz."""
    return resample_poly(samples / (32768 if samples.dtype == np.int16 else 1), rate, 16000).astype(np.float32)


def heard(spotter, samples):
    return spotter.process(samples) + spotter.flush()


needs_espeak = pytest.mark.skipif(not shutil.which("espeak-ng"), reason="needs espeak-ng")
needs_portaudio = pytest.mark.skipif(sys.platform != "linux" or not find_library("portaudio"), reason="needs PortAudio")


def espeak(text, voice="en-us", pitch=50, speed=160):
    """Floats at 16 kHz."""
    wav = subprocess.check_output(
        ["espeak-ng", "--stdout", f"-v{voice}", f"-p{pitch}", f"-s{speed}"], input=text.encode()
    )
    return resample_poly(np.frombuffer(wav[44:], "<i2") / 65536, 16000, 22050).astype(np.float32)


def prose(start, words):
    """From Python's own manual."""
    return " ".join([word for word in " ".join(topics.values()).split() if word.isalpha()][start : start + words])


def in_a_room(*clips, pause_s=1.2):
    """The clips with pauses around them, over faint hiss."""
    pause = np.zeros(int(pause_s * 16000), np.float32)
    samples = np.concatenate([pause, *(part for clip in clips for part in (clip, pause))])
    return samples + np.random.default_rng(0).normal(0, 3e-4, len(samples)).astype(np.float32)


def write_audio(path, samples, codec="pcm_s16le", rate=16000, layout="mono", **options):
    frame = av.AudioFrame.from_ndarray(at_rate(samples, rate)[None], "flt", "mono")
    frame.sample_rate = rate
    second_by_second = av.AudioResampler("flt", "mono", rate, frame_size=rate)
    with av.open(Path(path), "w", **options) as file:
        stream = file.add_stream(codec, rate, layout=layout)
        for piece in [*second_by_second.resample(frame), *second_by_second.resample(None), None]:
            file.mux(stream.encode(piece))
    return path


_WITHOUT = """
import sys
class Hiding:
    def __init__(self, finder):
        self.finder = finder
    def find_spec(self, name, *args):
        return None if name in {absent} else self.finder.find_spec(name, *args)
sys.meta_path[:] = map(Hiding, sys.meta_path)
from earmark.cli import main
sys.exit(main())
"""


@cache
def _warm_process():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    process = subprocess.Popen([sys.executable, "-m", "tests.warm"], cwd=ROOT, text=True, **pipes)
    atexit.register(process.communicate)
    return process


def _forked(args, cwd):
    with tempfile.NamedTemporaryFile() as stdout, tempfile.NamedTemporaryFile() as stderr:
        job = {"args": args, "cwd": os.path.abspath(cwd), "env": dict(os.environ), "timeout_s": COMMAND_TIMEOUT_S}
        print(json.dumps(job | {"stdout": stdout.name, "stderr": stderr.name}), file=_warm_process().stdin, flush=True)
        return subprocess.CompletedProcess(args, int(_warm_process().stdout.readline()), stdout.read(), stderr.read())


def run(*args, stdin=b"", without=(), env=None, cwd=".", fresh=False):
    """The `earmark` command in a process of its own, as if the packages `without` were not installed.

    That is a fork of `tests/warm.py`, unless it must be `fresh` or the arguments need a new interpreter.
    """
    words = list(map(str, args))
    if fresh or stdin or without or env or sys.platform != "linux":
        command = [sys.executable, "-c", _WITHOUT.format(absent=list(without))] if without else EARMARK
        options = {"input": stdin, "env": env, "cwd": cwd, "timeout": COMMAND_TIMEOUT_S}
        done = subprocess.run([*command, *words], capture_output=True, **options)
    else:
        done = _forked(words, cwd)
    return subprocess.CompletedProcess(args, done.returncode, done.stdout.decode(), done.stderr.decode())


def events(done):
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


def assert_refused(done, *phrases):
    assert done.returncode == 1
    assert len(done.stderr.splitlines()) == 1, done.stderr
    for phrase in phrases:
        assert str(phrase) in done.stderr
