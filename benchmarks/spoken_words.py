"""Read sentences by speakers that no base has heard, and where their words are, by model-labelled times."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.word_times import word_times
from earmark.audio.decoding import decode
from earmark.device.stages.features import SAMPLE_RATE
from earmark.device.stages.ops import Array
from recipe import corpora

OLDEST_CHILD, YOUNGEST_ADULT = 15, 19
MAX_LEAD_S, MAX_TAIL_S, CTC_LAG_S = 0.2, 0.3, 0.04
FADE_S = 0.005


class Sentence(NamedTuple):
    file: Path
    speaker: str
    words: list[str]


class Occurrence(NamedTuple):
    word: str
    file: Path
    speaker: str
    start_s: float
    stop_s: float

    def cut(self) -> Array:
        return self.cut_from(decode(self.file))

    def cut_from(self, recording: Array) -> Array:
        samples = recording[round(self.start_s * SAMPLE_RATE) : round(self.stop_s * SAMPLE_RATE)]
        from_start = np.arange(len(samples)) / (FADE_S * SAMPLE_RATE)
        return samples * np.minimum(from_start, from_start[::-1]).clip(max=1)


def _table(*files: Path) -> dict[str, list[str]]:
    return {key: values for file in files for key, *values in map(str.split, file.read_text().splitlines())}


def speechocean(root: Path) -> dict[str, list[Sentence]]:
    corpus = root / "speechocean762"
    texts, ages = _table(corpus / "train/text", corpus / "test/text"), speechocean_ages(root)
    tested = [corpus / file for (file,) in _table(corpus / "test/wav.scp").values()]
    files = corpora.speechocean(root, development=True) + tested
    said = [Sentence(file, file.parent.name.removeprefix("SPEAKER"), texts[file.stem]) for file in files]
    return {
        "children": [one for one in said if ages[one.speaker] <= OLDEST_CHILD],
        "adults": [one for one in said if ages[one.speaker] >= YOUNGEST_ADULT],
    }


def speechocean_ages(root: Path) -> dict[str, int]:
    ages = _table(*(root / "speechocean762" / part / "spk2age" for part in ("train", "test")))
    return {speaker: int(age) for speaker, (age,) in ages.items()}


def librispeech(root: Path) -> list[Sentence]:
    files = corpora.librispeech(root, development=True)
    texts = _table(*(text for folder in {file.parent for file in files} for text in folder.glob("*.trans.txt")))
    return [Sentence(file, file.name.split("-")[0], texts[file.stem]) for file in files]


def occurrences(root: Path, sentences: list[Sentence], words: set[str]) -> Iterator[Occurrence]:
    holding = [one for one in sentences if words.intersection(one.words)]
    times = word_times({one.file: one.words for one in holding}, root / "word-times.json")
    for file, speaker, said in holding:
        starts, stops = np.array(times[file]).T
        # CTC marks a word too tightly, so a cut reaches to the middle of the gap beside it.
        # It also marks a first consonant late: the very middle would give half an s to the word before.
        fences = [0, *(stops[:-1] + starts[1:]) / 2 - CTC_LAG_S, np.inf]
        starts, stops = np.maximum(starts - MAX_LEAD_S, fences[:-1]), np.minimum(stops + MAX_TAIL_S, fences[1:])
        for word, start_s, stop_s in zip(said, starts.tolist(), stops.tolist(), strict=True):
            if word in words:
                yield Occurrence(word.lower(), file, speaker, start_s, stop_s)
