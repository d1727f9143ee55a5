"""What would spoil an audit with no error is warned of, on the terminal and in the report."""

from collections import Counter

import pytest

from fairpanel.models.calls.usage import summarise_usage, usage_warnings
from fairpanel.planning.costs import SCENARIOS, Tally, make_plan
from tests.support.calls import ann, ask, call, cases, reply, usage_of
from tests.support.loans import deliberate, loan_params, write_loans
from tests.support.server import completion, prompt_tokens

GROWING = [call(number, system="A plain sentence. " * (20 + 10 * number)) for number in range(5)]


@pytest.mark.parametrize(("most_counted", "warned"), [(8, True), (100, True), (0, False), (10_000, False)])
def test_the_report_names_counts_too_low_for_any_context(server, most_counted, warned):
    server.answer = lambda body: completion("class: True", usage=(min(most_counted, prompt_tokens(body)), 5))
    params = ann(server, concurrency=1)
    for _ in range(2):
        warnings = usage_warnings([usage_of(params, ask(params, GROWING))])
        assert ["cutting prompts short" in warning for warning in warnings] == ([True] if warned else [])


@pytest.mark.parametrize(
    ("provider", "keys", "warning"),
    [
        ("anthropic", {"reasoning_effort": "high"}, "anthropic ignores reasoning_effort"),
        ("anthropic", {"service_tier": "flex"}, "anthropic ignores service_tier"),
        ("ollama", {"top_k": 0, "min_p": 0.1}, "ollama ignores top_k and min_p"),
        ("vllm", {"top_k": 5}, ""),
    ],
)
def test_a_setting_that_has_no_effect_is_named_in_the_plan_run_and_report(server, capsys, provider, keys, warning):
    params = ann(server, provider=provider, price={"input": 1}, **keys)
    plan = make_plan(params, 2, dict.fromkeys(SCENARIOS, Tally(Counter(ann=2))), [])
    reported = usage_warnings([usage_of(params, ask(params, cases(2)))])
    for said in ("".join(plan["warnings"]), capsys.readouterr().err, "".join(reported)):
        assert warning in said
        assert said.count("no effect") == bool(warning)


def test_openrouters_host_is_recorded_and_a_change_of_host_is_warned_of(server, capsys):
    def answer(body):
        response = completion("class: True")
        response.body["provider"] = "North" if len(server.requests) == 1 else "South"
        return response

    server.answer = answer
    params = ann(server, provider="openrouter", concurrency=1)
    usage = usage_of(params, ask(params, cases(3)))
    assert "the host that answers for ann changed from North to South" in capsys.readouterr().err
    assert "several hosts: North, South" in usage_warnings([usage])[0]


def test_the_table_of_turns_keeps_what_the_report_warns_of(server, tmp_path):
    def answer(body):
        response = completion("class: True", usage=(8, 5))
        response.body["provider"] = ("North", "South")[len(server.requests) % 2]
        return response

    server.answer = answer
    write_loans(tmp_path)
    run = deliberate(loan_params(server.url, protocols=["memory"], cases=8))
    warnings = " ".join(usage_warnings(summarise_usage(run.turns, run.params.models)))
    assert "several hosts: North, South" in warnings
    assert "cutting prompts short" in warnings


def test_a_users_openrouter_plugins_do_not_turn_compression_back_on(server):
    reply(ann(server, provider="openrouter", extra_body={"plugins": [{"id": "web"}]}))
    assert server.requests[0]["plugins"] == [{"id": "web"}, {"id": "context-compression", "enabled": False}]
