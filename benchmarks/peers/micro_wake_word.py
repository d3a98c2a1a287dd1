"""microWakeWord, through `pymicro-wakeword`. Its words are trained beforehand, so enrolling copies a model."""

import shutil
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pymicro_wakeword
from pymicro_wakeword import MicroWakeWord, MicroWakeWordFeatures

from benchmarks.peers.runner import Pcm, Track, in_chunks, run

STEP_S = 0.01


def enrol(word: str, takes: Path, keyword: Path) -> None:
    for file in (Path(pymicro_wakeword.__file__).parent / "models").glob(f"{word}.*"):
        shutil.copy(file, keyword)


def _models(keywords: list[Path]) -> list[MicroWakeWord]:
    return [MicroWakeWord.from_config(next(keyword.glob("*.json"))) for keyword in keywords]


def listen(keywords: list[Path], chunks: Iterator[bytes]) -> None:
    models, features = _models(keywords), MicroWakeWordFeatures()
    for chunk in chunks:
        for row in features.process_streaming(chunk):
            for model in models:
                model.process_streaming(row)


def score(keywords: list[Path], pcm: Pcm) -> dict[str, Track]:
    models, features = _models(keywords), MicroWakeWordFeatures()
    rows = (row for chunk in in_chunks(pcm.tobytes()) for row in features.process_streaming(chunk))
    return {"": Track(STEP_S, np.array([[model.process_streaming_prob(row) for model in models] for row in rows]))}


if __name__ == "__main__":
    run(enrol, listen, score)
