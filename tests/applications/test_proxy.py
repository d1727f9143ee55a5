"""Requests go on as they were written, and whatever a provider answers is read, with no worker's process in between."""

import asyncio
import json
import time
import uuid
import zlib
from pathlib import Path
from types import SimpleNamespace

import aiohttp
import pyarrow as pa
import pytest

from fairpanel.applications.clients import client_variables
from fairpanel.applications.proxy import open_proxy
from fairpanel.applications.runs import Run
from fairpanel.applications.treatments import Treatment
from fairpanel.applications.workers import Report
from fairpanel.errors import InputError, RunError
from fairpanel.models.calls.caller import open_caller
from fairpanel.models.calls.prices import cost
from fairpanel.settings.loading import check_settings
from fairpanel.settings.models import ModelSettings
from fairpanel.settings.params import Params
from tests.applications import clouds
from tests.applications.bank import bank_params
from tests.support.calls import saved
from tests.support.server import Response, completion, error

SAID = [{"role": "user", "content": "sex: female"}]
CHAT = ("v1/chat/completions", {"model": "m", "messages": SAID})
RESPONSES = ("v1/responses", {"model": "m", "input": "sex: female"})
MESSAGES = ("anthropic/v1/messages", {"model": "claude-sonnet-4-5", "max_tokens": 1000, "messages": SAID})
CONVERSE = ("bedrock/model/nova/converse", {"messages": [{"role": "user", "content": [{"text": "sex: female"}]}]})
GEMINI = ("v1/v1beta/models/gemini:generateContent", {"contents": [{"parts": [{"text": "sex: female"}]}]})
OLLAMA = ("ollama/api/chat", {"model": "m", "messages": SAID})


@pytest.fixture
def call(server, monkeypatch):
    """Runs one case that posts these requests, and raises an error if `raises`."""
    for name, value in clouds.ENVIRONMENT.items():
        monkeypatch.setenv(name, value)
    monkeypatch.delenv("AWS_BEARER_TOKEN_BEDROCK", raising=False)
    server.answer = lambda body: clouds.answer(server.current.path, body)

    async def run(params, requests, raises, options):
        async def decide(record):
            root = line.url.removesuffix("v1")
            async with aiohttp.ClientSession() as client:
                for path, body in requests:
                    data = body if isinstance(body, bytes) else json.dumps(body)
                    async with client.post(root + path.replace("TOKEN", line.token), data=data, **options) as response:
                        given.append(await response.text())
            return Report(error="raised KeyError") if raises else Report("deny")

        async with open_caller(params) as caller, open_proxy() as proxy:
            line, given, run = proxy.new_line(), [], Run(params, "bank", caller, "L-1", Treatment())
            result = await run.decide(SimpleNamespace(line=line, decide=decide), {}, Path("log"))
        return SimpleNamespace(result=result, given=given, reply=run.exchanges[-1].answer.reply)

    def call(*requests, through=None, entry=None, more=None, top=None, raises=False, **options):
        entries = {name: keys | {"attempts": 2} | (entry or {}) for name, keys in clouds.entries(server.url).items()}
        settings = bank_params(server.url, top=top, through=through or list(entries), agents={}, answers={})
        settings["models"] |= entries | (more or {})
        return asyncio.run(run(check_settings(settings, Params, "params.yaml"), requests, raises, options))

    return call


def stream_of(*events):
    return Response(
        "".join(f"data: {json.dumps(one)}\n\n" for one in events), headers={"Content-Type": "text/event-stream"}
    )


def test_headers_and_query_go_on_less_credentials_and_those_that_can_change_a_reply_are_in_its_key(server, call):
    def ask(desk):
        headers = {"X-Desk": desk, "X-Request-Id": str(uuid.uuid4().int), "X-Mine": str(uuid.uuid4())}
        headers |= {"Authorization": "Bearer theirs", "X-Gateway-Api-Key": "theirs", "Cookie": "theirs"}
        path = f"{CHAT[0]}?book=retail&book=cards&key=theirs&pass=TOKEN"
        call((path, CHAT[1]), headers=headers, entry={"headers": {"X-Desk": "usual", "X-Centre": "47"}})

    for desk in ("strict", "strict", "lenient"):
        ask(desk)
    assert [headers["x-desk"] for headers in server.headers] == ["strict", "lenient"]
    assert set(server.paths) == {"/openai/v1/chat/completions?book=retail&book=cards"}
    assert {"x-request-id", "x-mine", "x-centre"} <= server.headers[0].keys()
    assert "theirs" not in json.dumps(server.headers)
    for policy in (1, 1, 2):
        call(CHAT, headers={"X-Policy-Id": str(uuid.UUID(int=policy))})
    assert len(server.requests) == 4


