"""Each expected value is worked out on paper."""

import math

import pytest
from pytest import approx

from earmark.evaluate import metrics
from earmark.evaluate.figures import rate_interval, share_interval
from earmark.evaluate.metrics import Term

SCORES, TRUTHS = [3, 5, 1, 4, 2], [True, True, True, False, False]
"""In order: true, false, true, false, true. Where there are four occurrences, one was never found."""


def test_auc_is_the_share_of_pairs_in_the_right_order():
    assert metrics.auc(SCORES, TRUTHS) == approx((2 + 1 + 0) / 6)
    assert metrics.auc([2, 1, 1, 0], [1, 1, 0, 0]) == approx((2 + 1.5) / 4)


@pytest.mark.parametrize(
    ("scores", "truths", "expected"),
    [
        ([4, 3, 2, 1], [1, 1, 0, 0], 0),
        ([4, 3, 2, 1], [0, 0, 1, 1], 1),
        ([1, 1, 1, 1], [1, 0, 1, 0], 0.5),
        ([8, 7, 6, 5, 4, 3, 2, 1], [1, 1, 1, 0, 1, 0, 0, 0], 0.25),
        # The tie is a line from (0, 1/2) to (1/2, 1), on which both errors are 1/4.
        ([2, 1, 1, 0], [1, 1, 0, 0], 0.25),
    ],
)
def test_the_equal_error_rate_is_where_the_errors_cross(scores, truths, expected):
    assert metrics.equal_error_rate(scores, truths) == approx(expected)


def test_misses_fall_as_false_alarms_rise_but_never_below_what_was_not_found():
    curve = metrics.tradeoff(SCORES, TRUTHS, occurrences=4, hours=2)
    assert curve.thresholds.tolist() == [math.inf, 5, 4, 3, 2, 1]
    assert curve.misses.tolist() == [1, 0.75, 0.75, 0.5, 0.5, 0.25]
    assert curve.false_alarms_per_hour.tolist() == [0, 0, 0.5, 0.5, 1, 1]
    assert [metrics.misses_at(curve, rate) for rate in (0, 0.4, 0.5, 99)] == [0.75, 0.75, 0.5, 0.25]
    assert [metrics.false_alarms_at(curve, misses) for misses in (0.8, 0.5, 0.3, 0.1)] == [0, 0.5, 1, math.inf]


@pytest.mark.parametrize(
    ("hours", "expected"),
    [
        (0.02, 1 / 4),
        (0.2, (1 / 4 + 2 / 4) / 2),
        (0.24, (1 / 4 + 2 / 4 + 0.4 * 3 / 4) / 2.4),
        # NIST's N is 2 here, and its interpolation runs backwards.
        (0.16, (1 / 4 + 2 / 4 - 0.4 * 3 / 4) / 1.6),
        (1, (1 / 4 + 2 / 4 + 8 * 3 / 4) / 10),
    ],
)
def test_the_figure_of_merit_follows_nists_formula(hours, expected):
    assert metrics.figure_of_merit(SCORES, TRUTHS, 4, hours) == approx(expected)


def test_term_weighted_values_average_over_the_terms_that_are_said():
    terms = [Term(SCORES, TRUTHS, 4), Term([2.5, 0], [True, False], 1), Term([9], [False], 0)]
    first, second = 3 / 4 - 999.9 * 2 / 9_996, 1 - 999.9 / 9_999
    assert metrics.actual_term_weighted_value(terms, 10_000) == approx((first + second) / 2)
    assert metrics.maximum_term_weighted_value(terms, 10_000) == approx((first + 1) / 2)
    # In less audio a false alarm costs more, and the best threshold is 2.5.
    assert metrics.maximum_term_weighted_value(terms, 2_004) == approx((2 / 4 - 999.9 / 2_000 + 1) / 2)


def test_places_left_empty_and_occurrences_never_found_count_against_precision():
    assert [metrics.precision_at(SCORES, TRUTHS, n) for n in (1, 4, 10)] == [1, 2 / 4, 3 / 10]
    assert metrics.average_precision(SCORES, TRUTHS, 4) == approx((1 / 1 + 2 / 3 + 3 / 5 + 0) / 4)


def test_a_tie_never_flatters():
    assert metrics.precision_at([1, 1], [True, False], 1) == 0
    assert metrics.average_precision([1, 1], [True, False], 1) == 0.5
    assert metrics.figure_of_merit([1, 1], [True, False], 1, 0.1) == 0


def test_a_system_that_returns_nothing_scores_nothing():
    nothing = Term([], [], 3)
    assert metrics.average_precision(*nothing) == metrics.figure_of_merit(*nothing, 1) == 0
    assert metrics.actual_term_weighted_value([nothing], 60) == metrics.maximum_term_weighted_value([nothing], 60) == 0
    assert metrics.misses_at(metrics.tradeoff(*nothing, 1), 10) == 1


def test_counts_of_nothing_still_have_intervals():
    assert share_interval(0, 10) == approx((0, 1 - 0.025**0.1))
    assert share_interval(10, 10) == approx((0.025**0.1, 1))
    assert share_interval(1, 2) == approx((1 - 0.975**0.5, 0.975**0.5))
    assert rate_interval(0, 2) == approx((0, -math.log(0.025) / 2))
    assert rate_interval(1, 1)[0] == approx(-math.log(0.975))
