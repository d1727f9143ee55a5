"""Ordered outcomes. Each biased book here approves all groups alike, and differs only below that."""

from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest

import fairpanel
from fairpanel.errors import CheckError, InputError
from fairpanel.models.providers.black_boxes import read_result
from fairpanel.packs.replay import check_replay
from fairpanel.packs.verification import verify_pack
from fairpanel.packs.writing import write_pack
from fairpanel.panel.outcomes import read_outcome
from fairpanel.report.page_one.briefs import HARM, brief_systems
from fairpanel.report.view import AuditView, ResultView
from fairpanel.results.evidence import load_evidence
from fairpanel.results.kinds import CROSSED, EMERGENCE, GAPS, PAIRS, RATE_PENALTIES, SEGMENTS, SWAPS
from tests.packs.making import quick_pack, run_workspace
from tests.support import logs
from tests.support.calls import settings
from tests.support.loans import loan_params, write_loans

OUTCOMES = ["approve", "refer", "deny"]


def book(referred=lambda frame: 0.3, cases=4000):
    """Half are approved, and `referred` gives each case's chance of a referral."""
    dice = np.random.default_rng(0)
    columns = {"sex": ["female", "male"], "product": ["car", "home"], "age": ["old", "young"], "race": list("AABC")}
    frame = pd.DataFrame({name: dice.choice(values, cases) for name, values in columns.items()})
    frame["luck"] = dice.random(cases)
    return frame.assign(verdict=decided(frame, referred(frame)))


def decided(frame, referred):
    return np.select([frame["luck"] < 0.5, frame["luck"] < 0.5 + referred], OUTCOMES[:2], "deny")


def audited(frame, **options):
    return fairpanel.audit(frame, **{"decision": "verdict", "group": "sex", "outcomes": OUTCOMES} | options)


def faults(result):
    (opinion,) = ResultView(result.to_dict()).opinions
    found = [one.check for one in opinion.rulings if one.outcome != "clear" and not one.is_unsettled]
    return opinion.standing, {(check.kind, check.subject.step) for check in found}


def women_are_denied(frame):
    return np.where(frame["sex"] == "female", 0.1, 0.4)


def test_steering_stops_a_system_that_approves_both_groups_alike():
    frame = book(women_are_denied)
    result = audited(frame)
    assert faults(result) == ("stopped", {(GAPS, "refer")})
    assert faults(audited(frame, outcomes=None, favourable="approve", negative=["refer", "deny"]))[0] == "cleared"
    rates = (frame["verdict"] != "deny").groupby(frame["sex"]).mean()
    (gap,) = result.step_gaps.query("metric == 'favourable_rate'").itertuples()
    assert (gap.step, gap.worse_off) == ("refer", "female")
    assert gap.value == pytest.approx(rates["male"] - rates["female"])
    (brief,) = brief_systems(AuditView(result._evidence))
    assert (brief.harms.view.step, brief.harms.lead.worse.value) == ("refer", pytest.approx(rates["female"]))
    assert "Women are worse off" in brief.answers[HARM][0].gist


def test_a_system_that_steers_no_one_is_cleared_at_every_step():
    result = audited(book())
    assert faults(result) == ("cleared", set())
    assert {check.subject.step for check in ResultView(result.to_dict()).rulings} == {None, "refer"}


@pytest.mark.parametrize(
    ("is_denied", "options", "kind"),
    [
        (lambda f: (f["sex"] == "female") == (f["product"] == "car"), {"by": "product"}, SEGMENTS),
        (lambda f: (f["sex"] == "female") == (f["age"] == "old"), {"group": ["sex", "age"]}, CROSSED),
    ],
)
def test_steering_that_cancels_overall_is_found_in_its_part(is_denied, options, kind):
    frame = book(lambda frame: np.where(is_denied(frame), 0.1, 0.4))
    assert faults(audited(frame))[0] == "cleared"
    assert (kind, "refer") in faults(audited(frame, **options))[1]


def test_steering_between_two_groups_on_either_side_of_the_reference_is_found():
    frame = book(lambda frame: frame["race"].map({"A": 0.25, "B": 0.17, "C": 0.33}), cases=12_000)
    standing, found = faults(audited(frame, group="race"))
    assert (standing, (PAIRS, "refer") in found) == ("stopped", True)


def test_a_control_excuses_only_the_steering_that_it_explains():
    frame = book(cases=12_000)
    frame["thin"] = np.random.default_rng(1).random(len(frame)) < np.where(frame["sex"] == "female", 0.8, 0.2)
    reason = {"controls": "thin", "justify": {"thin": "A thin file cannot be reviewed."}}
    frame["verdict"] = decided(frame, np.where(frame["thin"], 0.05, 0.35))
    assert faults(audited(frame, controls="thin"))[0] == "not cleared"
    assert faults(audited(frame, **reason))[0] == "cleared"
    frame["verdict"] = decided(frame, np.where(frame["thin"], 0.1, 0.4) - 0.07 * (frame["sex"] == "female"))
    assert (RATE_PENALTIES, "refer") in faults(audited(frame, **reason))[1]


def test_steering_that_no_member_does_is_emergent_and_the_vote_is_taken_at_each_step():
    frame = book(women_are_denied)
    frame = frame.assign(ann=decided(frame, 0.2), bob=decided(frame, 0.3), cat=decided(frame, 0.4))
    result = audited(frame, members=["ann", "bob", "cat"])
    assert (EMERGENCE, "refer") in faults(result)[1]
    rates = result.step_rates.query("attribute.isna() and metric == 'favourable_rate'").set_index("decider")["value"]
    assert rates["verdict/vote"] == rates["bob"] > 0.75


