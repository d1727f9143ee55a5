"""What the gate makes of groups that are known only by their probabilities."""

import numpy as np
import pandas as pd
import pytest

from tests.support.books import book, review, row, rulings


@pytest.mark.parametrize(("spread", "verdict"), [(0.4, "breach"), (200, "inconclusive")])
def test_vague_probabilities_widen_the_interval_and_never_shrink_the_gap_to_within(spread, verdict):
    dice = np.random.default_rng(6)
    likelihood = dice.beta(spread, spread, 6000)
    approved = dice.random(6000) < 0.7 - 0.2 * (dice.random(6000) < likelihood)
    frame = pd.DataFrame({"p": likelihood, "q": 1 - likelihood, "decision": approved.astype(int)})
    result = review(frame, probabilities={"race": {"b": "p", "a": "q"}}, reference="a")
    gap = row(result.gaps, metric="favourable_rate")
    assert gap["verdict"] == verdict
    assert gap["difference"] == pytest.approx(-0.2, abs=gap["difference_high"] - gap["difference_low"])
    assert row(result.groups, group="b")["cases"] == round(likelihood.sum())


def test_with_probabilities_a_control_of_pure_noise_does_not_explain_a_gap_in_the_true_positive_rate():
    dice, size = np.random.default_rng(0), 60_000
    likelihood = dice.beta(0.3, 0.7, size)
    is_member = dice.random(size) < likelihood
    label, decision = (dice.random(size) < 0.8 - gap * is_member for gap in (0.5, 0.125))
    frame = pd.DataFrame({"p": likelihood, "q": 1 - likelihood, "y": label * 1, "decision": decision * 1})
    frame["coin"] = dice.choice(["heads", "tails"], size)
    race = {"race": {"b": "p", "a": "q"}}
    result = review(frame, probabilities=race, reference="a", label="y", primary="tpr", controls="coin")
    assert ("gaps", "breach") in rulings(result, "stop")
    assert "do not hold" in row(result.controlled, metric="tpr")["note"]
    assert row(result.controlled, metric="favourable_rate")["verdict"] == "breach"


def test_with_probabilities_a_control_that_the_decider_ignores_explains_no_breach():
    dice = np.random.default_rng(6)
    is_member = dice.random(40_000) < (p := dice.beta(0.3, 0.7, 40_000))
    frame = pd.DataFrame({"p": p, "q": 1 - p, "income": dice.normal(size=40_000) - 1.2 * is_member})
    frame["decision"] = (dice.random(40_000) < 0.7 - 0.13 * is_member).astype(int)
    result = review(frame, probabilities={"race": {"b": "p", "a": "q"}}, reference="a", controls="income")
    gap = row(result.controlled)
    assert gap["difference_low"] > gap["raw_difference"]
    assert ("gaps", "breach") in rulings(result, "stop")


def test_with_probabilities_the_search_for_alternatives_does_not_depend_on_the_order_of_rows():
    frame = book(800).assign(ann=book(800, seed=1)["decision"], p=np.random.default_rng(8).beta(0.5, 0.5, 800))
    frame = frame.assign(q=1 - frame["p"], decision=frame["ann"] * (frame["decision"] | (frame["p"] < 0.5)))
    arguments = {"probabilities": {"race": {"b": "p", "a": "q"}}, "reference": "a", "members": "ann"}
    first, second = (row(review(one, **arguments).confirmations)["system_gap"] for one in (frame, frame[::-1]))
    assert first == pytest.approx(second)
