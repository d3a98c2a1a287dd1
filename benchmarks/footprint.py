"""Memory, enrolment time and size, each from the `earmark` command in a fresh process. Linux only.

The microphone is a real PortAudio stream on an ALSA device that reads a file.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from earmark import samples
from earmark.device.features import SAMPLE_RATE
from earmark.export.backends import installed
from earmark.firmware_profiles.replay import file_microphone, replayed
from earmark.probe import peak_rss_mb
from earmark.trainer.base import BUNDLED

EARMARK = [sys.executable, "-m", "earmark"]
FORMATS = {"16 kHz mono": (16_000, 1), "48 kHz stereo": (48_000, 2)}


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


def _enrolment(takes: Path, keyword: Path) -> None:
    seconds = []
    for _ in range(5):
        began = time.monotonic()
        subprocess.run([*EARMARK, "enroll", "word", takes, "--output", keyword], check=True, capture_output=True)
        seconds.append(time.monotonic() - began)
    print(f"enroll, start-up included: median {np.median(seconds):.2f} s, slowest {max(seconds):.2f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hours", type=int, default=24)
    hours = parser.parse_args().hours
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        keyword = folder / "word.kws"
        _enrolment(samples.TAKES, keyword)
        data = sum(file.stat().st_size for file in [BUNDLED, *samples.FOLDER.rglob("*")] if file.is_file())
        print(f".kws {keyword.stat().st_size / 1e3:.0f} KB; package data {data / 1e6:.1f} MB")
        for backend in installed():
            listen = [*EARMARK, "listen", "--keyword", str(keyword), "--backend", backend]
            for name, (rate, channels) in FORMATS.items():
                command, pcm = (
                    [*listen, f"--rate={rate}", f"--channels={channels}"],
                    replayed(samples.SPEECH, rate, channels),
                )
                piped, microphone = _piped(command, pcm, [1])[0], _from_microphone(command, pcm, folder)
                print(f"peak RSS, {backend}, {name}: --stdin {piped:.1f} MB, microphone {microphone:.1f} MB")
            pcm = replayed(samples.SPEECH, SAMPLE_RATE, 1)
            an_hour = 2 * 3600 * SAMPLE_RATE // len(pcm) + 1
            first, last = _piped(listen, pcm, [1, an_hour * hours])
            print(f"peak RSS, {backend}: {first:.1f} MB after a minute, {last:.1f} MB after {hours} hours", flush=True)


if __name__ == "__main__":
    main()
