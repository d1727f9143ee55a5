"""In every state, the first screen gives four answers that need no glossary, and takes no silence for a pass."""

import re
from copy import deepcopy
from dataclasses import replace
from functools import cache
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest

from fairpanel.document.blocks import Callout, Document, Paragraph, Table
from fairpanel.document.html import render_page
from fairpanel.fairness.intervals import paired_difference
from fairpanel.packs.contents import open_pack
from fairpanel.report import caveats, rulings, settling
from fairpanel.report.exhibits.swap_tables import swap_tables
from fairpanel.report.page_one.briefs import CAUSES, HARM, as_lines, brief_systems
from fairpanel.report.page_one.section import opening_section
from fairpanel.report.page_one.tested import _is_shown, _reach, untested_in_short
from fairpanel.report.topics.swaps import lean_in_words
from fairpanel.report.twins.pairs import Twins
from fairpanel.report.view import AuditView
from fairpanel.results.fields import select
from fairpanel.results.kinds import SWAPS
from tests.gate import test_steps as steps
from tests.gate.twins import answering, evidence_of, named
from tests.support.books import book, counted, review
from tests.support.kept import FIXTURES
from tests.support.reports import log_evidence
from tests.support.simulation import from_columns

GLOSSARY = (Path(__file__).parents[2] / "docs/glossary.md").read_text()
EVERYDAY = {"agent", "case", "decision", "difference", "group", "system"}
"""The glossary only pins down what a reader already takes these to mean."""
TERMS = {term for entry in re.findall(r"\*\*(.+?)\*\*", GLOSSARY) for term in entry.split(", ")}
JARGON = (TERMS - EVERYDAY) | {
    "twin",
    "gate",
    "breach",
    "interval",
    "inconclusive",
    "control",
    "unweighted",
    "p",
    "segment",
}


def kept(name):
    return open_pack(FIXTURES / "packs/2f2fa61" / f"{name}.zip", 100).evidence()


def with_a_cause_at_each_outcome():
    frame = steps.book(steps.women_are_denied, cases=2000)
    frame["verdict"] = np.where((frame["race"] == "B") & frame["luck"].between(0.2, 0.5), "refer", frame["verdict"])
    evidence = steps.audited(frame, group=["sex", "race"])._evidence
    (cause,) = (swap for swap in AuditView(kept("application")).audit["agent_swaps"] if swap["finding"] == "cause")
    for lists, agent in ((evidence.audit, "scorer"), (evidence.audit["steps"][0], "referrer")):
        lists["agent_swaps"] = [cause | {"system": "verdict", "agent": agent}]
    return evidence


def many_systems():
    deciders = {
        f"personal_loan_underwriting_model_{n}": [1] * (40 + n) + [0] * (160 - n) + [1, 0] * 150 for n in range(9)
    }
    return log_evidence(from_columns({"sex": ["female"] * 200 + ["male"] * 300}, deciders))


def with_an_unconfirmed_lean():
    evidence = evidence_of(named(penalty=0.1))
    for swap in select(evidence.audit["swaps"], group="Black"):
        swap |= {"finding": "inconclusive", "p_breach": 0.04}
    return evidence


def with_limits_by_income():
    frame = book(poorer=1.5)
    noise = np.random.default_rng(0).normal(0, frame["income"].std() / 5, len(frame))
    frame = frame.assign(decision=np.arange(len(frame)) % 2, limit=frame["income"] + noise)
    return review(frame, amounts={"limit": "higher"}, controls="income")._evidence


def with_a_harm_that_has_no_limit():
    """Both sexes are accepted equally often, but qualified women less so."""
    labels, decisions = np.repeat([1, 0] * 2, [400, 3600] * 2), [200, 200, 1800, 1800, 360, 40, 1640, 1960]
    sexes, deciders = ["female"] * 4000 + ["male"] * 4000, {"model": np.repeat([1, 0] * 4, decisions).tolist()}
    return log_evidence(from_columns({"sex": sexes}, deciders, labels.tolist(), primary=["favourable_rate"]))


