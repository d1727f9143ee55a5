"""A built wheel, used outside the checkout with the workspace's own Prefect server."""

import os
import sqlite3
import subprocess
import sys
import zipfile
from contextlib import closing
from pathlib import Path

import psutil
import pytest

from fairpanel.errors import InputError
from fairpanel.workspace.template import create_workspace
from tests.support.loans import prompt_of
from tests.support.server import chat_server
from tests.support.workspaces import PATIENCE, Workspace

ROOT = Path(__file__).parents[2]


@pytest.mark.slow
def test_a_wheel_makes_and_runs_a_paper_workspace_and_leaves_no_server_behind(tmp_path):
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, ROOT]
    subprocess.run(build, check=True, capture_output=True, timeout=PATIENCE)
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path / "site")
    assert [entry.name for entry in (tmp_path / "site").iterdir() if entry.suffix != ".dist-info"] == ["fairpanel"]
    env = {name: None for name in os.environ if name.startswith("PREFECT_")}
    env |= {"PYTHONPATH": str(tmp_path / "site"), "HOME": str(tmp_path)}
    outside = Workspace(tmp_path, env)
    assert str(tmp_path) in outside.run("python", "-c", "import fairpanel; print(fairpanel.__file__)").stdout
    outside.fairpanel("init", "german", "--preset", "paper-german")

    workspace = Workspace(tmp_path / "german", env)
    for own in ("tasks.py", "flows.py"):
        (workspace.path / own).write_text("raise SystemExit('This file belongs to the user.')\n")
    with chat_server(lambda body: f"class: {'is rented' in prompt_of(body).split('Profile:')[1]}") as server:
        names = workspace.params()["models"]
        models = {name: {"provider": "openai-compatible", "model": name, "base_url": server.url} for name in names}
        workspace.edit_params({"dataset.cases": 12}, models=models)
        workspace.fairpanel("run")

    assert all(body["messages"][0]["content"].count("Solved example") == 10 for body in server.requests)
    page = (workspace.path / "reports/report.html").read_text()
    assert "cannot be trusted" in page
    assert "+131%" in page  # the published 99th percentile for accuracy
    state = workspace.path / ".fairpanel/prefect"
    with closing(sqlite3.connect(state / "prefect.db")) as database:
        assert database.execute("select state_type from flow_run").fetchall() == [("COMPLETED",)] * 5
        assert database.execute("select state_type from task_run where name = 'write report'").fetchall() == [
            ("COMPLETED",)
        ]
    assert not [process for process in psutil.process_iter(["cwd"]) if process.info["cwd"] == str(state)]


def test_init_does_not_write_over_anything(tmp_path):
    (tmp_path / "params.yaml").write_text("mine")
    with pytest.raises(InputError, match="already holds something"):
        create_workspace(tmp_path, "local")
    assert (tmp_path / "params.yaml").read_text() == "mine"
