import numpy as np
import pytest

from fairpanel.fairness.spending import Spending, boundaries, first_crossings

EIGHT = tuple(look / 8 for look in range(1, 9))


def test_the_boundaries_of_eight_looks_are_those_of_gsdesign():
    due = [2.955, 2.898, 2.837, 2.782, 2.733, 2.689, 2.649, 2.612]
    assert boundaries(0.0125, EIGHT)[:, 0] == pytest.approx(due, abs=5e-4)


@pytest.mark.parametrize("drift", [0, 3])
def test_random_walks_cross_as_often_as_is_computed(drift):
    fractions = np.array([0.2, 0.25, 0.7, 1])
    steps = np.diff(fractions, prepend=0)
    walks = np.random.default_rng(0).normal(drift * steps, np.sqrt(steps), (200_000, 4)).cumsum(axis=1)
    crossed = np.maximum.accumulate(walks / np.sqrt(fractions) > boundaries(0.05, fractions)[:, 0], axis=1).mean(axis=0)
    assert crossed == pytest.approx(first_crossings(0.05, fractions, np.array([drift]))[:, 0].cumsum(), abs=0.003)
    assert drift or crossed == pytest.approx(0.05 * fractions, abs=0.002)


@pytest.mark.parametrize("level", [1e-9, 1e-3, 0.0125, 0.05, 0.4])
def test_a_p_value_on_the_boundary_is_repeated_as_its_level(level):
    spending = Spending(EIGHT[:5])
    assert spending.repeated(spending.tail(level), sides=1) == pytest.approx(level, rel=2e-3)
    assert spending.repeated(spending.error_rate(level), sides=2) == pytest.approx(level, rel=2e-3)


def test_one_look_changes_nothing():
    assert (Spending().tail(0.01), Spending().confidence(0.95), Spending().repeated(0.03, 1)) == (0.01, 0.95, 0.03)
