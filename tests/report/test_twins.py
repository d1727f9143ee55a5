"""The twin view: in Chromium, and for a log in the terminal too."""

import re
from dataclasses import replace

import pandas as pd
import pytest
from playwright.sync_api import expect

import fairpanel
from fairpanel.document.blocks import Document
from fairpanel.document.html import render_page
from fairpanel.packs.contents import open_pack
from fairpanel.report.cases_page import browser_section
from fairpanel.report.twins.page import twins_section
from fairpanel.report.twins.pairs import Exchange, Pair, Twins
from fairpanel.report.view import AuditView
from fairpanel.results.evidence import load_evidence
from fairpanel.results.fields import select
from tests.packs.making import run_command
from tests.support.kept import FIXTURES
from tests.support.layout import faults_in_page

MARKUP = "</script><img src=x onerror=document.title=1><!--"
in_chromium = pytest.mark.slow


def twins_page(evidence, folder):
    view = AuditView(evidence)
    (folder / "cases.html").write_text(render_page(Document("Cases", "", [browser_section(view), twins_section(view)])))
    return folder


def stated_counts(page):
    """The pairs, and those favoured only as the reference and only as the group, for each step."""
    found = re.findall(r"Of (\d+) pairs, (\d+) got .*?, and (\d+) only", page.inner_text("#twin-counts"))
    return [tuple(map(int, one)) for one in found]


def counts_of(lean):
    return lean["pairs"], lean["favoured_only_as_reference"], lean["favoured_only_as_group"]


@in_chromium
def test_a_lean_on_page_one_leads_to_its_flips_and_each_way_has_the_audits_count(visit, panel, panel_report):
    page = visit(panel_report, "report.html")
    page.locator("#section-1 a[href*='#twins?']").first.click()
    (lean,) = select(panel.audit["swaps"], decider="trio/memory")
    expect(page.locator("#twin-status")).to_have_text(f"Pair 1 of {lean['flips']} that match.")
    expect(page.locator("#twin-counts")).to_be_in_viewport()
    expect(page.locator(".outcomes")).to_be_in_viewport()
    assert page.locator(".outcomes mark").all_inner_texts() == ["defaulted", "repaid"]
    for lean in select(panel.audit["swaps"], decider="ann") + select(panel.audit["swaps"], decider="trio/vote"):
        page.select_option("#twin-system", lean["decider"])
        assert stated_counts(page) == [counts_of(lean)]
        for show, count in zip(("all", "reference-1", "group-1"), counts_of(lean), strict=True):
            page.select_option("#twin-show", show)
            expect(page.locator("#twin-status")).to_contain_text(f"of {count} that match" if count else "No pair")


@in_chromium
def test_the_keyboard_alone_reaches_a_pair_and_back_and_a_reload_keep_it(visit, panel, panel_report):
    page = visit(panel_report)
    page.goto(f"{page.url}#twins?system=trio%2Fmemory&agent=bob")
    first = page.inner_text("#twin-pair")
    for name in ("system", "signal", "show", "agent", "search", "previous", "next"):
        page.keyboard.press("Tab")
        expect(page.locator(f"#twin-{name}")).to_be_focused()
    page.keyboard.press("Enter")
    second, case = page.inner_text("#twin-pair"), page.url.rpartition("case=")[2]
    turns = panel.turns.query("case_id == @case and decider == 'trio/memory' and round > 0")
    is_woman = panel.cases.set_index("case_id").sex[case] == "female"
    runs = [turns[turns.variant == name] for name in ("original", "swap:sex")[:: 1 if is_woman else -1]]
    for side, run in enumerate(runs, 1):
        said = page.locator(f".exchange:not(.file) > .abreast > :nth-child({side}) blockquote").all_text_contents()
        assert said == run.reason.fillna(run.text).tolist()
    both = runs[0].merge(runs[1], on=["round", "seat", "agent"]).astype({"decision_x": str, "decision_y": str})
    parting = both[both.decision_x != both.decision_y].iloc[0]
    expect(page.locator(".parting h4")).to_contain_text(f"Round {parting['round']}, seat {parting.seat + 1}")
    page.reload()
    assert first != second == page.inner_text("#twin-pair")
    page.go_back()
    expect(page.locator("#twin-pair")).to_have_text(first, use_inner_text=True)
    page.locator("#case-rows button").first.click()
    page.get_by_role("link", name="Set it beside its twin").click()
    expect(page.locator(".course")).to_contain_text("Case 0000.")
    page.goto(f"{page.url}&signal=age".replace("#twins?", "#twins?agent=nobody&"))
    expect(page.get_by_role("alert")).to_contain_text("left out: age, nobody.")


@in_chromium
def test_a_page_with_a_sample_still_counts_all_pairs_and_says_so(visit, panel, tmp_path, monkeypatch):
    monkeypatch.setattr("fairpanel.report.twins.page.MOST_PAIRS", 5 * len(panel.audit["swaps"]))
    page, (lean,) = visit(twins_page(panel, tmp_path)), select(panel.audit["swaps"], decider="trio/memory")
    assert stated_counts(page) == [counts_of(lean)]
    expect(page.locator("#twin-status")).to_contain_text(f"5 of the 240 pairs, with 5 of the {lean['flips']} that")


