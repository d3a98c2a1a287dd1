"""Enrolment from takes with talk, noises and pauses around the word.

    python -m benchmarks.untidy_takes CORPORA SET

Each draw of five takes by five people is enrolled as it is, and again with development speakers' talk and noises
around each take. It is tested on other people, at the default dial. The words are eight phrases spliced from the Speech
Commands of development speakers, and then SET's English wake words.
"""

import json
import logging
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import earmark
from earmark.audio.decoding import decode
from earmark.audio.mixing import looped, under
from earmark.device.stages.features import SAMPLE_RATE, FrontEnd
from earmark.device.stages.ops import Array
from earmark.trainer.takes.reading import word_span
from recipe import corpora

PHRASES = ("yes stop", "left down", "up right", "stop go", "no left", "down yes", "right off", "go on")
DRAWS, TAKES, TESTS = 3, 5, 25
type Draw = tuple[str, list[Array], list[Array]]
"""A name, the words to enrol, and the clips to test."""


def _samples(seconds: float) -> int:
    return round(seconds * SAMPLE_RATE)


def _word(samples: Array) -> Array:
    """With a little to spare, for a faint first or last sound."""
    start, stop = word_span(FrontEnd(), samples) or (1, -0.03)
    return samples[_samples(max(start - 0.02, 0)) : _samples(stop + 0.03)]


def _phrases(root: Path) -> dict[str, list[Array]]:
    """One by each speaker who says both words."""
    said = defaultdict[str, dict[str, Array]](dict)
    for file in corpora.speech_commands(root, development=True):
        if len(word := _word(decode(file))):
            said[corpora.command_speaker(file)][file.parent.name] = word

    def spliced(first: Array, second: Array) -> Array:
        return np.concatenate([first, under(first, second, 0)])

    return {
        f"{one} {two}": [spliced(own[one], own[two]) for own in said.values() if {one, two} <= own.keys()]
        for one, two in map(str.split, PHRASES)
    }


def _in_hiss(random: np.random.Generator, word: Array, *parts: Array) -> Array:
    samples = np.pad(np.concatenate(parts), _samples(0.5))
    heard = samples + under(word, random.standard_normal(len(samples), np.float32), 45)
    return heard * (0.5 / np.abs(heard).max())


def _untidy(random: np.random.Generator, word: Array, talk: Array, noise: Array) -> Array:
    def beside() -> list[Array]:
        """Talk, a noise or nothing, from a breath away to more than a second."""
        source, longest_s = ((talk, 2.5), (noise, 0.6), (talk[:1] * 0, 2))[random.integers(3)]
        sound = looped(source, int(random.integers(len(source))), _samples(random.uniform(0.2, longest_s)))
        pause = np.zeros(_samples(random.choice([0.05, 0.15, 0.3, 0.6, 1.2])), np.float32)
        return [pause, under(word, sound, random.uniform(-6, 10))]

    return _in_hiss(random, word, *beside()[::-1], word, *beside())


def _missed(takes: list[Array], tests: list[Array]) -> float:
    try:
        spotter = earmark.Spotter(earmark.enroll("phrase", takes))
    except earmark.EarmarkError as error:
        print(f"  refused: {error}", file=sys.stderr)
        return np.nan
    return 100 * float(np.mean([not spotter.process(test) + spotter.flush() for test in tests]))


def _spliced_draws(random: np.random.Generator, root: Path) -> Iterator[Draw]:
    for phrase, spoken in _phrases(root).items():
        for _ in range(DRAWS):
            words = [spoken[number] for number in random.permutation(len(spoken)).tolist()]
            yield phrase, words[:TAKES], [_in_hiss(random, word, word) for word in words[TAKES : TAKES + TESTS]]


def _wake_word_draws(folder: Path) -> Iterator[Draw]:
    manifest, stream = json.loads((folder / "manifest.json").read_text()), decode(folder / "crowd-noisy.wav")
    for one in (one for one in manifest["enrolments"] if "crowd-noisy" in one["tests"].values()):
        spans = [span[:2] for span in manifest["streams"]["crowd-noisy"] if span[2] == one["word"]]
        tests = [stream[_samples(start - 0.5) : _samples(stop)] for start, stop in spans]
        yield one["word"], [_word(decode(file)) for file in sorted((folder / one["name"]).iterdir())], tests


def main(root: Path, folder: Path) -> None:
    logging.disable()
    random = np.random.default_rng(0)
    talk = np.concatenate([decode(file) for file in corpora.librispeech(root, development=True)[::30]])
    noises = np.concatenate([decode(file) for file in sorted(root.glob("ESC-10/*/*.ogg"))[::10]])
    for title, draws in (("spliced phrases", _spliced_draws(random, root)), ("wake words", _wake_word_draws(folder))):
        rows = []
        for name, words, tests in draws:
            tidy, untidy = [_in_hiss(random, w, w) for w in words], [_untidy(random, w, talk, noises) for w in words]
            rows.append([_missed(takes, tests) for takes in (tidy, untidy)])
            print(f"{name:12} {len(tests)} tests; missed {rows[-1][0]:3.0f}% tidy, {rows[-1][1]:3.0f}% untidy")
        for kind, missed in zip(("tidy", "untidy"), np.array(rows).T, strict=True):
            figures = f"mean {np.nanmean(missed):.1f}% missed, worst {np.nanmax(missed):.0f}%"
            print(f"{title}, {kind}: {figures}, {np.isnan(missed).sum()} of {len(rows)} draws refused")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*map(Path, sys.argv[1:]))
