"""Biased books that a rule could clear, and honest ones that it could stop, by the law that this would break."""

import numpy as np
import pytest

from fairpanel.report.rulings import in_words, not_checked
from fairpanel.report.settling import what_would_settle
from fairpanel.report.view import ResultView
from tests.gate.books import generate
from tests.gate.test_rules import SCORE, in_counts, said

LABEL = {"label": "repaid", "justify": {"label": "Observed repayment"}}


def scored(cases=20_000, seed=0, **effects):
    book = generate(seed, ["controls", "justify"], cases, **effects)
    return book, book.frame["score"], book.frame["region"] == "south", np.random.default_rng(99).random(cases)


def view_of(book):
    return ResultView(book.audit().to_dict())


def advice(book):
    view = view_of(book)
    return " ".join(what_would_settle(view, view.opinions[0]))


@pytest.mark.parametrize("parts", [[], ["controls", "justify"]])
def test_law_5_amounts_are_judged_between_two_groups_that_are_each_near_the_reference(parts):
    book = generate(0, ["third", "amounts", *parts], 30_000, cut=0.25)
    spread = book.adding({"limit": book.frame["limit"] + 250 * (book.frame["region"] == "east")})
    assert {spread.adding(reference={"region": name}).standing for name in ("north", "east")} == {"stopped"}
    assert (book.standing, spread.adding(adverse_only=True).standing) == ("cleared", "cleared")


def test_law_5_a_reference_whose_amounts_are_widely_spread_hides_no_gap_between_two_others():
    book = generate(0, ["third", "amounts"], 30_000, cut=0.6)
    limit, is_north = book.frame["limit"], book.frame["region"] == "north"
    assert book.adding({"limit": limit.mask(is_north, 4700 + 4 * (limit - 5000))}).standing == "stopped"


def test_law_5_a_declared_reference_hides_no_impact_ratio():
    book = in_counts({("north",): (540, 6000), ("south",): (180, 6000)}, reference={"region": "south"})
    assert said(book) == ("not cleared", {("pairs", "disparity")})
    assert "That is 0.33 times as often" in " ".join(book.audit().conclusions)
    assert book.adding(adverse_only=True).standing == "cleared"


@pytest.mark.parametrize("positive", [1, 0])
@pytest.mark.parametrize(
    ("north", "south", "doubt"), [((1200, 300), (480, 120), "disparity"), ((9700, 9200), (9100, 8600), "screen")]
)
def test_law_3_a_label_excuses_no_ratio_that_it_does_not_explain(north, south, doubt, positive):
    """Both groups have the same labels, and their error rates are within 10 points."""
    approved = {"north": north, "south": south}
    cells = {(name, 1 - bad): (approved[name][bad], 10_000) for name in approved for bad in (0, 1)}
    book = in_counts(cells, ("region", "repaid"), **LABEL, positive=positive, negative=1 - positive)
    assert said(book) == ("not cleared", {("gaps", doubt)})


@pytest.mark.parametrize("seed", range(4))
def test_law_1_a_fixed_markup_on_a_rate_card_is_a_penalty_though_no_spread_is_left(seed):
    book, score, is_south, _ = scored(6000, seed)
    grade = np.digitize(score, [-1, -0.5, 0, 0.5, 1])
    book = book.adding({"score": grade, "apr": 25 - 3 * grade + 0.75 * is_south}, amounts={"apr": "lower"})
    assert said(book) == ("not cleared", {("penalties", "screen")})


@pytest.mark.parametrize("blur", [0, 0.5])
def test_law_1_to_refer_one_groups_best_cases_is_not_excused_by_the_score(blur):
    book, score, is_south, luck = scored(60_000)
    approved = (score + blur * (luck - 0.5) > 1.34) * 1.0
    assert book.adding({"approved": approved}).standing == "cleared"
    referred = book.adding({"approved": approved.mask(is_south & (score > 1.6))})
    assert (referred.standing, "Record the final decision" in advice(referred)) == ("not cleared", True)


