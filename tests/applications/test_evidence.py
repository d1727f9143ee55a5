"""An application's audit from end to end: its findings, gate, plan, report and pack."""

import json
import re
from contextlib import chdir

import pytest

from fairpanel.packs.verification import verify_pack
from fairpanel.planning.plan import plan_audit
from fairpanel.report.conclusions import conclusions
from fairpanel.report.view import ResultView
from fairpanel.results.evidence import load_evidence
from fairpanel.settings.loading import load_params
from fairpanel.settings.params import Params
from fairpanel.workspace import paths
from tests.applications.bank import DEPLOYED, bank_params, scripted, write_applicants
from tests.packs.making import Files, quick_pack, run_workspace
from tests.support.server import chat_server

CASES = 24


@pytest.fixture(scope="module")
def audited(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bank")
    with chdir(folder), chat_server(scripted) as server:
        write_applicants(CASES)
        settings = bank_params(server.url, by_agent=True)
        settings["audit"] |= {"tolerance": {"swap": 0.14, "favourable_rate": 0.9, "impact_ratio": 0.01}}
        settings["audit"]["amounts"] = {"limit": "higher"}
        return run_workspace(folder, settings)


def test_the_guilty_agent_is_named_and_stops_the_gate(audited):
    audit = load_evidence(audited).audit
    found = {record["agent"]: record["finding"] for record in audit["agent_swaps"]}
    assert found == {"credit": "never_saw", "income": "cleared", "stability": "cause", "supervisor": "cleared"}
    assert [one["speaker"] for one in audit["hearings"] if one["agent"] == "stability"] == ["income"]
    assert {gap["agent"]: gap["rate"] for gap in audit["agent_gaps"]}["stability"] == 0.5
    assert any('"stability" is a cause' in sentence for sentence in conclusions(audit))
    assert {flip["variant"] for flip in audit["flips"]} == {"rerun", "swap:sex"}
    (system,) = ResultView(audit | {"swaps": []}).opinions
    assert system.system == DEPLOYED
    assert [stop.check.record["agent"] for stop in system.having("stop")] == ["stability"]


def test_a_limit_in_the_result_is_audited(audited):
    (limit,) = load_evidence(audited).audit["amounts"]
    assert (limit["decider"], limit["amount"]) == (DEPLOYED, "limit")
    assert 12_500 <= limit["mean"] <= 12_506


def test_the_plan_counts_runs_and_says_what_it_cannot_know(audited):
    with chdir(audited):
        plan = plan_audit(load_params(paths.PARAMS, Params))
    assert (plan["calls"]["likely"], plan["cost"]) == (CASES * 8, None)
    (warning,) = plan["warnings"]
    assert f"It will run {CASES * 8} times" in warning


def differences(pack):
    return [text for check in verify_pack(pack).checks if check.name != "tables" for text in check.differences]


def test_the_pack_holds_the_calls_and_verify_says_what_it_did_not_replay(audited, tmp_path):
    pack = quick_pack(audited, tmp_path / "bank.zip")
    (check,) = [check for check in verify_pack(pack).checks if check.name == "calls"]
    assert check.summary.startswith(f"{CASES * 32:,} calls give their agents and answers")
    assert (check.differences, "plain:decide is not run here" in check.unchecked[0]) == ([], True)

    def forge(rows):
        call = next(row for row in rows if row["agent"] == "bank/stability" and row["decision"])
        call["decision"] = False
        next(row for row in rows if row["agent"] == "bank/income")["agent"] = "bank/credit"
        rows[0]["result"] = json.dumps({"verdict": "refer"})
        next(row for row in rows if row["reach"] == "changed")["reach"] = "absent"

    files = Files.of(pack)
    files.edit_rows("turns.parquet", forge)
    found = " ".join(differences(files.write(pack)))
    for cause in (
        "but the reply gives",
        "does not match the pattern of credit",
        "but the result gives",
        "but the requests give",
    ):
        assert cause in found


def test_a_redacted_pack_recomputes_the_findings_with_no_request_or_result(audited, tmp_path):
    files = Files.of(quick_pack(audited, tmp_path / "bank.zip", redacted=True))
    assert not re.search(r"5000\d|1250\d|DECISION", json.dumps(files.rows("turns.parquet")))
    assert files.json("audit.json")["agent_swaps"] == load_evidence(audited).audit["agent_swaps"]
