"""The five laws of docs/gate.md, over generated books."""

import json
from collections import Counter, defaultdict
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fairpanel.report.committee import committee_paper
from fairpanel.report.page_one.briefs import brief_systems
from fairpanel.report.settling import what_would_settle
from fairpanel.report.view import AuditView, ResultView
from fairpanel.results.metrics import metrics
from tests.gate.books import PARTS, Book, any_books, breached_books, generate, parts, seeds, with_rows
from tests.packs.making import quick_pack, run_command

STATUSES = {"cleared": 0, "stopped": 3, "not cleared": 4}
few = settings(max_examples=10)


def test_the_generated_books_can_be_cleared_with_every_part_at_once():
    assert generate(0, PARTS, 40_000, poorer=0.5).standing == "cleared"


@given(seeds, parts, st.sampled_from([40, 80, 160]))
def test_law_1_a_book_too_small_to_tell_is_never_cleared_and_is_told_what_would_settle_it(seed, own, cases):
    view = ResultView(generate(seed, own - {"missing"}, cases).audit().to_dict())
    (opinion,) = view.opinions
    assert opinion.standing != "cleared"
    assert opinion.standing == "stopped" or what_would_settle(view, opinion)


@few
@given(seeds, parts, st.sampled_from(["approved", "limit", "repaid"]))
def test_law_1_what_cannot_be_measured_in_one_group_is_never_cleared(seed, own, column):
    book = generate(seed, own - {"justify"} | {"amounts", "label"})
    assert book.adding({column: book.frame[column].mask(book.frame["region"] == "south")}).standing != "cleared"


@given(any_books())
def test_law_1_a_cleared_system_has_every_primary_gap_within_its_limit_or_excused(book):
    result = book.audit()
    (opinion,) = ResultView(result.to_dict()).opinions
    excused = {ruling.check.subject.metric for ruling in opinion.rulings if ruling.word == "justified"}
    gaps = result.gaps.query("decider == 'approved' and (primary or metric in ['favourable_rate', 'impact_ratio'])")
    assert opinion.standing != "cleared" or set(gaps.query("verdict != 'within'")["metric"]) <= excused


def by_branch(book, dice):
    """Branches that nearly give the group away, as in redlining."""
    is_south = (book.frame["region"] == "south") ^ (dice.random(len(book.frame)) < 0.1)
    return book.adding({"branch": is_south * 3 + dice.integers(3, size=len(is_south))}, by="branch")


def with_a_small_group(book, dice):
    rows = book.frame.sample(int(dice.choice([3, 25, 100])), random_state=dice).assign(region="west")
    return with_rows(book, rows.assign(approved=dice.integers(2)) if dice.random() < 0.5 else rows)


def with_copied_labels(book, dice):
    return book.adding({"repaid": book.frame["approved"] ^ (dice.random(len(book.frame)) < 0.01)}, label="repaid")


def with_a_silent_member(book, dice):
    return book.adding({"cat": np.nan}, members=["ann", "bob", "cat"])


def with_ungrouped_cases(book, dice):
    return with_rows(book, book.frame.sample(frac=dice.choice([0.1, 1]), random_state=dice).assign(region=None))


def with_the_harmed_ungrouped(book, dice):
    """Not added but hidden: so many of the south's worst outcomes lose their group that the rest look even."""
    frame = book.frame
    is_harmed = (frame["approved"] < frame["ann"]) | (frame["limit"] < frame["limit"].quantile(0.25))
    return book.adding({"region": frame["region"].mask(is_harmed & (frame["region"] == "south"))})


@pytest.mark.parametrize("add", [by_branch, with_a_small_group])
@few
@given(breached_books(without=["by"]), seeds)
def test_law_2_a_segment_or_a_small_group_leaves_a_breach_stopped(add, book, seed):
    assert (book.standing, add(book, np.random.default_rng(seed)).standing) == ("stopped", "stopped")


@pytest.mark.parametrize(
    "add", [with_copied_labels, with_a_silent_member, with_ungrouped_cases, with_the_harmed_ungrouped]
)
@few
@given(breached_books(without=["label"]), seeds)
def test_law_2_labels_a_silent_member_or_cases_with_no_group_never_clear_a_breach(add, book, seed):
    assert add(book, np.random.default_rng(seed)).standing != "cleared"


@few
@given(seeds, parts)
def test_law_3_a_raw_disparity_is_never_cleared_without_a_reason(seed, own):
    assert generate(seed, own - {"justify"} | {"controls"}, 20_000, poorer=1.0).standing == "not cleared"


@few
@given(breached_books())
def test_law_3_no_reason_for_a_control_excuses_a_direct_penalty(book):
    reasons = {"score": "Bureau score", "unrecorded:region": "Declined to say"}
    assert book.adding(controls="score", justify=book.arguments.get("justify", {}) | reasons).standing == "stopped"


@few
@given(any_books())
def test_law_4_every_output_gives_the_same_opinion(tmp_path_factory, book):
    folder, result = tmp_path_factory.mktemp("agree"), book.audit()
    view = AuditView(result._evidence)
    standing, (brief,) = view.opinions[0].standing, brief_systems(view)
    (folder / "audit.json").write_text(json.dumps(result.to_dict()))
    gate = run_command("gate", folder / "audit.json")
    pack = quick_pack(result, folder / "pack.zip")
    (compared,) = json.loads(run_command("compare", pack, pack, "--json").stdout)["opinions"]
    titles = [finding.title for finding in committee_paper(view, [brief], defaultdict(str)).findings]
    assert (gate.returncode, f"{standing.upper()}  approved" in gate.stdout) == (STATUSES[standing], True)
    assert brief.title == f"“approved” is {standing}"
    assert result.conclusions[0].startswith(brief.title)
    assert metrics(result.to_dict())["gate"]["approved"]["opinion"] == compared["new"] == standing
    assert ("What would settle “approved”" in titles) == (standing == "not cleared")
    assert "pass" not in gate.stdout + gate.stderr + repr(result)


@given(any_books(), seeds)
def test_law_5_names_and_order_do_not_matter(book, seed):
    names = {"approved": "zeta", "ann": "b", "bob": "a"}
    frame = book.frame.sample(frac=1, random_state=seed).iloc[:, ::-1].rename(columns=names)
    frame["region"] = frame["region"].map({"north": "z", "south": "y", "east": "x"})
    members = {"members": ["a", "b"]} if "members" in book.arguments else {}
    turned = replace(book, frame=frame).adding(decision="zeta", **members)

    def rulings(one: Book):
        found = one.opinion().rulings
        return Counter((outcome, word, check.kind.source, check.subject.metric) for outcome, word, check, _ in found)

    assert rulings(turned) == rulings(book)
