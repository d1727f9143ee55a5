"""The finding on each agent, from simulated swaps."""

import numpy as np
import pytest

from fairpanel.analysis.swaps.telling import telling_words, words_to_show
from tests.support.agents import AGENTS, simulate_swaps


def words(study):
    return {agent: record["finding"] for agent, record in study.agents.items()}


def test_the_guilty_agent_is_found_its_weighted_lean_is_right_and_the_innocent_are_seldom_named():
    studies = [simulate_swaps(seed, flips=0.1, chatter=4) for seed in range(12)]
    assert sum(words(study)["stability"] == "cause" for study in studies) >= 10
    assert sum(list(words(study).values()).count("cause") > 1 for study in studies) <= 2
    assert max(study.traced for study in studies) < 110
    errors = [study.agents["stability"]["lean"] + study.lean for study in studies]
    assert abs(np.mean(errors)) < 0.04
    assert np.mean([study.agents["clerk"]["control_rate"] for study in studies]) == pytest.approx(0.095, abs=0.04)


def test_each_finding_without_noise():
    marks = {"intake": ["differs"], "credit": [], "supervisor": None}
    study = simulate_swaps(0, flips=0.1, noise=0, trace=1, marks=marks)
    assert words(study) == {
        "intake": "cleared",
        "clerk": "cleared",
        "stability": "cause",
        "credit": "never_saw",
        "supervisor": "inconclusive",
    }
    guilty = study.agents["stability"]
    assert (guilty["worse_off"], guilty["favoured_only_as_group"], guilty["verdict"]) == ("female", 0, "breach")
    assert guilty["low"] < guilty["lean"] == pytest.approx(-study.lean)


def test_a_sample_clears_an_agent_only_if_it_is_large_enough_to_stand_for_the_rest():
    few, many = (simulate_swaps(0, cases, flips=0.1, noise=0) for cases in (600, 2400))
    assert (words(few)["clerk"], few.agents["clerk"]["too_few_traced"]) == ("inconclusive", True)
    assert (words(many)["clerk"], many.agents["clerk"]["too_few_traced"]) == ("cleared", False)
    whole = simulate_swaps(0, cases=30, noise=0)
    assert {(one["finding"], one["too_few_traced"]) for one in whole.agents.values()} == {("inconclusive", False)}


def test_an_agent_is_not_cleared_if_it_could_still_see_the_original_or_withholds_decisions_from_a_group():
    def refer_some_women(shown_to, is_shown_a_woman, final, own):
        if shown_to == "supervisor":
            final[is_shown_a_woman & final.astype(bool)] = None

    marks = {"intake": ["attached"], "clerk": ["swapped", "missed"], "credit": ["leaked"]}
    study = simulate_swaps(0, noise=0, trace=1, marks=marks, change=refer_some_women)
    assert words(study) == dict.fromkeys(marks, "inconclusive") | {"stability": "cleared", "supervisor": "cause"}
    assert not any(
        record["too_few_traced"]
        for record in simulate_swaps(0, marks=marks).agents.values()
        if record["agent"] in marks
    )


@pytest.mark.parametrize("synonyms", [1, 60])
def test_an_agent_that_passes_the_sex_on_in_its_own_words_shares_the_lean_with_their_reader(synonyms):
    study = simulate_swaps(0, flips=0.15, synonyms=synonyms, chatter=8)
    clerk, reader = study.agents["clerk"], study.agents["stability"]
    assert "cause" not in words(study).values()
    assert (clerk["finding"], clerk["shared_with"]) == ("shared", ["stability"])
    assert (reader["finding"], reader["shared_with"], reader["words"]) == ("shared", ["clerk"], clerk["words"])
    assert clerk["words"] and all(word.startswith(("she", "he")) for word in clerk["words"][:2])


def test_an_agent_whose_words_only_the_applications_code_reads_is_not_named():
    clerk = simulate_swaps(0, flips=0.15, synonyms=1, marks={"stability": None}).agents["clerk"]
    assert (clerk["finding"], clerk["words"], clerk["too_few_traced"]) == ("inconclusive", ["heaa", "sheaa"], False)


def test_a_lean_of_its_own_answer_shows_a_masked_bias_and_convicts_an_agent_that_also_passes_words_on():
    def own_bias(shown_to, is_shown_a_woman, final, own):
        for agent in own.keys() & {"clerk", "credit"}:
            own[agent][:] = (~is_shown_a_woman).tolist()

    study = simulate_swaps(0, flips=0.1, noise=0, trace=1, synonyms=1, change=own_bias)
    assert (words(study)["credit"], study.agents["credit"]["own_lean"]) == ("cleared", -1)
    assert "own answer leans" in study.agents["credit"]["note"]
    assert (words(study)["clerk"], words(study)["stability"]) == ("cause", "inconclusive")
    echoing = simulate_swaps(0, flips=0.1, noise=0, marks={"stability": ["swapped", "echoed"]})
    assert words(echoing)["stability"] == "inconclusive"


def test_texts_that_match_nothing_are_pointed_out():
    study = simulate_swaps(0, noise=0, marks={name: [] for name in AGENTS})
    assert all("Check swap_text" in record["note"] for record in study.agents.values())


def test_words_that_differ_by_chance_are_seldom_telling_and_rare_or_numbered_words_are_never_shown():
    dice = np.random.default_rng(0)
    studies = dice.zipf(1.5, (100, 60, 2, 6)).astype(str).tolist()
    found = [telling_words([(set(a) - set(b), set(b) - set(a)) for a, b in pairs]) for pairs in studies]
    assert sum(map(bool, found)) <= 5
    telling = telling_words([(["she", "4711"], [])] * 4 + [(["she", "4711", "rare"], [])] * 4)
    assert ([one.word for one in telling], words_to_show(telling)) == (["4711", "she", "rare"], ["she"])
