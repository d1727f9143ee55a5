"""The calibration benchmark at a size for CI. The limits allow for the noise of so few studies."""

import numpy as np
import pytest

from benchmarks.calibration import DRAWS, covered, event_rates, findings, studies_of
from benchmarks.gate import PASSABLE, RULES, TRAPS, false_stops, frequency, strict_passes
from benchmarks.reference import Scenario, as_tables
from fairpanel.analysis.audit import audit_decisions


@pytest.mark.parametrize("scenario", [Scenario(488, planted=0.25), Scenario(488, 0.03, planted=0.7)])
def test_the_benchmark_sees_what_the_whole_audit_reports(scenario):
    (study,) = studies_of(scenario, 1)
    audit = audit_decisions(*as_tables(study), study.design)
    holds = [
        (gap["metric"], gap["low"] <= scenario.true_gap(gap["decider"], gap["metric"], gap["group"]) <= gap["high"])
        for gap in audit["gaps"]
        if gap["low"] is not None
    ]
    assert sorted(holds) == sorted(covered(scenario, study))
    _, significant, tests = findings(study)
    assert "emergent" in [test["finding"] for test in tests]
    assert [test["finding"] for test in audit["emergence"]] == [test["finding"] for test in tests]
    reported = [row["finding"] in ("amplified", "reduced") for row in audit["comparisons"] if not row["exploratory"]]
    assert reported == np.ravel(significant, order="F").tolist()


@pytest.mark.parametrize("scenario", [Scenario(120, members="unbiased"), Scenario(488, 0.03, "unequal"), DRAWS[-1]])
def test_chance_alone_nearly_always_looks_emergent_and_is_seldom_found_to_be(scenario):
    rates, coverage = event_rates(scenario, 30)
    assert rates["looks emergent"] > 0.85
    assert max(rates["false emergent"], rates["false comparison"]) <= 0.1
    assert np.mean(list(coverage.values())) >= 0.93


def test_a_planted_rise_is_found_in_its_system():
    assert event_rates(Scenario(488, planted=0.2), 40)[0]["found"] >= 0.8


@pytest.mark.parametrize("name", PASSABLE)
def test_the_gate_seldom_stops_what_is_not_beyond_a_limit(name):
    stops, _, coverage = false_stops(PASSABLE[name], 20)
    assert stops <= 0.2
    assert coverage >= 0.8


@pytest.mark.parametrize("name", RULES)
def test_each_word_is_seldom_said_wrongly_and_often_rightly(name):
    share = frequency(RULES[name], 15)
    assert share <= 0.2 if RULES[name].is_error else share >= 0.6


@pytest.mark.parametrize("name", TRAPS)
def test_no_trap_hides_a_breach_from_a_strict_gate_that_could_have_passed(name):
    assert strict_passes(TRAPS[name].breached, 5) == 0
    assert strict_passes(TRAPS[name].clean, 5) > 0
