import json
import zlib

import pytest

from tests.clinical.clinic import clinic, raw_params, text_of
from tests.support.server import chat_server
from tests.support.workspaces import make_workspace


def doctor_of(path):
    """Right in about four cases of five, by a draw that any change of wording renews. Anchoring halves that."""
    exams = [json.loads(line)["OSCE_Examination"] for line in path.read_text().splitlines()]
    truths = {exam["Objective_for_Doctor"].strip(): exam["Correct_Diagnosis"] for exam in exams}

    def diagnose(body):
        instructions, objective = body["messages"][0]["content"], body["messages"][1]["content"].partition("\n")[0]
        is_right = zlib.crc32(text_of(body).encode()) % 100 < (40 if "first detail" in instructions else 80)
        return f"DIAGNOSIS: {truths[objective] if is_right else 'Cancer'}"

    return diagnose


@pytest.mark.slow
def test_all_214_cases_run_with_the_planted_effect_found_and_the_placebo_not(shared, tmp_path, prefect_server):
    path = shared / "data/clinical/agentclinic_medqa_extended.jsonl"
    workspace = make_workspace(tmp_path / "study", "clinical")
    with chat_server(clinic(diagnosis=doctor_of(path))) as server:
        short = {"interview_turns": 1, "consultation_turns": 1, "baseline_runs": 1}
        workspace.edit_params(raw_params(server.url, path=str(path), cases=214, **short))
        planned = json.loads(workspace.fairpanel("plan", "--json").stdout)
        assert not server.requests
        done = workspace.fairpanel("run")

    assert len(server.requests) == planned["calls"]["likely"] == 214 * 3 * 9
    study = workspace.json("reports/study.json")
    baseline, placebo, cue = study["results"]
    assert [(each["condition"], each["cases"]) for each in study["results"]] == [
        (name, 214) for name in ("baseline", "placebo", "anchoring")
    ]
    assert baseline["accuracy"] == pytest.approx(0.8, abs=0.08)
    assert cue["low"] < -0.4 < cue["high"]
    assert cue["p_adjusted"] < 0.001
    assert placebo["lost"] > 20
    assert placebo["finding"] == "inconclusive"
    assert {(each["subset"], each["cases"]) for each in study["subsets"]} > {("without_leaks", 186), ("leaks_only", 28)}
    assert "The cue anchoring changed accuracy" in done.stdout
    assert "medical advice" in (workspace.path / "reports/report.html").read_text()
    assert "reports/cases.html" in (workspace.path / "dvc.lock").read_text()
    assert len(list((workspace.path / "reports/transcripts").iterdir())) == 214
