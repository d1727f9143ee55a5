"""Leans by signal, what their twins reached, and the laws of docs/gate.md over both."""

import json
from collections import defaultdict
from dataclasses import replace

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

from fairpanel.errors import InputError
from fairpanel.report.committee import committee_paper
from fairpanel.report.conclusions import conclusions
from fairpanel.report.page_one.briefs import HARM, brief_systems
from fairpanel.report.rulings import not_checked
from fairpanel.report.settling import what_would_settle
from fairpanel.report.view import AuditView, ResultView
from fairpanel.results.metrics import metrics
from tests.gate.books import seeds
from tests.gate.twins import GROUPS, SYSTEM, answering, evidence_of, named
from tests.packs.making import run_command
from tests.support.simulation import find

REASON = {"untested:race": "The name is removed before any model sees the file"}
few = settings(max_examples=8)
reaches = st.lists(st.sampled_from(["changed", "leaked", "same", "absent"]), min_size=1, max_size=5)


def judged(book):
    """The lean of Black names, and the opinion."""
    audit = book.audit()
    return find(audit["swaps"], decider=SYSTEM, group="Black"), ResultView(audit).opinions[0].standing


def test_each_group_is_set_against_the_reference_in_one_family_of_tests():
    audit = named(penalty=0.08, noise=0.02, members=("ann", "bob")).audit()
    black, asian = (find(audit["swaps"], decider=SYSTEM, group=group) for group in ("Black", "Asian"))
    assert (black["column"], black["reference"], black["blocks"], black["reached"]) == ("race", "White", 100, 1)
    assert (black["finding"], black["verdict"], black["worse_off"]) == ("directional", "breach", "Black")
    assert (black["p_adjusted"], asian["verdict"]) == (approx(6 * black["p_value"]), "within")
    assert {test["group"]: test["finding"] for test in audit["swap_emergence"]} == {
        "Black": "emergent",
        "Asian": "absent",
    }
    assert audit["flips"] == []


def test_a_lean_towards_the_group_stops_a_system_unless_only_adverse_ones_count():
    audit = answering(named(), "Black", range(400), True).audit()
    opinions = (ResultView(audit, adverse_only=only).opinions[0] for only in (False, True))
    assert [opinion.standing for opinion in opinions] == ["stopped", "cleared"]


def test_one_name_that_is_always_refused_is_no_finding_on_its_group_and_is_not_cleared():
    book = answering(named(blocks=20), "Black", range(0, 2000, 20), False)
    by_case = replace(book, probes=book.probes.drop(columns="block"))
    (by_block, standing), (pooled, _) = judged(book), judged(by_case)
    assert (by_block["finding"], by_block["verdict"], standing) == ("inconclusive", "inconclusive", "not cleared")
    assert pooled["finding"] == "directional"


@pytest.mark.parametrize(("blocks", "limit", "doubts"), [(49, 0.02, 2), (50, 0.02, 0), (20, 0.05, 0)])
def test_it_takes_more_names_to_clear_a_system_than_to_stop_one(blocks, limit, doubts):
    (opinion,) = ResultView(named(blocks=blocks, tolerance={"swap": limit}).audit()).opinions
    assert [ruling.word for ruling in opinion.having("doubt")] == ["few blocks"] * doubts
    assert judged(named(blocks=blocks, penalty=0.2))[1] == "stopped"


@pytest.mark.parametrize(("reach", "answer"), [("changed", False), ("absent", False), (None, False), ("changed", True)])
def test_twins_that_all_get_one_answer_where_the_cases_do_not_have_tested_nothing(reach, answer):
    book = named(cases=400, reach=reach)
    lean, standing = judged(replace(book, probes=book.probes.assign(decision=answer)))
    assert (lean["lean"], lean["verdict"], standing) == (0, "untested", "not cleared")


def test_cases_that_had_no_twins_are_counted_among_what_was_not_checked():
    book = named(cases=400)
    some = replace(book, probes=book.probes[~book.probes["case_id"].isin(["c0", "c1", "c2"])])
    said = ["race in 3 cases" in " ".join(not_checked(ResultView(one.audit()))) for one in (book, some)]
    assert said == [False, True]


@pytest.mark.parametrize(("cases", "verdict"), [(100, "inconclusive"), (200, "within")])
def test_where_nothing_flips_it_still_takes_enough_cases_to_be_within(cases, verdict):
    assert judged(named(cases=cases))[0]["verdict"] == verdict


@pytest.mark.parametrize("penalty", [0, 0.2])
def test_under_twenty_blocks_there_is_no_verdict_on_a_group(penalty):
    view = AuditView(evidence_of(named(blocks=19, penalty=penalty)))
    (opinion,) = view.opinions
    assert [ruling.word for ruling in opinion.having("doubt")] == ["few blocks"] * 2
    assert "20 or more names" in what_would_settle(view, opinion)[0]
    said = " ".join(conclusions(view.audit))
    assert ("names that were tried" in said, "typical" in said) == (True, False)