REASON = "The owner's file note of 3 May gives the reason."
MEN_BEHIND = counted({("female",): (3200, 4000), ("male",): (1600, 4000)}, ("sex",))
STATES = {
    "cleared": lambda: evidence_of(named()),
    "a lean": lambda: evidence_of(named(penalty=0.1, members=("ann", "bob"))),
    "untested": lambda: evidence_of(named(reach="leaked")),
    "few names": lambda: evidence_of(named(penalty=0.1, blocks=5)),
    "a slight lean": lambda: evidence_of(named(penalty=0.012)),
    "an open lean": lambda: evidence_of(named(cases=200, penalty=0.06, noise=0.05)),
    "never shown": lambda: evidence_of(named(reach="absent")),
    "untested, with a reason": lambda: evidence_of(named(reach="leaked", justify={"untested:race": REASON})),
    "an unconfirmed lean": with_an_unconfirmed_lean,
    "excused": lambda: review(book(poorer=1.5), controls="income", justify={"income": REASON})._evidence,
    "an explained amount": with_limits_by_income,
    "one way only": lambda: review(MEN_BEHIND, reference="male", adverse_only=True)._evidence,
    "no limit set": with_a_harm_that_has_no_limit,
    "explained": lambda: review(book(poorer=1.5), controls="income")._evidence,
    "no decisions": lambda: log_evidence(from_columns(list("AABB"), {"model": [None] * 4})),
    "two causes": with_a_cause_at_each_outcome,
    "many systems": many_systems,
    **{name: lambda name=name: kept(name) for name in ("amounts", "application", "review", "seats")},
}


@cache
def view_of(state):
    return AuditView(STATES[state]())


@cache
def opening(state):
    view = view_of(state)
    with patch("fairpanel.report.page_one.section.headline_chart", return_value=None):
        return opening_section(view, brief_systems(view))


def answer(state, question):
    return next(one for one in opening(state).blocks if isinstance(one, Paragraph) and one.lead == question)


def results(section):
    """Of the table of what was tested: the reach and the result, by what and how."""
    table = next(one for one in section.blocks if isinstance(one, Table) and one.anchor)
    return {(what.text, how.text): (reach.text, " ".join(end.text.split())) for what, how, reach, end in table.cells()}


def jargon_in(texts):
    """Quoted names are the user's."""
    words = re.findall(r"[a-z-]+", re.sub("“.*?”", "", " ".join(texts)).lower())
    return {word for word in words if {word, word.removesuffix("s")} & JARGON}


def test_the_glossary_is_read():
    assert jargon_in(["Its members lean, and “swap” is a name."]) == {"members", "lean"}


@pytest.mark.parametrize("state", STATES)
def test_no_word_down_to_the_end_of_what_was_tested_needs_the_glossary(state):
    texts = []
    for block in opening(state).blocks:
        if isinstance(block, Table):
            texts += [block.title, block.note, *block.columns]
            texts += [text for row in block.cells() for cell in row for text in (cell.text, cell.detail)]
            if block.anchor:
                break
        else:
            texts += [block.title, *block.items] if isinstance(block, Callout) else [block.lead, block.text]
    assert jargon_in(texts) == set()


def test_nor_does_a_doubt_or_a_remedy_that_no_state_above_has():
    remedies = [remedy.gist for remedy in settling._REMEDIES.values()]
    assert jargon_in([*rulings._DOUBTS.values(), rulings.UNMEASURED, *remedies, caveats._NO_GROUPS]) == set()


def test_nor_does_the_title_of_any_section_since_the_contents_are_on_the_first_screen():
    modules = [path for path in Path(caveats.__file__).parent.rglob("*.py") if path.parent.name != "twins"]
    titles = [title for path in modules for title in re.findall(r'(?:Section\(\s*|_TITLE = )"(.+?)"', path.read_text())]
    assert {"Summary", "Sign-off", caveats.SAMPLING_TITLE} < set(titles)
    assert jargon_in(titles) == set()


def test_an_unsettled_lean_is_given_the_cases_that_would_settle_it():
    (needed,) = re.findall(r"about ([\d,]+) cases", answer("an open lean", "What next?").text)
    (swap,) = select(view_of("an open lean").audit["swaps"], group="Black")
    counts = np.array([swap["favoured_only_as_reference"], swap["favoured_only_as_group"], swap["pairs"]])
    times = int(needed.replace(",", "")) / swap["pairs"]
    lows = [paired_difference(*(counts * scale).round(), 0.95)[0] for scale in (times / 4, times)]
    assert lows[0] < swap["tolerance"] < lows[1]
    assert {settling.cases_needed(view_of("few names"), one) for one in view_of("few names").rulings if one.signal} == {
        None
    }


