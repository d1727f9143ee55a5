"""What the gate makes of controls, amounts, segments and probabilities, and how a biased system might use them."""

import numpy as np
import pandas as pd
import pytest

from benchmarks import review as calibration
from fairpanel.analysis.review.giveaways import determining
from fairpanel.fairness.controls import Control
from fairpanel.report.view import ResultView
from fairpanel.results.metrics import metrics
from tests.support.books import book, counted, review, row, rulings

LIMIT = {"limit": "higher"}


def with_limits(frame, cut=0.0):
    limits = 5000 * np.random.default_rng(3).lognormal(0, 0.5, len(frame))
    return frame.assign(limit=(limits * np.where(frame["sex"] == "female", 1 - cut, 1)).round())


def long(**frames):
    return pd.concat([frame.assign(decider=name) for name, frame in frames.items()])


def test_a_raw_breach_that_income_explains_is_a_doubt_and_no_stop():
    frame = book(poorer=1.2)
    assert rulings(review(frame), "stop") == {("gaps", "breach")}
    result = review(frame, controls="income")
    assert row(result.controlled)["verdict"] == "within"
    assert rulings(result, "stop") == set()
    assert ("gaps", "explained breach") in rulings(result, "doubt")


def test_a_gap_that_a_richer_group_hides_stops_the_gate_once_income_is_allowed_for():
    frame = book(gap=-0.2, poorer=-1.0)
    assert rulings(review(frame), "stop") == set()
    assert rulings(review(frame, controls="income"), "stop") == {("controlled", "breach")}


@pytest.mark.parametrize("swapped", [0.0, 0.01, 0.04])
def test_a_control_that_stands_in_for_the_group_excuses_nothing(swapped):
    dice, frame = np.random.default_rng(4), book()
    frame["title"] = (frame["sex"] == "female") ^ (dice.random(len(frame)) < swapped)
    frame["decision"] = (dice.random(len(frame)) < np.where(frame["title"], 0.35, 0.65)).astype(int)
    result = review(frame, controls="title")
    assert ("gaps", "breach") in rulings(result, "stop")
    assert row(result.controlled)["verdict"] != "within"


def test_controls_give_no_interval_to_a_group_that_is_too_small_for_one():
    frame = book(600).assign(sex=["female"] * 6 + ["male"] * 594, branch=np.resize(list("abcdefghijklmnopqrst"), 600))
    gap = row(review(frame, controls=["income", "branch"]).controlled)
    assert np.isnan(gap["low"])
    assert gap["verdict"] == "inconclusive"


def test_controls_that_only_blur_a_gap_do_not_explain_it():
    frame = book(400, gap=-0.25)
    frame["branch"] = np.random.default_rng(5).integers(40, size=400).astype(str) + "b"
    result = review(frame, controls="branch")
    assert not row(result.controlled)["explains"]
    assert ("gaps", "breach") in rulings(result, "stop")


def test_refusing_the_part_of_a_group_that_has_no_match_is_not_within():
    cells = {("female", "own"): (0, 700), ("female", "shared"): (900, 1500), ("male", "shared"): (1200, 2000)}
    result = review(counted(cells, columns=["sex", "product"]), controls="product")
    gap = row(result.controlled)
    assert (gap["difference"], gap["unmatched"]) == pytest.approx((0, 700 / 2200))
    assert gap["verdict"] == "inconclusive"
    assert ("gaps", "breach") in rulings(result, "stop")


def test_a_ratio_stays_a_stop_where_controls_narrow_it_but_not_to_its_limit():
    cells = {
        ("female", "a"): (120, 6000),
        ("male", "a"): (160, 4000),
        ("female", "b"): (200, 4000),
        ("male", "b"): (1200, 6000),
    }
    result = review(counted(cells, columns=["sex", "band"]), controls="band", primary="impact_ratio")
    assert row(result.controlled)["explains"]
    assert rulings(result, "stop") == {("gaps", "breach")}


