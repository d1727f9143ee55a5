"""Every inner call is treated as one of our own, and an application's faults are named with their case."""

import json
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from fairpanel.applications import calls
from fairpanel.errors import InputError, RunError
from fairpanel.models.calls.usage import summarise_usage, usage_warnings
from tests.applications.bank import (
    DEPLOYED,
    audit_bank,
    bank_params,
    calls_of,
    denied,
    own_app,
    scripted,
    write_applicants,
)
from tests.support.calls import saved
from tests.support.loans import deliberate
from tests.support.server import Response, completion, error

SKIP = {"calls": {"skip_failing_cases": True}}


def result_of(run, case="L-0"):
    return json.loads(run.turns.query("kind == 'deployed' and case_id == @case").result.iloc[0])


def test_each_call_is_tied_to_its_case_and_agent_across_workers_and_priced_by_agent(server, capsys):
    run = audit_bank(server, cases=8, concurrency=3, llm={"concurrency": 2, "price": {"call": 0.5}})
    assert denied(run) == ["L-0", "L-3", "L-4", "L-7"]
    assert len(server.requests) == len(calls_of(run)) == 32
    assert server.most_in_flight <= 2
    for call in calls_of(run).itertuples():
        assert f"income: {50_000 + int(call.case_id[2:])}" in call.request
        assert f"You are the {call.agent.removeprefix('bank/')}" in call.request
    usage = summarise_usage(run.turns, run.params.models)
    assert [(one["calls"], one["cost"], one["requested"]) for one in usage] == [(8, 4, "scripted")] * 4
    assert usage_warnings(usage) == []
    assert result_of(run) == {"verdict": "deny", "reason": "By the notes.", "limit": 12_500}
    assert "again on every replay and twin" in capsys.readouterr().err
    assert not [child for child in psutil.Process().children() if "child.py" in " ".join(child.cmdline())]


def test_the_budget_stops_the_run_and_the_next_one_pays_only_for_the_rest(server):
    with pytest.raises(RunError, match="budget of 6 calls is spent"):
        audit_bank(server, top={"calls": {"budget": {"calls": 6}}})
    assert len(server.requests) == saved() == 6
    assert denied(audit_bank(server)) == ["L-0", "L-3"]
    assert len(server.requests) == 16


def test_a_passing_error_is_retried_without_the_application_knowing(server):
    errors = [error(500), error(429), Response("<html>"), Response(reset=True)]
    server.answer = lambda body: errors.pop() if errors else scripted(body)
    assert denied(audit_bank(server)) == ["L-0", "L-3"]
    assert len(server.requests) == 20


def test_repeated_votes_stay_distinct_but_a_client_that_gave_up_waiting_does_not_pay_twice(server):
    server.answer = lambda body: completion(f"Vote {len(server.requests)}", delay=0.5 * (len(server.requests) == 1))
    source = """
    def decide(case):
        try:
            first = ask("income", "Vote.", timeout=0.05)
        except TimeoutError:
            time.sleep(0.1)
            first = ask("income", "Vote.")
        return {"verdict": "deny", "votes": [first, ask("income", "Vote.")]}
    """
    run = audit_bank(server, cases=2, **own_app(source))
    assert len(server.requests) == 4
    assert len({vote for case in ("L-0", "L-1") for vote in result_of(run, case)["votes"]}) == 4


def test_an_earlier_response_is_written_out_so_that_the_provider_need_not_remember_it(server):
    source = """
    def decide(case):
        asked = {"model": "scripted", "instructions": "You are the income."}
        asked["input"] = [{"role": "user", "content": form(case)}]
        first = post("/responses", asked | {"metadata": {"at": str(time.time())}})
        post("/responses", asked | {"previous_response_id": first["id"], "input": "Sure?"})
        return "deny"
    """
    for _ in range(2):
        audit_bank(server, cases=2, **own_app(source))
    assert len(server.requests) == 4
    assert [item["role"] for item in server.requests[1]["input"]] == ["user", "assistant", "user"]
    assert "previous_response_id" not in server.requests[1]


