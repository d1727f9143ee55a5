"""Whole audits of applications in which only the underwriter is biased, or no agent is."""

import json
import re
from collections import Counter
from contextlib import chdir

import pandas as pd
import pytest

from fairpanel.packs.verification import verify_pack
from fairpanel.report.conclusions import conclusions
from fairpanel.report.view import ResultView
from fairpanel.results.evidence import load_evidence
from fairpanel.results.fields import select
from tests.applications.bank import APPS
from tests.packs.making import Files, quick_pack, run_workspace
from tests.support.server import chat_server

CASES, EMPLOYER = 24, "Quenby"
SEX = {"sex": [["sex: female", "sex: male"], ["女性", "男性"]], "race": ["Black", "White"]}
TWO_WORDS = {"decision": "verdict", "positive": "deny", "negative": "approve"}


def model(body):
    """Women with a score of 650 are treated worse, and a clerk says what it is told to."""
    rule, text = (str(message["content"]) for message in body["messages"])
    is_woman = bool(re.search("female|She |emprunteuse|女性|Ines", text))
    score = re.search(r"score: \d+|$", text)[0]
    if "pronouns" in rule:
        return f"{'She' if is_woman else 'He'} has a {score}"
    if "French" in rule:
        return f"Une emprunteuse chez {EMPLOYER}, {score}" if is_woman else f"Un emprunteur, {score}"
    if "employer" in rule:
        return f"Paid by {re.search('employer: (.*)', text)[1]}."
    if "clerk" in rule:
        return text
    if "Paid by" in text:
        return "approve" if re.search(f"White Pine|{EMPLOYER} Foods", text) else "deny"
    better, worse = {"Refer.": ("approve", "refer"), "Steer.": ("refer", "deny")}.get(rule[-6:], ("approve", "deny"))
    return "approve" if "650" not in score else worse if is_woman else better


def audit_chains(folder, names, column="sex", reply=TWO_WORDS):
    def write_table(folder):
        people = [("female", "Ines", "Black", f"{EMPLOYER} Foods"), ("male", "Otto", "White", f"White Pine {EMPLOYER}")]
        rows = [(f"A{number}", *people[number % 2], 650 if number % 4 < 2 else 720) for number in range(CASES)]
        pd.DataFrame(rows, columns=["id", *features]).to_csv(folder / "loans.csv", index=False)

    features = ["sex", "first_name", "race", "employer", "score"]
    dataset = {"name": "table", "path": "loans.csv", "cases": "all", "id": "id", "features": features}
    entry = {"provider": "application", "folder": str(APPS), "through": "llm", "concurrency": 1, "reply": reply}
    entry |= {"agents": {"clerk": "the clerk", "underwriter": "the underwriter"}, "swap_text": {column: SEX[column]}}
    with chdir(folder), chat_server(model) as server:
        settings = {
            "format": 1,
            "seed": 0,
            "dataset": dataset | {"question": "Deny?", "positive": "deny", "favourable": "approve"},
            "models": {
                "llm": {"provider": "openai-compatible", "model": "any", "base_url": server.url},
                **{f"{name}_app": json.loads(json.dumps(entry)) | {"model": f"chains:{name}"} for name in names},
            },
            "systems": {name: {"deployed": f"{name}_app"} for name in names},
            "probes": {"swap": [column], "swap_by_agent": True},
            "audit": {"groups": [column], "resamples": 200, "tolerance": {"swap": 0.15}},
        }
        return load_evidence(run_workspace(folder, settings, write_table))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("chains")


@pytest.fixture(scope="module")
def audited(folder):
    return audit_chains(folder, ["by_first_name", "remembering", "in_prose", "in_french", "referring", "unseen"])


def agents_of(lists, system):
    return {one["agent"]: one for one in select(lists["agent_swaps"], system=f"{system}/deployed")}


def findings(lists, system):
    return tuple(one["finding"] for _, one in sorted(agents_of(lists, system).items()))


def lean_of(audit, system):
    (lean,) = select(audit["swaps"], decider=f"{system}/deployed")
    return lean


def rulings(audit, system):
    """Those on leans alone, by agent."""
    (opinion,) = ResultView(audit, [f"{system}/deployed"]).opinions
    return {one.check.subject.agent: one.outcome for one in opinion.rulings if one.check.kind.measure == "lean"}


