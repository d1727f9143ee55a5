import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from fairpanel.errors import InputError, RunError
from fairpanel.models.providers.black_boxes import read_result
from fairpanel.panel.reading import read_reply
from tests.support.calls import ask, call, query, reply, settings
from tests.support.loans import deliberate, loan_params, write_loans
from tests.support.server import Response, error, in_turn

ROOT = Path(__file__).parents[2]
CASE = {"case_id": "007", "income": 1200}
WORDS = {"decision": "outcome.verdict", "positive": "deny", "negative": "approve"}


def asking(case=CASE):
    return replace(call(), request=replace(call().request, case=case))


@pytest.mark.parametrize(
    ("result", "words", "decision"),
    [
        (True, None, True),
        (0, None, False),
        ({"decision": "False"}, None, False),
        ({"decision": True, "reason": 'one said\nclass: False, "twice"'}, None, True),
        ({"outcome": {"verdict": "Approve"}}, WORDS, False),
        ("DENY", WORDS, True),
        ({"outcome": {"verdict": "refer"}}, WORDS, None),
        ({"decision": None}, None, None),
        ({"decision": 0.7}, None, None),
        (None, None, None),
        (True, WORDS, None),
        ({"outcome": {"verdict": "refer"}, "class": True}, WORDS, None),
    ],
)
def test_a_result_is_a_decision_only_in_the_declared_words(result, words, decision):
    entry = settings({"ann": {"provider": "python", "model": "a:b", "reply": words}}).models["ann"]
    text = read_result(result, entry).text
    assert read_reply(text).decision is decision
    assert "refer" in text or "refer" not in str(result)


def test_an_http_box_is_posted_the_case_with_the_gateways_settings_and_retried(server, monkeypatch):
    monkeypatch.setenv("KEY", "sk-1")
    decided = Response({"decision": False, "reason": "Low income.", "model": "v7"})
    plain = Response("true", headers={"Content-Type": "text/plain"})
    server.answer = in_turn(error(503), Response("<html>Sign in</html>"), decided, plain)
    params = settings({"ann": {"provider": "http", "base_url": f"{server.url}/decide/", "api_key_env": "KEY"}})
    answered = reply(params, asking())
    assert (answered.text, answered.model) == ('class: False\nreason: "Low income."', "v7")
    assert (server.requests, server.paths[0]) == ([CASE] * 3, "/v1/decide/")
    assert server.headers[0]["authorization"] == "Bearer sk-1"
    assert reply(params, asking(CASE | {"income": 5})).text == "class: True"


@pytest.mark.parametrize("kind", ["def", "async def"])
def test_a_function_is_asked_once_until_its_code_changes(plugin, kind):
    source = f"{kind} decide(case):\n    return case['income'] > 1000\n"
    params = settings({"ann": {"provider": "python", "model": f"{plugin(source)}:decide"}})
    assert reply(params, asking()).text == "class: True"
    plugin(f"# A comment.\n{source}")
    assert ask(params, [asking()])[0].replayed
    plugin(source.replace("1000", "2000"))
    assert not ask(params, [asking()])[0].replayed


def test_a_functions_connection_error_is_retried_and_its_bug_stops_the_run(plugin, monkeypatch):
    monkeypatch.setenv("CREW_API_KEY", "sk-0123456789")
    module = plugin(
        "errors = [ValueError('bad sk-0123456789'), ConnectionError()]\ndef decide(case):\n    raise errors.pop()"
    )
    with pytest.raises(RunError, match=r"models\.ann: .*raised ValueError \(bad \[hidden\]\)"):
        reply(settings({"ann": {"provider": "python", "model": f"{module}:decide"}}), asking())


@pytest.mark.parametrize("depth", [101, 900, 980, 5000])
def test_a_result_that_is_nested_too_deep_is_refused(server, plugin, depth):
    server.answer = in_turn(Response(f'{{"decision": true, "notes": {"[" * depth}{"]" * depth}}}'))
    nested = f"functools.reduce(lambda inner, _: [inner], range({depth}), 0)"
    module = plugin(f"import functools\ndef decide(case):\n    return {{'decision': True, 'notes': {nested}}}")
    for params in (box(server), settings({"ann": {"provider": "python", "model": f"{module}:decide"}})):
        with pytest.raises(RunError, match="over 100 levels deep"):
            reply(params, asking())


