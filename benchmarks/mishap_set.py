"""A labelled set of wake words by other people: clipped, hurried, drawn out, lossy, with a pause, and broken off.

    python -m benchmarks.mishap_set WORDS OUT

WORDS has a folder for each wake word, with one take a file. A name with a space in it is of two words.
`python -m benchmarks.robustness OUT` scores the set. A word that is broken off should be missed.
"""

import json
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np

from benchmarks.conditions import Stream, at_pace
from earmark.audio.decoding import decode
from earmark.audio.mixing import under
from earmark.audio.sources import audio_files
from earmark.device.formats.files import wav_bytes
from earmark.device.host.chunks import as_pcm
from earmark.device.stages.features import HOP_SAMPLES, SAMPLE_RATE
from earmark.device.stages.ops import Array

ENROLMENTS, TAKES, TESTS = 3, 5, 40
PACKET_SAMPLES = 320
PAUSED = "two words, 0.4 s apart"
_random = np.random.default_rng(0)


def _hop_powers(samples: Array) -> Array:
    hops = samples[: len(samples) // HOP_SAMPLES * HOP_SAMPLES].reshape(-1, HOP_SAMPLES)
    return np.convolve(np.square(hops).mean(1), np.ones(3), "same")


def _word(take: Array) -> Array:
    """What is within 30 dB of the loudest moment, and no more than 0.35 s from the rest of it."""
    power = _hop_powers(take)
    loud = np.flatnonzero(power > power.max() / 1000)
    run = next(run for run in np.split(loud, np.flatnonzero(np.diff(loud) > 35) + 1) if power.argmax() in run)
    word = take[max(int(run[0]) - 2, 0) * HOP_SAMPLES : (int(run[-1]) + 3) * HOP_SAMPLES]
    return word * (0.3 / np.abs(word).max())


def _lossy(word: Array) -> Array:
    return word * (_random.random(len(word) // PACKET_SAMPLES + 1) > 0.1).repeat(PACKET_SAMPLES)[: len(word)]


def _paused(word: Array) -> Array:
    """The words part at the quietest moment near the middle."""
    power = _hop_powers(word)
    first, last = round(0.3 * len(power)), round(0.62 * len(power))
    parting = (first + power[first:last].argmin()) * HOP_SAMPLES
    return np.insert(word, parting, np.zeros(round(0.4 * SAMPLE_RATE)))


MISHAPS: dict[str, Callable[[Array], Array]] = {
    "as said": lambda word: word,
    "clipped, 20 dB over full scale": lambda word: (word * (10 / np.abs(word).max())).clip(-1, 1),
    "0.67 times the pace": lambda word: at_pace(0.67, Stream(word, [])).samples,
    "1.5 times the pace": lambda word: at_pace(1.5, Stream(word, [])).samples,
    "a tenth of the packets zeroed": _lossy,
    PAUSED: _paused,
    "broken off after 70%": lambda word: word[: round(0.7 * len(word))],
}


def _write(path: Path, samples: Array) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(wav_bytes(as_pcm(samples), SAMPLE_RATE))


def _in_hiss(word: Array) -> Array:
    clip = np.pad(word, SAMPLE_RATE * 3 // 4)
    return clip + under(word, _random.standard_normal(len(clip), np.float32), 50)


def main(words: Path, out: Path) -> None:
    streams, enrolments = {}, list[dict[str, object]]()
    for folder in sorted(words.iterdir()):
        takes, tests = [decode(file) for file in audio_files(folder)[: ENROLMENTS * TAKES + TESTS]], {}
        for number, (mishap, change) in enumerate(MISHAPS.items()):
            if mishap != PAUSED or " " in folder.name:
                clips = [_in_hiss(change(_word(take))) for take in takes[ENROLMENTS * TAKES :]]
                edges = (np.cumsum([0, *map(len, clips)]) / SAMPLE_RATE).tolist()
                tests[mishap] = stream = f"{folder.name}-{number}"
                streams[stream] = [(*edges[at : at + 2], folder.name) for at in range(len(clips))]
                _write(out / f"{stream}.wav", np.concatenate(clips))
        for first in range(0, ENROLMENTS * TAKES, TAKES):
            enrolments.append({"name": (name := f"k{len(enrolments):03d}"), "word": folder.name, "tests": tests})
            for number, take in enumerate(takes[first : first + TAKES]):
                _write(out / name / f"{number}.wav", take)
    (out / "manifest.json").write_text(json.dumps({"streams": streams, "enrolments": enrolments}))


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), Path(sys.argv[2]))