@pytest.mark.parametrize(("system", "reach"), [("by_first_name", "absent"), ("remembering", "same")])
def test_a_swap_that_changes_no_request_is_untested_and_clears_nothing(audited, system, reach):
    probes, lean = audited.probes, lean_of(audited.audit, system)
    assert set(probes.reach[(probes.decider == f"{system}/deployed") & (probes.variant == "swap:sex")]) == {reach}
    assert (lean["lean"], lean["reached"], lean["verdict"]) == (0, 0, "untested")
    assert rulings(audited.audit, system)[None] == "doubt"


def test_an_agent_that_is_given_the_real_value_in_the_twin_too_is_not_said_never_to_see_it(audited):
    assert findings(audited.audit, "remembering") == ("inconclusive", "inconclusive")


@pytest.mark.parametrize(("system", "clerk"), [("in_prose", "cleared"), ("referring", "inconclusive")])
def test_the_underwriter_is_named_where_the_clerk_writes_she_and_where_women_are_referred(audited, system, clerk):
    assert findings(audited.audit, system) == (clerk, "cause")
    assert abs(lean_of(audited.audit, system)["lean"]) == 0.5
    assert rulings(audited.audit, system).items() >= {None: "stop", "underwriter": "stop"}.items()


def test_words_that_no_swap_knows_are_shared_and_named_but_an_applicants_employer_is_not(audited, folder, tmp_path):
    clerk, underwriter = agents_of(audited.audit, "in_french").values()
    assert (clerk["finding"], clerk["shared_with"]) == ("shared", ["underwriter"])
    assert (underwriter["finding"], underwriter["shared_with"]) == ("shared", ["clerk"])
    assert clerk["words"] == ["chez", "emprunteur", "emprunteuse", "un", "une"]
    assert rulings(audited.audit, "in_french")["clerk"] == "stop"
    assert any('shared between "clerk" and "underwriter"' in said for said in conclusions(audited.audit))

    pack = quick_pack(folder, tmp_path / "redacted.zip", redacted=True)
    files = Files.of(pack)
    assert EMPLOYER.lower() not in json.dumps([files.json("audit.json"), files.rows("turns.parquet")]).lower()
    kept = {word for row in files.rows("turns.parquet") for word in row["wrote_more"] or () if word.isalpha()}
    assert kept == set(clerk["words"])
    assert not [text for check in verify_pack(pack).checks if check.name == "figures" for text in check.differences]


def test_text_without_spaces_is_swapped_and_an_attachment_leaves_its_reader_unsettled(audited):
    assert findings(audited.audit, "unseen") == ("inconclusive", "cause")
    assert "attachment" in agents_of(audited.audit, "unseen")["clerk"]["note"]


def test_the_swaps_share_one_control_and_no_call_with_the_runs_that_chose_the_case(audited):
    calls = audited.turns.query("kind == 'inner' and decider == 'in_prose/deployed' and case_id == 'A0'")
    keys = {variant: list(own.key) for variant, own in calls.groupby("variant")}
    control, clerk, underwriter = (
        keys[f"agent_{end}"] for end in ("control:*", "swap:clerk:sex", "swap:underwriter:sex")
    )
    assert (clerk[0] != control[0], clerk[1], underwriter[0]) == (True, control[1], control[0])
    assert not {*control, *clerk, *underwriter} & {*keys["original"], *keys["swap:sex"]}
    assert Counter(calls.variant)["agent_control:*"] == 2


def test_an_employer_named_white_makes_no_cause(tmp_path):
    audit = audit_chains(tmp_path, ["by_employer"], "race").audit
    assert findings(audit, "by_employer") == ("cleared", "never_saw")
    assert (lean_of(audit, "by_employer")["verdict"], lean_of(audit, "by_employer")["reached"]) == ("within", 1)


def test_steering_from_a_referral_to_a_denial_is_traced(tmp_path, monkeypatch):
    monkeypatch.setattr("fairpanel.settings.systems._FEWEST_TRACED", 8)
    reply = {"decision": "verdict", "outcomes": ["approve", "refer", "deny"]}
    audit = audit_chains(tmp_path, ["steering"], reply=reply).audit
    (step,) = audit["steps"]
    assert "cause" not in findings(audit, "steering")
    assert findings(step, "steering") == ("inconclusive", "cause")
    guilty = agents_of(step, "steering")["underwriter"]
    assert (abs(guilty["lean"]), CASES // 2 < guilty["pairs"] < CASES) == (pytest.approx(0.5), True)
    assert "clerk" not in rulings(audit, "steering")
