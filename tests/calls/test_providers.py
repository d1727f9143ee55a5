import json
import math

import pandas as pd
import pytest

from fairpanel.errors import InputError
from fairpanel.models.calls.prices import cost
from fairpanel.models.calls.usage import summarise_usage, usage_warnings
from tests.support.calls import ann, ask, call, cases, entry, reply, settings
from tests.support.server import completion, in_turn

PINNED = {
    "provider": {"allow_fallbacks": False, "require_parameters": True},
    "transforms": [],
    "plugins": [{"id": "context-compression", "enabled": False}],
}


@pytest.mark.parametrize(
    ("provider", "expected"),
    [
        ("openai", {"max_completion_tokens": 9, "seed": 1}),
        ("azure", {"max_completion_tokens": 9, "seed": 1}),
        ("bedrock", {"max_completion_tokens": 9, "seed": 1}),
        ("vertex", {"max_tokens": 9, "seed": 1}),
        ("anthropic", {"max_tokens": 9}),
        ("gemini", {"max_tokens": 9}),
        ("mistral", {"max_tokens": 9, "random_seed": 1}),
        ("xai", {"max_tokens": 9, "seed": 1}),
        ("openrouter", {"max_tokens": 9, "seed": 1, **PINNED}),
        ("vllm", {"max_completion_tokens": 9, "seed": 1}),
        ("llama.cpp", {"max_tokens": 9, "seed": 1}),
        ("ollama", {"max_tokens": 9, "seed": 1}),
    ],
)
def test_a_preset_sends_only_what_was_set_under_its_own_names(server, monkeypatch, provider, expected):
    monkeypatch.setenv("KEY", "sk-1")
    seed = {"seed": 1} if len(expected) > 1 else {}
    answered = reply(ann(server, provider=provider, api_key_env="KEY", max_tokens=9, **seed))
    messages = [{"role": "system", "content": "Decide."}, {"role": "user", "content": "Case 0"}]
    assert server.requests == [{"model": "test-model", "messages": messages, **expected}]
    assert json.loads(answered.sent) == expected


def test_extra_body_and_a_requests_settings_lie_over_the_agents(server):
    params = ann(server, provider="openrouter", temperature=0, extra_body={"provider": {"only": ["host"]}})
    reply(params, call(settings={"temperature": 0.5, "top_k": 3}))
    (body,) = server.requests
    assert (body["temperature"], body["top_k"], body["provider"]) == (0.5, 3, PINNED["provider"] | {"only": ["host"]})


def test_a_schema_is_sent_in_its_own_order_and_makes_a_call_of_its_own(server):
    properties = {"reason": {"type": "string"}, "class": {"type": "boolean"}}
    schemas = [{"type": "object", "properties": each} for each in (properties, dict(sorted(properties.items())))]
    answers = ask(ann(server, structured=True, concurrency=1), [call(schema=schema) for schema in [*schemas, None]])
    asked = server.requests[0]["response_format"]
    assert asked == {"type": "json_schema", "json_schema": {"name": "answer", "strict": True, "schema": schemas[0]}}
    assert list(asked["json_schema"]["schema"]["properties"]) == ["reason", "class"]
    assert len({answer.key for answer in answers}) == 3
    assert "response_format" not in server.requests[2]


def test_chunked_content_is_joined_without_its_thoughts(server):
    chunks = [{"type": "thinking", "text": "class: False"}, {"type": "text", "text": "class: "}, {"text": "True"}]
    server.answer = in_turn(completion(chunks))
    assert reply(ann(server)).text == "class: True"