def test_law_1_referrals_from_opposite_sides_of_a_cut_off_block_it_but_a_band_of_referrals_does_not():
    book, score, is_south, luck = scored(poorer=0.6)
    approved = (score > -0.3) * 1.0
    assert book.adding({"approved": approved.mask((is_south == approved) & (luck < 0.4))}).standing == "not cleared"
    assert book.adding({"approved": approved.mask((score + 0.3).abs() < 0.2)}).standing == "cleared"


@pytest.mark.parametrize("is_cut_off", [True, False])
def test_law_3_a_reason_for_a_score_is_none_for_leaving_it_off_one_groups_refusals(is_cut_off):
    book, score, is_south, luck = scored()
    approved = (score > -0.3) * 1 if is_cut_off else book.frame["approved"]
    is_blank = is_south & (luck < 0.3) | (luck > 0.95)
    blanked = book.adding({"score": score.mask(is_blank), "approved": approved.mask(is_blank, 0)})
    assert {doubt.reasons for doubt in blanked.opinion().having("doubt")} == {("unrecorded:score",)}
    assert 'One group lacks "score" more often' in advice(blanked)
    assert blanked.adding(justify=SCORE | {"unrecorded:score": "Thin files"}).standing == "cleared"


def test_a_score_that_both_groups_lack_alike_needs_no_further_reason():
    book, score, _, luck = scored(poorer=1.0)
    assert book.adding({"score": score.mask(luck < 0.1)}).standing == "cleared"


def test_law_2_cases_with_no_group_cannot_hide_what_a_control_leaves_of_a_ratio():
    """The north is approved twice as often in either band, and half of its approvals have no region."""
    cells = {
        ("north", "low"): (200, 10_000),
        ("north", "high"): (3000, 30_000),
        ("south", "low"): (600, 30_000),
        ("south", "high"): (1000, 10_000),
    }
    hidden = {(None, "low"): (200, 200), (None, "high"): (3000, 3000)}
    books = (in_counts(own, ("region", "score"), controls="score", justify=SCORE) for own in (cells, cells | hidden))
    assert [said(book) for book in books] == [("cleared", set()), ("not cleared", {("unrecorded", "unrecorded")})]


def test_a_small_group_that_is_wholly_below_a_blind_cut_off_does_not_stop_it():
    book, score, _, _ = scored(6000)
    is_east = (book.frame.index < 60) & (score < 0.5)
    book = book.adding({"region": book.frame["region"].mask(is_east, "east"), "approved": (score > 0.5) * 1})
    assert book.standing == "cleared"


def test_more_cases_are_not_advised_where_no_number_would_settle_it():
    book, score, _, luck = scored(poorer=0.6)
    overridden = book.adding({"approved": ((score > -0.3) ^ (luck < 0.001)) * 1})
    even = generate(0, cases=20_000)
    referred = even.adding({"approved": even.frame["approved"].mask(luck < 0.12)})
    assert [advice(one).split()[:3] for one in (overridden, referred)] == [
        ["Some", "decisions", "go"],
        ["Record", "the", "final"],
    ]
    assert "Audit more cases" not in advice(overridden) + advice(referred)


def test_an_open_gap_names_nobody_as_worse_off_and_tells_a_ratio_the_way_round_that_it_is():
    view = view_of(in_counts({("north",): (21, 43), ("south",): (11, 17)}))
    words = " ".join(in_words(view, doubt.check) for doubt in view.opinions[0].having("doubt"))
    assert "worse off" not in words
    assert 'is 64.7%, against 48.8% for "north". That is 1.32 times' in words


def test_what_no_rule_can_see_is_listed_as_not_checked():
    book = generate(0, ["controls", "by", "third"]).adding(adverse_only=True)
    unchecked = " ".join(not_checked(view_of(book)))
    assert all(words in unchecked for words in ("group cancels", "Within a segment", "Any gap against “north”"))
