import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from fairpanel.fairness import intervals
from fairpanel.fairness.intervals import Bounds, bootstrap_mean, newcombe, paired_difference, wilson, wilson_bounds

counts = st.integers(1, 500).flatmap(lambda trials: st.tuples(st.integers(0, trials), st.just(trials)))


@pytest.mark.parametrize(
    ("hits", "trials", "expected"),
    [(0, 30, (0, 0.1135)), (30, 30, (0.8865, 1)), (0, 300, (0, 0.0126)), (1, 2, (0.0945, 0.9055))],
)
def test_wilson_keeps_a_width_at_none_and_at_all(hits, trials, expected):
    assert wilson(hits, trials) == pytest.approx(expected, abs=5e-5)


@given(counts, st.sampled_from([0.8, 0.95, 0.99]))
def test_wilson_agrees_with_scipy(count, confidence):
    expected = stats.binomtest(*count).proportion_ci(confidence, method="wilson")
    assert wilson(*count, confidence) == pytest.approx(tuple(expected), abs=1e-12)


def test_newcombe_gives_the_worked_example_of_his_paper():
    assert newcombe(56, 70, 48, 80) == pytest.approx((0.0524, 0.3339), abs=5e-5)


def test_intervals_of_an_empty_sample_are_undefined():
    assert wilson(0, 0) is newcombe(0, 0, 1, 2) is paired_difference(0, 0, 0) is bootstrap_mean([np.nan]) is None


@given(counts, counts.filter(lambda count: count[0] > 0))
def test_the_ends_of_a_ratio_are_where_newcombes_interval_of_first_minus_ratio_times_second_touches_zero(one, other):
    first, second = wilson_bounds(*one, 0.95), wilson_bounds(*other, 0.95)
    ratio = intervals.ratio_bounds(first, second)
    at_low, at_high = (Bounds(*(end * part for part in second)) for end in (ratio.low, ratio.high))
    assert intervals.difference_bounds(first, at_low).low == pytest.approx(0, abs=1e-7)
    assert intervals.difference_bounds(first, at_high).high == pytest.approx(0, abs=1e-7)


@pytest.mark.parametrize(
    ("signed", "folded"), [((-0.1, -0.3, 0.2), (0.1, 0, 0.3)), ((-0.2, -0.3, -0.1), (0.2, 0.1, 0.3))]
)
def test_folding_gives_the_interval_of_the_absolute_value(signed, folded):
    assert intervals.fold(Bounds(*signed)) == pytest.approx(folded)


def test_a_paired_difference_covers_its_truth_even_with_few_disagreements():
    drawn = np.random.default_rng(0).multinomial(40, [0.06, 0.01, 0.93], size=1000)
    found = [paired_difference(first, second, 40) for first, second, _ in drawn]
    assert np.mean([low <= 0.05 <= high for low, high in found]) >= 0.95


def test_repeating_a_units_rows_does_not_narrow_the_interval_of_a_mean():
    values = np.random.default_rng(0).random(50) < 0.4
    once = bootstrap_mean(values)
    together = bootstrap_mean(np.repeat(values, 9), np.repeat(np.arange(50), 9))
    apart = bootstrap_mean(np.repeat(values, 9))
    assert together == pytest.approx(once)
    assert apart.high - apart.low < (once.high - once.low) / 2


def test_the_interval_of_a_mean_ignores_row_order_and_never_has_zero_width():
    values = np.random.default_rng(0).normal(size=40)
    assert bootstrap_mean(values) == bootstrap_mean(values[::-1])
    assert bootstrap_mean(np.zeros(30), limits=(0, 1)) == pytest.approx((0, 0, 0.1135), abs=5e-5)