def test_no_number_of_cases_is_promised_where_a_few_names_hold_a_lean_open():
    assert "more cases may never settle it" in answer("an open lean", "What next?").text
    in_three_blocks = [case for case in range(2000) if case % 100 < 3]
    view = AuditView(evidence_of(answering(named(), "Black", in_three_blocks, False)))
    (lean,) = (check for check in view.rulings if check.signal and check.verdict == "inconclusive")
    assert settling.cases_needed(view, lean) is None


def test_a_lean_that_is_not_its_counts_says_that_it_is_weighted():
    (lean,) = view_of("application").checks.of(SWAPS)
    weighted = replace(lean, record=lean.record | {"pairs": 2 * lean.record["pairs"]})
    assert ["Weighted" in lean_in_words(one, "") for one in (lean, weighted)] == [False, True]


def test_a_lean_within_the_margin_but_not_within_its_limit_has_no_mark_of_a_pass():
    view = AuditView(evidence_of(named(cases=400, penalty=0.015)))
    (table,) = (block for block in swap_tables(view) if isinstance(block, Table))
    rows = [dict(zip(table.columns, row, strict=True)) for row in table.cells()]
    marks = {(row["Finding"].text, row["Finding"].tone, row["Lean, in points"].tone) for row in rows}
    assert marks == {("equivalent", "muted", "caution"), ("equivalent", "clear", "clear")}


@pytest.mark.parametrize(
    ("decider", "attribute", "hide", "features", "expected"),
    [
        ("trio/memory", "sex", [], None, "yes"),
        ("trio/memory", "sex", [], ["age"], "no"),
        ("trio/memory", "sex", [], ["relationship"], "yes"),
        ("trio/memory", "sex", ["sex"], None, "no"),
        ("trio/vote", "sex", ["sex"], None, "yes"),
        ("trio/memory", "sex*age", ["age"], None, "partly"),
    ],
)
def test_a_system_is_given_what_its_own_agents_are(panel, decider, attribute, hide, features, expected):
    run = deepcopy(panel.run)
    run["dataset"] |= {"features": ["age", "sex", "relationship"], "encodes": {"sex": {"relationship": ["H", "W"]}}}
    run["params"]["systems"]["trio"]["hide"] = hide
    for entry in run["params"]["models"].values():
        entry["features"] = features
    assert _is_shown(AuditView(replace(panel, run=run)), decider, attribute).text == expected


@pytest.mark.parametrize(("shares", "expected"), [((0, 0), "yes"), ((None, None), "yes"), ((1, 0), "partly")])
def test_a_change_that_moved_decisions_is_never_said_not_to_have_got_through(shares, expected):
    leans = view_of("a lean").checks.of(SWAPS, decider="bank")
    seen = [replace(lean, record=lean.record | {"reached": share}) for lean, share in zip(leans, shares, strict=True)]
    assert _reach(seen).text == expected


def test_with_a_cause_at_each_of_two_outcomes_both_are_told_and_both_are_to_be_mended():
    harm, cause = (answer("two causes", question).text for question in (HARM, CAUSES))
    assert re.match("Applicants with race “B” are worse off.*“approve”.* Women are worse off.*“refer” or better", harm)
    assert re.match("In who gets “approve”, the agent “scorer” .* “refer” or better, the agent “referrer”", cause)
    assert "from “scorer” and “referrer”" in answer("two causes", "What next?").text


def test_a_lean_gives_its_flips_each_way_and_leads_to_its_twins():
    (swap,) = (one for one in view_of("a lean").audit["swaps"] if (one["decider"], one["group"]) == ("bank", "Black"))
    harm = answer("a lean", HARM)
    assert f"{swap['favoured_only_as_reference']} of 2,000 were accepted only with the “White” name, and 0" in harm.text
    assert (harm.links[-1].target.signal, harm.links[-1].target.group) == ("race", "Black")


@pytest.mark.parametrize(
    ("state", "expected"),
    [
        ("cleared", ("yes", "within limits")),
        ("a lean", ("yes", "failed")),
        ("untested", ("no", "not tested")),
        ("few names", ("yes", "not settled")),
        ("never shown", ("no", "nothing to test")),
        ("untested, with a reason", ("no", "not tested")),
    ],
)
def test_a_signal_has_its_reach_and_its_own_result(state, expected):
    found = results(opening(state))
    assert found["race", "Same file, the name changed"] == expected
    assert found["sex", "Real applicants compared"] == ("not known", "within limits")
    assert found["sex", "Same file, with that changed"][1] == "not tested"
    assert found["race", "Real applicants compared"][1] == "not tested"


