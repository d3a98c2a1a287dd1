"""EfficientWord-Net, with the window, step and threshold of its README's examples."""
# mypy: disable-error-code="import-not-found, import-untyped"

import random
import sys
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import ModuleType
from typing import Any
from unittest.mock import patch

import numpy as np
import onnxruntime

from benchmarks.peers.runner import RATE, Pcm, Track, in_chunks, read_wav, regrouped, run

# Only its microphone needs PyAudio, which has no Linux wheel.
sys.modules["pyaudio"] = ModuleType("pyaudio")

from eff_word_net.audio_processing import ModelType, Resnet50_Arc_loss  # noqa: E402
from eff_word_net.engine import HotwordDetector, MultiHotwordDetector  # noqa: E402
from eff_word_net.streams import CustomAudioStream  # noqa: E402

WINDOW_S, STEP_S, THRESHOLD = 1.5, 0.75, 0.7


def _one_thread() -> Any:
    """Idle threads would spin, and count as its CPU time."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return patch.object(onnxruntime, "SessionOptions", lambda: options)


def _around_the_word(take: Pcm) -> Pcm:
    """It would crop a longer take at random, and might cut the word."""
    power, window = take.astype(float) ** 2, int(WINDOW_S * RATE)
    middle = int(power.cumsum().searchsorted(power.sum() / 2))
    return take[max(min(middle - window // 2, len(take) - window), 0) :][:window]


def enrol(word: str, takes: Path, keyword: Path) -> None:
    import soundfile
    from eff_word_net.generate_reference import generate_reference_file

    random.seed(0)
    with tempfile.TemporaryDirectory() as cropped, _one_thread():
        for take in takes.iterdir():
            soundfile.write(Path(cropped, take.name), _around_the_word(read_wav(take)), RATE)
        generate_reference_file(cropped, str(keyword), "word", ModelType.resnet_50_arc, debug=False)


def _detectors(keywords: list[Path]) -> list[HotwordDetector]:
    with _one_thread():
        model = Resnet50_Arc_loss()
    # Its hold-off goes by the wall clock, which means nothing for a file.
    return [HotwordDetector(one.name, model, one / "word_ref.json", THRESHOLD, continuous=False) for one in keywords]


def _windows(chunks: Iterable[bytes]) -> Iterator[Any]:
    waiting: list[Pcm] = []
    stream = CustomAudioStream(None, None, waiting.pop, WINDOW_S, STEP_S)
    for step in regrouped(chunks, int(STEP_S * RATE)):
        waiting.append(step)
        yield stream.getFrame()


def listen(keywords: list[Path], chunks: Iterator[bytes]) -> None:
    first, *others = detectors = _detectors(keywords)
    hear = MultiHotwordDetector(detectors, first.model).findBestMatch if others else first.scoreFrame
    for window in _windows(chunks):
        hear(window)


def score(keywords: list[Path], pcm: Pcm) -> dict[str, Track]:
    """`findBestMatch` scores every window like this. `scoreFrame` skips those that do not start quietly."""
    first, *_ = detectors = _detectors(keywords)
    scores, scored = [], []
    for window in _windows(in_chunks(pcm.tobytes())):
        vector = first.model.audioToVector(window)
        scores.append([detector.scoreVector(vector) for detector in detectors])
        with patch.object(first.model, "audioToVector", return_value=vector):
            scored.append([first.scoreFrame(window) is not None])
    return {
        "every window": Track(STEP_S, np.array(scores)),
        "quiet starts only": Track(STEP_S, np.where(scored, scores, -np.inf)),
    }


if __name__ == "__main__":
    run(enrol, listen, score)
