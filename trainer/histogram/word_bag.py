"""The bag of word SVMs: each learns all the takes against as many other words, drawn at random."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
import sklearn
from scipy.sparse import csr_array
from sklearn.svm import SVC

from earmark.device.formats.int8 import Int8, dequantize, quantize
from earmark.device.stages.ops import NUMPY, Array
from earmark.trainer.histogram.curves import Comparison, word_histograms

GAMMAS = (0.5, 1, 2, 4)
"""Over the mean distance between the training words."""
COSTS = (1, 10, 100)
FOLDS = 5


class Tuning(NamedTuple):
    gamma: float
    cost: float


class WordPool:
    """The takes, then the other words, as int8 histograms. The SVMs train on those, so storing them loses nothing."""

    def __init__(self, words: Sequence[Array], weights: Array, kernel: str, parts: int, components: int) -> None:
        """`weights` has each other word's chance to be drawn."""
        self.takes, self._chances = len(words) - len(weights), weights / weights.sum()
        self._stored = quantize(NUMPY, word_histograms(words, parts, components).toarray().T)
        self.support = dequantize(NUMPY, self._stored)
        self._among = Comparison.of(kernel, csr_array(self.support.T), self.support)

    def _draw(self, random: np.random.Generator, takes: Array) -> Array:
        others = random.choice(len(self._chances), min(len(takes), len(self._chances)), False, self._chances)
        return np.concatenate([takes, self.takes + others])

    def _fit(self, gram: Array, rows: Array, cost: float) -> tuple[Array, float]:
        with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
            machine = SVC(C=cost, kernel="precomputed", random_state=0).fit(gram[np.ix_(rows, rows)], rows < self.takes)
        duals = np.zeros(len(gram), np.float32)
        duals[rows[machine.support_]] = machine.dual_coef_[0]
        return duals, float(machine.intercept_[0])

    def tuned(self, random: np.random.Generator) -> Tuning:
        """By cross-validation: the least hinge loss on held-out words, with both classes weighed alike."""
        among, takes = self._among, random.permutation(self.takes)
        unit = 1 / (float(np.mean(among.masses + among.support_masses - among.shared)) + 1e-6)
        if self.takes == 1:
            return Tuning(unit, COSTS[1])
        folds = [
            (held, self._draw(random, np.setdiff1d(takes, held))) for held in np.array_split(takes, FOLDS) if len(held)
        ]
        grams = {unit * gamma: among.similarity(unit * gamma) for gamma in GAMMAS}
        others = np.arange(self.takes, len(among.shared))

        def loss(tuning: Tuning) -> float:
            total = 0.0
            for held, rows in folds:
                duals, bias = self._fit(grams[tuning.gamma], rows, tuning.cost)
                margins = grams[tuning.gamma] @ duals + bias
                unseen = margins[np.setdiff1d(others, rows)]
                total += NUMPY.relu(1 - margins[held]).mean() + NUMPY.relu(1 + unseen).sum() / max(len(unseen), 1)
            return total

        return min((Tuning(*pair) for pair in product(grams, COSTS)), key=loss)

    def bag(self, random: np.random.Generator, tuning: Tuning, takes: Array, members: int) -> tuple[Int8, Array]:
        """The duals over the whole pool, [words, members], and the biases."""
        gram = self._among.similarity(tuning.gamma)
        duals, bias = zip(
            *(self._fit(gram, self._draw(random, takes), tuning.cost) for _ in range(members)), strict=True
        )
        exact = np.stack(duals, 1)
        rounded = quantize(NUMPY, exact)
        # Rounded duals no longer sum to zero, which would shift every response alike.
        return rounded, np.array(bias, np.float32) + gram.mean(0) @ (exact - dequantize(NUMPY, rounded))

    def sparse(self, duals: Int8) -> tuple[Array, Int8, Int8]:
        """The filled bins and the values of the words that any member leans on, and the duals of those."""
        used = np.flatnonzero(duals.values.any(1))
        values = self._stored.values[:, used]
        values, bins = NUMPY.top_k(values.T, int(np.count_nonzero(values, 0).max()))
        return bins.T.astype(np.int16), Int8(values.T, self._stored.scale[used]), Int8(duals.values[used], duals.scale)
