"""False alarms at 30% misses under one threshold for all keywords: on raw margins, on scores by rank, and fused.

In `adults` and `children`, the keywords are common words of read sentences, by speakers that no base has heard. Each
is enrolled from five sentences, and looked for in all the others. Word times are model-labelled.
"""

import argparse
import logging
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

import earmark
from benchmarks.conditions import Stream, conditions
from benchmarks.labelled_set import LabelledSet
from benchmarks.spoken_words import Occurrence, librispeech, occurrences, speechocean
from earmark.audio.decoding import decode
from earmark.audio.mixing import babble
from earmark.audio.sources import Sources
from earmark.device.methods.registry import DEFAULT_METHOD, METHODS
from earmark.device.stages.features import SAMPLE_RATE, FrontEnd
from earmark.device.stages.ops import NUMPY, Array
from earmark.device.stages.scores import rate_scores
from earmark.evaluate import metrics
from earmark.evaluate.figures import TAILS
from earmark.evaluate.fusion import by_keyword, fuse
from earmark.evaluate.labels.label_files import Label
from earmark.evaluate.tally import Tally, Trials, pooled
from earmark.trainer.takes.reading import read_takes

GROUPS = ("adults", "children")
WORDS, MIN_LETTERS, TAKES = 20, 5, 5
HOMOPHONES = {"THEIR", "THERE"}
SILENCE_S, HISS = 0.6, 1e-4
OWN_VOICE, BABBLE = "own voice, quiet", "babble, 5 dB"
MISSES, WEIGHTS, RESAMPLES = 0.3, (0.5, 0.8, 0.9), 200


class Heard(NamedTuple):
    seconds: float
    hits: list[earmark.Detection]


class Word(NamedTuple):
    takes: Sources
    labels: dict[Path, list[Label]]
    """For each recording that it is looked for in."""


class Setting(NamedTuple):
    words: dict[str, Word]
    files: list[Path]
    samples_of: Callable[[Path], Array]
    half: set[Path]
    """The recordings of half the speakers, if they can be parted so."""


def _takes(said: Sequence[Occurrence], random: np.random.Generator) -> Iterator[tuple[Path, Array]]:
    """At most one of a sentence, and only those that enrolment accepts."""
    for one in {said[index].file: said[index] for index in random.permutation(len(said)).tolist()}.values():
        take = np.pad(one.cut(), round(SILENCE_S * SAMPLE_RATE))
        take = take + random.normal(0, HISS, len(take))
        try:
            if len(read_takes(FrontEnd(), take, SAMPLE_RATE)) == 1:
                yield one.file, take
        except earmark.EarmarkError:
            continue


def _in_sentences(root: Path, group: str) -> Setting:
    sentences = librispeech(root) if group == "adults" else speechocean(root)[group]
    counts = Counter(word for one in sentences for word in dict.fromkeys(one.words))
    common = [word for word, _ in counts.most_common() if len(word) >= MIN_LETTERS and word not in HOMOPHONES]
    said, random, words = list(occurrences(root, sentences, set(common[:WORDS]))), np.random.default_rng(0), {}
    for name in sorted({one.word for one in said}):
        own = [one for one in said if one.word == name]
        takes = dict(islice(_takes(own, random), TAKES))
        words[name] = Word(list(takes.values()), {one.file: [] for one in sentences if one.file not in takes})
        for one in (one for one in own if one.file not in takes):
            words[name].labels[one.file].append(Label(name, one.start_s, one.stop_s))
    speakers = sorted({one.speaker for one in sentences})[::2]
    half = {one.file for one in sentences if one.speaker in speakers}
    return Setting(words, [one.file for one in sentences], decode, half)


def _said_alone(folder: Path, in_babble: bool) -> Setting:
    """Catching seven in ten costs the histogram method false alarms in quiet, and the default only in babble."""
    streams, background, words = LabelledSet(folder), folder / "background.wav", {}
    for one in (one for one in streams.enrolments if OWN_VOICE in one.tests):
        spans = streams.spans[stream := one.tests[OWN_VOICE]]
        said = [Label(word, start, stop) for start, stop, word in spans if word == one.word]
        words[one.name] = Word(folder / one.name, {folder / f"{stream}.wav": said, background: []})
    harder = conditions({"babble": babble(decode(background))})[BABBLE]

    def samples_of(file: Path) -> Array:
        samples = decode(file)
        return (
            harder(Stream(samples, streams.spans[file.stem])).samples if in_babble and file != background else samples
        )

    return Setting(words, sorted({file for word in words.values() for file in word.labels}), samples_of, set())


def _listen(keywords: Sequence[earmark.Keyword], setting: Setting) -> dict[Path, Heard]:
    spotter, heard = earmark.Spotter(keywords, candidates=True, white_list=list(setting.words)), {}
    for file in setting.files:
        samples = setting.samples_of(file)
        heard[file] = Heard(len(samples) / SAMPLE_RATE, list(earmark.listen(spotter, [samples])))
    return heard


def _raw(keywords: Sequence[earmark.Keyword], heard: Mapping[Path, Heard]) -> dict[Path, Heard]:
    """With the median member's margin for a score. The calibration is a rising line, so its rows swapped undo it."""
    inverses = {keyword.name: keyword.tables()["template.0.calibration"][::-1] for keyword in keywords}

    def raw(hit: earmark.Detection) -> earmark.Detection:
        return replace(hit, score=float(rate_scores(NUMPY, np.array([hit.score]), inverses[hit.keyword])[0]))

    return {file: one._replace(hits=list(map(raw, one.hits))) for file, one in heard.items()}


