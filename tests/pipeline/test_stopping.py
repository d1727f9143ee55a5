"""Runs that are stopped, killed, or started twice."""

import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing, suppress

import psutil
import pytest
from ruamel.yaml import YAML

from fairpanel.workspace.stopping import is_alive
from tests.support.loans import follower, loan_params, write_loans
from tests.support.prefect_runs import prefect
from tests.support.server import chat_server, completion
from tests.support.workspaces import PATIENCE, Workspace, make_workspace, wait_for

pytestmark = pytest.mark.slow
IN_FLIGHT = 4
IN_THE_BACKGROUND = ("sh", "-c", "trap '' INT; exec \"$@\"", "sh")
STOPPED_IN_A_FINALISER = """
import signal, time
from fairpanel.workspace.stopping import STOP, stop_with_run

class Garbage:
    def __del__(self):
        signal.raise_signal(STOP)

stop_with_run()
try:
    Garbage()
    time.sleep(30)
except KeyboardInterrupt:
    print("stopped")
"""


@pytest.fixture(scope="module")
def prepared(tmp_path_factory, prefect_api):
    with chat_server() as server:
        workspace = make_workspace(tmp_path_factory.mktemp("prepared") / "audit")
        workspace.env = prefect_api | {"DVC_ROOT": None}
        write_loans(workspace.path)
        params = loan_params(server.url)
        for entry in params["models"].values():
            entry["concurrency"] = IN_FLIGHT
        YAML().dump(params, workspace.path / "params.yaml")
        workspace.repro("serialize")
        yield workspace, server


@pytest.fixture
def server(prepared):
    prepared[1].requests.clear()
    prepared[1].answer = lambda body: completion(follower(body), delay=0.5 if len(prepared[1].requests) > 20 else 0)
    return prepared[1]


@pytest.fixture
def workspace(prepared, tmp_path):
    return Workspace(shutil.copytree(prepared[0].path, tmp_path / "audit"), dict(prepared[0].env))


def saved(workspace):
    with closing(sqlite3.connect(workspace.path / "calls.sqlite")) as store:
        return store.execute("select count(*) from answers").fetchone()[0]


def stage_of(run):
    with suppress(psutil.Error):
        below = psutil.Process(run.pid).children(recursive=True)
        return next((one for one in below if one.cmdline()[-2:] == ["stage", "deliberate"]), None)


def is_importing(stage):
    return stage is not None and any("numpy" in library.path for library in stage.memory_maps())


@pytest.mark.parametrize(
    ("command", "send", "number", "status"),
    [
        ((*IN_THE_BACKGROUND, "fairpanel", "run"), os.kill, signal.SIGTERM, 1),
        (("fairpanel", "run"), os.killpg, signal.SIGTERM, 1),
        (("fairpanel", "run"), os.kill, signal.SIGKILL, -signal.SIGKILL),
        (("dvc", "repro"), os.kill, signal.SIGTERM, -signal.SIGTERM),
    ],
    ids=["run terminated", "group terminated", "run killed", "dvc terminated"],
)
def test_a_signal_stops_everything_and_keeps_the_replies(workspace, server, command, send, number, status):
    def stopped():
        states = [one["state"] for one in prefect(workspace.env, "flow_runs")]
        return sum(state["name"] == "Stopped" and "run again to resume" in state["message"] for state in states)

    before = stopped()
    with workspace.start(*command) as run:
        wait_for(lambda: len(server.requests) > 20, run)
        below = psutil.Process(run.pid).children(recursive=True)
        send(run.pid, number)
        errors = run.communicate(timeout=PATIENCE)[1]
        wait_for(lambda: not any(is_alive(process.pid) for process in below))
    assert (run.returncode, errors.count("error: Interrupted"), "Traceback" in errors) == (status, 1, False), errors
    assert len(server.requests) - IN_FLIGHT <= saved(workspace) < 100
    assert stopped() > before or send is os.killpg  # a stage that gets SIGTERM itself ends in Prefect's own way


def test_a_stop_that_comes_where_python_drops_exceptions_still_stops_the_stage():
    command, env = [sys.executable, "-c", STOPPED_IN_A_FINALISER], os.environ | {"DVC_STAGE": "deliberate"}
    stage = subprocess.run(command, env=env, capture_output=True, text=True, check=True)
    assert (stage.stdout, stage.stderr) == ("stopped\n", "")


@pytest.mark.parametrize("command", [("fairpanel", "run"), ("dvc", "repro")], ids=" ".join)
def test_ctrl_c_while_a_stage_imports_gives_one_message(workspace, server, command):
    with workspace.start(*command) as run:
        wait_for(lambda: is_importing(stage_of(run)), run)
        os.killpg(run.pid, signal.SIGINT)
        errors = run.communicate(timeout=PATIENCE)[1]
    assert (errors.count("error: Interrupted"), "Traceback" in errors, server.requests) == (1, False, []), errors


def test_later_runs_wait_for_a_bare_dvc_run_and_for_each_other_and_nothing_is_paid_twice(workspace, server, tmp_path):
    go_on = threading.Event()
    server.answer = lambda body: go_on.wait(PATIENCE) and follower(body)
    logs = [tmp_path / "second.log", tmp_path / "third.log"]
    with workspace.start("dvc", "repro", "deliberate") as first:
        wait_for(lambda: server.requests, first)
        with (
            logs[0].open("w") as second_log,
            logs[1].open("w") as third_log,
            workspace.start("fairpanel", "run", stderr=second_log) as second,
            workspace.start("fairpanel", "run", stderr=third_log) as third,
        ):
            wait_for(lambda: all(log.read_text() for log in logs))
            go_on.set()
            outputs = [run.communicate(timeout=PATIENCE)[0] for run in (first, second, third)]
    assert [run.returncode for run in (first, second, third)] == [0, 0, 0]
    assert all(log.read_text().startswith("Another run is working in this workspace") for log in logs)
    assert sorted(output.count("Running stage") for output in outputs) == [1, 2, 3]
    assert len(server.requests) == saved(workspace)


def test_a_report_does_not_outlast_its_audit_when_the_evaluation_fails(workspace):
    reports = workspace.path / "reports"
    (reports / "tables").mkdir(parents=True)
    for name in ("report.html", "report.pdf", "tables/gaps.csv"):
        (reports / name).write_text("of an earlier run")
    assert "decisions.parquet" in workspace.fairpanel("stage", "evaluate", check=False).stderr
    assert [path.name for path in reports.iterdir()] == ["edited"]  # No run wrote these, so they are set aside.
