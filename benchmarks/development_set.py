"""Build test streams from the development speakers, in the layout that `benchmarks.accuracy` reads.

    python -m benchmarks.development_set CORPORA OUT

Keywords are Speech Commands' one-syllable words, which are far harder than wake words. The background is
LibriSpeech, speechocean762 and the Italian prompts, less the sentences that hold a keyword.
"""

import json
import shutil
import sys
import wave
from collections import defaultdict
from pathlib import Path

import numpy as np

from earmark.audio.decoding import decode
from earmark.audio.mixing import looped, loudest, under
from earmark.device.stages.features import SAMPLE_RATE
from earmark.device.stages.ops import Array
from recipe import corpora

WORDS = ("yes", "stop", "left", "right", "down")
OWN_SPEAKERS, OWN_TESTS = 8, 2
Clip = tuple[Path, str | None]


def write_wav(path: Path, samples: Array) -> None:
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, SAMPLE_RATE, 0, "NONE", ""))
        file.writeframes((samples.clip(-1, 1) * 32767).astype("<i2").tobytes())


class SetWriter:
    def __init__(self, root: Path, out: Path) -> None:
        self.out, self.random = out, np.random.default_rng(0)
        self.streams: dict[str, list[tuple[float, float, str | None]]] = {}
        self.enrolments: list[dict[str, object]] = []
        places = ("places/cafe", "urban/busy-street", "transport/inside-a-train", "things/washing-machine")
        self.noises = [decode(root / f"moodist/public/sounds/{name}.mp3") for name in places]
        out.mkdir(parents=True)

    def stream(self, name: str, clips: list[Clip], noisy_share: float, pause_s: float) -> None:
        parts, spans, at = [], [], 0
        for path, word in clips:
            speech = decode(path)
            level = 10 ** (self.random.uniform(-26, -14) / 20)
            speech = np.pad(speech * level / loudest(speech) ** 0.5, int(pause_s * SAMPLE_RATE))
            noise = self.random.normal(0, 1e-4, len(speech))
            if self.random.random() < noisy_share:
                loop = self.noises[self.random.integers(len(self.noises))]
                noise += under(speech, looped(loop, int(self.random.integers(len(loop))), len(speech)), 10)
            parts.append(speech + noise)
            spans.append((at / SAMPLE_RATE + pause_s, (at + len(speech)) / SAMPLE_RATE + 0.1, word))
            at += len(speech)
        write_wav(self.out / f"{name}.wav", np.concatenate(parts))
        self.streams[name] = spans

    def both_streams(self, name: str, voice: str, files: list[Path]) -> dict[str, str]:
        clips: list[Clip] = [(files[i], _word(files[i])) for i in self.random.permutation(len(files))]
        for noise, share in (("quiet", 0), ("noisy", 1)):
            self.stream(f"{name}-{noise}", clips, share, 0.6)
        return {f"{voice}, {noise}": f"{name}-{noise}" for noise in ("quiet", "noisy")}

    def enrolment(self, word: str, takes: list[Path], tests: dict[str, str]) -> None:
        folder = self.out / f"k{len(self.enrolments):03d}"
        folder.mkdir()
        for number, take in enumerate(takes):
            shutil.copyfile(take, folder / f"{number}.wav")
        self.enrolments.append({"name": folder.name, "word": word, "tests": tests})


def _word(file: Path) -> str:
    return file.name.split("_")[0] if file.parent.name == "_unknown_" else file.parent.name


def _background(root: Path) -> list[Path]:
    texts = [*root.glob("speech-preprocessing-librispeech/**/*.trans.txt"), root / "speechocean762/train/text"]
    lines = (line.lower().split(maxsplit=1) for text in texts for line in text.read_text().splitlines())
    holding = {name for name, said in lines if any(word in said for word in (*WORDS, "write"))}
    files = (
        corpora.librispeech(root, True)[::3]
        + corpora.speechocean(root, True)[::2]
        + corpora.asterisk_italian(root)[::3]
    )
    return [file for file in files if file.stem not in holding]


def main(root: Path, out: Path) -> None:
    writer, spoken = SetWriter(root, out), defaultdict(list)
    for file in corpora.speech_commands(root, development=True):
        spoken[corpora.command_speaker(file)].append(file)
    speakers = sorted(spoken, key=lambda speaker: -len(spoken[speaker]))
    for speaker in speakers[:OWN_SPEAKERS]:
        takes = {word: [f for f in spoken[speaker] if _word(f) == word][:-OWN_TESTS] for word in WORDS}
        takes = {word: files for word, files in takes.items() if len(files) >= 3}
        tested = [f for f in spoken[speaker] if f not in takes.get(_word(f), [])]
        tests = writer.both_streams(speaker, "own voice", tested)
        for word, files in takes.items():
            writer.enrolment(word, files[:5], tests)
    tests = writer.both_streams("crowd", "other voices", [f for s in speakers[15:] for f in spoken[s]])
    for word in WORDS:
        firsts = [f for s in speakers[:15] for f in [f for f in spoken[s] if _word(f) == word][:1]]
        for group in range(2):
            writer.enrolment(word, firsts[group::2][:5], tests)
    writer.stream("background", [(file, None) for file in _background(root)], 0.5, 0.1)
    (out / "manifest.json").write_text(json.dumps({"streams": writer.streams, "enrolments": writer.enrolments}))


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), Path(sys.argv[2]))