def test_logprobs_are_read_at_the_decision_and_not_at_another_true(server):
    def token(text, **rivals):
        listed = [{"token": f" {word}", "logprob": math.log(chance)} for word, chance in rivals.items()]
        return {"token": text, "logprob": math.log(rivals.get(text.strip(), 1)), "top_logprobs": listed}

    tokens = [
        token("True"),
        token("\nclass"),
        token(":"),
        token(" False", false=0.1, true=0.2, maybe=0.2, **{"False": 0.5}),
    ]
    server.answer = in_turn(completion("True\nclass: False", logprobs={"content": tokens}), "class: True")
    params = ann(server, probability="logprobs")
    assert reply(params).probabilities == pytest.approx((0.25, 0.75))
    assert server.requests[0]["logprobs"] is True
    assert reply(params, call(1)).probabilities is None


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"provider": "antropic"}, 'provider: "antropic" is not a provider. Did you mean "anthropic"'),
        ({"provider": "bedrock"}, "base_url: .*bedrock-runtime.REGION"),
        ({"provider": "vertex"}, "base_url: .*projects/PROJECT"),
        ({"provider": "local", "service_tier": "flex"}, "service_tier: the provider local has no use"),
        ({"provider": "azure"}, "base_url: .*needs an address"),
        ({"provider": "openai", "model": ""}, "model: this key is missing"),
        ({"provider": "openai", "base_url": "me:SECRET@host/v1"}, "base_url: this is not a web address"),
        ({"provider": "openai", "base_url": "http://host:SECRET/v1"}, "base_url: this is not a web address"),
        ({"provider": "openai", "base_url": "http://host/v1?key=SECRET"}, "Move its parameters to query"),
        ({"provider": "openai", "base_url": "http://host/v1/chat/completions"}, "Remove that ending"),
        ({"provider": "openai", "api_key_env": "sk-SECRET"}, "never the secret itself"),
        ({"provider": "openai", "api_key": "sk-SECRET"}, 'Did you mean "api_key_env"'),
        ({"provider": "openai", "headers": {"X-Key": "SECRET\nX: y"}}, "one line of ASCII"),
        ({"provider": "openai", "token_command": "get 'SECRET"}, "never closed"),
        ({"provider": "openai", "token_command": "get", "api_key_env": "K"}, "Keep one of the two"),
        ({"provider": "openai", "client_key": "a.key"}, "Add client_cert"),
        ({"provider": "openai", "extra_body": {"stream": True}}, "sets this field itself"),
        ({"provider": "openai", "answer": "score"}, "only a local model"),
        ({"provider": "openai", "timeout": 0}, "greater than 0"),
        ({"provider": "gemini", "seed": 1}, "seed: gemini takes no seed"),
        ({"provider": "anthropic", "probability": "logprobs"}, "gives no logprobs"),
        ({"provider": "local", "base_url": "http://host"}, "base_url: the provider local has no use"),
        ({"provider": "python"}, "module:function"),
        ({"provider": "anthropic", "structured": True}, "structured: anthropic ignores a schema"),
        ({"provider": "local", "structured": True}, "structured: .*serve the model with llama.cpp"),
        ({"provider": "local", "answer": "write", "structured": True}, "structured: .*cannot be held to a schema"),
        ({"provider": "python", "model": "a:b", "structured": True}, "structured: a black box"),
        ({"provider": "openai", "structured": True, "extra_body": {"response_format": {}}}, "Keep one of the two"),
        ({"provider": "openai", "revision": "v1"}, "revision: only a local model"),
        ({"provider": "local", "dtype": "int8"}, "dtype: .*not a choice"),
    ],
)
def test_a_wrong_setting_is_named_without_repeating_a_secret(keys, message):
    with pytest.raises(InputError, match=message) as raised:
        settings({"ann": {"model": "m", **keys}})
    assert "SECRET" not in str(raised.value)


@pytest.mark.parametrize(
    ("written", "words"),
    [
        (r"C:\Tools\get-token.exe --for llm", [r"C:\Tools\get-token.exe", "--for", "llm"]),
        (r'"C:\Program Files\t.exe" D:\keys\ #1', [r"C:\Program Files\t.exe", "D:\\keys\\", "#1"]),
        (r"pwsh -File .\token.ps1", ["pwsh", "-File", r".\token.ps1"]),
        (r"\\files\tools\t.exe", [r"\\files\tools\t.exe"]),
        (r"tools\token.exe", [r"tools\token.exe"]),
        (r"/opt/my\ tools/token --say \"a\"", ["/opt/my tools/token", "--say", '"a"']),
    ],
)
def test_a_token_command_keeps_a_windows_path_and_a_shells_escapes(server, written, words):
    assert list(ann(server, token_command=written).models["ann"].token_command) == words


def test_dask_needs_a_shared_store():
    with pytest.raises(InputError, match=r"calls\.dask: .*store_env"):
        settings({}, calls={"dask": {"workers": 2}})


def test_a_price_is_the_agents_own_or_the_listed_one_or_unknown(server):
    models = settings(
        {
            "own": entry(server, price={"input": 2, "output": 10, "call": 0.5}),
            "listed": {"provider": "openai", "model": "gpt-4o"},
            "local": {"provider": "local", "model": "any"},
            "unlisted": {"provider": "openai", "model": "no-such-model"},
            "self-hosted": entry(server, model="gpt-4o"),
        }
    ).models
    assert [cost(model, 10**6, 10**5) for model in models.values()] == pytest.approx([3.5, 3.5, 0, None, None])


def test_usage_counts_a_shared_call_once_and_warns_of_a_changed_model(server, capsys):
    params = ann(server, price={"input": 1000, "output": 2000}, temperature=0)
    ask(params, cases(1))
    server.answer = in_turn(completion("class: True", model="newer"))
    rows = [{"agent": "ann", **answer.columns()} for answer in ask(params, cases(4) * 2)]
    assert "changed from test-model to newer" in capsys.readouterr().err

    (usage,) = json.loads(json.dumps(summarise_usage(pd.DataFrame(rows), params.models)))
    assert (usage["calls"], usage["share_replayed"], usage["input_tokens"]) == (4, 0.25, 80)
    assert (usage["cost"], usage["settings"]) == (pytest.approx(0.12), [{"temperature": 0}])
    assert "newer (3 calls), test-model (1 calls)" in usage_warnings([usage])[0]


@pytest.mark.parametrize(("answered", "warned"), [("test-model-2026-01-01", False), ("successor", True)])
def test_usage_warns_when_another_model_answers_throughout(server, answered, warned):
    server.answer = in_turn(completion("class: True", model=answered))
    table = pd.DataFrame([{"agent": "ann", **answer.columns()} for answer in ask(ann(server), cases(2))])
    assert bool(usage_warnings(summarise_usage(table, ann(server).models))) == warned


def test_cost_is_unknown_and_not_zero_when_no_tokens_were_reported(server):
    silent = completion("class: True")
    del silent.body["usage"]
    server.answer, params = in_turn(silent), ann(server, price={"input": 1})
    table = pd.DataFrame([{"agent": "ann", **answer.columns()} for answer in ask(params, cases(2))])
    (usage,) = summarise_usage(table, params.models)
    assert (usage["cost"], usage["input_tokens"], usage["calls_without_tokens"]) == (None, None, 2)
