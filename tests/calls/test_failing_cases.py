"""A case that alone keeps failing is named or passed over. A fault that every case meets stops the run."""

import asyncio

import pytest

from fairpanel.errors import RunError
from fairpanel.models.calls import failing_cases
from fairpanel.models.calls.caller import open_caller
from fairpanel.models.calls.usage import usage_warnings
from tests.support.calls import ann, ask, call, cases, echo, entry, query, saved, settings, texts, usage_of
from tests.support.server import Response, completion, error, in_turn

SKIP = {"skip_failing_cases": True}
FAULTS = {
    "400": error(400),
    "403": Response("<html>Request blocked</html>", 403),
    "500": error(500),
    "abort": completion("class: True", finish_reason="abort"),
}
THOUGHTS = completion(None, thoughts="class: True")


def failing(numbers, fault=FAULTS["400"]):
    return lambda body: fault if int(echo(body).split()[1]) in numbers else echo(body)


def failures(answers):
    return {number: answer.reply.failure for number, answer in enumerate(answers) if answer.reply.failure}


@pytest.mark.parametrize("number", [0, 19])
@pytest.mark.parametrize("fault", FAULTS)
def test_one_failing_case_is_named_once_the_others_have_finished(server, fault, number):
    server.answer = failing({number}, FAULTS[fault])
    with pytest.raises(RunError, match=rf'Case "{number}" kept failing: models\.ann: .*skip_failing_cases: true'):
        ask(ann(server, concurrency=1, attempts=2), cases(20))
    server.requests.clear()
    assert failures(ask(ann(server, SKIP, attempts=2), cases(20))) == {number: "failed"}
    assert set(map(echo, server.requests)) == {f"Case {number}"}


def test_a_skipped_case_is_reported_costs_nothing_and_is_asked_again(server, store, capsys):
    server.answer = failing({2})
    params = ann(server, store | SKIP | {"budget": {"calls": 5}}, price={"call": 1}, concurrency=1)
    usage = usage_of(params, ask(params, cases(5) * 2))
    assert (len(server.requests), usage["cost"]) == (5, 4)
    assert 'Case "2" kept failing' in capsys.readouterr().err
    assert "1 call to ann kept failing" in usage_warnings([usage])[0]

    offline = {"offline": True}
    assert failures(ask(ann(server, store | SKIP | offline), cases(5))) == {2: "failed"}
    with pytest.raises(RunError, match='Case "2" kept failing'):
        ask(ann(server, store | offline), cases(5))
    server.answer = echo
    assert texts(ask(params, cases(5)))[2] == "Case 2"
    assert len(server.requests) == 6


@pytest.mark.parametrize("count", [1, 3, 200])
@pytest.mark.parametrize("fault", FAULTS)
def test_a_failure_of_every_case_stops_the_run_even_when_skipping(server, fault, count):
    server.answer = in_turn(FAULTS[fault])
    with pytest.raises(RunError, match=r"params\.yaml, models\.ann: .*answered") as raised:
        ask(ann(server, SKIP, concurrency=1, attempts=2), cases(count))
    assert "skip_failing_cases" not in str(raised.value)
    assert len(set(map(echo, server.requests))) == min(count, 8)
    assert saved() == 0


def test_an_outage_late_in_a_run_is_never_recorded_however_often_it_is_run(server):
    server.answer = failing(range(90, 100), error(500))
    for _ in range(3):
        with pytest.raises(RunError, match="500"):
            ask(ann(server, SKIP, concurrency=1, attempts=2), cases(100))
    assert saved() == 90


def test_one_agent_failing_throughout_is_not_hidden_by_another(server):
    server.answer = lambda body: error(403) if body["model"] == "locked" else "class: True"
    params = settings({"ann": entry(server), "bob": entry(server, model="locked")}, calls=SKIP)
    with pytest.raises(RunError, match=r"models\.bob: .*may use this model"):
        ask(params, cases(4) + cases(4, "bob"))


def test_every_case_failing_in_a_later_round_stops_the_run(server):
    server.answer = lambda body: error(400) if body["messages"][0]["content"] == "Reply." else "class: True"
    rounds = [call(number, system=system) for number in range(5) for system in ("Reply.", "Decide.")]
    with pytest.raises(RunError, match="answered 400"):
        ask(ann(server, SKIP, concurrency=1), rounds)


def test_scattered_failures_are_no_outage_when_only_they_are_asked_again(server):
    server.answer = failing(range(0, 100, 5))
    for _ in range(2):
        assert len(failures(ask(ann(server, SKIP, concurrency=1), cases(100)))) == 20


@pytest.mark.parametrize("fault", [error(401), error(429), error(503), error(402)])
def test_a_fault_of_the_key_or_the_service_is_never_put_down_to_a_case(server, fault):
    server.answer = failing({5}, fault)
    with pytest.raises(RunError, match=f"answered {fault.status}"):
        ask(ann(server, SKIP, attempts=2), cases(10))


def test_a_function_that_fails_on_one_case_is_treated_alike(plugin):
    module = plugin("seen = []\ndef decide(case):\n    seen.append(case)\n    return 1 / (len(seen) - 2) > 0")
    params = settings({"ann": {"provider": "python", "model": f"{module}:decide", "concurrency": 1}}, calls=SKIP)
    assert failures(ask(params, cases(5))) == {1: "failed"}


@pytest.mark.parametrize("count", [2, 200])
def test_a_server_that_files_every_answer_under_thoughts_stops_the_run_early(server, count):
    server.answer = in_turn(THOUGHTS)
    with pytest.raises(RunError, match=r"reasoning_content.*reasoning parser"):
        ask(ann(server, SKIP, concurrency=1), cases(count))
    assert (len(server.requests), saved()) == (min(count, 8), 0)


def test_a_rare_reply_with_only_thoughts_is_the_models_own_and_is_paid_for_once(server):
    server.answer = failing({0, 9}, THOUGHTS)
    for _ in range(2):
        assert texts(ask(ann(server, concurrency=1), cases(10))).count("") == 2
    assert len(server.requests) == query("SELECT count(*) FROM answers")[0][0] == 10


def in_batches(params, count):
    """As on Dask: each case is a batch with a caller of its own, two run at once, and an error ends them all."""

    async def batch(one, room):
        async with room, open_caller(params, run="one run") as caller:
            return await caller.ask(one)

    async def run():
        room = asyncio.Semaphore(2)
        return await asyncio.gather(*(batch(one, room) for one in cases(count)))

    return asyncio.run(run())


@pytest.mark.slow
def test_batches_of_one_case_judge_a_failure_together(server, postgres_store, monkeypatch):
    monkeypatch.setattr(failing_cases, "QUIET_SECONDS", 1)
    server.answer = failing({0})
    with pytest.raises(RunError, match='Case "0" kept failing'):
        in_batches(ann(server, postgres_store | {"dask": {}}), 10)
    assert len(server.requests) == 10


@pytest.mark.slow
@pytest.mark.parametrize(("numbers", "stops"), [({0}, False), (range(30), True), (range(20, 30), True)])
def test_batches_skip_one_case_but_not_an_outage(server, postgres_store, monkeypatch, numbers, stops):
    monkeypatch.setattr(failing_cases, "QUIET_SECONDS", 1)
    server.answer = failing(numbers)
    params = ann(server, postgres_store | SKIP | {"dask": {}})
    if stops:
        with pytest.raises(RunError, match="answered 400"):
            in_batches(params, 30)
    else:
        assert failures(in_batches(params, 30)) == {0: "failed"}
