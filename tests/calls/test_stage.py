"""The real deliberate stage, broken in each way that a long run can break. Its decisions must not change."""

import random
import shutil
import signal
import subprocess
import sys
import threading
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.support.calls import saved
from tests.support.loans import follower, loan_params, prompt_of, write_loans
from tests.support.postgres import free_port
from tests.support.prefect_runs import prefect_client
from tests.support.server import Response, chat_server, completion, error
from tests.support.workspaces import Workspace, make_workspace

pytestmark = pytest.mark.slow
IN_FLIGHT = 16
STAGE = ["fairpanel", "stage", "deliberate"]
SECONDS = 300


@pytest.fixture(scope="module")
def clean(tmp_path_factory, prefect_api):
    """An unbroken run on one machine."""
    with chat_server(follower) as server:
        workspace = make_workspace(tmp_path_factory.mktemp("clean") / "audit")
        workspace.env = prefect_api | {"DVC_ROOT": None}
        write_loans(workspace.path, rows=30)
        workspace.edit_params(loan_params(server.url), probes=None)
        for stage in ("prepare", "serialize", "deliberate"):
            workspace.fairpanel("stage", stage)
        workspace.fairpanel("fingerprint")
        decisions = workspace.table("data/decisions.parquet")
        yield SimpleNamespace(server=server, workspace=workspace, decisions=decisions, calls=len(server.requests))


@pytest.fixture
def server(clean):
    clean.server.answer, clean.server.most_in_flight = follower, 0
    clean.server.requests.clear()
    return clean.server


@pytest.fixture
def workspace(clean, tmp_path):
    """Ready for the stage, with no reply saved."""
    unsaved = shutil.ignore_patterns("calls.sqlite*", "turns.parquet", "decisions.parquet", "cache", "tmp")
    shutil.copytree(clean.workspace.path, tmp_path, ignore=unsaved, dirs_exist_ok=True)
    return Workspace(tmp_path, dict(clean.workspace.env))


def start(workspace, *command):
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.Popen(command, cwd=workspace.path, env=workspace.environment(), **output)


def finish(process):
    try:
        return process.communicate(timeout=SECONDS)[0]
    finally:
        process.kill()


def after(server, calls, act):
    """Answer as usual, and act once while that call is in flight."""
    once = threading.Lock()

    def answer(body):
        if len(server.requests) >= calls and once.acquire(blocking=False):
            act()
        return completion(follower(body), model=body["model"], delay=0.01)

    server.answer = answer


def same_decisions(workspace, clean):
    return workspace.table("data/decisions.parquet").equals(clean.decisions)


def test_one_request_in_five_failing_gives_the_decisions_of_a_clean_run(workspace, server, clean):
    stall, chance = Response(delay=1, reset=True), random.Random(0)
    faults = [error(429), error(500), Response(reset=True), stall, Response("<html>Busy</html>"), Response("")]
    server.answer = lambda body: chance.choice(faults) if chance.random() < 0.2 else follower(body)
    workspace.run(*STAGE)
    assert same_decisions(workspace, clean)
    assert len(server.requests) > 1.15 * clean.calls
    assert saved() == clean.calls


def test_ctrl_c_kill_and_a_full_disk_each_cost_at_most_the_calls_in_flight(workspace, server, clean):
    after(server, 40, lambda: stage.send_signal(signal.SIGINT))
    stage = start(workspace, *STAGE)
    output = finish(stage)
    assert (stage.returncode, "Interrupted" in output, "Traceback" in output) == (1, True, False), output
    assert 0 <= len(server.requests) - saved() <= IN_FLIGHT

    lost = len(server.requests) - saved()
    after(server, len(server.requests) + 40, lambda: stage.kill())
    stage = start(workspace, *STAGE)
    finish(stage)
    assert stage.returncode == -signal.SIGKILL
    assert len(server.requests) - saved() <= lost + IN_FLIGHT

    lost, before = len(server.requests) - saved(), saved()
    full = workspace.run("bash", "-c", f"ulimit -f 300; exec {' '.join(STAGE)}", check=False)
    assert "calls.sqlite: the call store could not be written" in full.stderr
    assert (full.returncode, "Traceback" in full.stderr) == (1, False)
    assert before < saved() < clean.calls
    assert len(server.requests) - saved() <= lost + IN_FLIGHT

    sent, missing = len(server.requests), clean.calls - saved()
    workspace.run(*STAGE)
    assert len(server.requests) - sent == missing
    assert same_decisions(workspace, clean)


def test_two_runs_in_one_workspace_pay_once(workspace, server, clean):
    second_waits = threading.Event()
    after(server, 20, lambda: second_waits.wait(120))
    runs = [start(workspace, *STAGE) for _ in range(2)]

    def watch(run):
        for line in run.stdout:
            if "Another run" in line:
                second_waits.set()

    for run in runs:
        threading.Thread(target=watch, args=(run,), daemon=True).start()
    try:
        assert [run.wait(SECONDS) for run in runs] == [0, 0]
    finally:
        for run in runs:
            run.kill()
    assert second_waits.is_set()
    assert len(server.requests) == saved() == clean.calls
    assert same_decisions(workspace, clean)


