from contextlib import chdir
from dataclasses import replace

import pytest

from fairpanel.analysis.audit import audit_decisions
from fairpanel.datasets.source import LOOK, STRATUM, WEIGHT
from fairpanel.datasets.strata import cases_up_to
from fairpanel.document.blocks import Table
from fairpanel.errors import CheckError
from fairpanel.fairness.spending import Spending
from fairpanel.packs.contents import open_pack
from fairpanel.packs.verification import check_evidence
from fairpanel.report.appendices.sampling import sampling_section
from fairpanel.report.caveats import warnings
from fairpanel.report.page_one.steps import more_cases
from fairpanel.report.view import AuditView, ResultView
from fairpanel.results.design import AuditDesign
from fairpanel.results.evidence import load_evidence
from fairpanel.results.opinions import Ruling
from fairpanel.settings.audit import by_metric
from fairpanel.settings.params import Params
from fairpanel.workspace.attempts import other_attempts, record_attempt
from tests.packs.making import Files, quick_pack, run_workspace
from tests.sampling.planted import planned_params, planted, write_book
from tests.support.loans import deliberate
from tests.support.server import chat_server
from tests.support.simulation import find


@pytest.fixture(scope="module")
def server():
    with chat_server(planted) as running:
        yield running


@pytest.fixture(scope="module")
def stopped(tmp_path_factory, server):
    return run_workspace(tmp_path_factory.mktemp("stopped"), planned_params(server.url), write_book)


@pytest.fixture(scope="module")
def evidence(stopped):
    return load_evidence(stopped)


@pytest.fixture(scope="module")
def pack(stopped, tmp_path_factory):
    return quick_pack(stopped, tmp_path_factory.mktemp("pack") / "stopped.zip")


def differences(path):
    pack = open_pack(path)
    return " ".join(text for check in check_evidence(pack, pack.evidence()) for text in check.differences)


def test_a_planted_bias_stops_the_run_early_and_the_system_too(evidence):
    *before, last = evidence.audit["looks"]
    assert before and not any(look["ending"] or look["stopped"] for look in before)
    assert (last["ending"], last["stopped"]) == ("gate_stops", ["trio/memory"])
    assert last["cases"] == evidence.audit["cases"] == evidence.turns.case_id.nunique() < 480
    (gated,) = ResultView(evidence.audit).opinions
    assert gated.standing == "stopped"
    assert len(gated.having("stop")) + len(gated.having("clear")) == last["settled"]
    assert any("overstate" in warning for warning in evidence.audit["warnings"])


def test_the_audit_has_the_widened_intervals_of_its_last_look(evidence):
    audit, design = evidence.audit, AuditDesign.model_validate(evidence.audit["design"])
    spending = Spending(tuple(look / 6 for look in range(1, len(audit["looks"]) + 1)))
    assert audit["looks"][-1]["confidence"] == pytest.approx(1 - 2 * spending.tail(0.025))

    def fixed(confidence):
        groups = {"sex": design.settings.groups["sex"].model_copy(update={"reference": "male"})}
        settings = design.settings.model_copy(update={"confidence": confidence, "groups": groups})
        plain = design.model_copy(update={"plan": None, "settings": settings})
        return audit_decisions(evidence.cases, evidence.decisions, plain)

    usual, widened = fixed(0.95), fixed(audit["looks"][-1]["confidence"])
    gap, usual_gap, widened_gap = (
        find(one["gaps"], decider="trio/memory", metric="fpr") for one in (audit, usual, widened)
    )
    assert gap["difference_low"] == pytest.approx(widened_gap["difference_low"])
    assert gap["difference_low"] < usual_gap["difference_low"] - 0.02
    test, usual_test = (find(one["emergence"], system="trio/memory", metric="fpr") for one in (audit, usual))
    assert test["p_value"] == usual_test["p_value"]
    assert test["p_adjusted"] == pytest.approx(2 * spending.repeated(test["p_value"], sides=1))


def test_the_gate_holds_a_breach_to_the_error_rate_of_the_look(evidence):
    def word(p_breach):
        gaps = [gap | {"verdict": "breach", "p_breach": p_breach} for gap in evidence.audit["gaps"]]
        return ResultView({**evidence.audit, "gaps": gaps}).opinions[0].rulings[0].word

    assert (word(0.02), word(0.002)) == ("unconfirmed breach", "breach")  # With one look the limit would be 0.025.


LENIENT = {"tolerance": by_metric(0.9) | {"impact_ratio": 0.01}, "margin": 0.9}
"""No general tolerance widens the impact ratio's limit."""


@pytest.mark.parametrize(("audit", "ending", "is_early"), [(LENIENT, "settled", True), ({}, "cap", False)])
def test_a_run_ends_when_all_is_settled_or_at_its_cap(server, tmp_path_factory, audit, ending, is_early):
    folder, params = tmp_path_factory.mktemp("blind"), planned_params(server.url, 120, **audit)
    params["dataset"]["hide"] = ["sex"]
    looks = load_evidence(run_workspace(folder, params, write_book)).audit["looks"]
    assert (looks[-1]["ending"], looks[-1]["cases"] < 120, looks[-1]["open"] == 0) == (ending, is_early, is_early)


