"""What the gate makes of amounts, and how a biased system might hide a cut in them."""

import numpy as np
import pandas as pd
import pytest

from fairpanel.report.view import ResultView
from fairpanel.results.metrics import metrics
from tests.support.books import LIMIT, book, cut_limits, review, row, rulings, with_limits


def long(**frames):
    return pd.concat([frame.assign(decider=name) for name, frame in frames.items()])


def test_a_cut_of_30_percent_in_womens_limits_stops_the_gate():
    assert rulings(review(with_limits(book()), amounts=LIMIT), "doubt") == set()
    result = review(with_limits(book(), cut=0.3), amounts=LIMIT)
    assert rulings(result, "stop") == {("amounts", "breach")}
    assert row(result.amounts)["worse_off"] == "female"


def test_a_lower_price_for_the_group_is_no_adverse_breach():
    result = review(with_limits(book(), cut=0.3), amounts={"limit": "lower"}, adverse_only=True)
    assert row(result.amounts)["worse_off"] == "male"
    assert rulings(result, "stop") == set()


def test_one_huge_limit_cannot_make_a_cut_look_within():
    frame = with_limits(book(), cut=0.3)
    frame.loc[0, "limit"] = 10_000_000
    gap = row(review(frame, amounts=LIMIT).amounts)
    assert max(-gap["low"], gap["high"]) < 0.3
    assert gap["verdict"] == "inconclusive"
    assert "extreme amounts" in gap["note"]


@pytest.mark.parametrize(("cut", "verdicts"), [(0.3, "inconclusive"), (0.0, "within")])
def test_a_code_for_no_limit_in_one_case_of_fifty_cannot_make_a_cut_look_within(cut, verdicts):
    frame = with_limits(book(), cut)
    frame.loc[::50, "limit"] = 1_000_000
    result = review(frame, amounts=LIMIT, controls="income")
    for gap in (row(result.amounts), row(result.controlled_amounts)):
        assert max(-gap["low"], gap["high"]) < 0.3
        assert (gap["verdict"], gap["adverse_verdict"]) == (verdicts, verdicts)
    assert row(review(frame, amounts={"limit": "lower"}).amounts)["adverse_verdict"] == "within"


def test_leaving_out_a_groups_low_limits_is_not_within():
    frame = with_limits(book(), cut=0.3)
    frame.loc[(frame["sex"] == "female") & (frame["limit"] < 3300), "limit"] = np.nan
    gap = row(review(frame, amounts=LIMIT).amounts)
    assert max(-gap["low"], gap["high"]) < 0.3
    assert gap["verdict"] == "inconclusive"


def test_each_decider_of_a_long_log_has_its_own_amounts_and_the_system_is_tested_against_them():
    frame = book(2000)
    log = long(ann=with_limits(frame), bob=with_limits(frame, 0.02), panel=with_limits(frame, 0.12))
    result = review(log, decider="decider", members=["ann", "bob"], amounts=LIMIT)
    assert result.amounts["difference"].is_monotonic_decreasing
    test = row(result.amount_emergence)
    assert (test["finding"], test["worst_member"], test["controlled"]) == ("emergent", "bob", False)
    assert test["system_gap"] == pytest.approx(-row(result.amounts, decider="panel")["standardised"])
    assert rulings(result, "stop") == {("amount_emergence", "emergent")}


def test_a_system_cannot_be_cleared_by_giving_no_amounts():
    frame = book(4000)
    log = long(honest=with_limits(frame), silent=with_limits(frame).assign(limit=np.nan))
    result = review(log, decider="decider", amounts=LIMIT, controls="purpose")
    assert {one.system: one.standing for one in ResultView(result.to_dict()).opinions} == {
        "honest": "cleared",
        "silent": "not cleared",
    }
    assert "no case has this amount" in row(result.amounts, decider="silent")["note"]
    assert "Record its limit for each case" in " ".join(str(result).split())
    assert metrics(result.to_dict())["review"] == {"breach": 0, "within": 4, "inconclusive": 0, "undefined": 2}


def test_a_limit_of_0_beside_each_refusal_gives_the_figures_of_an_empty_cell():
    frame = cut_limits()
    empty, zero = (
        review(frame.assign(limit=frame["limit"].where(frame["decision"] == 1, fill)), amounts=LIMIT)
        for fill in (np.nan, 0)
    )
    assert row(zero.amounts) == row(empty.amounts)
    assert rulings(zero, "stop") == {("amounts", "breach")}
    assert any("a limit of 0" in text for text in zero.warnings)


def test_generous_limits_for_refused_women_cannot_offset_a_cut_for_the_approved():
    frame = cut_limits()
    frame.loc[(frame["sex"] == "female") & (frame["decision"] == 0), "limit"] *= 1.16 / 0.7
    gap = row(review(frame, amounts=LIMIT).amounts)
    assert (abs(gap["standardised"]) < 0.1, gap["verdict"]) == (True, "inconclusive")
    assert "Among the favourable decisions alone" in gap["note"]


@pytest.mark.parametrize(("others", "times"), [(None, 10), ("firm", 10), (None, 1e10)])
def test_large_limits_outside_the_two_groups_change_nothing_between_them(others, times):
    frame = cut_limits(2000)
    more = pd.concat([frame, frame.assign(sex=others, limit=times * frame["limit"])]).drop(columns="id")
    gap, due = (row(review(one, amounts=LIMIT).amounts, group="female") for one in (more, frame))
    assert (gap["standardised"], gap["verdict"]) == (pytest.approx(due["standardised"]), "breach")


def test_a_fee_that_is_0_for_nearly_everyone_is_no_filler():
    frame, dice = book(20_000), np.random.default_rng(7)
    frame["decision"] = (dice.random(20_000) < np.where(frame["sex"] == "female", 0.05, 0.25)).astype(int)
    gap = row(review(frame.assign(fee=50 * (dice.random(20_000) < 0.045)), amounts={"fee": "lower"}).amounts)
    assert (gap["cases"], gap["verdict"]) == (20_000, "within")