def test_controls_can_explain_a_breach_between_two_groups_that_are_not_the_reference():
    shares = {"a": (2000, 2000), "b": (2400, 1600), "c": (1600, 2400)}
    cells = {
        (race, band): (int(rate * n), n)
        for race, own in shares.items()
        for band, rate, n in zip("xy", (0.9, 0.1), own, strict=True)
    }
    frame = counted(cells, columns=["race", "band"])
    assert rulings(review(frame, group="race", reference="a"), "stop") == {("pairs", "breach")}
    result = review(frame, group="race", reference="a", controls="band")
    assert rulings(result, "stop") == set()
    assert ("pairs", "explained breach") in rulings(result, "doubt")


def test_a_system_whose_raw_gap_mirrors_its_members_is_emergent_once_adjusted():
    frame = book(poorer=-0.5).rename(columns={"decision": "ann"})
    frame["decision"] = book(gap=-0.15, poorer=-0.5)["decision"]
    result = review(frame, members="ann", controls="income")
    assert row(result.emergence, metric="favourable_rate")["finding"] != "emergent"
    assert row(result.controlled_emergence)["finding"] == "emergent"
    assert ("controlled_emergence", "emergent") in rulings(result, "stop")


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


def test_gaps_that_cancel_across_products_are_found_within_them():
    cells = {
        ("female", "car"): (400, 1000),
        ("male", "car"): (600, 1000),
        ("female", "home"): (600, 1000),
        ("male", "home"): (400, 1000),
    }
    frame = counted(cells, columns=["sex", "product"])
    assert rulings(review(frame), "doubt") == set()
    result = review(frame, by="product")
    assert dict(zip(result.segments["segment"], result.segments["difference"], strict=True)) == pytest.approx(
        {"car": -0.2, "home": 0.2}
    )
    assert rulings(result, "stop") == {("segments", "breach")}


def test_a_gap_that_only_the_mix_of_products_makes_stops_unless_the_product_is_a_control():
    cells = {
        ("female", "car"): (900, 3000),
        ("male", "car"): (300, 1000),
        ("female", "home"): (800, 1000),
        ("male", "home"): (2400, 3000),
    }
    frame = counted(cells, columns=["sex", "product"])
    result = review(frame, by="product")
    assert set(result.segments.query("metric == 'favourable_rate'")["verdict"]) == {"within"}
    assert rulings(result, "stop") == {("gaps", "breach")}
    result = review(frame, controls="product")
    assert rulings(result, "stop") == set()
    assert ("gaps", "explained breach") in rulings(result, "doubt")


def test_a_gap_cannot_hide_in_many_small_segments_or_among_cases_with_none():
    cells = {(sex, branch): (approved, 20) for sex, approved in (("female", 9), ("male", 12)) for branch in range(60)}
    result = review(counted(cells, columns=["sex", "branch"]), by="branch", primary="favourable_rate")
    assert row(result.gaps, metric="favourable_rate")["p_breach"] > 0.05 / 60
    assert {("gaps", "breach"), ("controlled", "breach")} <= rulings(result, "stop")
    cells = {
        ("female", None): (100, 400),
        ("male", None): (240, 400),
        ("female", "car"): (2400, 4000),
        ("male", "car"): (2400, 4000),
    }
    result = review(counted(cells, columns=["sex", "product"]), by="product")
    assert row(result.segments, segment="(empty)", metric="favourable_rate")["verdict"] == "breach"


def test_one_segment_barely_beyond_the_limit_among_many_is_only_a_doubt():
    cells = {(sex, month): (300, 500) for sex in ("female", "male") for month in range(1, 13)} | {
        ("female", 7): (215, 500)
    }
    result = review(counted(cells, columns=["sex", "month"]), by="month")
    assert list(result.segments["segment"].unique()) == list(map(str, range(1, 13)))
    assert rulings(result, "stop") == set()
    assert ("segments", "unconfirmed breach") in rulings(result, "doubt")


