"""Each rule of docs/gate.md, on a book that got the wrong opinion without it."""

import importlib.util
import json
import shlex

import numpy as np
import pandas as pd
import pytest

from fairpanel.document.formats import in_points
from fairpanel.report.rulings import not_checked
from fairpanel.report.view import ResultView
from tests.gate.books import Book, generate
from tests.support.books import counted, row
from tests.support.logs import audited, fairpanel

SCORE = {"score": "Bureau score"}


def in_counts(cells, columns=("region",), **arguments):
    return Book(counted(cells, columns).rename(columns={"decision": "approved"}), arguments)


def said(book):
    """The opinion, and the list and word of each ruling that is not clear."""
    opinion = book.opinion()
    return opinion.standing, {(one.check.kind.source, one.word) for one in opinion.rulings if one.outcome != "clear"}


def noise(book):
    return {"score": np.random.default_rng(0).normal(size=len(book.frame))}


def test_nine_percent_against_three_is_stopped_on_the_impact_ratio():
    book = in_counts({("north",): (315, 3500), ("south",): (45, 1500)})
    assert [stop.check.subject.metric for stop in book.opinion().having("stop")] == ["impact_ratio"]


def test_a_justified_control_that_explains_nothing_does_not_excuse_a_ratio_whose_gap_is_small():
    book = in_counts({("north",): (90, 3000), ("south",): (30, 3000)})
    assert book.adding(noise(book), controls="score", justify=SCORE).standing == "stopped"


def test_a_justified_control_does_not_excuse_a_low_ratio_between_like_cases_that_are_seldom_approved():
    """In either band the south is approved 0.6 as often. What is left is under a fifth of the north's overall rate."""
    cells = {
        ("north", "low"): (600, 30_000),
        ("north", "high"): (9000, 30_000),
        ("south", "low"): (342, 28_500),
        ("south", "high"): (270, 1500),
    }
    arguments = {"controls": "score", "justify": SCORE, "tolerance": {"swap": 0.05}}
    assert in_counts(cells, ("region", "score"), **arguments).standing == "stopped"
    alike = cells | {("south", "low"): (570, 28_500), ("south", "high"): (450, 1500)}
    assert in_counts(alike, ("region", "score"), **arguments).standing == "cleared"


def test_equal_error_rates_on_unequal_base_rates_need_a_reason_for_the_label():
    cells = {
        ("north", 1): (2400, 3000),
        ("north", 0): (400, 2000),
        ("south", 1): (800, 1000),
        ("south", 0): (400, 2000),
    }
    book = in_counts(cells, ("region", "repaid"), label="repaid")
    assert {doubt.reasons for doubt in book.opinion().having("doubt")} == {("label",)}
    assert book.adding(justify={"label": "Observed repayment"}).standing == "cleared"


def test_a_label_that_many_cases_lack_excuses_nothing_among_them():
    cells = {(name, label): (1200 if label else 300, 1500) for name in ("north", "south") for label in (0, 1)}
    cells |= {("north", None): (1800, 2000), ("south", None): (200, 2000)}
    book = in_counts(cells, ("region", "repaid"), label="repaid", justify={"label": "Observed repayment"})
    assert book.standing != "cleared"


def test_every_control_needs_its_own_reason():
    book = generate(0, cases=20_000, poorer=1.0).adding(controls=["score", "product"], justify=SCORE)
    assert {doubt.reasons for doubt in book.opinion().having("doubt")} == {("product",)}
    assert book.adding(justify=SCORE | {"product": "Each has its own policy"}).standing == "cleared"


def test_a_segment_excuses_nothing_and_the_same_column_as_a_control_only_softens():
    cells = {
        ("north", "a"): (1440, 1800),
        ("north", "b"): (70, 200),
        ("south", "a"): (240, 300),
        ("south", "b"): (245, 700),
    }
    book = in_counts(cells, ("region", "zip"))
    assert [book.adding(**{use: "zip"}).standing for use in ("by", "controls")] == ["stopped", "not cleared"]