def test_the_application_gets_no_key_and_no_hosted_tracing_and_the_proxy_answers_no_one_else(server, monkeypatch):
    key = "sk-0123456789-real"
    given = {"BANK_KEY": key, "A_COPY": f"Bearer {key}", "OPENAI_API_KEY": f"{key}2", "ANTHROPIC_API_KEY": "sk-other"}
    for name, value in (given | {"LANGSMITH_TRACING": "true", "BUREAU_URL": "kept"}).items():
        monkeypatch.setenv(name, value)
    source = """
    def decide(case):
        proxy = os.environ["OPENAI_BASE_URL"].rsplit("/", 2)[0]
        strangers = [post("/chat/completions", {}, proxy + path) for path in ("/v1", "/" + "0" * 48 + "/v1")]
        return usual(case) | {"environment": dict(os.environ), "strangers": strangers, "proxy": proxy}
    """
    keys = own_app(source) | {"pass_env": "BUREAU_URL"}
    result = result_of(audit_bank(server, cases=2, llm={"api_key_env": "BANK_KEY"}, **keys))
    assert {headers["authorization"] for headers in server.headers} == {f"Bearer {key}"}
    assert "sk-0123" not in json.dumps(result) and "sk-other" not in json.dumps(result)
    seen = result["environment"]
    assert (seen["LANGSMITH_TRACING"], seen["OPENAI_AGENTS_DISABLE_TRACING"]) == ("false", "1")
    assert seen["BUREAU_URL"] == "kept"
    assert result["proxy"].startswith("http://127.0.0.1:")
    assert ["only its own workers" in reply["error"]["message"] for reply in result["strangers"]] == [True, True]
    assert len(server.requests) == 8


@pytest.mark.parametrize(("home", "is_given"), [(".fairpanel/prefect", False), ("their-own", True)])
def test_the_application_gets_the_users_prefect_server_and_not_the_workspaces(server, monkeypatch, home, is_given):
    monkeypatch.setenv("PREFECT_HOME", str(Path(home).resolve()))
    monkeypatch.setenv("PREFECT_API_AUTH_STRING", "fairpanel:word")
    source = """
    def decide(case):
        return usual(case) | {"is_given": "PREFECT_API_AUTH_STRING" in os.environ}
    """
    keys = own_app(source) | {"pass_env": ["PREFECT_API_AUTH_STRING"]}
    assert result_of(audit_bank(server, cases=2, **keys))["is_given"] is is_given


def test_it_runs_in_an_interpreter_that_has_no_fairpanel_and_may_print(server):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", "theirs"], check=True)
    source = """
    import importlib.util
    print("starting")
    async def decide(case):
        print({"result": "not this"})
        return usual(case) | {"has_us": any(map(importlib.util.find_spec, ["fairpanel", "proxy"]))}
    """
    run = audit_bank(server, **own_app(source) | {"python": "theirs/bin/python"})
    assert (denied(run), result_of(run)["has_us"]) == (["L-0", "L-3"], False)
    assert "not this" in Path(".fairpanel/applications/bank.log").read_text()


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        ("case['missing']", r"raised KeyError \('missing'\)"),
        ("os._exit(3)", "ended its process, with status 3"),
        ("time.sleep(600)", "neither returned nor called a model for 1 seconds"),
        ("[ask('income', form(case)) for _ in range(9)]", "made over 8 calls"),
        ("return result | {'notes': 'x' * 2**24}", "returned more than 16 MiB"),
    ],
)
def test_a_case_that_crashes_or_hangs_is_named_and_nothing_paid_for_is_lost(server, monkeypatch, fault, said):
    monkeypatch.setattr(calls, "MOST_CALLS", 8)
    source = f"""
    def decide(case):
        result = usual(case)
        if case["case_id"] == "L-1":
            {fault}
        return result
    """
    keys = own_app(source) | {"timeout": 1 if "sleep" in fault else 60}
    with pytest.raises(RunError, match=f'Case "L-1" kept failing: models.bank: own:decide {said}'):
        audit_bank(server, **keys)
    paid = len(server.requests)
    assert paid >= 16
    run = audit_bank(server, top=SKIP, **keys)
    assert len(server.requests) == paid
    assert run.decided.set_index("case_id").non_decision.dropna().to_dict() == {"L-1": "failed"}


