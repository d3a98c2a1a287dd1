"""The published baselines: an HMM spotter and an HMM classifier of isolated words. Audio is given as MFCC frames.

A few takes cannot choose a topology, so all the words that are trained together choose one.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from earmark.device.errors import EarmarkError
from earmark.device.stages.ops import Array
from earmark.evaluate.hmm import Garbage, Topology, Word
from earmark.evaluate.metrics import auc

TOPOLOGIES = tuple(Topology(states, components) for states in (20, 12, 6, 3) for components in (1, 2))
"""From the published range, of 1 to 20 states and 1 or 2 components. The earliest wins a tie."""
GARBAGE = Topology(20, 2)
VALIDATION_EVERY = 5


class Sentence(NamedTuple):
    frames: Array
    garbage: Array

    @classmethod
    def heard(cls, frames: Array, garbage: Garbage) -> Sentence:
        return cls(frames, garbage.explain(frames))


def _held_out[Item](items: Sequence[Item]) -> Sequence[Item]:
    return items[::VALIDATION_EVERY]


def _validated(
    takes: Mapping[str, Sequence[Array]], merit: Callable[[list[Word]], float]
) -> tuple[Topology, list[Word]]:
    """Words on all the takes, with the topology of most `merit` when trained on those that are not held out."""
    for name, own in takes.items():
        if len(own) < 2:
            raise EarmarkError(f"{name}: an HMM needs a take to train on and one to validate with; give two or more")
    kept = [[take for index, take in enumerate(own) if index % VALIDATION_EVERY] for own in takes.values()]
    best = max(TOPOLOGIES, key=lambda topology: merit([Word(own, topology) for own in kept]))
    return best, [Word(own, best) for own in takes.values()]


def _separation(true_scores: Sequence[float], false_scores: Sequence[float]) -> float:
    return auc([*true_scores, *false_scores], [True] * len(true_scores) + [False] * len(false_scores))


def _ratios(word: Word, sentences: Sequence[Sentence]) -> list[float]:
    return [word.ratio(*sentence) for sentence in sentences]


class HmmSpotter:
    def __init__(
        self,
        takes: Mapping[str, Sequence[Array]],
        positives: Mapping[str, Sequence[Sentence]],
        negatives: Sequence[Sentence],
    ) -> None:
        """`positives` are the sentences that each keyword's `takes` were cut from, in the same order."""

        def mean_auc(words: list[Word]) -> float:
            trials = zip(words, (_held_out(positives[name]) for name in takes), strict=True)
            others = _held_out(negatives)
            return float(np.mean([_separation(_ratios(word, own), _ratios(word, others)) for word, own in trials]))

        self.topology, self._words = _validated(takes, mean_auc)

    def scores(self, sentences: Sequence[Sentence]) -> Array:
        """[keywords, sentences] of log-likelihood ratios."""
        return np.array([_ratios(word, sentences) for word in self._words])


def _likelihoods(words: Sequence[Word], clips: Sequence[Array]) -> Array:
    return np.array([[word.likelihood(clip) for word in words] for clip in clips]).reshape(-1, len(words))


class HmmClassifier:
    def __init__(self, takes: Mapping[str, Sequence[Array]]) -> None:
        def mean_rank(words: list[Word]) -> float:
            """How many words the right one beats. Plain accuracy on a few takes would often tie."""
            scores = [_likelihoods(words, _held_out(own)) for own in takes.values()]
            return float(np.mean([np.mean(own[:, right, None] > own) for right, own in enumerate(scores)]))

        self._names = list(takes)
        self.topology, self._words = _validated(takes, mean_rank)

    def classify(self, clips: Sequence[Array]) -> list[str]:
        return [self._names[best] for best in _likelihoods(self._words, clips).argmax(1)]