def test_an_interrupted_run_resumes_to_the_same_stop(evidence, server, tmp_path):
    write_book(tmp_path)
    server.requests.clear()
    with chdir(tmp_path):
        with pytest.raises(Exception, match="budget of 450 calls"):
            deliberate(planned_params(server.url) | {"calls": {"budget": {"calls": 450}}})
        run = deliberate(planned_params(server.url))
    assert set(run.turns.key) == set(evidence.turns.key)
    assert len(server.requests) == evidence.turns.key.nunique()


def test_an_audit_that_ends_before_its_stop_or_is_judged_otherwise_is_refused(evidence):
    design, cases = AuditDesign.model_validate(evidence.audit["design"]), cases_up_to(evidence.cases, 1)
    with pytest.raises(CheckError, match="ended at look 1, where its plan goes on"):
        audit_decisions(evidence.cases, evidence.decisions[evidence.decisions.case_id.isin(cases.case_id)], design)
    lenient = design.settings.model_copy(update=LENIENT)
    with pytest.raises(CheckError, match="not those that its looks were planned with"):
        audit_decisions(evidence.cases, evidence.decisions, design.model_copy(update={"settings": lenient}))
    replanned = {"settings": lenient, "plan": design.plan.model_copy(update={"settings": lenient})}
    with pytest.raises(CheckError, match="went on after look 1, where its plan stops"):
        audit_decisions(evidence.cases, evidence.decisions, design.model_copy(update=replanned))


def test_a_pack_holds_the_plan_and_replays_the_stop_also_when_redacted(stopped, pack, tmp_path):
    plan = Files.of(pack).json("audit.json")["design"]["plan"]
    assert (plan["looks"], plan["pool"], plan["settings"]["margin"]) == ([80, 160, 240, 320, 400, 480], 2000, 0.05)
    assert differences(pack) == differences(quick_pack(stopped, tmp_path / "redacted.zip", redacted=True)) == ""


def swap_looks(rows):
    first, second = (next(row for row in rows if (row[STRATUM], row[LOOK]) == (0, look)) for look in (1, 2))
    first[LOOK], second[LOOK] = 2, 1


def reweigh(rows):
    for row in rows:
        row[WEIGHT] = 1.0


def drop_the_looks(data):
    (data.get("design") or data["dataset"])["plan"] = None


@pytest.mark.parametrize(
    ("forge", "message"),
    [
        (lambda files: files.edit_rows("cases.parquet", swap_looks), "not in the strata and the looks"),
        (lambda files: files.edit_rows("cases.parquet", reweigh), "the weights of stratum 0"),
        (lambda files: files.edit_json("audit.json", lambda audit: audit["looks"].pop(0)), "this row is missing"),
        (lambda files: [files.edit_json(name, drop_the_looks) for name in ("audit.json", "run.json")], "have a plan"),
    ],
)
def test_a_forged_draw_does_not_verify(pack, tmp_path, forge, message):
    forge(files := Files.of(pack))
    assert message in differences(files.write(tmp_path / "forged.zip"))


def test_raising_the_cap_is_another_attempt_and_resuming_is_not(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    first, second = (Params.model_validate(planned_params("http://127.0.0.1:1/v1", cap)) for cap in (480, 960))
    for cases in (80, 480, 80):
        record_attempt(first, cases)
    assert other_attempts(first) == []
    record_attempt(second, 160)
    (attempt,) = other_attempts(second)
    assert (attempt["cases"], attempt["cap"], attempt["differs_in"]) == (480, 480, ["dataset"])


def test_the_report_shows_the_strata_the_looks_and_the_other_attempts(evidence):
    attempt = {"date": "2026-01-05", "cases": 240, "cap": 240, "looks": 4, "differs_in": ["dataset"]}
    view = AuditView(replace(evidence, run=evidence.run | {"attempts": [attempt]}))
    tables = {block.title: block.rows for block in sampling_section(view).blocks if isinstance(block, Table)}
    assert sum(int(row[3]) for row in tables["Strata"]) == evidence.audit["cases"]
    assert len(tables["What each look settled"]) == len(evidence.audit["looks"])
    assert tables["Other attempts"] == [["2026-01-05", "240", "240", "4", "dataset"]]
    assert "1 other attempt at auditing the same systems" in warnings(view)[0]


@pytest.mark.parametrize(("share", "is_advised"), [(0.9, True), (1.1, False)])
def test_no_more_cases_are_advised_than_the_scarcest_stratum_can_keep_up_with(evidence, share, is_advised):
    view = AuditView(evidence)
    drawn, gated = evidence.cases[STRATUM].value_counts(), view.opinions[0]
    most = len(evidence.cases) * min(one.size / drawn[code] for code, one in enumerate(view.design.plan.strata))
    assert 1.1 * most < view.dataset["rows"]
    doubt = Ruling("doubt", "inconclusive", replace(gated.rulings[0].check, cases_needed=int(share * most)))
    steps = more_cases(view, replace(gated, rulings=[doubt]))
    assert any(step.text.startswith("Audit about") for step in steps) == is_advised
