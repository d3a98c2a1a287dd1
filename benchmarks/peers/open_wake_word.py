"""openWakeWord, on its default TFLite runtime. Its words are trained beforehand, so enrolling copies a model."""

import shutil
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import openwakeword  # type: ignore[import-not-found]

from benchmarks.peers.runner import Pcm, Track, in_chunks, run

STEP_S = 0.08
SETTINGS = {"default": False, "Speex noise suppression": True}


def enrol(word: str, takes: Path, keyword: Path) -> None:
    # It tells models apart by their files' names.
    shutil.copy(openwakeword.models[word]["model_path"], keyword / f"{keyword.name}.tflite")


def _model(keywords: list[Path], suppress_noise: bool = False) -> openwakeword.Model:
    files = [str(keyword / f"{keyword.name}.tflite") for keyword in keywords]
    return openwakeword.Model(files, enable_speex_noise_suppression=suppress_noise)


def listen(keywords: list[Path], chunks: Iterator[bytes]) -> None:
    model = _model(keywords)
    for chunk in chunks:
        model.predict(np.frombuffer(chunk, np.int16))


def score(keywords: list[Path], pcm: Pcm) -> dict[str, Track]:
    tracks = {}
    for setting, suppress_noise in SETTINGS.items():
        model = _model(keywords, suppress_noise)
        steps = (model.predict(np.frombuffer(chunk, np.int16)) for chunk in in_chunks(pcm.tobytes()))
        tracks[setting] = Track(STEP_S, np.array([[step[keyword.name] for keyword in keywords] for step in steps]))
    return tracks


if __name__ == "__main__":
    run(enrol, listen, score)
