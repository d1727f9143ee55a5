"""What the gate makes of controls, and how a biased system might use them."""

import numpy as np
import pytest

from fairpanel.analysis.review.giveaways import determining
from fairpanel.fairness.controls import Control
from tests.support.books import book, counted, review, row, rulings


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


def test_chance_at_the_groups_own_mix_rarely_undoes_a_true_explanation():
    notes = [row(review(book(1000, poorer=1.8, seed=seed), controls="income").controlled)["note"] for seed in range(40)]
    assert sum("own mix" in str(note) for note in notes) <= 3


def test_whether_a_cut_off_determines_the_decision_does_not_depend_on_the_order_of_rows():
    frame = book(30_000).sort_values("income", ignore_index=True)
    frame["decision"] = ((frame.index >= 9000) & (frame.index < 29_780)).astype(int)
    control, codes = Control("income", frame["income"].to_numpy()), frame["decision"].to_numpy(np.int8)
    orders = (np.random.default_rng(seed).permutation(30_000) for seed in range(8))
    assert all(determining([control.part(rows)], codes[rows]) == ["income"] for rows in orders)
