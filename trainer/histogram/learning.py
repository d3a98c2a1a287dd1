"""From labelled words and sentences to a histogram classifier, validated as published."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from earmark.device.errors import EarmarkError, check_choice
from earmark.device.formats.int8 import Int8, dequantize
from earmark.device.methods.histogram.classifier import MAX_MEMBERS, MAX_PARTS, MAX_WINDOW_HOPS, Classifier, Layout
from earmark.device.methods.histogram.kernels import KERNELS
from earmark.device.methods.histogram.model import TICK_HOPS
from earmark.device.stages.ops import NUMPY, Array
from earmark.trainer.enrol.calibration import calibrate
from earmark.trainer.histogram.base import hours
from earmark.trainer.histogram.curves import Comparison, Windows, bag_margins, sentence_margins
from earmark.trainer.histogram.labels import LEAD_HOPS, Heard
from earmark.trainer.histogram.sentence_bag import best_sizes, size_map, train_sentence_bags
from earmark.trainer.histogram.word_bag import WordPool

OTHER_WORDS = 200
VALIDATION_SHARE = 0.1
TRIAL_MEMBERS = 2 * MAX_MEMBERS


@dataclass(frozen=True)
class HistogramSettings:
    kernel: str = KERNELS[0]
    parts: int = 1
    window_share: float = 1.2
    """The paper's alpha: the window's length over the mean word's."""
    stride_share: float = 0.15
    """Its beta. The stride is rounded to whole ticks."""
    sizes: tuple[int, int] | None = None
    """L1 and L2, if they are not to be validated."""

    def __post_init__(self) -> None:
        check_choice("kernel", self.kernel, KERNELS)
        if self.parts not in range(1, MAX_PARTS + 1):
            raise EarmarkError(f"a word cannot have {self.parts} parts; give 1 to {MAX_PARTS}")


class Examples(NamedTuple):
    """Words are labels from `Heard.between`, and sentences are from `Heard.sentence` or `sentences`."""

    words: Sequence[Array]
    positives: Sequence[Array]
    negatives: Sequence[Array]
    holds: Sequence[int]
    """For each positive sentence, which of `words` is in it, or -1. Those are held out together."""
    rivals: Sequence[Array] = ()
    """Words that it must not be taken for. Half of each SVM's negatives come from these."""


class Learnt(NamedTuple):
    classifier: Classifier
    """It is not yet calibrated."""
    aucs: Array | None
    """On the validation split, for each L1 and L2."""


def _other_words(random: np.random.Generator, examples: Examples) -> tuple[list[Array], Array]:
    """Stretches of the negative sentences as long as the takes, then the rivals; and their chances to be drawn."""
    stretches = []
    for number in range(OTHER_WORDS):
        sentence = examples.negatives[int(random.integers(len(examples.negatives)))]
        hops = len(examples.words[number % len(examples.words)])
        stop = random.integers(min(LEAD_HOPS + hops, len(sentence)), len(sentence), endpoint=True)
        stretches.append(sentence[max(stop - hops, 0) : stop])
    kinds = [kind for kind in (stretches, examples.rivals) if len(kind)]
    return [*stretches, *examples.rivals], np.concatenate([np.full(len(kind), 1 / len(kind)) for kind in kinds])


def _held_out(random: np.random.Generator, examples: Examples) -> tuple[Array, Array]:
    """Which sentences validate, and which words are in none of them."""

    def some(count: int) -> Array:
        return random.permutation(count)[: max(round(VALIDATION_SHARE * count), 1)]

    holds = np.array(examples.holds)
    groups = np.unique(np.where(holds < 0, -1 - np.arange(len(holds)), holds), return_inverse=True)[1]
    positives = np.isin(groups, some(int(groups.max()) + 1))
    negatives = np.isin(np.arange(len(examples.negatives)), some(len(examples.negatives)))
    return np.concatenate([positives, negatives]), np.setdiff1d(np.arange(len(examples.words)), holds[positives])


def learn(components: int, examples: Examples, settings: HistogramSettings, seed: int = 0) -> Learnt:
    random, word_hops = np.random.default_rng(seed), round(np.mean([len(word) for word in examples.words]))
    others, chances = _other_words(random, examples)
    pool = WordPool([*examples.words, *others], chances, settings.kernel, settings.parts, components)
    tuning, window_hops = pool.tuned(random), min(round(settings.window_share * word_hops), MAX_WINDOW_HOPS)
    stride_ticks = max(round(settings.stride_share * word_hops / TICK_HOPS), 1)
    layout = Layout(settings.kernel, tuning.gamma, settings.parts, word_hops, window_hops, stride_ticks)
    windows = Windows.of([*examples.positives, *examples.negatives], layout, components)
    alike = Comparison.of(settings.kernel, windows.histograms, pool.support).similarity(tuning.gamma)
    truths = np.arange(len(windows.firsts)) < len(examples.positives)

    def bags(takes: Array, sentences: Array, words: int, each: int) -> tuple[Int8, Array, Int8, Array, Array]:
        duals, word_bias = pool.bag(random, tuning, takes, words)
        features = windows.features(alike @ dequantize(NUMPY, duals) + word_bias)
        weights, bias = train_sentence_bags(random, features[sentences], truths[sentences], each)
        margins = bag_margins(
            features, dequantize(NUMPY, weights).T.reshape(words, each, -1), bias.reshape(words, each)
        )
        return duals, word_bias, weights, bias, margins

    held, takes = _held_out(random, examples)
    sizes, aucs = settings.sizes or (MAX_MEMBERS, MAX_MEMBERS), None
    # One take, or one sentence of a kind, leaves nothing to validate on.
    if not settings.sizes and len(takes) and len(set(truths[~held])) == 2:
        aucs = size_map(random, bags(takes, ~held, TRIAL_MEMBERS, TRIAL_MEMBERS)[-1][held], truths[held])
        sizes = best_sizes(aucs)
    duals, word_bias, weights, bias, margins = bags(np.arange(pool.takes), np.ones_like(held), *sizes)
    usual = np.quantile(np.median(margins[truths], (1, 2)), [0.1]).astype(np.float32)
    return Learnt(Classifier(layout, *pool.sparse(duals), word_bias, weights, bias, None, usual), aucs)


def calibrated(classifier: Classifier, components: int, speech: Heard) -> Classifier:
    margins = np.median(sentence_margins(classifier, components, speech.sentences()), (1, 2))
    return classifier._replace(calibration=calibrate(NUMPY, margins, hours(speech)))
