"""Every figure for each keyword and for all of them, with its confidence interval."""

from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np
import sklearn
from scipy.special import betaincinv, gammaincinv

from earmark.evaluate import metrics
from earmark.evaluate.tally import Trials, pooled

TAILS = (0.025, 0.975)
RESAMPLES, MAX_RESAMPLES = 200, 10_000
MISSES_AT = {f"misses_at_{rate:g}": rate for rate in (0, 0.1, 1, 10)}
AVERAGED = ("auc", "eer", "fom", "p_at_n", "p_at_10", "map")
"""Overall, these are means over the keywords. The others put all keywords under one threshold."""
NAMES = ("misses", "false_alarms_per_hour", *MISSES_AT, "atwv", "mtwv", *AVERAGED)
Values = dict[str, float]
"""A figure that the audio cannot give is left out."""


class Figure(NamedTuple):
    value: float
    low: float | None
    high: float | None
    """The 95% interval. There is none where every resample gives the same, as that shows only too few mistakes."""


def _under_one_threshold(keywords: Sequence[Trials], seconds: float) -> Values:
    whole, values = pooled(keywords), {}
    if whole.hours:
        values["false_alarms_per_hour"] = whole.false_alarms / whole.hours
    if len(whole.scores):
        values["misses"] = float(np.mean(~whole.detected))
    if len(whole.scores) and whole.hours:
        curve = metrics.tradeoff(*whole.hits, whole.hours)
        # Audio too short for one false alarm at a rate says nothing about that rate.
        rates = {name: rate for name, rate in MISSES_AT.items() if not 0 < rate * whole.hours < 1}
        values |= {name: metrics.misses_at(curve, rate) for name, rate in rates.items()}
        values["atwv"] = metrics.actual_term_weighted_value([one.accepted for one in keywords], seconds)
        values["mtwv"] = metrics.maximum_term_weighted_value([one.hits for one in keywords], seconds)
    return values


def _ranking(trials: Trials) -> Values:
    (scores, truths, occurrences), values = trials.hits, {}
    if occurrences and len(trials.other_scores):
        values["auc"], values["eer"] = metrics.auc_and_equal_error_rate(*trials.roc_trials)
    if occurrences and trials.hours:
        values["fom"] = metrics.figure_of_merit(scores, truths, occurrences, trials.hours)
        values["p_at_n"], values["p_at_10"] = (metrics.precision_at(scores, truths, n) for n in (occurrences, 10))
        values["map"] = metrics.average_precision(scores, truths, occurrences)
    return values


def _values(keywords: Sequence[Trials], seconds: float) -> list[Values]:
    """Of each keyword, then overall."""
    each = [_under_one_threshold([trials], seconds) | _ranking(trials) for trials in keywords]
    means = {name: fmean(own) for name in AVERAGED if (own := [one[name] for one in each if name in one])}
    return [*each, _under_one_threshold(keywords, seconds) | means]


def _resampled(trials: Trials, random: np.random.Generator) -> Trials:
    """As many occurrences and trials, drawn with replacement. The number of false hits varies as a Poisson count."""
    drawn = random.integers(len(trials.scores), size=len(trials.scores))
    return Trials(
        trials.scores[drawn],
        trials.detected[drawn],
        trials.false_scores.repeat(random.poisson(size=len(trials.false_scores))),
        random.poisson(trials.false_alarms),
        random.choice(trials.other_scores, len(trials.other_scores)),
        trials.hours,
    )


def share_interval(count: int, total: int) -> tuple[float, float]:
    """Clopper and Pearson's exact one."""
    low = betaincinv(count, total - count + 1, TAILS[0]) if count else 0
    return float(low), float(betaincinv(count + 1, total - count, TAILS[1]) if count < total else 1)


def rate_interval(count: int, hours: float) -> tuple[float, float]:
    """The exact one for a Poisson count."""
    low = gammaincinv(count, TAILS[0]) if count else 0
    return float(low / hours), float(gammaincinv(count + 1, TAILS[1]) / hours)


def _figure(name: str, value: float, draws: Sequence[float], trials: Trials) -> Figure:
    if name == "false_alarms_per_hour":
        return Figure(value, *rate_interval(trials.false_alarms, trials.hours))
    ends = [value, *(np.quantile(draws, TAILS).tolist() if draws and name != "misses" else ())]
    if name.startswith("misses"):
        # Resampling finds no miss where there was none, however few the occurrences.
        ends += share_interval(round(value * len(trials.scores)), len(trials.scores))
    return Figure(value, min(ends), max(ends)) if max(ends) - min(ends) > 1e-9 else Figure(value, None, None)


def figures(keywords: Sequence[Trials], seconds: float, resamples: int = RESAMPLES) -> list[dict[str, Figure]]:
    """Of each keyword, then overall. `seconds` is the length of all the audio."""
    random = np.random.default_rng(0)
    # Checking its arguments takes scikit-learn longer than the sums do.
    with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
        draws = [_values([_resampled(one, random) for one in keywords], seconds) for _ in range(resamples)]
    rows = zip(_values(keywords, seconds), [*keywords, pooled(keywords)], strict=True)
    return [
        {name: _figure(name, value, [draw[row][name] for draw in draws], trials) for name, value in values.items()}
        for row, (values, trials) in enumerate(rows)
    ]
