"""The bags of sentence SVMs, and the choice of how many word and sentence SVMs to keep."""

import numpy as np

from earmark.device.formats.int8 import Int8, dequantize, quantize
from earmark.device.methods.histogram.classifier import MAX_MEMBERS
from earmark.device.stages.ops import NUMPY, Array

COST = 1.0
NEWTON_STEPS = 12
SIZES = np.arange(1, MAX_MEMBERS + 1, 2)
SUBSETS = 20


def train_small_svms(rows: Array, labels: Array, costs: Array) -> Array:
    """`bagging.train_members`' problem, for thousands of members with a few features each: Newton's method.

    [bags, examples, features] and costs of [bags, members, examples] give [bags, members, features].
    """
    signed, size = rows * labels[:, None], rows.shape[2]
    squares = (rows[:, :, :, None] * rows[:, :, None]).reshape(*rows.shape[:2], -1)
    inside = np.ones(costs.shape, bool)
    for _ in range(NEWTON_STEPS):
        pulls = 2 * costs * inside
        curvature = (pulls @ squares).reshape(*costs.shape[:2], size, size) + np.eye(size, dtype=np.float32)
        weights = np.linalg.solve(curvature, (pulls @ signed)[..., None])[..., 0]
        before, inside = inside, (weights @ signed.transpose(0, 2, 1) < 1) & (costs > 0)
        if np.array_equal(before, inside):
            break
    return weights


def train_sentence_bags(
    random: np.random.Generator, features: Array, truths: Array, members: int
) -> tuple[Int8, Array]:
    """For each word SVM's features, [sentences, L1, 4], `members` SVMs on all the positives and as many negatives.

    The weights are [4, L1 * members], and the biases [L1 * members].
    """
    mean, deviation = features.mean(0), features.std(0) + np.float32(1e-3)
    rows = np.pad(((features - mean) / deviation).transpose(1, 0, 2), ((0, 0), (0, 0), (0, 1)), constant_values=1)
    # Sentence by sentence, every word SVM's bag makes the same draws.
    drawn = random.permuted(np.tile(np.arange((~truths).sum()) < truths.sum(), (members, 1)), axis=1)
    costs = np.full((members, len(truths)), COST, np.float32)
    costs[:, ~truths] *= drawn
    solved = train_small_svms(
        rows, np.where(truths, 1, -1).astype("f4"), np.broadcast_to(costs, (len(rows), *costs.shape))
    )
    weights = quantize(NUMPY, (solved[..., :-1] / deviation[:, None]).reshape(-1, features.shape[2]).T)
    rounded = dequantize(NUMPY, weights).T.reshape(len(rows), members, -1)
    return weights, (solved[..., -1] - (rounded * mean[:, None]).sum(2)).ravel()


def size_map(random: np.random.Generator, margins: Array, truths: Array) -> Array:
    """The AUC of the share of votes for each of `SIZES` by `SIZES`, over random subsets of [sentences, L1, L2]."""
    total = np.zeros((len(SIZES), len(SIZES)))
    for _ in range(SUBSETS):
        words, sentences = (random.permutation(count)[:MAX_MEMBERS] for count in margins.shape[1:])
        votes = (margins[:, words][:, :, sentences] > 0).cumsum(1, np.int16)[:, ::2].cumsum(2, np.int16)[:, :, ::2]
        total += sum((np.sign(positive - votes[~truths]).mean(0) + 1) / 2 for positive in votes[truths])
    return total / SUBSETS / truths.sum()


def best_sizes(aucs: Array) -> tuple[int, int]:
    """A small validation split gives many ties, of which the largest bags vary least."""
    first, second = np.unravel_index(np.argmax(aucs + 1e-9 * np.outer(SIZES, SIZES)), aucs.shape)
    return int(SIZES[first]), int(SIZES[second])