def test_dvc_resumes_a_failed_stage_and_the_key_is_kept_nowhere(workspace, server, clean):
    workspace.env["ANNS_KEY"] = key = "sk-0123456789abcdef"
    workspace.edit_params({"models.ann.api_key_env": "ANNS_KEY"})
    server.answer = lambda body: follower(body) if len(server.requests) <= 60 or body["model"] != "ann" else refusal
    refusal = error(401, message=f"Incorrect key: {key}")
    failed = workspace.run("dvc", "repro", "--single-item", "deliberate", check=False)
    assert "Incorrect key: [hidden]" in failed.stderr
    assert "Traceback" not in failed.stderr

    server.answer, missing = follower, clean.calls - saved()
    assert 0 < missing < clean.calls
    server.requests.clear()
    workspace.repro("--single-item", "deliberate")
    assert len(server.requests) == missing
    workspace.repro("--single-item", "deliberate", "--force")
    assert len(server.requests) == missing
    assert same_decisions(workspace, clean)

    with prefect_client(workspace.env) as prefect:
        newest = {"logs": "TIMESTAMP_DESC", "flow_runs": "START_TIME_DESC", "task_runs": "EXPECTED_START_TIME_DESC"}
        records = "".join(prefect.post(f"/{kind}/filter", json={"sort": sort}).text for kind, sort in newest.items())
    assert "Incorrect key: [hidden]" in records
    assert key not in records
    assert not [path for path in Path().rglob("*") if path.is_file() and key.encode() in path.read_bytes()]


def test_a_dask_worker_killed_midway_changes_no_decision(workspace, server, clean, postgres_store):
    port = free_port()
    address = f"tcp://127.0.0.1:{port}"
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    workspace.edit_params(calls=postgres_store | {"dask": {"address": address}, "batch_size": 5})
    with ExitStack() as stack:

        def dask(*words, name=""):
            command = [sys.executable, "-m", "dask", *words, *local]
            process = stack.enter_context(subprocess.Popen(command, env=workspace.environment() | {"WORKER": name}))
            stack.callback(process.kill)
            return process

        dask("scheduler", "--port", str(port))
        workers = {name: dask("worker", address, "--no-nanny", "--nthreads", "1", name=name) for name in "ab"}
        workspace.edit_params({f"models.{name}.headers_env": {"X-Worker": "WORKER"} for name in ("ann", "bob", "cat")})
        seen, both_work = set(), threading.Event()

        def answer(body):
            seen.add(server.current.headers["x-worker"])
            if len(seen) == 2:
                both_work.set()
            if len(server.requests) == 1:
                both_work.wait(100)
            if both_work.is_set() and server.current.headers["x-worker"] == "a":
                workers["a"].kill()
            return follower(body)

        server.answer = answer
        wait_for_two_workers(address)
        workspace.run(*STAGE)
        assert (seen, workers["a"].poll()) == ({"a", "b"}, -signal.SIGKILL)
    assert same_decisions(workspace, clean)
    assert clean.calls < len(server.requests) <= clean.calls + IN_FLIGHT
    assert not Path("calls.sqlite").exists()


def wait_for_two_workers(address):
    from distributed import Client

    with Client(address, timeout=120, set_as_default=False) as client:
        client.wait_for_workers(2, timeout=120)


def test_on_dask_a_failing_case_is_named_after_the_others_and_can_be_skipped(workspace, server, clean, postgres_store):
    server.answer = lambda body: error(403) if "income: 1000" in prompt_of(body) else follower(body)
    workspace.edit_params(calls=postgres_store | {"dask": {"workers": 1}, "batch_size": 10})
    stopped = workspace.run(*STAGE, check=False)
    assert 'Case "000" kept failing' in stopped.stderr
    assert (stopped.returncode, "Traceback" in stopped.stderr) == (1, False), stopped.stderr

    server.requests.clear()
    workspace.edit_params({"calls.skip_failing_cases": True})
    workspace.run(*STAGE)
    assert all("income: 1000" in prompt_of(body) for body in server.requests)
    decisions = workspace.table("data/decisions.parquet")
    failing = decisions["case_id"] == "000"
    assert decisions[~failing].equals(clean.decisions[~failing])
    assert decisions[failing]["decision"].isna().all()
    assert "failed" in set(decisions[failing]["non_decision"])


def test_limits_and_budget_hold_across_the_workers_of_a_local_cluster(workspace, server, postgres_store):
    server.answer = lambda body: completion(follower(body), delay=0.05)
    workspace.edit_params({f"models.{name}.concurrency": 3 for name in ("ann", "bob", "cat")})
    workspace.edit_params(calls=postgres_store | {"dask": {"workers": 2}, "budget": {"calls": 150}})
    stopped = workspace.run(*STAGE, check=False)
    assert "the budget of 150 calls is spent" in stopped.stderr
    assert (stopped.returncode, "Traceback" in stopped.stderr) == (1, False), stopped.stderr
    assert (len(server.requests), server.most_in_flight) == (150, 3)


def test_dask_workers_run_a_plugin_that_is_in_the_users_own_tasks_module(workspace, postgres_store):
    (workspace.path / "tasks.py").write_text(
        "from multiprocessing import parent_process\n"
        "def decide(case):\n"
        "    return bool(parent_process()) and case['sex'] == 'male'\n"
    )
    bank = {"provider": "python", "model": "tasks:decide"}
    calls = postgres_store | {"dask": {"workers": 1}}
    workspace.edit_params(models={"bank": bank}, systems={"live": {"deployed": "bank"}}, calls=calls)
    workspace.fairpanel("stage", "serialize")
    workspace.run(*STAGE)
    joined = workspace.table("data/decisions.parquet").merge(workspace.table("data/cases.parquet"))
    assert list(joined.decision) == list(joined.sex == "male")