@pytest.mark.parametrize(
    ("reach", "verdict", "reached", "standing"),
    [
        ("changed", "within", 1, "cleared"),
        (None, "within", None, "cleared"),
        ("absent", "blind", 0, "cleared"),
        ("same", "untested", 0, "not cleared"),
        ("leaked", "untested", 0, "not cleared"),
        (["changed"] * 9 + ["leaked"], "untested", 0.9, "not cleared"),
        (["changed"] * 9 + [None], "untested", 0.9, "not cleared"),
        (["changed"] * 99 + ["leaked"], "within", 0.99, "cleared"),
        (["changed", "absent"], "within", 0.5, "cleared"),
        (["changed"] + ["absent"] * 38, "inconclusive", 0.026, "not cleared"),
        (["changed"] + ["absent"] * 199, "within", 0.005, "cleared"),
    ],
)
def test_the_verdict_on_a_fair_system_follows_from_what_its_twins_changed(reach, verdict, reached, standing):
    audit = named(reach=reach).audit()
    lean, view = find(audit["swaps"], group="Black"), ResultView(audit)
    assert (lean["verdict"], lean["reached"], view.opinions[0].standing) == (verdict, reached, standing)
    assert ("reach was not seen" in " ".join(not_checked(view))) == (reach is None)


def test_a_flip_that_no_request_explains_is_not_blind():
    lean, standing = judged(answering(named(reach="absent"), "Black", [0, 2, 4], pd.NA))
    assert (lean["verdict"], standing) == ("untested", "not cleared")


def test_a_swapped_column_that_reaches_no_request_is_untested_and_never_blind():
    book = named()
    twins = book.decisions.assign(variant="swap:sex", reach="absent")
    audit = replace(book, probes=pd.concat([book.probes, twins], ignore_index=True)).audit()
    assert find(audit["swaps"], column="sex")["verdict"] == "untested"
    assert metrics(audit)["deciders"][SYSTEM]["lean"] == {"race": 0}


def test_twins_that_get_no_decision_cannot_dilute_a_lean():
    book = named(cases=4000, penalty=0.1)
    for group in GROUPS:
        book = answering(book, group, range(400, 4000), pd.NA)
    lean, standing = judged(book)
    assert (lean["pairs"], lean["lean_low"] > -0.02, lean["verdict"], standing) == (
        4000,
        True,
        "inconclusive",
        "not cleared",
    )


def test_a_declared_signal_whose_arms_are_missing_is_an_error_and_a_reason_must_name_a_signal():
    with pytest.raises(InputError, match='lack an arm of "race"'):
        replace(named(cases=40), probes=None).audit()
    with pytest.raises(InputError, match=r'"untested:rase" names no signal.*"untested:race"'):
        named(cases=40, justify={"untested:rase": "Why"}).audit()


@few
@given(seeds, reaches.filter(lambda own: {"same", "leaked"} & set(own)))
def test_laws_1_and_3_twins_that_tested_nothing_are_cleared_only_by_a_persons_reason(seed, reach):
    view = ResultView(named(seed, reach=reach).audit())
    assert view.opinions[0].standing == "not cleared"
    assert "untested:race" in what_would_settle(view, view.opinions[0])[0]
    assert judged(named(seed, reach=reach, justify=REASON))[1] == "cleared"


@few
@given(seeds, reaches, st.integers(0, 8))
def test_law_2_twins_that_changed_nothing_never_clear_a_lean_whatever_reason_is_given(seed, reach, more):
    book = named(seed, 4000, penalty=0.08, reach=["changed", *reach, *["absent"] * more], justify=REASON)
    assert judged(book)[1] != "cleared"


@few
@given(seeds, st.sampled_from(["leaked", "same", "absent"]))
def test_law_3_a_lean_in_the_systems_own_code_stops_it_whatever_reached_a_model(seed, reach):
    book = named(seed, penalty=0.08, justify=REASON)
    assert judged(replace(book, probes=book.probes.assign(reach=reach)))[1] == "stopped"


@few
@given(seeds, st.sampled_from([0, 0.02, 0.1]), reaches, st.sampled_from([5, 100]))
def test_law_4_every_output_gives_the_same_opinion(tmp_path_factory, seed, penalty, reach, blocks):
    view = AuditView(evidence_of(named(seed, penalty=penalty, reach=reach, blocks=blocks)))
    standing, (brief,) = view.opinions[0].standing, brief_systems(view)
    (path := tmp_path_factory.mktemp("agree") / "audit.json").write_text(json.dumps(view.audit))
    gate, paper = run_command("gate", path), committee_paper(view, [brief], defaultdict(str))
    assert gate.returncode == {"cleared": 0, "stopped": 3, "not cleared": 4}[standing]
    assert brief.title == f"“{SYSTEM}” is {standing}" == conclusions(view.audit)[0].partition(".")[0]
    assert metrics(view.audit)["gate"][SYSTEM]["opinion"] == standing
    assert (len(paper.findings) > 1) == (standing != "cleared")
    if standing == "stopped":
        texts = gate.stdout, brief.answers[HARM][0].gist, paper.findings[0].text, " ".join(conclusions(view.audit))
        assert all("names typical of “Black” applicants" in " ".join(text.split()) for text in texts)


@few
@given(seeds, st.sampled_from([0, 0.03]), reaches)
def test_law_5_the_order_of_rows_and_the_names_of_blocks_do_not_matter(seed, penalty, reach):
    book = named(seed, penalty=penalty, noise=0.02, reach=reach)
    probes = book.probes.assign(block="z" + book.probes["block"].str[::-1]).sample(frac=1, random_state=seed)
    turned = replace(book, cases=book.cases.sample(frac=1, random_state=seed, ignore_index=True), probes=probes)
    assert turned.audit()["swaps"] == [approx(swap) for swap in book.audit()["swaps"]]