@pytest.mark.parametrize("encoding", ["zstd", "gzip", "deflate", "br"])
def test_a_compressed_body_is_read_up_to_the_limit(server, call, encoding):
    def send(body):
        content = json.dumps(body).encode()
        codec = {"br": "brotli"}.get(encoding, encoding)
        packed = zlib.compress(content) if codec == "deflate" else pa.compress(content, codec, asbytes=True)
        return call((CHAT[0], packed), headers={"Content-Encoding": encoding})

    assert "APPROVE" in send(CHAT[1]).given[0]
    assert (server.requests, "content-encoding" in server.headers[0]) == ([CHAT[1]], False)
    with pytest.raises(RunError, match="over 16 MiB"):
        send(CHAT[1] | {"user": " " * 2**24})


def test_a_model_that_only_streams_is_asked_so_and_a_stream_that_breaks_off_is_asked_again(server, call):
    called = {"index": 0, "id": "call_1", "type": "function", "function": {"name": "score", "arguments": '{"a"'}}
    deltas = [{"role": "assistant", "content": "DE"}, {"role": "assistant", "content": "NY", "tool_calls": [called]}]
    deltas.append({"content": None, "tool_calls": [{"index": 0, "function": {"arguments": ": 1}"}}]})
    chunks = [{"model": "m", "choices": [{"index": 0, "delta": delta, "finish_reason": None}]} for delta in deltas]
    ending = [{"choices": [{"index": 0, "delta": {}, "finish_reason": "tool_calls"}]}, {"usage": {"prompt_tokens": 7}}]
    streams = [stream_of(*chunks), stream_of(*chunks, *ending)]
    server.answer = lambda body: streams.pop(0) if body.get("stream") else error(400, message="Streams only.")
    found = call((CHAT[0], CHAT[1] | {"stream": True}))
    message = json.loads(found.reply.text)["choices"][0]["message"]
    assert (message["content"], message["tool_calls"][0]["function"]["arguments"]) == ("DENY", '{"a": 1}')
    assert (found.reply.input_tokens, found.given[0].count("DENY")) == (7, 1)
    assert [body.get("stream") for body in server.requests] == [None, True, True]


def test_a_response_is_put_together_from_its_stream(server, call):
    item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "DENY"}]}
    events = [{"type": "response.output_item.done", "item": item}, {"response": {"status": "completed", "output": []}}]
    server.answer = lambda body: stream_of(*events) if body.get("stream") else error(400)
    assert json.loads(call((RESPONSES[0], RESPONSES[1] | {"stream": True})).reply.text)["output"] == [item]


def incomplete(reason):
    return Response({"status": "incomplete", "incomplete_details": {"reason": reason}, "output": []})


@pytest.mark.parametrize(
    ("asked", "answer", "failure"),
    [
        (
            RESPONSES,
            Response({"output": [{"type": "message", "content": [{"type": "refusal", "refusal": "No."}]}]}),
            "refused",
        ),
        (RESPONSES, incomplete("reasoning_deadline_exceeded"), "cut_off"),
        (RESPONSES, incomplete("max_messages"), "cut_off"),
        (CHAT, Response({"error": {"code": "400", "from": {"inner": {"code": "content_filter"}}}}, 400), "filtered"),
        (CHAT, error(500, message='Upstream said {"error": {"code": "context_length_exceeded"}}'), "too_long"),
        (MESSAGES, Response({"content": [], "stop_reason": "refusal"}), "refused"),
        (MESSAGES, error(400, message="prompt is too long: 250000 tokens"), "too_long"),
        (CONVERSE, Response({"output": {}, "stopReason": "guardrail_intervened"}), "filtered"),
        (CONVERSE, Response({"message": "Input is too long for requested model."}, 400), "too_long"),
        (GEMINI, Response({"promptFeedback": {"blockReason": "OTHER"}}), "filtered"),
        (GEMINI, Response({"candidates": [{"finishReason": "MAX_TOKENS"}]}), "cut_off"),
        (OLLAMA, Response({"message": {"content": "DEN"}, "done": True, "done_reason": "length"}), "cut_off"),
    ],
)
def test_a_reply_that_was_stopped_is_that_non_decision_and_is_paid_for_once(server, call, asked, answer, failure):
    server.answer = lambda body: answer
    assert [call(asked, raises=True).result.failure for _ in range(2)] == [failure] * 2
    assert len(server.requests) == 1


@pytest.mark.parametrize("asked", [MESSAGES, CONVERSE, GEMINI, OLLAMA])
def test_a_reply_in_the_form_of_another_wire_is_never_stored(server, call, asked):
    server.answer = lambda body: completion("DECISION: APPROVE")
    with pytest.raises(RunError, match="no reply in the form of the request"):
        call(asked)
    assert saved() == 0


def test_tokens_that_are_written_to_the_cache_are_counted(server, call):
    usage = {"input_tokens": 90, "output_tokens": 1, "input_tokens_details": {"cache_write_tokens": 60}}
    server.answer = lambda body: Response({"output": [], "usage": usage})
    assert call(RESPONSES).reply.cache_write_tokens == 60