def _trials(words: Mapping[str, Word], heard: Mapping[Path, Heard], timed: bool) -> list[Trials]:
    """Unless it is `timed`, a hit anywhere in a sentence that holds the word finds it."""
    tallies = [Tally(name) for name in words]
    for file, (seconds, hits) in heard.items():
        own = by_keyword(hits)
        for tally, word in zip(tallies, words.values(), strict=True):
            if (labels := word.labels.get(file)) is not None:
                tally.add(file, seconds, own[tally.keyword], labels if timed or not labels else [Label(tally.keyword)])
    return [tally.trials for tally in tallies]


def _ranked_among(trials: Trials, others: Trials) -> Trials:
    """Raw margins as rates, by their rank among the same keyword's false hits in other audio."""
    margins = np.sort(others.false_scores)
    rates = (np.arange(len(margins), 0, -1) - 0.5) / others.hours

    def scores(own: Array) -> Array:
        within = np.interp(own, margins, -np.log10(rates))
        return within + (own - own.clip(margins[0], margins[-1]))

    return trials._replace(scores=scores(trials.scores), false_scores=scores(trials.false_scores))


def _ranked_there(setting: Setting, raw: Mapping[Path, Heard], timed: bool) -> list[Trials]:
    """As published, with ranks from the same kind of speech, not the base's: each half's come from the other half."""
    halves = ({file: one for file, one in raw.items() if (file in setting.half) == side} for side in (True, False))
    pairs = zip(*(_trials(setting.words, half, timed) for half in halves), strict=True)
    return [pooled([_ranked_among(first, second), _ranked_among(second, first)]) for first, second in pairs]


def _false_alarms(keywords: Sequence[Trials]) -> float:
    """Their number; infinite if no threshold finds enough."""
    return metrics.false_alarms_at(metrics.tradeoff(*pooled(keywords).hits, hours=1), MISSES)


def _change(before: Sequence[Trials], after: Sequence[Trials]) -> str:
    """With a 95% interval, over draws of the keywords."""

    def percent(drawn: Sequence[int]) -> float:
        counts = [_false_alarms([own[index] for index in drawn]) for own in (before, after)]
        return 100 * (counts[1] / counts[0] - 1) if 0 < counts[0] < np.inf else np.nan

    draws = np.random.default_rng(0).integers(len(before), size=(RESAMPLES, len(before)))
    if np.isnan(change := percent(range(len(before)))):
        return ""
    low, high = np.nanquantile([percent(drawn.tolist()) for drawn in draws], np.array(TAILS), method="nearest")
    return f"{change:+.0f}% ({low:+.0f} to {high:+.0f})"


def _report(setting: Setting, heard: Mapping[str, Mapping[Path, Heard]], timed: bool) -> None:
    """Scores by rank are set against their raw margins, and fused ones against the default's alone."""
    trials = {name: _trials(setting.words, own, timed) for name, own in heard.items()}
    for method in heard.keys() & METHODS.keys() if setting.half else ():
        trials[f"{method}, ranked there"] = _ranked_there(setting, heard[f"{method}, raw"], timed)
    whole = pooled(next(iter(trials.values())))
    sought = "words at their times" if timed else "sentences that hold the word"
    print(f"  {len(whole.scores)} {sought}, {whole.hours:.1f} keyword-hours")
    for name, own in sorted(trials.items()):
        against = DEFAULT_METHOD if name.startswith("fused") else f"{name.partition(',')[0]}, raw"
        change = _change(trials[against], own) if against != name else ""
        found = 100 * np.isfinite(pooled(own).scores).mean()
        print(f"    {name:24} proposed {found:5.1f}%  false alarms {_false_alarms(own):6.0f}  {change}", flush=True)


def _measure(setting: Setting, methods: Sequence[str]) -> None:
    heard = {}
    for method in methods:
        keywords = [earmark.enroll(name, word.takes, method=method) for name, word in setting.words.items()]
        heard[method] = _listen(keywords, setting)
        heard[f"{method}, raw"] = _raw(keywords, heard[method])
    for weight in WEIGHTS if heard.keys() >= set(METHODS) else ():
        first, second = (heard[method] for method in METHODS)
        heard[f"fused, {weight}"] = {
            file: one._replace(hits=fuse(one.hits, second[file].hits, weight=weight)) for file, one in first.items()
        }
    for timed in (True, False) if setting.half else (True,):
        _report(setting, heard, timed)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--groups", nargs="*", choices=GROUPS, default=GROUPS)
    parser.add_argument(
        "--set", type=Path, help="also its own-voice words, in quiet and in babble; see labelled_set.py"
    )
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    args = parser.parse_args()
    logging.getLogger("earmark").setLevel(logging.ERROR)
    for name in [*(["in quiet", "in babble"] if args.set else []), *args.groups]:
        setting = _in_sentences(args.corpora, name) if name in GROUPS else _said_alone(args.set, name == "in babble")
        print(f"{name}: {', '.join(setting.words)}", flush=True)
        _measure(setting, args.methods)


if __name__ == "__main__":
    main()
