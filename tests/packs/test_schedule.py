import json
import os
import shutil
import signal
import sys
import time
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from fairpanel.packs.freshness import freshness
from fairpanel.packs.verification import verify_pack
from tests.packs.making import Files, talker, write_applicants
from tests.safety.looking import is_private
from tests.support.loans import loan_params
from tests.support.prefect_runs import prefect_client
from tests.support.server import chat_server
from tests.support.workspaces import PATIENCE, make_workspace, wait_for

EXAMPLE = Path(__file__).parents[2] / "examples/schedule.py"


@pytest.mark.slow
def test_each_scheduled_run_audits_under_a_new_replicate_and_files_a_pack(prefect_server, log_pack, tmp_path, capfd):
    workspace, packs = make_workspace(tmp_path / f"loans-{time.time_ns()}"), tmp_path / "packs"
    write_applicants(workspace.path)
    packs.mkdir()
    shutil.copy(log_pack, packs / "2000-01-01.zip")
    daily = f"0 {(time.gmtime().tm_hour + 12) % 24} * * *"  # never due while this runs
    command = [sys.executable, EXAMPLE, workspace.path, "--packs", packs, "--cron", daily]
    workspace.env["PREFECT_RUNNER_POLL_FREQUENCY"] = "1"
    with (
        chat_server(talker) as server,
        prefect_client(os.environ) as api,
        workspace.start(*command, cwd=tmp_path, stdout=None, stderr=None) as serving,
    ):

        def scheduled():
            due = {"state": {"type": {"any_": ["SCHEDULED"]}}}
            asked = {"deployments": {"name": {"any_": [workspace.path.name]}}, "flow_runs": due}
            return api.post("/flow_runs/filter", json=asked).json()

        def run_the_next_one_now():
            run = wait_for(scheduled, serving, pause=0.5)[0]["id"]
            now = {"type": "SCHEDULED", "state_details": {"scheduled_time": "2000-01-01T00:00:00Z"}}
            api.post(f"/flow_runs/{run}/set_state", json={"state": now, "force": True}).raise_for_status()
            wait_for(lambda: api.get(f"/flow_runs/{run}").json()["end_time"], serving, pause=0.5)
            state = api.get(f"/flow_runs/{run}").json()["state"]
            return state, YAML().load(workspace.path / "params.yaml")["replicate"]

        try:
            YAML().dump(loan_params(server.url, ("ann", "bob"), ["memory"], cases=12), workspace.path / "params.yaml")
            state, first = run_the_next_one_now()
            assert (state["type"], "gate ended with status 4" in state["message"]) == ("FAILED", True), state["message"]
            assert freshness(workspace.path).changed == []
            check_edits_are_noticed(workspace.path, packs / f"{first}.zip", tmp_path)

            (workspace.path / "data/raw/loans.csv").unlink()
            state, second = run_the_next_one_now()
            logged = api.post("/logs/filter", json={"sort": "TIMESTAMP_DESC"}).text
        finally:
            serving.send_signal(signal.SIGINT)
            serving.wait(PATIENCE)

    assert (state["type"], "run ended with status" in state["message"], second != first) == ("FAILED", True, True)
    assert "loans.csv does not exist" in capfd.readouterr().err
    assert ("Digest:" in logged, "flipped" in logged, "loans.csv does not exist" in logged) == (True, False, False)
    assert is_private(packs / f"{first}.comparison.json")
    run = Files.of(packs / f"{first}.zip").json("run.json")
    assert (run["params"]["replicate"], sum(agent["calls"] for agent in run["usage"])) == (first, len(server.requests))
    assert json.loads((packs / f"{first}.comparison.json").read_text())["old"]["path"].endswith("2000-01-01.zip")
    assert not (packs / f"{second}.zip").exists()
    assert "replicate has changed in params.yaml" in freshness(workspace.path).changed


def check_edits_are_noticed(folder, pack, scratch):
    """Only a real run has DVC hashes. They cover what no figure depends on, such as a feature."""
    files = Files.of(pack).from_other_software(code="older")
    files.edit_rows("cases.parquet", lambda rows: rows[0].update(income=1))
    (difference,) = verify_pack(files.write(scratch / "forged.zip")).differences
    assert difference.startswith("cases.parquet: it is not the file that the run wrote")
    for name, reason in (("data/raw/loans.csv", "the data file"), ("data/lineup.json", "data/lineup.json")):
        content = (folder / name).read_bytes()
        (folder / name).write_bytes(content + b"\n")
        assert freshness(folder).changed[0].startswith(f"{reason} has changed")
        (folder / name).write_bytes(content)