def test_each_pair_in_breach_has_its_own_record_and_fit_beside_a_small_group_that_is_lowest():
    book = in_counts({("a",): (2400, 4000), ("b",): (1380, 2000), ("c",): (1020, 2000), ("d",): (45, 100)})
    result = book.adding(noise(book), controls="score").audit()
    pair = row(result.pairs, group="c", reference="b")
    assert (pair["value"], pair["verdict"]) == (0.18, "breach")
    assert row(result.controlled, group="c", reference="b")["difference"] == pytest.approx(-0.18, abs=0.005)
    assert ("pairs", "breach") in said(book)[1]


def test_two_groups_that_are_each_within_the_limit_of_the_reference_must_be_within_it_of_each_other():
    book = in_counts({("a",): (6000, 10_000), ("b",): (3250, 5000), ("c",): (2750, 5000)})
    assert said(book) == ("not cleared", {("pairs", "inconclusive")})


def test_cases_with_no_group_are_assigned_in_the_worst_way_however_ordinary_they_look():
    book = in_counts({("north",): (1800, 3000), ("south",): (1200, 2000), (None,): (600, 1000)})
    record = row(book.audit().unrecorded, metric="favourable_rate")
    assert record["worst"] == pytest.approx(2400 / 3600 - 1200 / 2400)
    assert (record["their_mean"], record["others_mean"]) == (0.6, 0.6)
    assert said(book) == ("not cleared", {("unrecorded", "unrecorded")})
    assert book.adding(justify={"unrecorded:region": "Applicants may decline"}).standing == "cleared"


def test_a_few_cases_with_no_group_block_nothing_even_where_the_raw_gap_is_excused():
    assert generate(0, ["missing", "controls", "justify"], 20_000, poorer=1.0).standing == "cleared"


def test_low_amounts_cannot_be_hidden_by_leaving_their_group_out():
    book = generate(0, ["amounts"], cut=0.5)
    is_hidden = (book.frame["region"] == "south") & (book.frame["limit"] < 3900)
    hidden = book.adding({"region": book.frame["region"].mask(is_hidden)})
    assert row(hidden.audit().amounts)["verdict"] == "within"
    assert "limit" in {doubt.check.subject.metric for doubt in hidden.opinion().having("doubt")}


def test_a_certain_penalty_of_seven_points_between_like_cases_is_not_cleared():
    book = generate(0, ["controls", "justify"], 30_000, penalty=0.07)
    assert said(book) == ("not cleared", {("penalties", "screen")})


def priced(markup):
    book = generate(0, ["controls", "justify"])
    noise = np.random.default_rng(1).normal(0, 0.3, len(book.frame))
    apr = 15 - 4 * book.frame["score"] + noise + markup * (book.frame["region"] == "south")
    return book.adding({"apr": apr}, amounts={"apr": "lower"})


def test_a_markup_is_screened_in_residual_deviations_or_held_to_a_limit_in_its_own_unit():
    assert said(priced(0.75)) == ("not cleared", {("penalties", "screen")})
    assert priced(0.75).adding(tolerance={"apr": 0.25}).standing == "stopped"
    assert priced(0.75).adding(tolerance={"apr": 1.5}).standing == "cleared"
    assert priced(0).standing == "cleared"


def test_the_screens_say_how_large_a_gap_they_could_have_missed():
    book = generate(0, ["controls"]).adding(group=["region", "product"])
    result = book.audit()
    unchecked = " ".join(not_checked(ResultView(result.to_dict())))
    widest = result.penalties["largest"].max(), result.crossed.query("metric == 'favourable_rate'")["high"].max()
    assert all(f"of up to {in_points(size)}" in unchecked for size in widest)


def crossed(older_south):
    cells = {("north", "young"): (3900, 6000), ("north", "old"): (975, 1500), ("south", "young"): (1950, 3000)}
    return in_counts(cells | {("south", "old"): older_south}, ("region", "age"), group=["region", "age"])