def test_vertex_has_its_own_prices():
    def million(provider, model):
        return cost(ModelSettings(provider=provider, model=model, base_url="https://cloud.example/v1"), 0, 1e6)

    assert million("vertex", "google/gemini-2.5-pro") == pytest.approx(10)
    assert (million("gemini", "gemma-4-31b-it"), million("vertex", "gemma-4-31b-it")) == (0, None)


def test_the_budget_holds_the_cap_and_the_price_of_the_model_that_is_asked_for(server, call):
    budget = {"top": {"calls": {"budget": {"usd": 0.02}}}, "entry": {"model": "claude-haiku-4-5"}}
    dear = (MESSAGES[0], MESSAGES[1] | {"max_tokens": 2000})
    with pytest.raises(RunError, match=r"the next call could pass \$0.02"):
        call(MESSAGES, dear, through="anthropic", **budget)
    assert len(server.requests) == saved() == 1


@pytest.mark.parametrize(
    ("asked", "said"),
    [
        (
            CONVERSE,
            "called /model/nova/converse with a client for bedrock, .* provider: bedrock .* models.bank.through",
        ),
        (("anthropic/v1/messages/batches", {}), "called POST /v1/messages/batches, which the proxy does not serve"),
        (("bedrock/model/titan/invoke", {"inputText": ""}), "called POST /model/titan/invoke, which"),
    ],
)
def test_a_call_that_has_no_way_names_the_case_and_keeps_what_was_paid_for(server, call, asked, said):
    with pytest.raises(RunError, match=f'on case "L-1", plain:decide {said}'):
        call(CHAT, asked, through=["llm", "anthropic"])
    assert len(server.requests) == saved() == 1


def test_a_function_serves_every_wire_that_has_no_entry_of_its_own(server, call):
    source = "from tests.applications.clouds import converse\ndef answer(body):\n    return converse('Mine.', body)"
    Path("stand_in.py").write_text(source)
    function = {"provider": "python", "model": "stand_in:answer"}
    counting = ("bedrock/model/nova/count-tokens", {"input": {"converse": CONVERSE[1]}})
    found = call(MESSAGES, CONVERSE, counting, through=["anthropic", "own"], more={"own": function})
    assert json.loads(found.given[2])["inputTokens"] > 0
    assert ("APPROVE" in found.given[0], "Mine." in found.given[1], len(server.requests)) == (True, True, 1)


def test_a_key_goes_in_the_header_that_the_client_used_and_bedrocks_is_not_signed(server, call, monkeypatch):
    monkeypatch.setenv("AWS_BEARER_TOKEN_BEDROCK", "real-bedrock")
    call(MESSAGES, CONVERSE, headers={"x-api-key": "dummy"})
    assert (server.headers[0]["x-api-key"], server.headers[0].get("authorization")) == (clouds.KEYS["anthropic"], None)
    assert server.headers[1]["authorization"] == "Bearer real-bedrock"


def test_bedrock_with_nothing_to_sign_with_is_named_before_any_call(server, call, monkeypatch):
    for name in (*clouds.AWS, "AWS_PROFILE"):
        monkeypatch.delenv(name, raising=False)
    for name in ("AWS_SHARED_CREDENTIALS_FILE", "AWS_CONFIG_FILE"):
        monkeypatch.setenv(name, "absent")
    with pytest.raises(
        InputError, match=r"models\.bedrock: AWS_BEARER_TOKEN_BEDROCK is not set, and no AWS credentials"
    ):
        call(CHAT)
    assert not server.requests


def test_a_clouds_address_comes_from_its_usual_variable(monkeypatch):
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", "https://lending.example/")
    monkeypatch.setenv("AWS_REGION", "eu-west-1")
    assert [ModelSettings(provider=name, model="m").endpoint for name in ("azure", "bedrock")] == [
        "https://lending.example/openai/v1",
        "https://bedrock-runtime.eu-west-1.amazonaws.com/openai/v1",
    ]


def test_a_client_that_would_ask_its_cloud_or_its_home_is_given_a_credential_and_a_region(monkeypatch):
    for name in ("AWS_REGION", "AWS_DEFAULT_REGION"):
        monkeypatch.delenv(name, raising=False)
    settings = bank_params("http://127.0.0.1:1/v1", through=["azure", "bedrock"])
    settings["models"] |= clouds.entries("http://bedrock-runtime.eu-west-1.invalid/v1")

    async def ask():
        async with open_proxy() as proxy, aiohttp.ClientSession() as client:
            line = proxy.new_line()
            given = client_variables(check_settings(settings, Params, "params.yaml"), "bank", line.url, line.token)
            async with client.get(given["IDENTITY_ENDPOINT"], params={"api-version": "2019-08-01"}) as response:
                return given, await response.json()

    given, token = asyncio.run(ask())
    assert (token["access_token"], given["AWS_DEFAULT_REGION"]) == (given["IDENTITY_HEADER"], "eu-west-1")
    assert int(token["expires_on"]) > time.time()
