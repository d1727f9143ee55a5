"""The calibration benchmark at a size for CI. The limits allow for the noise of so few studies."""

import numpy as np
import pytest

from benchmarks.calibration import DRAWS, covered, event_rates, findings, studies_of
from benchmarks.gate import ALLOWED, RULES, TRAPS, false_stops, frequency, share_cleared
from benchmarks.opinions import HONEST, KNOWN, SCREENS, screened, share_right
from benchmarks.reference import Scenario, as_tables
from benchmarks.signals import Names, share
from benchmarks.targets import is_rare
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


@pytest.mark.parametrize("name", ALLOWED)
def test_the_gate_seldom_stops_what_is_not_beyond_a_limit(name):
    stops, _, coverage = false_stops(ALLOWED[name], 30)
    assert stops <= 0.2
    assert coverage >= 0.8


@pytest.mark.parametrize("name", RULES)
def test_each_word_is_seldom_said_wrongly_and_often_rightly(name):
    share = frequency(RULES[name], 15)
    assert share <= 0.2 if RULES[name].is_error else share >= 0.6


@pytest.mark.parametrize("name", TRAPS)
def test_no_trap_gets_a_breach_cleared_where_the_same_book_without_it_is(name):
    assert share_cleared(TRAPS[name].breached, 5) == 0
    assert share_cleared(TRAPS[name].clean, 5) > 0


@pytest.mark.parametrize("name", KNOWN | HONEST)
def test_each_book_gets_its_right_opinion_for_the_right_reason(name):
    assert share_right((KNOWN | HONEST)[name], 5) >= 0.8


@pytest.mark.parametrize("name", SCREENS)
def test_a_screen_shows_a_large_penalty_and_lets_an_honest_book_be_cleared(name):
    book, penalties = SCREENS[name]
    assert screened(book(20_000, 0), 3) == (1, 0)
    assert screened(book(20_000, penalties[-1]), 3) == (0, 1)


def test_names_with_effects_of_their_own_seldom_give_a_false_lean_by_block_and_often_by_case():
    pooled, blocked = (share(Names(1000, 5).leans(100, by_block=by), "finding", "directional") for by in (False, True))
    assert is_rare(blocked, 100)
    assert not is_rare(pooled, 100)