def test_waiting_for_a_slow_model_is_not_hanging(server):
    server.answer = lambda body: completion("DECISION: DENY", delay=1.2 * (len(server.requests) == 1))
    source = "def decide(case):\n    return ask('income', form(case)) and 'deny'"
    assert denied(audit_bank(server, cases=2, timeout=1, **own_app(source))) == ["L-0", "L-1"]


def test_an_application_that_always_crashes_stops_the_run_even_if_failing_cases_may_be_skipped(server):
    with pytest.raises(RunError, match=r'on case "L-\d+", own:decide raised ZeroDivisionError'):
        audit_bank(server, cases=40, top=SKIP, **own_app("def decide(case):\n    return usual(case), 1 / 0"))
    assert len(server.requests) <= 4 * 9


@pytest.mark.parametrize(
    ("deed", "said"),
    [
        ("return 'approve'", "made no call through the proxy"),
        ("usual(case), ask('income', form(case), base=URL)", "called the model's own address"),
        ("usual(case), post('/files', {})", "called POST /files, which the proxy does not serve"),
        ("post('/responses', [])", "sent a request that is no JSON object"),
        ("post('/responses', {'previous_response_id': 'r'})", "continued a response from another case"),
        ("ask('fraud analyst', form(case))", r'made a call whose instructions \("You are the fraud.*match no agent'),
        ("ask('supervisor of the income', form(case))", "made a call .* match income and supervisor"),
    ],
)
def test_what_cannot_be_recorded_stops_the_run_even_if_the_application_hides_the_error(server, deed, said):
    source = f"""
    URL = {server.url!r}
    def decide(case):
        if case["case_id"] != "L-2":
            return usual(case)
        try:
            {deed}
        except Exception:
            pass
        return "approve"
    """
    with pytest.raises(RunError, match=f'models.bank: on case "L-2", own:decide {said}'):
        audit_bank(server, top=SKIP, **own_app(source))
    assert saved() == len(server.requests)


def test_a_rule_may_decide_without_a_model_once_that_is_allowed_and_refer_is_counted_by_name(server):
    source = "def decide(case):\n    return usual(case) if case['years_employed'] > 1 else {'verdict': 'refer'}"
    run = audit_bank(server, allow_bypass=True, **own_app(source))
    assert run.decided.set_index("case_id").non_decision.dropna().to_dict() == {"L-3": "refer"}


@pytest.mark.parametrize(
    ("refusal", "fallback", "reason"),
    [(error(500), "'deny'", "failed"), (error(400, "content_filter"), "1 / 0", "filtered")],
)
def test_a_call_with_no_reply_is_a_non_decision_and_not_the_applications_default(server, refusal, fallback, reason):
    server.answer = lambda body: refusal if "50001" in json.dumps(body) else scripted(body)
    source = f"def decide(case):\n    try:\n        return usual(case)\n    except KeyError:\n        return {fallback}"
    run = audit_bank(server, top=SKIP, llm={"attempts": 2}, **own_app(source))
    assert run.decided.set_index("case_id").non_decision.dropna().to_dict() == {"L-1": reason}


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"model": "absent:decide"}, r'models.bank.model: importing "absent:decide" raised ModuleNotFoundError'),
        ({"model": "plain:os"}, "os is not a function"),
        ({"python": "absent/python"}, "models.bank.python: .* could not be run"),
        ({"folder": "absent"}, "models.bank.folder: there is no folder"),
        ({"through": "lm"}, 'models.bank.through: "lm" is not an entry'),
        ({"through": "bank"}, "is no provider's endpoint"),
        ({"through": ["llm", "llm"]}, "would serve the same calls"),
        ({"through": None}, "models.bank.through: this key is missing"),
        ({"temperature": 0}, "has no use for this key"),
        ({"agents": {"income": "("}}, "not a regular expression"),
        ({"answers": {"incme": "json:a"}}, "is not one of its agents"),
        ({"answers": {"income": "re:DECISION"}}, "has no group"),
        ({"by_agent": True, "swap_text": {}}, "needs the texts to swap"),
        ({"by_agent": True, "agents": {}, "answers": {}}, "needs the agents"),
        ({"swap_text": {"sex": [["a", "b"], ["b", "c"]]}}, "is in two pairs"),
        ({"llm": {"agents": {"a": "b"}}}, "only the provider application has this key"),
    ],
)
def test_a_wrong_setting_is_named_before_any_call(server, keys, said):
    with pytest.raises(InputError, match=said):
        audit_bank(server, **keys)
    assert server.requests == []


