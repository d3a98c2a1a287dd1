"""How well `search` finds words in 81 minutes of LibriSpeech, read by ten speakers that no base has heard.

    python -m benchmarks.search_accuracy CORPORA [--method embedding] [--tuning] [--option feedback=2]

The terms are the 30 longest words that are said at least five times by others, whichever speaker is left out. Ties go
by the alphabet. An example is a span of a sentence. Word times are model-labelled, and only the exact word counts.
A last row shows what length is worth, on the 30 longest words that any two speakers say.
"""

import argparse
import json
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.spoken_words import Occurrence, Sentence, librispeech, occurrences
from earmark.evaluate.metrics import average_precision, precision_at
from earmark.search.hits import Hit
from earmark.search.index.contents import METHODS
from earmark.search.index.indexing import build_index
from earmark.search.searching import default_min_score, search_audio

TERMS, EXAMPLES, DRAWS, TOP = 30, 5, 3, 150
ABSENT_LETTERS, STEM_LETTERS = 7, 5

Search = Callable[[list[Occurrence]], list[Hit]]


class Trial(NamedTuple):
    hits: list[Hit]
    targets: list[Occurrence]

    def truths(self) -> list[bool]:
        """A hit is true if its middle is in an occurrence that no better hit has claimed."""
        left, truths = list(self.targets), []
        for hit in self.hits:
            middle = (hit.start + hit.end) / 2
            found = [
                one for one in left if one.file.name == Path(hit.file).name and one.start_s <= middle <= one.stop_s
            ]
            left = [one for one in left if one not in found[:1]]
            truths.append(bool(found))
        return truths


def _by_others(sentences: list[Sentence]) -> dict[str, int]:
    """How often each word is said, less by the speaker who says it most."""
    said = defaultdict[str, Counter[str]](Counter)
    for sentence in sentences:
        for word in sentence.words:
            said[word][sentence.speaker] += 1
    return {word: counts.total() - max(counts.values()) for word, counts in said.items()}


def longest_terms(sentences: list[Sentence], by_others: int) -> set[str]:
    words = (word for word, count in _by_others(sentences).items() if count >= by_others)
    return set(sorted(words, key=lambda word: (-len(word), word))[:TERMS])


def chosen_terms(sentences: list[Sentence], tuning: bool) -> set[str]:
    """The tuning terms are other words: of six letters and more, or the rarer ones of five."""
    by_others, final = _by_others(sentences), longest_terms(sentences, EXAMPLES)
    others = {w for w, n in by_others.items() if (len(w) >= 6 and n >= 3) or (len(w) == 5 and EXAMPLES <= n < 15)}
    return others - final if tuning else final


