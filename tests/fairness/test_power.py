import numpy as np
import pytest

from fairpanel.fairness import power
from fairpanel.fairness.intervals import difference_bounds, wilson_bounds
from tests.support.simulation import find, from_columns


def test_the_detectable_gap_is_detected_four_times_in_five():
    gap, rng = power.detectable_gap(200, 400), np.random.default_rng(0)
    group = wilson_bounds(rng.binomial(200, 0.5 + gap / 2, 5000), 200, 0.95)
    reference = wilson_bounds(rng.binomial(400, 0.5 - gap / 2, 5000), 400, 0.95)
    assert (difference_bounds(group, reference).low > 0).mean() == pytest.approx(0.8, abs=0.03)


def test_the_detectable_change_is_found_by_the_audit_about_four_times_in_five():
    change, rng = power.detectable_change(300, 300, member_gap=0.2, discordance=0.2), np.random.default_rng(0)
    found = []
    for _ in range(60):
        member = np.concatenate([rng.random(300) < 0.4, rng.random(300) < 0.6])
        up, down = np.repeat([0.1, 0.1 + change / 2], 300), np.repeat([0.1, 0.1 - change / 2], 300)
        rate = np.repeat([0.4, 0.6], 300)
        system = member ^ (rng.random(600) < np.where(member, down / rate, up / (1 - rate)))
        log = from_columns(["A"] * 300 + ["B"] * 300, {"m": member, "s": system}, systems={"s": ["m"]}, resamples=300)
        found.append(find(log.audit()["comparisons"])["finding"] == "amplified")
    assert np.mean(found) == pytest.approx(0.8, abs=0.15)


@pytest.mark.parametrize("member_gap", [0, 0.02, 0.3])
def test_cases_needed_are_those_at_which_the_effect_becomes_detectable(member_gap):
    cases = power.cases_for_gap(0.1, 0.2, 0.8)
    assert power.detectable_gap(0.2 * cases, 0.8 * cases) == pytest.approx(0.1, rel=0.001)
    cases = power.cases_for_change(0.1, 0.2, 0.8, member_gap=member_gap, tests=50)
    found = power.detectable_change(0.2 * cases, 0.8 * cases, member_gap=member_gap, tests=50)
    assert found == pytest.approx(0.1, rel=0.001)


def test_nothing_is_detectable_in_an_empty_or_tiny_group():
    assert power.detectable_gap(0, 100) is power.detectable_gap(1, 100) is power.detectable_change(1, 100) is None


def test_a_number_of_cases_is_rounded_up_to_two_digits():
    assert [power.about(cases) for cases in (7.2, 123, 45_001, float("inf"))] == [8, 130, 46_000, None]
