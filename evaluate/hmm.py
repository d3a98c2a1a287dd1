"""The hidden Markov models that the histogram spotter was published against. hmmlearn trains and decodes them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from hmmlearn.base import BaseHMM
from sklearn.cluster import KMeans

from earmark.device.stages.ops import Array

ITERATIONS = 4
PRIOR_FRAMES = 20.0
"""Each variance is drawn towards that of all the training frames, as if by this many: five takes are too few alone."""
ENTRY = 1 / 500
"""The chance at each frame that the keyword starts: once in a sentence of five seconds."""
_SPLIT_DEVIATIONS = 0.4
_TINY = 1e-6


class Topology(NamedTuple):
    states: int
    components: int


def _powers(frames: Array) -> Array:
    """1, x and x². A diagonal Gaussian's log density is linear in these, and their sums are all that training needs."""
    return np.concatenate((np.ones((len(frames), 1)), frames, np.square(frames, dtype=float)), 1)


def _ending_in(last_states: int, emissions: Array) -> Array:
    """hmmlearn lets a path end anywhere, so the last frame is made impossible in the other states."""
    bounded = emissions.copy()
    bounded[-1, :-last_states] = -np.inf
    return bounded


def _chain(leave: Array) -> Array:
    """Transitions from left to right, given the chance of leaving each state but the last."""
    return np.diag(np.append(1 - leave, 1)) + np.diag(leave, 1)


class _MixtureHmm(BaseHMM):  # type: ignore[misc]
    """States of diagonal Gaussian mixtures. hmmlearn's own `GMMHMM` loops over them in Python, which is far slower."""

    def __init__(self, sequences: Sequence[Array], guess: Array, components: int, start: Array, moves: Array) -> None:
        """Train by Baum-Welch, from a `guess` at the state of each frame and at the transitions."""
        # The prior adds one count to each allowed transition, so that few takes forbid none.
        super().__init__(len(start), transmat_prior=2, n_iter=ITERATIONS, params="t", init_params="")
        self.startprob_, self.transmat_ = start, moves
        # The priors may lower the plain likelihood, of which hmmlearn would warn.
        self.monitor_.report = lambda likelihood: None
        frames = np.concatenate(sequences).astype(float)
        self._usual_variance = frames.var(0) + _TINY
        self._estimate((np.eye(len(start))[guess].T @ _powers(frames))[None])
        offsets = (np.arange(components) - (components - 1) / 2)[:, None, None] * _SPLIT_DEVIATIONS
        weights, variances = self.weights.repeat(components, 0) / components, self.variances.repeat(components, 0)
        self._set_mixtures(weights, self.means + offsets * np.sqrt(variances), variances)
        self.fit(frames, list(map(len, sequences)))

    def emissions(self, frames: Array) -> Array:
        """[frames, states] of log-likelihoods."""
        return np.logaddexp.reduce(_powers(frames) @ self._log_densities)

    def _set_mixtures(self, weights: Array, means: Array, variances: Array) -> None:
        """Each is [components, states, ...]."""
        self.weights, self.means, self.variances = weights, means, variances
        constant = np.log(weights) - (np.log(2 * np.pi * variances) + means**2 / variances).sum(2, keepdims=True) / 2
        self._log_densities = np.concatenate((constant, means / variances, -0.5 / variances), 2).transpose(0, 2, 1)

    def _estimate(self, moments: Array) -> None:
        counts, (sums, squares) = moments[..., :1] + _TINY, np.split(moments[..., 1:], 2, 2)
        scatter = squares - sums**2 / counts + PRIOR_FRAMES * self._usual_variance
        self._set_mixtures(counts / counts.sum(0), sums / counts, scatter / (counts + PRIOR_FRAMES))

    def _init(self, frames: Array, lengths: Array) -> None:
        """The parameters are already set."""

    def _compute_log_likelihood(self, frames: Array) -> Array:
        return self.emissions(frames)

    def _initialize_sufficient_statistics(self) -> dict[str, Any]:
        return super()._initialize_sufficient_statistics() | {"moments": 0}

    def _accumulate_sufficient_statistics(
        self, stats: dict[str, Any], frames: Array, emissions: Array, posteriors: Array, *lattices: Array
    ) -> None:
        super()._accumulate_sufficient_statistics(stats, frames, emissions, posteriors, *lattices)
        powers = _powers(frames)
        densities = powers @ self._log_densities
        shares = posteriors * np.exp(densities - np.logaddexp.reduce(densities))
        stats["moments"] += shares.transpose(0, 2, 1) @ powers

    def _do_mstep(self, stats: dict[str, Any]) -> None:
        super()._do_mstep(stats)
        self._estimate(stats["moments"])


class Garbage(_MixtureHmm):
    """Any speech: every state may follow every other."""

    def __init__(self, sentences: Sequence[Array], topology: Topology) -> None:
        frames, states = np.concatenate(sentences), topology.states
        guess = KMeans(states, n_init=1, max_iter=10, random_state=0).fit_predict(frames / (frames.std(0) + _TINY))
        moves = np.ones((states, states))
        np.add.at(moves, (guess[:-1], guess[1:]), 1)
        moves /= moves.sum(1, keepdims=True)
        super().__init__(sentences, guess, topology.components, np.full(states, 1 / states), moves)

    def explain(self, frames: Array) -> Array:
        """What each frame adds to the log-likelihood of the best path."""
        path = self.predict(frames)
        moves = np.append(self.startprob_[path[0]], self.transmat_[path[:-1], path[1:]])
        return self.emissions(frames)[np.arange(len(path)), path] + np.log(moves)


class _Decoder(BaseHMM):  # type: ignore[misc]
    """A chain whose observations are its states' log-likelihoods."""

    def __init__(self, leave: Array) -> None:
        super().__init__(len(leave) + 1)
        self.transmat_ = _chain(leave)
        self.startprob_ = self.transmat_[0]

    def _compute_log_likelihood(self, emissions: Array) -> Array:
        return _ending_in(2, emissions)


class Word(_MixtureHmm):
    """Left to right, through every state. So it has no more states than its shortest take has frames."""

    def __init__(self, takes: Sequence[Array], topology: Topology) -> None:
        states = min(topology.states, *map(len, takes))
        guess = np.concatenate([np.arange(len(take)) * states // len(take) for take in takes])
        leave = states * len(takes) / (len(guess) + 1)
        super().__init__(takes, guess, topology.components, np.eye(states)[0], _chain(np.full(states - 1, leave)))
        self._in_garbage = _Decoder(np.array([ENTRY, *np.diag(self.transmat_, 1), leave]))

    def likelihood(self, frames: Array) -> float:
        """The log-likelihood of a clip that holds only a word. One that is too short for the states is stretched."""
        return float(self.score(frames.repeat(-(-self.n_components // len(frames)), 0)))

    def ratio(self, frames: Array, garbage: Array) -> float:
        """The log of how much likelier a sentence is as garbage, this word and garbage than as garbage alone.

        `garbage` is from `Garbage.explain`: outside the word it keeps its own best path, which all words can share.
        """
        return float(self._in_garbage.decode(np.pad(self.emissions(frames) - garbage[:, None], ((0, 0), (1, 1))))[0])

    def _compute_log_likelihood(self, frames: Array) -> Array:
        return _ending_in(1, self.emissions(frames))