def absent_terms(sentences: list[Sentence], tuning: bool) -> set[str]:
    """Long words that are said once, and whose first letters are in no other word. So the rest lacks them."""
    text = " ".join(word for sentence in sentences for word in sentence.words)
    once = sorted(w for w in set(text.split()) if len(w) >= ABSENT_LETTERS and text.count(w[:STEM_LETTERS]) == 1)
    return set(once[tuning::2][:: len(once) // (2 * TERMS)][:TERMS])


def _speaker(hit: Hit) -> str:
    return Path(hit.file).name.split("-")[0]


def _among(speakers: set[str], hits: list[Hit], said: list[Occurrence]) -> Trial:
    return Trial([hit for hit in hits if _speaker(hit) in speakers], [one for one in said if one.speaker in speakers])


def _span(example: Occurrence) -> Hit:
    return Hit(str(example.file.absolute()), example.start_s, example.stop_s, 0)


def from_one(search: Search, speakers: set[str], said: list[Occurrence]) -> Iterator[tuple[str, Trial]]:
    """The other nine speakers are 72 minutes or more."""
    for example in said[:DRAWS]:
        hits = [hit for hit in search([example]) if not hit.overlaps(_span(example))]
        yield "one example, another speaker", _among(speakers - {example.speaker}, hits, said)
        if (own := _among({example.speaker}, hits, [one for one in said if one != example])).targets:
            yield "one example, its own speaker's 8 minutes", own


def from_five(search: Search, speakers: set[str], said: list[Occurrence]) -> Iterator[tuple[str, Trial]]:
    """Each speaker is searched with the first five examples by others, and all the hits are ranked together."""
    served = defaultdict[tuple[Occurrence, ...], set[str]](set)
    for speaker in sorted(speakers):
        served[tuple([one for one in said if one.speaker != speaker][:EXAMPLES])].add(speaker)
    hits = [hit for examples, own in served.items() for hit in _among(own, search(list(examples)), said).hits]
    yield "five examples, other speakers", Trial(sorted(hits, key=lambda hit: -hit.score), said)


def summary(trials: list[Trial], cut: float) -> str:
    rows = []
    for trial in trials:
        scores, truths, count = (
            np.array([hit.score for hit in trial.hits]),
            np.array(trial.truths(), bool),
            len(trial.targets),
        )
        ranking = (
            precision_at(scores, truths, count),
            precision_at(scores, truths, 10),
            average_precision(scores, truths, count),
        )
        rows.append((*ranking, truths[scores >= cut].sum() / count, (~truths)[scores >= cut].sum()))
    at_n, at_10, mean_ap, found, wrong = np.mean(rows, 0)
    ranks = f"P@N {at_n:5.1%}  P@10 {at_10:5.1%}  MAP {mean_ap:5.1%}"
    return f"{ranks}  at the default cut: found {found:5.1%}, wrong hits {wrong:.2f}  ({len(rows)} trials)"


def shuffled_occurrences(root: Path, sentences: list[Sentence], terms: set[str]) -> list[list[Occurrence]]:
    random, said = np.random.default_rng(0), defaultdict[str, list[Occurrence]](list)
    for one in occurrences(root, sentences, terms):
        said[one.word].append(one)
    return [[said[word][n] for n in random.permutation(len(said[word]))] for word in sorted(said)]


def _search(index: Path, options: dict[str, object], examples: list[Occurrence]) -> list[Hit]:
    return search_audio(index, [_span(one) for one in examples], jobs=1, **options)  # type: ignore[arg-type]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpora", type=lambda text: Path(text).resolve())
    parser.add_argument("--method", choices=METHODS, help="default: both")
    parser.add_argument("--tuning", action="store_true", help="the terms that settings are chosen on")
    parser.add_argument("--option", action="append", default=[], metavar="NAME=JSON", help="for search_audio")
    args = parser.parse_args()
    options = {name: json.loads(value) for name, value in (option.split("=") for option in args.option)}
    sentences = librispeech(args.corpora)
    speakers, terms = {one.speaker for one in sentences}, chosen_terms(sentences, args.tuning)
    print(" ".join(sorted(terms)).lower())
    for method in [args.method] if args.method else METHODS:
        with tempfile.TemporaryDirectory() as folder:
            index = build_index([one.file for one in sentences], folder, method=method, jobs=1)
            search, trials = partial(_search, index.folder, options | {"top": TOP}), defaultdict(list)
            for said in shuffled_occurrences(args.corpora, sentences, terms):
                for row, trial in (*from_one(search, speakers, said), *from_five(search, speakers, said)):
                    trials[row].append(trial)
            for said in shuffled_occurrences(
                args.corpora, sentences, set() if args.tuning else longest_terms(sentences, 1)
            ):
                trials["one example of the 30 longest words of all"].append(next(from_one(search, speakers, said))[1])
            for row, own in sorted(trials.items()):
                print(f"{method}, {row}: {summary(own, default_min_score(index.hours))}")
            absent = list(occurrences(args.corpora, sentences, absent_terms(sentences, args.tuning)))
            wrong = [sum(not h.overlaps(_span(one)) for h in _search(index.folder, options, [one])) for one in absent]
            print(f"{method}, absent words: {wrong.count(0)} of {len(wrong)} return nothing; {sum(wrong)} hits in all")


if __name__ == "__main__":
    main()