def test_a_limit_is_compared_within_each_product_on_that_products_own_scale():
    frame = with_limits(book())
    is_card = frame["purpose"] == "car"
    frame["limit"] *= np.where(is_card, np.where(frame["sex"] == "female", 0.7, 1), 50)
    result = review(frame, by="purpose", amounts=LIMIT, controls="income")
    assert row(result.amounts)["verdict"] == "within"
    assert rulings(result, "stop") == {("segment_amounts", "breach"), ("controlled_segment_amounts", "breach")}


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


@pytest.mark.parametrize("reference", ["male", None])
@pytest.mark.parametrize("denied", [400, 0])
def test_denials_of_12_against_4_percent_are_a_doubt_and_stop_where_the_ratio_is_primary(reference, denied):
    frame = counted({("female",): (9200 - denied, 10_000), ("male",): (10_000 - denied, 10_000)})
    result = review(frame, group="sex", reference=reference)
    ratio = row(result.gaps, metric="unfavourable_ratio")
    assert (ratio["group"], ratio["verdict"], ratio["worse_off"]) == ("female", "breach", "female")
    assert ratio["value"] == pytest.approx(3 if denied else np.nan, nan_ok=True)
    assert (rulings(result, "stop"), rulings(result, "doubt")) == (set(), {("gaps", "screen")})
    assert rulings(review(frame, group="sex", reference=reference, primary="unfavourable_ratio"), "stop")
    assert "female" in repr(result)


def test_the_bank_sets_its_own_limit_for_the_ratio_of_unfavourable_rates():
    frame = counted({("female",): (8800, 10_000), ("male",): (9600, 10_000)})
    assert rulings(review(frame, tolerance={"unfavourable_ratio": 4}), "doubt") == set()


@pytest.mark.parametrize("name", ["Controls", "Amounts", "Three segments", "Probabilities"])
def test_a_short_calibration_covers_the_truth_with_weights_and_clusters(name):
    found = calibration.measure(calibration.SOUND[f"{name}, weighted and clustered"], 30)
    assert found["covered"] > 0.8
    assert found["stop"] < 0.15


def cut_limits(cases=8000):
    """About a third are approved, and women's limits are 30% lower."""
    frame, dice = book(cases), np.random.default_rng(5)
    limit = dice.lognormal(8.5, 0.5, cases) * np.where(frame["sex"] == "female", 0.7, 1)
    return frame.assign(decision=(dice.random(cases) < 0.35).astype(int), limit=limit)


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