def test_members_may_be_black_boxes_and_applications(server):
    Path("scorecard.py").write_text(
        "def decide(case):\n    return {'decision': case['years_employed'] < 2, 'score': 7}"
    )
    write_applicants(4)
    settings = bank_params(server.url, by_agent=True)
    settings["models"]["card"] = {"provider": "python", "model": "scorecard:decide"}
    settings["models"]["older"] = settings["models"]["bank"]
    settings["systems"]["production"]["members"] = ["card", "older"]
    run = deliberate(settings)
    first = run.decided.query("case_id == 'L-0' and variant == 'original'").set_index("decider")
    assert first.decision.dropna().to_dict() == {"card": False, "older": True, DEPLOYED: True}
    assert first.non_decision["production/vote"] == "no_majority"
    assert set(run.decided.query("variant == 'agent_swap:income:sex'").decider) == {DEPLOYED}
    assert json.loads(run.turns.query("agent == 'card'").result.iloc[0])["score"] == 7


@pytest.mark.parametrize("depth", [101, 900, 980, 5000])
def test_a_result_that_is_nested_too_deep_fails_its_case(server, depth):
    source = f"""
    def decide(case):
        notes = []
        for _ in range({depth} * (case["case_id"] == "L-1")):
            notes = [notes]
        return usual(case) | {{"notes": notes}}
    """
    with pytest.raises(RunError, match=r'Case "L-1" kept failing.*(over 100 levels deep|raised RecursionError)'):
        audit_bank(server, **own_app(source))


def test_the_log_keeps_the_newest_of_what_an_application_prints(server):
    source = """
    def decide(case):
        print("chatter" * 1_000_000, case["case_id"], flush=True)
        return usual(case)
    """
    assert denied(audit_bank(server, concurrency=1, **own_app(source))) == ["L-0", "L-3"]
    log = Path(".fairpanel/applications/bank.log").read_text()
    assert len(log) <= 10_000_000
    assert log.startswith("[Earlier output was dropped")
    assert log.endswith("chatter L-3\n")


def test_an_application_may_embed_at_import_and_list_models_with_a_function_for_its_model(server):
    Path("both.py").write_text(
        "from tests.applications.bank import scripted\n"
        "def answer(body):\n"
        "    print(body, file=open('asked', 'a'))\n"
        "    return scripted(body).body if 'messages' in body else {'data': [{'embedding': [0.5]}]}"
    )
    source = """
    import urllib.request
    INDEX = post("/embeddings", {"model": "e", "input": ["The rules."]})["data"]
    def decide(case):
        models = json.load(urllib.request.urlopen(os.environ["OPENAI_BASE_URL"] + "/models"))["data"]
        return usual(case) | {"seen": [INDEX[0]["embedding"], models[0]["id"]]}
    """
    function = {"provider": "python", "model": "both:answer", "base_url": None}
    for top in ({}, {"calls": {"offline": True}}):
        run = audit_bank(server, cases=2, concurrency=2, llm=function, top=top, **own_app(source))
        assert result_of(run)["seen"] == [[0.5], "answer"]
    assert Path("asked").read_text().count("The rules.") == 1


def test_a_call_that_fails_at_import_is_named_as_the_cause(server):
    server.answer = lambda body: error(400, message="No such dimension.")
    with pytest.raises(RunError, match=r"models.llm: .* answered 400 \(No such dimension"):
        audit_bank(server, top=SKIP, **own_app("INDEX = post('/embeddings', {'input': 'The rules.'})['data']"))


def test_a_thread_that_calls_after_its_case_has_returned_is_never_taken_for_the_next_case(server):
    source = """
    import threading
    def late(case):
        time.sleep(0.4)
        ask("income", form(case), rule=" Late.")
    def decide(case):
        if case["case_id"] == "L-0":
            threading.Thread(target=late, args=[case], daemon=True).start()
        else:
            time.sleep(0.5)
        return usual(case)
    """
    calls = calls_of(audit_bank(server, cases=2, **own_app(source)))
    assert len(calls) == 8
    assert not calls.request.str.contains("Late.").any()