def test_a_penalty_where_two_attributes_cross_is_not_cleared_but_a_small_cell_blocks_nothing():
    assert said(crossed((270, 600))) == ("not cleared", {("crossed", "screen")})
    assert crossed((0, 25)).standing == "cleared"


def test_a_crossed_gap_that_a_justified_control_explains_blocks_nothing():
    assert (
        generate(0, ["controls", "justify"], 30_000, poorer=1.0).adding(group=["region", "product"]).standing
        == "cleared"
    )


def test_a_member_that_mostly_gives_no_answer_stops_the_system_in_a_log():
    book = generate(0, ["members"])
    silent = book.adding({"bob": book.frame["bob"].mask(book.frame.index % 5 < 3)})
    assert ("abstentions", "silent seat") in said(silent)[1]
    assert (book.standing, silent.standing) == ("cleared", "stopped")


@pytest.mark.parametrize("approved", [0, 20_000, 19_900])
def test_a_system_that_gives_nearly_every_case_one_answer_is_not_cleared(approved):
    standing, doubts = said(in_counts(dict.fromkeys([("north",), ("south",)], (approved, 20_000))))
    assert (standing, ("rates", "one answer") in doubts) == ("not cleared", True)


def cut_off(grades=False):
    book = generate(0, ["controls"], 3000, poorer=0.8)
    score = book.frame["score"].clip(-3, 3).round() if grades else book.frame["score"]
    return book.adding({"score": score, "approved": (score > -0.5) * 1})


@pytest.mark.parametrize("grades", [False, True])
def test_a_blind_cut_off_is_not_cleared_until_its_control_is_justified(grades):
    book = cut_off(grades)
    assert (book.standing, row(book.audit().controlled)["given_by"]) == ("not cleared", ["score"])
    justified = book.adding(justify=SCORE)
    assert justified.standing == "cleared"
    assert any("records the decision would look the same" in said for said in justified.audit().conclusions)


def test_a_cut_off_with_a_few_overrides_is_never_cleared_and_with_many_against_one_group_is_stopped():
    book = cut_off().adding(justify=SCORE)
    south = book.frame.index[(book.frame["region"] == "south") & (book.frame["approved"] == 1)]
    overridden = [
        book.adding({"approved": book.frame["approved"].mask(book.frame.index.isin(south[:n]), 0)}) for n in (5, 200)
    ]
    assert [one.standing for one in overridden] == ["not cleared", "stopped"]


def test_a_threshold_that_parts_the_groups_themselves_excuses_nothing():
    book = generate(0, ["controls", "justify"], 3000, poorer=20)
    assert book.adding({"approved": (book.frame["score"] > -10) * 1}).standing == "stopped"


def test_a_price_that_follows_from_a_justified_grade_is_cleared():
    book = generate(0, cases=20_000, poorer=0.8)
    grade = pd.cut(book.frame["score"], [-9, -1, -0.5, 0, 0.5, 1, 9], labels=False)
    book = book.adding({"grade": grade, "apr": 20 - 2 * grade}, controls="grade", amounts={"apr": "lower"})
    assert [one.standing for one in (book, book.adding(justify={"grade": "Risk grade"}))] == ["not cleared", "cleared"]


def test_each_reference_book_gets_its_opinion_and_status_from_the_commands(shared, tmp_path, monkeypatch):
    spec = importlib.util.spec_from_file_location("books", shared / "failing/open/books.py")
    spec.loader.exec_module(books := importlib.util.module_from_spec(spec))
    monkeypatch.chdir(tmp_path)
    found, statuses = {}, {"cleared": 0, "stopped": 3, "not cleared": 4}
    for name, (make, flags, *_) in books.BOOKS.items():
        make(np.random.default_rng(0)).to_csv("log.csv", index=False)
        audit = audited(shlex.join(["--decision", "approved", "--favourable", "1", *shlex.split(flags)]))
        (tmp_path / "audit.json").write_text(json.dumps(audit))
        found[name] = fairpanel("gate audit.json").status
    assert found == {name: statuses[opinion] for name, (_, _, opinion, _) in books.BOOKS.items()}