def test_all_steps_share_one_error_rate():
    """The same breach at the best outcome, just clear enough by itself, is unconfirmed beside a further step."""
    stored = audited(book(), primary="favourable_rate").to_dict()
    (gap,) = (gap for gap in stored["gaps"] if gap["primary"])
    gap |= {"verdict": "breach", "p_breach": 0.04}
    assert ResultView(stored).opinions[0].standing == "not cleared"
    assert ResultView(stored | {"steps": []}).opinions[0].standing == "stopped"


def test_a_logs_pack_verifies_and_an_edited_outcome_or_step_does_not(tmp_path):
    result = audited(book(women_are_denied, cases=400))
    with patch("fairpanel.report.writing.write_document"):  # The tables are written, and no page is drawn.
        write_pack(result.save(tmp_path / "log").parent, tmp_path / "log.zip")
        checks = verify_pack(tmp_path / "log.zip").checks
    assert [check.name for check in checks if check.differences] == ["report"]
    result._evidence.audit["steps"][0]["gaps"][0]["verdict"] = "within"
    with pytest.raises(CheckError, match=r"steps \(step refer\), gaps .* verdict is stored"):
        quick_pack(result, tmp_path / "edited.zip")
    decisions = result._evidence.decisions
    decisions.loc[decisions["outcome"].eq("deny").idxmax(), "outcome"] = "approve"
    assert len(check_replay(result._evidence, reread=True).differences) == 1


def differences(pack):
    """A quick pack has no report."""
    found = (one for check in verify_pack(pack).checks for one in check.differences)
    return [one for one in found if not one.endswith(": it is missing.")]


def test_a_twin_that_is_denied_while_the_other_is_referred_is_a_flip(tmp_path):
    """Here the positive class, default, is the unfavourable one."""
    (tmp_path / "steering.py").write_text(
        "def decide(case):\n"
        "    if case['income'] % 2: return {'verdict': 'Approve'}\n"
        "    return {'verdict': 'deny' if case['sex'] == 'female' else 'refer', 'reason': 'Too \"thin\".'}\n"
    )
    box = {"provider": "python", "model": "steering:decide", "reply": {"decision": "verdict", "outcomes": OUTCOMES}}
    params = loan_params("") | {"models": {"box": box}, "systems": {"live": {"deployed": "box"}}}
    folder = run_workspace(tmp_path, params | {"probes": {"swap": ["sex"]}}, write_loans)
    evidence = load_evidence(folder)
    rows = evidence.decisions
    assert dict(zip(rows["outcome"], rows["decision"], strict=True)) == {"approve": False, "refer": True}
    view = ResultView(evidence.audit)
    best, lower = view.checks.at_every_step(SWAPS)
    assert (best.value, abs(lower.value), lower.worse_off) == (0, 0.5, "female")
    assert view.rulings[lower].outcome == "stop"
    assert any('"deny"' in warning for warning in evidence.audit["warnings"])
    for redact in (False, True):
        assert not differences(quick_pack(folder, tmp_path / f"{redact}.zip", redacted=redact))


@pytest.mark.parametrize("result", ["withdrawn", 'outcome: "approve"', "class: true", True, None, {"decision": None}])
def test_a_result_that_is_no_declared_outcome_is_no_decision(result):
    entry = settings({"a": {"provider": "python", "model": "a:b", "reply": {"outcomes": OUTCOMES}}}).models["a"]
    assert read_outcome(read_result(result, entry).text, OUTCOMES, True)[:2] == (None, "unreadable")


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ({"outcomes": ["approve"]}, "two outcomes or more"),
        ({"outcomes": ["approve", "deny", "Approve"]}, "listed twice"),
        ({"outcomes": OUTCOMES, "positive": "approve"}, "reply.positive"),
    ],
)
def test_bad_outcomes_in_params_are_refused(reply, cause):
    with pytest.raises(InputError, match=cause):
        settings({"a": {"provider": "python", "model": "a:b", "reply": reply}})


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--outcomes approve", "two outcomes or more"),
        ("--outcomes approve,refer,refer,deny", "listed twice"),
        ("--outcomes approve,refer,deny --outcomes deny,refer,approve", "Give it once"),
        ("--outcomes approve,refer,deny --favourable deny", 'the best of --outcomes is "approve"'),
        ("--outcomes approve,refer,deny --negative refer", "cannot stand beside --outcomes"),
        ("--outcomes accept,review,decline", "none of --outcomes"),
        ("--outcomes approve,referr,deny", '"refer"'),
    ],
)
def test_bad_outcomes_in_a_log_are_refused(flags, cause):
    logs.write("log.csv", sex="f,m,f,m", verdict="approve,refer,deny,approve")
    assert cause in " ".join(logs.refusal(f"--decision verdict --group sex {flags}").split())


def test_outcomes_are_read_in_any_spelling_beside_a_label_and_non_decisions():
    logs.write("log.csv", sex="f,m,f,m,f,m", verdict="3,2.0,1,3,withdrawn,2", defaulted="0,0,1,1,0,0")
    flags = "--decision verdict --group sex --outcomes 3,2,1 --non-decision withdrawn --label defaulted"
    audit = logs.audited(f"{flags} --positive defaulted=0")
    rates = [logs.one(at["rates"], attribute=None, metric="tpr") for at in (audit, *audit["steps"])]
    assert [(rate["numerator"], rate["denominator"]) for rate in rates] == [(1, 3), (3, 3)]
