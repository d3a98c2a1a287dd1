"""The speech that the experiments draw from. No base model has heard its speakers."""

from collections import Counter
from collections.abc import Container, Iterable, Iterator, Sequence
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np

from benchmarks import spoken_words
from benchmarks.paper.systems import Clip, Take
from benchmarks.spoken_words import Occurrence
from benchmarks.word_times import word_times
from earmark.audio.decoding import decode
from earmark.device.stages.features import SAMPLE_RATE, FrontEnd
from earmark.device.stages.ops import Array
from earmark.trainer.takes.reading import word_span
from recipe import corpora

GROUPS = ("adults", "children")
MAX_PIECE_S = 7.0

_recording = cache(decode)


class Utterance(NamedTuple):
    speaker: str
    word: str
    take: Take


class Piece(NamedTuple):
    """A sentence, or a part of a long one."""

    speaker: str
    words: tuple[Occurrence, ...]

    def holds(self, word: str) -> bool:
        return any(one.word == word for one in self.words)

    def _cut(self, occurrence: Occurrence) -> Clip:
        return Clip(occurrence.cut_from(_recording(occurrence.file)).astype(np.float32))

    def clip(self) -> Clip:
        return self._cut(self.words[0]._replace(stop_s=self.words[-1].stop_s))

    def takes(self, words: Container[str]) -> Iterator[Utterance]:
        sentence, from_s = self.clip(), self.words[0].start_s
        for one in self.words:
            if one.word in words:
                span_s = one.start_s - from_s, one.stop_s - from_s
                yield Utterance(self.speaker, one.word, Take(sentence, span_s, self._cut(one)))


class _Spoken(Protocol):
    @property
    def speaker(self) -> str: ...


def _at_pauses(words: tuple[Occurrence, ...], gaps_s: Array) -> Iterator[Piece]:
    """What is too long is cut at the longest gap in its middle half."""
    if words[-1].stop_s - words[0].start_s <= MAX_PIECE_S or len(words) == 1:
        yield Piece(words[0].speaker, words)
        return
    edge = len(gaps_s) // 4
    gap = edge + int(gaps_s[edge : len(gaps_s) - edge].argmax())
    yield from _at_pauses(words[: gap + 1], gaps_s[:gap])
    yield from _at_pauses(words[gap + 1 :], gaps_s[gap + 1 :])


@cache
def pieces(root: Path, group: str) -> list[Piece]:
    said = spoken_words.librispeech(root) if group == "adults" else spoken_words.speechocean(root)[group]
    times = word_times({one.file: one.words for one in said}, root / "word-times.json")
    every_word = spoken_words.occurrences(root, said, {word for one in said for word in one.words})
    found: list[Piece] = []
    for file, words in groupby(every_word, lambda one: one.file):
        starts, stops = np.array(times[file]).T
        found += _at_pauses(tuple(words), starts[1:] - stops[:-1])
    return found


def _untrimmed(file: Path) -> Take:
    """The word is found as enrolment finds it, by its energy."""
    clip = Clip(decode(file))
    return Take(clip, word_span(FrontEnd(), clip.samples) or (0, len(clip.samples) / SAMPLE_RATE), clip)


@cache
def commands(root: Path) -> list[Utterance]:
    files = [file for file in corpora.speech_commands(root, development=True) if file.parent.name != "_unknown_"]
    return [Utterance(corpora.command_speaker(file), file.parent.name, _untrimmed(file)) for file in files]


def seconds(duration_s: float) -> int:
    return round(duration_s * SAMPLE_RATE)


def shuffled[Said: _Spoken](random: np.random.Generator, said: Iterable[Said]) -> list[Said]:
    """In random order, except that every speaker comes once before any comes twice."""
    listed, turns, ranked = list(said), Counter[str](), []
    for index in random.permutation(len(listed)):
        turns[listed[index].speaker] += 1
        ranked.append((turns[listed[index].speaker], listed[index]))
    return [one for _, one in sorted(ranked, key=lambda pair: pair[0])]


def by_speaker[Said: _Spoken](
    random: np.random.Generator, said: Sequence[Said], share: float
) -> tuple[list[Said], list[Said]]:
    """What a `share` of the speakers said, to train on, and what the others said, to test on."""
    speakers = sorted({one.speaker for one in said})
    training = set(random.permutation(speakers)[: round(share * len(speakers))])
    return [one for one in said if one.speaker in training], [one for one in said if one.speaker not in training]
