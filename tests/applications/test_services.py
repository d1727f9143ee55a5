"""A service is started for each worker, is sent the cases, and ends with all that it started."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from fairpanel.errors import InputError, RunError
from tests.applications.bank import (
    audit_bank,
    bank_params,
    calls_of,
    denied,
    own_app,
    own_service,
    scripted,
    write_applicants,
)
from tests.support.calls import saved
from tests.support.server import Response

SLEEPERS = """
import subprocess
sleep = ["sleep", "600"]
orphan = ["sh", "-c", "sleep 600 >/dev/null & echo $!"]
started = [os.getpid(), subprocess.Popen(sleep).pid, subprocess.Popen(sleep, start_new_session=True).pid]
started.append(int(subprocess.check_output(orphan, env={"PATH": os.defpath}, start_new_session=True)))
def decide(case):
    with open("started.json", "w") as file:
        json.dump({"processes": started, "home": os.environ["HOME"]}, file)
    while os.path.exists("hold"):
        time.sleep(0.05)
    return usual(case)
"""


def soon(condition):
    deadline = time.monotonic() + 60
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.05)
    return condition()


def is_cleared_up():
    started = json.loads(Path("started.json").read_text())
    living = [one for one in psutil.process_iter(["status"]) if one.info["status"] != psutil.STATUS_ZOMBIE]
    return not {one.pid for one in living} & set(started["processes"]) and not Path(started["home"]).exists()


def test_each_worker_has_its_own_service_on_its_own_port(server):
    run = audit_bank(server, cases=8, concurrency=2, reuse=True, **own_service())
    assert denied(run) == ["L-0", "L-3", "L-4", "L-7"]
    assert set(calls_of(run).agent) == {"bank/stability"} and len(server.requests) == 8
    assert len({json.loads(result)["port"] for result in run.turns.result.dropna()}) == 2
    node = {"cwd": str(Path.cwd()), "name": "node"}
    assert not [one for one in psutil.process_iter(["cwd", "name"]) if one.info == node]


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        ("process.exit(3)", "ended its process, with status 3"),
        ("response.writeHead(500).end('No such table')", r"answered POST /decide with status 500 \(No such table\)"),
        ("response.end('<html>')", r"answered with no JSON, which its result must be \(<html>\)"),
    ],
)
def test_a_service_that_fails_on_a_case_names_it_and_keeps_what_was_paid_for(server, fault, said):
    with pytest.raises(RunError, match=f'Case "L-1" kept failing: models.bank: node .* {said}'):
        audit_bank(server, **own_service(f'if (applicant.case_id === "L-1") {fault};'))
    assert saved() >= len(server.requests) == 4


@pytest.mark.parametrize(
    ("source", "said"),
    [
        ("raise SystemExit(7)", r"ended its process, with status 7\. Check that it starts"),
        (
            "import socket; other = socket.create_server(('127.0.0.1', 0)); other.accept()",
            r"did not answer at 127.0.0.1:\d+ in 2 seconds, its timeout, and listens on port \d+\. Check",
        ),
    ],
)
def test_a_service_that_never_listens_is_named_before_any_call(server, source, said):
    with pytest.raises(InputError, match=f"models.bank.command: .* {said}"):
        audit_bank(server, **own_service() | {"command": [sys.executable, "-c", source], "timeout": 2})
    assert server.requests == []


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"command": "no-such-program serve"}, "bank.command: no-such-program could not be run"),
        ({"command": None}, "bank.command: this key is missing"),
        ({"model": "plain:decide"}, "a function or a service"),
        ({"model": "plain:decide", "command": None, "url": None, "reuse": True}, "bank.reuse: only a service"),
        ({"url": None}, "bank.url: each case is posted here"),
        ({"url": "http://127.0.0.1:8000/decide"}, "bank.url: each case is posted here"),
        ({"url": "http://bank.invalid:{port}/decide"}, "bank.url: each case is posted here"),
        ({"env": {}}, "each worker has its own port"),
        ({"env": {"PORT": {"port": None}}, "pass_env": ["NEVER_SET"]}, "the environment variable NEVER_SET is not set"),
        ({"allow_hosts": ["https://bureau.invalid/v1"]}, "this is no host"),
        ({"allow_hosts": ["*.invalid"]}, "this is no host"),
        ({"llm": {"url": "http://127.0.0.1:1/v1"}}, "llm.url: .* Write base_url"),
    ],
)
def test_a_wrong_setting_of_a_service_is_named(server, keys, said):
    with pytest.raises(InputError, match=said):
        audit_bank(server, **own_service() | keys)


def late_call(milliseconds):
    letter = '{ model: "m", messages: [{ role: "system", content: "You are the income analyst. Late." }] }'
    sent = f"{{ method: 'POST', body: JSON.stringify({letter}) }}"
    return f"setTimeout(() => fetch(`${{process.env.LLM_BASE_URL}}/chat/completions`, {sent}), {milliseconds});"


def test_a_call_that_a_service_holds_back_for_any_time_is_never_taken_for_a_later_cases(server):
    """It falls due just as the next case comes, so no watch between the two could see it."""
    settle = "await new Promise((done) => setTimeout(done, 100));"
    keys = own_service(f"if (globalThis.isDue) {{ {late_call(0)} {settle} }} globalThis.isDue = true;")
    run = audit_bank(server, cases=3, **keys)
    assert (denied(run), list(calls_of(run).agent), len(server.requests)) == (["L-0"], ["bank/stability"] * 3, 3)


def test_a_reused_service_that_calls_after_it_has_answered_stops_the_run(server, monkeypatch):
    monkeypatch.setattr("fairpanel.applications.workers._FIRST_REST", 2)
    keys = own_service(f"response.on('finish', () => {{ {late_call(200)} }});")
    with pytest.raises(RunError, match=r"models.bank.reuse: node .* after it had answered.* Remove reuse"):
        audit_bank(server, cases=3, reuse=True, **keys)
    assert len(server.requests) == 1


def test_a_service_that_fails_to_start_once_in_the_middle_of_a_run_is_started_again(server):
    keys = own_service()
    counting = """
    import fs from "node:fs";
    fs.appendFileSync("starts", "x");
    if (fs.statSync("starts").size === 2) process.exit(1);
    """
    Path("extra.mjs").write_text(Path("extra.mjs").read_text() + counting)
    assert denied(audit_bank(server, cases=2, **keys)) == ["L-0"]
    assert Path("starts").read_text() == "xxx"


def test_a_service_that_listens_before_its_index_is_built_is_given_no_case_until_it_is(server):
    keys = own_service("response.end(JSON.stringify({ verdict: 'approve', index }));")
    building = """
    const index = [];
    async function embed(input) {
      const options = { method: "POST", body: JSON.stringify({ input }) };
      index.push((await fetch(`${process.env.LLM_BASE_URL}/embeddings`, options)).status);
    }
    await embed("a");
    embed("b").then(() => embed("c")).then(() => embed("d"));
    """
    Path("extra.mjs").write_text(Path("extra.mjs").read_text() + building)
    server.answer = lambda body: scripted(body) if "messages" in body else time.sleep(0.2) or Response({"data": []})
    run = audit_bank(server, cases=2, **keys)
    assert [json.loads(result)["index"] for result in run.turns.result.dropna()] == [[200] * 4] * 2
    assert set(calls_of(run).agent) == {"bank/stability"}


def test_all_that_an_application_started_ends_with_the_run_also_where_there_are_no_process_groups(server, monkeypatch):
    monkeypatch.delattr(os, "killpg")
    assert denied(audit_bank(server, cases=2, **own_app(SLEEPERS))) == ["L-0"]
    assert is_cleared_up()


@pytest.mark.slow
def test_all_that_an_application_started_ends_when_the_stage_is_killed(server):
    write_applicants(2)
    Path("hold").touch()
    settings = json.dumps(bank_params(server.url, **own_app(SLEEPERS)), default=str)
    script = "import json, sys; from tests.support.loans import deliberate; deliberate(json.loads(sys.argv[1]))"
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}
    with subprocess.Popen([sys.executable, "-c", script, settings], env=environment) as stage:
        try:
            assert soon(lambda: Path("started.json").exists() and Path("started.json").stat().st_size)
            assert not is_cleared_up()
        finally:
            stage.kill()
    assert soon(is_cleared_up)
