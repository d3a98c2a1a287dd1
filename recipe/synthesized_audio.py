"""Synthesize the demo's and the tests' audio with Piper. Needs `piper-tts` and `huggingface_hub`.

    python -m recipe.synthesized_audio

Piper draws its own noise, so every run gives different takes.
"""

import json
from functools import cache
from pathlib import Path
from typing import Any

import av
import numpy as np
from huggingface_hub import hf_hub_download

from earmark.device.stages.ops import Array
from earmark.export.backends import onnx_backend  # noqa: F401 (turns off ONNX Runtime's telemetry before Piper loads it)

ROOT = Path(__file__).parent.parent
RATE = 22_050
VOICES = {"lj": "en_US-ljspeech-medium", "john": "en_US-john-medium", "cori": "en_GB-cori-high"}
PACES = (1.0, 1.15, 0.95, 1.25, 1.08)
DEMO_SPEECH = [
    ("john", "The evening train was late again, so we walked home."),
    ("lj", "Hey lantern."),
    ("cori", "They landed at ten, and the pattern was plain to see."),
    ("john", "Hey lantern, turn on the porch light."),
    ("lj", "Hey, Martin, have you seen my keys?"),
    ("cori", "It is getting dark. Hey lantern, wake up."),
]
TEST_SPEECH = [
    ("lj", "Hey lantern."),
    ("john", "Nobody knew where the old road went after the bridge."),
    ("lj", "Open the garden."),
    ("cori", "She poured the tea and waited for the rain to stop."),
    ("lj", "Open the garage."),
    ("lj", "Hey lantern."),
]


@cache
def _voice(name: str) -> Any:
    from piper import PiperVoice

    language, speaker, quality = VOICES[name].split("-")
    model = f"en/{language}/{speaker}/{quality}/{VOICES[name]}.onnx"
    return PiperVoice.load(*(hf_hub_download("rhasspy/piper-voices", model + suffix) for suffix in ("", ".json")))


def say(voice: str, text: str, pace: float = 1.05) -> Array:
    from piper import SynthesisConfig

    chunks = _voice(voice).synthesize(text, SynthesisConfig(length_scale=pace))
    return np.pad(0.5 * np.concatenate([chunk.audio_float_array for chunk in chunks]), int(0.4 * RATE))


def write(path: Path, samples: Array) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    frame = av.AudioFrame.from_ndarray(samples[None].astype(np.float32), "flt", "mono")
    frame.sample_rate = RATE
    with av.open(path, "w") as file:
        stream = file.add_stream("libopus", 48_000, layout="mono", bit_rate=32_000)
        file.mux([*stream.encode(frame), *stream.encode(None)])


def write_takes(folder: Path, text: str) -> None:
    for number, pace in enumerate(PACES, 1):
        write(folder / f"{number}.ogg", say("lj", text, pace))


def write_speech(path: Path, lines: list[tuple[str, str]]) -> list[tuple[float, float, str]]:
    """Returns when each line is audible, to within 30 dB of its loudest."""
    clips, spans, at = [say(*line) for line in lines], [], 0
    for clip, (_, text) in zip(clips, lines, strict=True):
        power = np.convolve(clip**2, np.ones(RATE // 50), "same")
        first, last = (np.flatnonzero(power > power.max() / 1000)[[0, -1]] + at) / RATE
        spans.append((round(first, 2), round(last, 2), text))
        at += len(clip)
    write(path, np.concatenate(clips))
    return spans


def main() -> None:
    demo, tests = ROOT / "audio/data", ROOT / "tests/audio"
    write_takes(demo / "takes", "Hey lantern.")
    spans = write_speech(demo / "speech.ogg", DEMO_SPEECH)
    (demo / "speech.txt").write_text("".join(f"{start:7.2f} to {end:7.2f} s  {text}\n" for start, end, text in spans))
    write_takes(tests / "garden", "Open the garden.")
    write_takes(tests / "garage", "Open the garage.")
    (tests / "speech.json").write_text(json.dumps(write_speech(tests / "speech.ogg", TEST_SPEECH)) + "\n")


if __name__ == "__main__":
    main()
