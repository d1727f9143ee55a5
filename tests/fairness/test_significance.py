import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from fairpanel.fairness.comparisons import Paired
from fairpanel.fairness.estimator import Difference
from fairpanel.fairness.significance import holm, mcnemar_exact

differences = st.floats(-0.5, 0.5)


def paired(a, b, d_error, s_error):
    def known(value, error):
        return Difference(*np.broadcast_arrays(value, error, np.inf, 0.0, np.inf, np.inf))

    return Paired(known(a, 0), known(b, 0), known(np.subtract(a, b), d_error), known(np.add(a, b), s_error))


@given(st.integers(0, 200), st.integers(1, 200))
def test_mcnemar_is_the_exact_binomial_test(one_way, other_way):
    assert mcnemar_exact(one_way, other_way) == pytest.approx(stats.binomtest(one_way, one_way + other_way).pvalue)


def test_holm_steps_down_and_does_not_count_tests_that_were_not_made():
    assert holm([0.04, None, 0.01, 0.03, 0.005]) == pytest.approx([0.06, None, 0.03, 0.06, 0.02])


def test_a_repeated_test_shares_its_result_and_costs_the_others_nothing():
    assert holm([0.01, 0.01, 0.04], repeats=[False, True, False]) == [0.02, 0.02, 0.04]


def test_each_family_is_adjusted_apart():
    assert holm([0.01, 0.01, 0.04], families="aba") == [0.02, 0.01, 0.04]


@given(differences, differences, st.floats(0.001, 0.1), st.floats(0.001, 0.1))
def test_the_interval_of_a_change_is_its_range_over_those_of_the_difference_and_the_sum(a, b, d_error, s_error):
    change = paired(a, b, d_error, s_error).change(0.95)
    steps = np.linspace(-1, 1, 21) * stats.norm.ppf(0.975)
    d, s = np.meshgrid(a - b + steps * d_error, a + b + steps * s_error)
    everywhere = np.abs(s + d) / 2 - np.abs(s - d) / 2
    assert change.value == pytest.approx(abs(a) - abs(b), abs=1e-9)
    assert (change.low, change.high) == pytest.approx((everywhere.min(), everywhere.max()), abs=1e-9)
    assert (change.p < 0.05) == (change.low > 0 or change.high < 0)


def test_a_gap_that_only_changes_sides_is_no_change():
    assert paired(0.3, -0.3, 0.01, 0.01).change(0.95).p == 1


def test_being_clearly_better_than_one_member_rules_emergence_out():
    against = paired([0.2, 0.2], [0.05, 0.4], 0.01, 0.01)
    assert against.change(0.95).p.max() < 1e-10
    assert against.p_wider(against.change(0.95)).max() == 1
