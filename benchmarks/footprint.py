"""Memory, enrolment time and size, each from a fresh process. Linux only.

The microphone is a real PortAudio stream on an ALSA device that reads a file.
"""

import argparse
import compileall
import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

import numpy as np

import earmark
from benchmarks.labelled_set import LabelledSet
from benchmarks.peers.host import Installed, installed_bytes
from benchmarks.peers.runner import in_chunks
from earmark.audio import samples
from earmark.device.stages.features import SAMPLE_RATE
from earmark.export.backends.choice import installed
from earmark.firmware_profiles.footprint.probe import peak_rss_mb
from earmark.firmware_profiles.footprint.replay import file_microphone, replayed

EARMARK = [sys.executable, "-m", "earmark"]
FORMATS = {"16 kHz mono": (16_000, 1), "48 kHz stereo": (48_000, 2)}
EXPORTS = {"onnx": ("android", 48_000), "tflite": ("ios", 44_100)}
SUBPACKAGES = ("device", "evaluate", "export", "firmware_profiles", "search", "trainer")
DEPENDENCIES = ("numpy", "av")
HOURS, ENROLMENTS = 24, 3


def _piped(command: list[str], pcm: bytes, repeats: list[int]) -> list[float]:
    with subprocess.Popen([*command, "--stdin"], stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as process:
        assert process.stdin
        peaks = []
        for count in repeats:
            for _ in range(count):
                process.stdin.write(pcm)
            peaks.append(peak_rss_mb(process.pid))
    return peaks


def _from_microphone(command: list[str], pcm: bytes, folder: Path) -> float:
    environment = file_microphone(pcm * 2, folder)
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        assert process.stdout
        for _ in range(6):
            assert process.stdout.readline(), "the microphone did not open"
        peak = peak_rss_mb(process.pid)
        process.kill()
    return peak


@contextmanager
def _ready_to_listen() -> Iterator[Path]:
    """Gives a keyword's file. Earmark is compiled, as pip leaves it and the peers, since compiling takes memory too."""
    for file in package_files():
        compileall.compile_file(file, quiet=1)
    with tempfile.TemporaryDirectory() as folder:
        earmark.enroll("word", samples.TAKES).save(path := Path(folder, "word.kws"))
        yield path


def _listen(keyword: Path, backend: str) -> list[str]:
    return [*EARMARK, "listen", "--keyword", str(keyword), "--backend", backend]


def _listening_mb(keyword: Path, backend: str) -> dict[str, list[float]]:
    """In each format."""
    peaks: dict[str, list[float]] = {"stdin": [], "microphone": []}
    for rate, channels in FORMATS.values():
        command = [*_listen(keyword, backend), f"--rate={rate}", f"--channels={channels}"]
        pcm = replayed(samples.SPEECH, rate, channels)
        peaks["stdin"] += _piped(command, pcm, [1])
        peaks["microphone"].append(_from_microphone(command, pcm, keyword.parent))
    return peaks


def _enrolling(profile: str) -> dict[str, float]:
    runs = [earmark.measure_footprint(profile=profile, mode="enroll") for _ in range(ENROLMENTS)]
    return {name: float(np.median([run[name] for run in runs])) for name in ("wall_s", "peak_rss_mb", "storage_bytes")}


def _graph_bytes(keyword: Path, form: str) -> int:
    (profile, rate), bundle = EXPORTS[form], keyword.parent / form
    earmark.export_bundle(keyword, bundle, profile=profile, format=form, sample_rate=rate, with_enrolment=False)
    return _bytes(bundle, f"*.{form}")


def _bytes(folder: Path, pattern: str = "*") -> int:
    return sum(file.stat().st_size for file in folder.rglob(pattern) if file.is_file())


def package_files() -> list[Path]:
    """Earmark's own. In an editable install, its sub-packages lie beside it."""
    folders = [samples.FOLDER.parent, *(Path(import_module(f"earmark.{name}").__path__[0]) for name in SUBPACKAGES)]
    files = {file for folder in folders for file in folder.rglob("*")}
    return sorted(file for file in files if file.is_file() and "__pycache__" not in file.parts)


def of_earmark() -> dict[str, Any]:
    with _ready_to_listen() as keyword:
        own_bytes = sum(file.stat().st_size for file in package_files())
        return {
            "listening_mb": {backend: _listening_mb(keyword, backend) for backend in installed()},
            "enrolling": _enrolling("linux-64mb"),
            "enrolling_by_graph": _enrolling("android"),
            "kws_bytes": keyword.stat().st_size,
            "blob_bytes": len(earmark.to_blobs(earmark.Keyword.load(keyword))[0]),
            "graph_bytes": {form: _graph_bytes(keyword, form) for form in EXPORTS},
            "data_bytes": sum(file.stat().st_size for file in package_files() if file.suffix != ".py"),
            "installed_bytes": own_bytes + sum(installed_bytes(distribution(name)) for name in DEPENDENCIES),
        }


def of_peer(peer: Installed, streams: LabelledSet) -> dict[str, float]:
    (keyword,), packages = peer.any_keywords(streams, 1), peer.packages()
    with peer.listening([keyword]) as (turn, process):
        # A chunk at a time, so that the audio is not counted.
        for chunk in in_chunks(replayed(samples.SPEECH, SAMPLE_RATE, 1)):
            turn(chunk)
        peak = peak_rss_mb(process)
    shared = sum(installed_bytes(packages[peer.name.lower()], pattern) for pattern in peer.peer.shared_models)
    return {
        "listening_mb": peak,
        "keyword_bytes": _bytes(keyword),
        "listening_bytes": _bytes(keyword) + shared,
        "installed_bytes": sum(map(installed_bytes, packages.values())),
    }


def endurance_mb(hours: int = HOURS) -> dict[str, list[float]]:
    """For each back end, after a minute of audio and after so many hours."""
    pcm = replayed(samples.SPEECH, SAMPLE_RATE, 1)
    an_hour = 2 * 3600 * SAMPLE_RATE // len(pcm) + 1
    with _ready_to_listen() as keyword:
        return {backend: _piped(_listen(keyword, backend), pcm, [1, an_hour * hours]) for backend in installed()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hours", type=int, default=HOURS)
    hours = parser.parse_args().hours
    for name, figures in (of_earmark() | {"endurance_mb": endurance_mb(hours)}).items():
        print(name, json.dumps(figures))


if __name__ == "__main__":
    main()
