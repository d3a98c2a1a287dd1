"""Build labelled sets from words of read sentences, by speakers that the base never heard.

    python -m benchmarks.sentence_sets CORPORA OUT

OUT/children and OUT/adults have speechocean762's words of two syllables, cut out and set between silences.
Nobody there says such a word six times, so they test other voices only. OUT/sentences has LibriSpeech's words of six
letters or more, both cut out and inside their sentences. Word times are model-labelled, and kept in CORPORA.
"""

import json
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

import earmark
from benchmarks.development_set import write_wav
from benchmarks.labelled_set import Enrolment
from benchmarks.spoken_words import Occurrence, librispeech, occurrences, speechocean
from earmark.audio.decoding import decode
from earmark.device.stages.features import SAMPLE_RATE
from earmark.device.stages.ops import Array
from earmark.trainer.takes.reading import read_takes

TAKES, ENROLMENTS_A_WORD = 5, 2
MIN_OCCURRENCES, MIN_LETTERS = 8, 6
SILENCE_S, LATE_S = 0.6, 0.3
# Children read other texts than adults, so only words that both often say can show the effect of age.
COMMON_WORDS = {
    *("ABOUT", "AFTER", "AGAIN", "ANY", "AWAY", "BETTER", "GOING", "INTO"),
    *("LITTLE", "NEVER", "NOTHING", "ONLY", "OTHER", "OVER", "SOMETHING", "VERY"),
}
AGE_WORDS = {
    "children": {"common words": COMMON_WORDS, "digits": {"SEVEN", "ZERO"}},
    "adults": {"common words": COMMON_WORDS},
}


class CutSetWriter:
    def __init__(self, out: Path) -> None:
        self.out, self.random = out, np.random.default_rng(0)
        self.front = earmark.Base.given(None).model.front
        self.streams: dict[str, list[tuple[float, float, str]]] = {}
        self.enrolments: list[Enrolment] = []
        out.mkdir(parents=True)

    def _between_silences(self, samples: Array) -> Array:
        padded = np.pad(samples, round(SILENCE_S * SAMPLE_RATE))
        return padded + self.random.normal(0, 1e-4, len(padded))

    def _is_one_take(self, samples: Array) -> bool:
        try:
            return len(read_takes(self.front, samples, SAMPLE_RATE)) == 1
        except earmark.EarmarkError:
            return False

    def _takes(self, said: list[Occurrence], source: Callable[[Occurrence], object]) -> dict[object, Array]:
        """The first occurrence of each source that enrolment accepts."""
        takes: dict[object, Array] = {}
        for one in said:
            if source(one) not in takes and self._is_one_take(take := self._between_silences(one.cut())):
                takes[source(one)] = take
        return takes

    def _enrolment(self, word: str, takes: list[Array], tests: dict[str, str]) -> None:
        folder = self.out / f"k{len(self.enrolments):03d}"
        folder.mkdir()
        for number, take in enumerate(takes):
            write_wav(folder / f"{number}.wav", take)
        self.enrolments.append(Enrolment(folder.name, word, tests))

    def _stream(self, name: str, tested: list[Occurrence], whole: bool) -> None:
        clips = defaultdict(list)
        for one in tested:
            clips[one.file if whole else one].append(one)
        parts, spans, at_s = [], [], 0.0
        for held in clips.values():
            first = held[0]
            parts.append(self._between_silences(decode(first.file) if whole else first.cut()))
            shift_s = at_s + SILENCE_S - (0 if whole else first.start_s)
            spans += [(shift_s + one.start_s, shift_s + one.stop_s + LATE_S, one.word) for one in held]
            at_s += len(parts[-1]) / SAMPLE_RATE
        write_wav(self.out / f"{name}.wav", np.concatenate(parts))
        self.streams[name] = sorted(spans)

    def add(self, found: Iterator[Occurrence], source: Callable[[Occurrence], object], whole: dict[str, bool]) -> None:
        """Enrol each word from five sources (speakers or sentences), and test it on all the others.

        `whole` says for each condition whether the word stays in its sentence.
        """
        said = list(found)
        self.random.shuffle(said)
        words = sorted({one.word for one in said})
        takes = {word: self._takes([one for one in said if one.word == word], source) for word in words}
        for turn in range(ENROLMENTS_A_WORD):
            sources = {word: list(takes[word])[turn * TAKES : (turn + 1) * TAKES] for word in words}
            sources = {word: chosen for word, chosen in sources.items() if len(chosen) == TAKES}
            tested = [one for one in said if one.word in sources and source(one) not in sources[one.word]]
            tests = {condition: f"s{number}" for number, condition in enumerate(whole, len(self.streams))}
            for condition, stream in tests.items():
                self._stream(stream, tested, whole[condition])
            for word in sorted({one.word for one in tested}):
                self._enrolment(word, [takes[word][one] for one in sources[word]], tests)
        manifest = {"streams": self.streams, "enrolments": [one._asdict() for one in self.enrolments]}
        (self.out / "manifest.json").write_text(json.dumps(manifest))


def main(root: Path, out: Path) -> None:
    for age, sentences in speechocean(root).items():
        writer = CutSetWriter(out / age)
        for kind, words in AGE_WORDS[age].items():
            writer.add(occurrences(root, sentences, words), lambda one: one.speaker, {f"other voices, {kind}": False})
    sentences = librispeech(root)
    counts = Counter(word for sentence in sentences for word in sentence.words if len(word) >= MIN_LETTERS)
    said = occurrences(root, sentences, {word for word, count in counts.items() if count >= MIN_OCCURRENCES})
    CutSetWriter(out / "sentences").add(said, lambda one: one.file, {"cut out": False, "in its sentence": True})


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), Path(sys.argv[2]))
