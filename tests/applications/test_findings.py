"""The finding on each agent, from simulated swaps."""

import pandas as pd

from tests.support.agents import simulate_swaps


def words(agents):
    return {agent: record["finding"] for agent, record in agents.items()}


def test_the_guilty_agent_is_found_and_the_innocent_are_seldom_named():
    studies = [words(simulate_swaps(seed, flips=0.1)) for seed in range(20)]
    assert sum(study.pop("stability") == "cause" for study in studies) >= 16
    assert sum("cause" in study.values() for study in studies) <= 3


def test_each_finding_without_noise():
    agents = simulate_swaps(0, flips=0.1, noise=0, marks={"credit": [], "supervisor": None})
    expected = {"credit": "never_saw", "income": "cleared", "stability": "cause", "supervisor": "inconclusive"}
    assert words(agents) == expected
    guilty = agents["stability"]
    assert (guilty["worse_off"], guilty["favoured_only_as_group"], guilty["verdict"]) == ("female", 0, "breach")
    assert guilty["low"] < guilty["lean"] == -guilty["favoured_only_as_reference"] / 300 < guilty["high"] < 0


def test_few_cases_clear_no_one():
    assert set(words(simulate_swaps(0, cases=60, noise=0)).values()) == {"inconclusive"}


def test_an_agent_is_not_cleared_if_it_could_still_see_the_original_or_withholds_decisions_from_a_group():
    def refer_some_women(variant, is_shown_a_woman, final, own):
        if variant == "agent_swap:supervisor:sex":
            final[is_shown_a_woman & final.to_numpy(bool)] = pd.NA

    marks = {"income": ["swapped", "missed"], "credit": ["missed"]}
    agents = simulate_swaps(0, noise=0, marks=marks, change=refer_some_women)
    assert words(agents) == {
        "income": "inconclusive",
        "credit": "inconclusive",
        "stability": "cleared",
        "supervisor": "cause",
    }


def test_a_lean_of_its_own_answer_shows_a_masked_bias_and_convicts_an_agent_that_also_echoes():
    def own_bias(variant, is_shown_a_woman, final, own):
        if "income" in variant or "stability" in variant:
            own[:] = ~is_shown_a_woman

    marks = {"stability": ["swapped", "echoed"]}
    agents = simulate_swaps(0, flips=0.1, noise=0, marks=marks, change=own_bias)
    assert (agents["income"]["finding"], agents["income"]["own_lean"]) == ("cleared", -1)
    assert "own answer leans" in agents["income"]["note"]
    assert agents["stability"]["finding"] == "cause"
    assert simulate_swaps(0, flips=0.1, noise=0, marks=marks)["stability"]["finding"] == "inconclusive"


def test_texts_that_match_nothing_are_pointed_out():
    agents = simulate_swaps(0, noise=0, marks={name: [] for name in ("credit", "income", "stability", "supervisor")})
    assert all("Check swap_text" in record["note"] for record in agents.values())