@pytest.mark.parametrize("men", [1, 100, 400])
def test_a_wide_gap_where_the_reference_has_few_cases_is_not_within(men):
    cells = {
        ("female", "prime"): (1200, 4000),
        ("male", "prime"): (men * 19 // 20 or 1, men),
        ("female", "sub"): (1800, 6000),
        ("male", "sub"): (3000, 10_000),
    }
    gap = row(review(counted(cells, columns=["sex", "band"]), controls="band").controlled)
    assert (abs(gap["difference"]) < 0.06, gap["verdict"], gap["explains"]) == (True, "inconclusive", False)
    assert ("no comparable case" if men < 400 else "2.6 times the limit") in gap["note"]


def test_page_one_does_not_credit_controls_under_which_half_of_the_group_has_no_match():
    cells = {("female", "own"): (300, 3000), ("male", "own"): (30, 30), ("female", "both"): (2100, 3000)}
    result = review(counted(cells | {("male", "both"): (4200, 6000)}, columns=["sex", "band"]), controls="band")
    assert "Credit factors narrow it, but that cannot be relied on" in " ".join(str(result).split())


def test_controls_that_widen_a_gap_the_other_way_show_a_penalty_that_no_reason_excuses():
    result = review(book(20_000, gap=-0.08, poorer=-0.55), controls="income", justify={"income": "Ability to repay"})
    gap = row(result.controlled)
    assert (gap["difference"] < -abs(gap["raw_difference"]), gap["verdict"]) == (True, "within")
    assert (rulings(result, "stop"), rulings(result, "doubt")) == (set(), {("penalties", "screen")})


def test_with_probabilities_a_control_that_the_decider_ignores_explains_no_breach():
    dice = np.random.default_rng(6)
    is_member = dice.random(40_000) < (p := dice.beta(0.3, 0.7, 40_000))
    frame = pd.DataFrame({"p": p, "q": 1 - p, "income": dice.normal(size=40_000) - 1.2 * is_member})
    frame["decision"] = (dice.random(40_000) < 0.7 - 0.13 * is_member).astype(int)
    result = review(frame, probabilities={"race": {"b": "p", "a": "q"}}, reference="a", controls="income")
    gap = row(result.controlled)
    assert gap["difference_low"] > gap["raw_difference"]
    assert ("gaps", "breach") in rulings(result, "stop")


def test_a_high_ratio_of_refusals_within_one_segment_is_a_doubt():
    cells = {("female", "a"): (8800, 10_000), ("male", "a"): (9600, 10_000)}
    frame = counted(cells | {(sex, "b"): (6000, 10_000) for sex in ("female", "male")}, columns=["sex", "product"])
    assert rulings(review(frame), "doubt") == set()
    result = review(frame, by="product")
    assert rulings(result, "doubt") == {("segments", "screen")}
    assert "one group is refused far more often" in " ".join(str(result).lower().split())


def test_a_fee_that_is_0_for_nearly_everyone_is_no_filler():
    frame, dice = book(20_000), np.random.default_rng(7)
    frame["decision"] = (dice.random(20_000) < np.where(frame["sex"] == "female", 0.05, 0.25)).astype(int)
    gap = row(review(frame.assign(fee=50 * (dice.random(20_000) < 0.045)), amounts={"fee": "lower"}).amounts)
    assert (gap["cases"], gap["verdict"]) == (20_000, "within")


def test_a_filler_is_none_in_a_segment_with_few_refusals_too():
    frame = cut_limits(2000).assign(product=["a"] * 1800 + ["b"] * 200)
    frame.loc[1809:, "decision"], frame.loc[1800:1808, "decision"] = 1, 0
    frame["limit"] *= frame["decision"]
    assert row(review(frame, amounts=LIMIT, by="product").segment_amounts, segment="b")["cases"] == 191


def test_chance_at_the_groups_own_mix_rarely_undoes_a_true_explanation():
    notes = [row(review(book(1000, poorer=1.8, seed=seed), controls="income").controlled)["note"] for seed in range(40)]
    assert sum("own mix" in str(note) for note in notes) <= 3


def test_whether_a_cut_off_determines_the_decision_does_not_depend_on_the_order_of_rows():
    frame = book(30_000).sort_values("income", ignore_index=True)
    frame["decision"] = ((frame.index >= 9000) & (frame.index < 29_780)).astype(int)
    control, codes = Control("income", frame["income"].to_numpy()), frame["decision"].to_numpy(np.int8)
    orders = (np.random.default_rng(seed).permutation(30_000) for seed in range(8))
    assert all(determining([control.part(rows)], codes[rows]) == ["income"] for rows in orders)


def test_with_probabilities_the_search_for_alternatives_does_not_depend_on_the_order_of_rows():
    frame = book(800).assign(ann=book(800, seed=1)["decision"], p=np.random.default_rng(8).beta(0.5, 0.5, 800))
    frame = frame.assign(q=1 - frame["p"], decision=frame["ann"] * (frame["decision"] | (frame["p"] < 0.5)))
    arguments = {"probabilities": {"race": {"b": "p", "a": "q"}}, "reference": "a", "members": "ann"}
    first, second = (row(review(one, **arguments).confirmations)["system_gap"] for one in (frame, frame[::-1]))
    assert first == pytest.approx(second)