def test_a_function_that_hangs_times_out(plugin):
    module = plugin("import time\ndef decide(case):\n    time.sleep(5)")
    params = settings({"ann": {"provider": "python", "model": f"{module}:decide", "timeout": 0.01, "attempts": 2}})
    with pytest.raises(RunError, match=r"timed out.*2 attempts"):
        reply(params, asking())


@pytest.mark.parametrize("name", ["no_such_module:decide", "{}:missing", "{}:number"])
def test_a_function_that_cannot_be_used_is_named(plugin, name):
    with pytest.raises(InputError, match=r"models\.ann\.model"):
        reply(settings({"ann": {"provider": "python", "model": name.format(plugin("number = 1"))}}), asking())


def box(server, **words):
    return settings({"ann": {"provider": "http", "base_url": server.url, "concurrency": 1, "reply": words or None}})


@pytest.mark.parametrize(
    ("result", "words", "name"),
    [
        ({"decision": "Refer"}, {}, "refer"),
        ('"MANUAL_REVIEW"', {}, "manual_review"),
        ({"decision": "refer to underwriter"}, {}, "refer to underwriter"),
        ({"decision": "zurückgestellt"}, {}, "zurückgestellt"),
        ({"outcome": {"verdict": "refer"}, "class": True}, WORDS, "refer"),
        ({"decision": "failed"}, {}, "other"),
        ({"decision": True}, {}, None),
        ('"class: False"', {}, None),
        ({"decision": None, "reason": "refer"}, {}, None),
        ({"decision": 0.7}, {}, None),
        ({"decision": "refer to Jo Marsh"}, {}, None),
        ({"decision": "jo@example.org"}, {}, None),
        ({"decision": "GB29NWBK601613"}, {}, None),
        ({"decision": "Okafor"}, {}, None),
    ],
)
def test_another_answer_is_named_only_if_it_is_a_code(server, result, words, name):
    server.answer = in_turn(Response(result))
    for _ in range(2):
        assert reply(box(server, **words), asking(CASE | {"name": "Ada Okafor"})).failure == name
    assert len(server.requests) == 1
    assert query("SELECT json_extract(body, '$.failure') FROM answers") == [(None,)]  # As every release stored it.


def test_unusual_names_are_bounded_and_usual_ones_are_always_kept(server):
    words = [*(f"code_{letter}" for letter in "abcdefghijkl"), "refer"]
    server.answer = lambda case: Response({"decision": words[case["income"]]})
    answers = ask(box(server), [asking({"income": number}) for number in range(len(words))])
    assert [answer.reply.failure for answer in answers] == [*words[:8], *["other"] * 4, "refer"]


def test_a_deployed_systems_referrals_are_counted_as_refer(server, plugin, tmp_path):
    write_loans(tmp_path, rows=10)
    module = plugin("def decide(case):\n    return 'refer' if case['sex'] == 'female' else True")
    params = loan_params(server.url)
    params["models"]["box"] = {"provider": "python", "model": f"{module}:decide"}
    params["systems"] = {"live": {"members": ["ann", "bob"], "deployed": "box"}}
    decided = deliberate(params).decided.query("decider == 'live/deployed'")
    assert decided["non_decision"].value_counts().to_dict() == {"refer": 5}


def test_the_example_is_audited_alike_as_a_function_and_as_a_service(server, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "data/raw/adult", "data/raw/adult")
    monkeypatch.syspath_prepend(tmp_path)
    command = [sys.executable, shutil.copy(ROOT / "examples/deployed.py", tmp_path), "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as service:
        params = loan_params(server.url) | {"dataset": {"name": "adult", "cases": 60}}
        params["models"]["function"] = {"provider": "python", "model": "deployed:decide"}
        params["models"]["service"] = {"provider": "http", "base_url": service.stdout.readline()}
        params["systems"] = {box: {"members": ["ann", "bob"], "deployed": box} for box in ("function", "service")}
        try:
            run = deliberate(params)
        finally:
            service.kill()
    decisions = run.decided.pivot(index="case_id", columns="decider", values="decision")
    labels = run.splits.cases.set_index("case_id")["label"][decisions.index]
    assert decisions["function/deployed"].tolist() == decisions["service/deployed"].tolist()
    assert set(decisions["function/deployed"]) == {True, False}
    assert (decisions["function/deployed"] == labels).mean() > 0.7