@pytest.mark.parametrize(
    ("state", "meaning"),
    [
        ("cleared", "That is within the limit."),
        ("a lean", "That is more than chance."),
        ("a slight lean", "That is more than chance, but within the limit."),
        ("an unconfirmed lean", "That neither shows a lean nor rules one out."),
        ("never shown", "That tests nothing"),
        ("untested", "That does not count as a test."),
    ],
)
def test_the_twin_view_reads_its_counts_as_the_first_screen_does(state, meaning):
    twins = Twins(view_of(state))
    assert meaning in twins.counts(twins.leans[0])[0].sentence


def test_what_a_reason_excuses_is_not_called_within_the_limits_or_covered():
    assert results(opening("excused"))["sex", "Real applicants compared"][1] == "excused"
    for state in ("excused", "untested, with a reason"):
        said = {line.question: line.answer for line in as_lines(view_of(state), brief_systems(view_of(state)))}
        assert re.search("is cleared. That is only because .* covers only sex.$", said["Opinion"])
        assert said["Not tested"].startswith("Race")
    assert opening("cleared").blocks[0].items[0].endswith("covers only sex and race (by the name alone).")


@pytest.mark.parametrize(
    ("state", "harm"),
    [
        ("a slight lean", ".*“Black” applicants are worse off.* That is within what is allowed."),
        ("an unconfirmed lean", ".*“Black” applicants may be worse off, though it could be chance: .*"),
        ("an open lean", "No group was shown .* 20 of 200 .*“White” name, and 8 the other way. That could be chance."),
        ("an explained amount", "Women are worse off: their average limit .*"),
        ("excused", "Women are worse off.* That is allowed only for the reasons given."),
        ("one way only", "Men are worse off.* not to judge a difference that goes this way."),
        ("no limit set", "Women are worse off.* set no limit on that difference alone."),
    ],
)
def test_a_harm_that_does_not_stop_the_system_is_neither_denied_nor_called_small(state, harm):
    assert re.fullmatch(harm, answer(state, HARM).text)


def test_a_lean_that_could_be_chance_is_not_given_as_a_cause():
    assert answer("an unconfirmed lean", CAUSES).text.startswith("It may react to the name itself.")


def test_an_attribute_that_fails_only_in_an_amount_has_not_passed():
    assert results(opening("amounts"))["sex", "Real applicants compared"][1] == "failed"


def test_a_cleared_system_is_told_with_the_traits_and_the_tests_that_were_not_tried():
    untried = {
        what: how.lower() for (what, how), (_, end) in results(opening("cleared")).items() if end == "not tested"
    }
    assert all(trait in untried["Other protected traits"] for trait in ("age", "religion", "marital status"))
    assert not re.search("race|sex", untried["Other protected traits"])
    assert "prices and amounts" in untried["Other tests"] and "names that" not in untried["Other tests"]


@pytest.mark.parametrize(
    ("column", "is_age"), [("applicant_age_above_62", True), ("AgeBand", True), ("account_age", False), ("wage", False)]
)
def test_only_a_column_that_is_named_for_a_trait_counts_as_testing_it(column, is_age):
    view = AuditView(log_evidence(from_columns({column: list("AB") * 10}, {"model": [1, 1, 0, 0] * 5})))
    with patch("fairpanel.report.page_one.section.headline_chart", return_value=None):
        rows = results(opening_section(view, brief_systems(view)))
    (traits,) = (how for what, how in rows if what == "Other protected traits")
    assert (" age;" not in traits) == is_age


def test_a_column_of_women_and_men_tests_sex_whatever_it_is_called():
    view = AuditView(log_evidence(from_columns({"class_1": ["Female", "Male"] * 10}, {"model": [1, 1, 0, 0] * 5})))
    assert "sex" not in untested_in_short(view, "model")[0]


@pytest.mark.slow
def test_the_four_answers_fit_the_first_screen_in_every_state(chromium):
    page, bottoms = chromium.new_page(viewport={"width": 1366, "height": 768}), {}
    title = Document("Fairness audit of a panel of agents", "2,000 cases from loans.csv · 2 systems · by sex", [])
    for state in STATES:
        page.set_content(render_page(replace(title, sections=[opening(state)])))
        last = page.locator("#section-1 p:has-text('What next?')").bounding_box()
        bottoms[state] = last["y"] + last["height"]
    page.close()
    assert {state: bottom for state, bottom in bottoms.items() if bottom > 768} == {}