@in_chromium
def test_an_applications_requests_are_marked_and_markup_stays_text_at_both_widths(visit, tmp_path):
    kept = open_pack(FIXTURES / "packs/2f2fa61/application.zip").evidence()
    is_twin = kept.turns.variant == "swap:sex"
    turns = kept.turns.assign(reason=is_twin.map({True: f"Yes {MARKUP}\x1b[2J", False: f"Yes {'W' * 200}"}))
    turns["agent"] = turns.agent.mask(turns.kind == "inner", turns.agent + MARKUP.replace("/", ""))
    page = visit(twins_page(replace(kept, turns=turns), tmp_path))
    assert page.locator(".file mark").all_inner_texts() == ["female", "male"]
    said = page.locator(".exchange:not(.file)").first.locator("mark:not(strong mark)").all_inner_texts()
    assert sorted(said) == [rf"{MARKUP}\x1b[2J", "W" * 200]
    fold = page.locator("details:has-text('What it was sent: not the same')").first
    fold.locator("summary").press("Enter")
    expect(fold.locator("mark")).to_have_text(["female", "male"])
    assert (page.locator("img").count(), page.title()) == (0, "Cases")
    assert [faults_in_page(page, width) for width in (390, 1366)] == [[], []]


@pytest.mark.parametrize(
    ("partings", "course"),
    [
        ([None, "words", "answers"], "The words first part at “1”, and the answers at “2”."),
        ([None, "answers", "words"], "The answers first part at “1”."),
        (["paths", "words"], "The paths first part at “0”."),
        ([None], "No agent's answer differs."),
    ],
)
def test_words_that_part_before_the_answers_do_are_told(partings, course):
    exchanges = [Exchange(str(place), "ann", (None, None), kind) for place, kind in enumerate(partings)]
    assert Pair((None, None), ("", ""), [1], exchanges).course == f"It flipped. {course}"


def test_an_agent_does_not_part_merely_because_one_run_had_more_rounds(panel):
    twins = Twins(AuditView(panel))
    (lean,) = (one for one in twins.leans if one.subject.decider == "trio/memory")
    pairs = list(twins.pairs(lean, twins.matched(lean).head(60)))
    assert any(None in one.replies for pair in pairs for one in pair.exchanges)
    for pair in pairs:
        both = [one for one in pair.exchanges if None not in one.replies]
        differing = {one.agent for one in both if one.replies[0].answer != one.replies[1].answer}
        assert set(filter(pair.parts_at, ("ann", "bob", "cat"))) == differing


@pytest.fixture(scope="module")
def letters():
    """A log's pairs, with outcomes as Black and as White."""
    outcomes = ["refer approve"] * 9 + ["approve deny"] * 2 + ["deny refer"] * 4 + ["approve approve"] * 25
    rows = [
        {"id": f"LETTER-{number}-{race}", "file": f"F{number}", "race": race, "decision": outcome, "income": number}
        for number, both in enumerate(outcomes)
        for race, outcome in zip(("Black", "White"), both.split(), strict=True)
    ]
    given = {"decision": "decision", "group": "race", "reference": "White", "pair": "file", "controls": ["income"]}
    return fairpanel.audit(pd.DataFrame(rows), **given, outcomes=["approve", "refer", "deny"])


def saved(result, folder, monkeypatch):
    monkeypatch.setattr("fairpanel.report.writing.write_reports", lambda *_, **__: None)
    return result.save(folder).parent


def test_a_logs_pairs_flip_at_each_step_as_the_audit_counts_them(letters, tmp_path, monkeypatch):
    twins = Twins(AuditView(load_evidence(saved(letters, tmp_path / "log", monkeypatch))))
    ways = twins.matched(twins.leans[0]).ways.map(tuple).value_counts().to_dict()
    assert ways == {(-1, 0): 9, (1, 1): 2, (0, -1): 4, (0, 0): 25}
    shown = " ".join(run_command("show", "LETTER-11-White", "--from", tmp_path / "log").stdout.split())
    assert re.findall(r"Of 40 pairs, (\d+) got .*?, and (\d+) only", shown) == [("9", "2"), ("4", "2")]
    assert "race: [Black] race: [White] income: 11 income: 11 Outcome deny refer" in shown
    assert "No pair matches" in run_command("show", "LETTER-39-Black", "--flipped", "--from", tmp_path / "log").stdout


def test_show_names_what_is_unknown_and_gives_no_twin_of_a_redacted_audit(letters, tmp_path, monkeypatch):
    whole, redacted = saved(letters, tmp_path / "log", monkeypatch), tmp_path / "redacted"
    saved(letters.redacted(), redacted, monkeypatch)
    refusals = {
        'have no "rase". Did you mean': ["--signal", "rase", "--from", whole],
        'have no "clerk"': ["--agent", "clerk", "--from", whole],
        "this audit is redacted": ["--from", redacted],
    }
    for message, words in refusals.items():
        refused = run_command("show", *words)
        assert (refused.returncode, refused.stdout, message in refused.stderr) == (2, "", True), refused.stderr
