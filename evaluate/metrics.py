"""The usual measures of a detector, as pure functions of `scores` (higher is likelier) and `truths`.

Where a function takes `occurrences`, the scores are those of the hits that a system returned, at most one true hit to
an occurrence. Occurrences that it never found have no score, and count against it.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.metrics import auc as area_under
from sklearn.metrics import average_precision_score, roc_curve

Floats = NDArray[np.float64]

BETA = 999.9
"""NIST's price of a false alarm, against a miss."""
MERIT_FALSE_ALARMS_PER_HOUR = 10


class Tradeoff(NamedTuple):
    """What accepting every score from each threshold up gives. The first threshold is infinite, and accepts nothing."""

    thresholds: Floats
    misses: Floats
    false_alarms_per_hour: Floats


class Term(NamedTuple):
    """One keyword's hits."""

    scores: ArrayLike
    truths: ArrayLike
    occurrences: int


def roc(scores: ArrayLike, truths: ArrayLike) -> tuple[Floats, Floats]:
    """The shares of false and of true trials accepted, as the threshold falls. Needs trials of both kinds."""
    false_accepts, true_accepts, _ = roc_curve(truths, scores)
    return false_accepts, true_accepts


def auc(scores: ArrayLike, truths: ArrayLike) -> float:
    """The chance that a true trial outscores a false one; a tie counts half."""
    return auc_and_equal_error_rate(scores, truths)[0]


def equal_error_rate(scores: ArrayLike, truths: ArrayLike) -> float:
    """Where misses equal false accepts, on the straight lines between the ROC's points."""
    return auc_and_equal_error_rate(scores, truths)[1]


def auc_and_equal_error_rate(scores: ArrayLike, truths: ArrayLike) -> tuple[float, float]:
    """Both, for the cost of one ROC."""
    false_accepts, true_accepts = roc(scores, truths)
    crossing = np.interp(1, false_accepts + true_accepts, false_accepts)
    return float(area_under(false_accepts, true_accepts)), float(crossing)


def _accepted(scores: ArrayLike, truths: ArrayLike, thresholds: Floats) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """How many true and how many false hits reach each threshold."""
    values, is_true = np.asarray(scores, float), np.asarray(truths, bool)
    true, false = (len(part) - np.sort(part).searchsorted(thresholds) for part in (values[is_true], values[~is_true]))
    return true, false


def _thresholds(scores: ArrayLike) -> Floats:
    return np.append(np.inf, np.unique(np.asarray(scores, float))[::-1])


def tradeoff(scores: ArrayLike, truths: ArrayLike, occurrences: int, hours: float) -> Tradeoff:
    """Misses against false alarms an hour."""
    thresholds = _thresholds(scores)
    found, false_alarms = _accepted(scores, truths, thresholds)
    return Tradeoff(thresholds, (occurrences - found) / occurrences, false_alarms / hours)


def misses_at(curve: Tradeoff, false_alarms_per_hour: float) -> float:
    """The least share of misses within that rate."""
    return float(curve.misses[curve.false_alarms_per_hour <= false_alarms_per_hour].min())


def false_alarms_at(curve: Tradeoff, misses: float) -> float:
    """The fewest false alarms an hour within that share of misses; infinite if too few occurrences were found."""
    return float(curve.false_alarms_per_hour[curve.misses <= misses].min(initial=np.inf))


def _ranked(scores: ArrayLike, truths: ArrayLike) -> NDArray[np.bool_]:
    """The truths, best score first. Among equal scores the false come first, so a tie never flatters."""
    is_true = np.asarray(truths, bool)
    return is_true[np.lexsort((is_true, -np.asarray(scores, float)))]


def figure_of_merit(scores: ArrayLike, truths: ArrayLike, occurrences: int, hours: float) -> float:
    """NIST's mean share found over 0 to 10 false alarms a keyword-hour: (p[1] + ... + p[N] + a p[N+1]) / 10T.

    p[i] is the share found before the i-th false alarm, N the first integer from 10T - 0.5 up, and a = 10T - N.
    """
    allowed = MERIT_FALSE_ALARMS_PER_HOUR * hours
    whole = math.ceil(allowed - 0.5)
    ranked = _ranked(scores, truths)
    # After the last false alarm, the share stays at all that was found.
    found_before = np.append(ranked.cumsum()[~ranked], np.full(whole + 1, ranked.sum())) / occurrences
    return float((found_before[:whole].sum() + (allowed - whole) * found_before[whole]) / allowed)


def _mean_values(terms: Sequence[Term], thresholds: Floats, seconds: float) -> Floats:
    """The term-weighted value at each threshold. Each second without an occurrence is one chance of a false alarm."""
    spoken = [term for term in terms if term.occurrences]
    total = np.zeros(len(thresholds))
    for scores, truths, occurrences in spoken:
        found, false_alarms = _accepted(scores, truths, thresholds)
        total += found / occurrences - BETA * false_alarms / max(seconds - occurrences, 1)
    return total / len(spoken)


def actual_term_weighted_value(accepted: Sequence[Term], seconds: float) -> float:
    """ATWV, from the hits that the system accepted. As NIST has it, terms that never occur are left out."""
    return float(_mean_values(accepted, np.array([-np.inf]), seconds)[0])


def maximum_term_weighted_value(terms: Sequence[Term], seconds: float) -> float:
    """MTWV: the ATWV that the best single threshold for all terms would give."""
    # The value rises only at a true hit, so it peaks at one.
    true_scores = [np.asarray(term.scores, float)[np.asarray(term.truths, bool)] for term in terms]
    return float(_mean_values(terms, _thresholds(np.concatenate(true_scores)), seconds).max())


def precision_at(scores: ArrayLike, truths: ArrayLike, n: int) -> float:
    """The share of the `n` best places that hold a true hit. With `n` the number of occurrences, this is P@N."""
    return float(_ranked(scores, truths)[:n].sum() / n)


def average_precision(scores: ArrayLike, truths: ArrayLike, occurrences: int) -> float:
    """The mean, over all occurrences, of the precision at each one's rank; zero for one never found."""
    found = int(np.count_nonzero(truths))
    return float(average_precision_score(truths, scores)) * found / occurrences if found else 0.0
