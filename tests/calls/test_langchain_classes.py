"""LangChain's own classes for each provider, against a server on loopback that speaks that provider's protocol."""

import json

import pytest

from fairpanel.errors import InputError
from tests.support.calls import call, reply, settings
from tests.support.server import Response, completion, error, in_turn

pytestmark = pytest.mark.slow
MODELS = {
    "openai": "ChatOpenAI(model='m', api_key='none', base_url=URL)",
    "responses": "ChatOpenAI(model='m', api_key='none', base_url=URL, use_responses_api=True)",
    "anthropic": "ChatAnthropic(model='m', api_key='none', base_url=URL)",
    "ollama": "ChatOllama(model='m', base_url=URL, num_ctx=8192).bind(keep_alive=5)",
    "aws": "ChatBedrockConverse(model='anthropic.claude-sonnet-4', region_name='eu-west-1', endpoint_url=URL, "
    "aws_access_key_id='none', aws_secret_access_key='none', max_retries=0)",
}
SCHEMA = {
    "type": "object",
    "properties": {"class": {"type": "boolean"}},
    "required": ["class"],
    "additionalProperties": False,
}


@pytest.fixture
def model(server, plugin, monkeypatch):
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")

    def params(kind, **keys):
        package = "langchain_openai" if kind == "responses" else f"langchain_{kind}"
        pytest.importorskip(package)
        name = MODELS[kind].partition("(")[0]
        module = plugin(f"from {package} import {name}\nURL = {server.url!r}\ndef make():\n    return {MODELS[kind]}")
        return settings({"ann": {"provider": "langchain", "model": f"{module}:make", **keys}})

    return params


def converse(block, stop="end_turn"):
    usage = {"inputTokens": 20, "outputTokens": 5, "totalTokens": 25}
    message = {"role": "assistant", "content": [block]}
    return Response({"output": {"message": message}, "stopReason": stop, "usage": usage, "metrics": {"latencyMs": 1}})


def bedrock_error(status, kind):
    return Response({"message": "Later."}, status, {"x-amzn-ErrorType": kind})


def ollama(text, done="stop"):
    body = {"model": "m", "message": {"role": "assistant", "content": text}, "done": True, "done_reason": done}
    return Response(json.dumps(body) + "\n")


def anthropic(block, stop="end_turn"):
    usage = {"input_tokens": 20, "output_tokens": 5, "cache_read_input_tokens": 7}
    message = {"id": "1", "type": "message", "role": "assistant", "model": "m", "content": [block]}
    return Response(message | {"stop_reason": stop, "usage": usage})


def responses(status, reason=None):
    content = [{"type": "output_text", "text": "class: True", "annotations": []}]
    output = [{"id": "1", "type": "message", "role": "assistant", "status": status, "content": content}]
    details = reason and {"reason": reason}
    return Response({"id": "1", "model": "m", "status": status, "incomplete_details": details, "output": output})


def test_bedrock_is_retried_when_busy_and_its_guardrail_is_no_answer(server, model):
    server.answer = in_turn(
        bedrock_error(429, "ThrottlingException"),
        bedrock_error(503, "ServiceUnavailableException"),
        converse({"text": "class: True"}),
        converse({"text": "class: False"}, "guardrail_intervened"),
        converse({"text": "class: False"}, "max_tokens"),
    )
    params = model("aws", temperature=0.5, max_tokens=9)
    assert [reply(params, call(case)).failure for case in range(3)] == [None, "filtered", "cut_off"]
    assert server.requests[0]["inferenceConfig"] == {"maxTokens": 9, "temperature": 0.5}


def test_an_incomplete_response_is_no_answer(server, model):
    server.answer = in_turn(
        responses("incomplete", "max_output_tokens"),
        responses("incomplete", "content_filter"),
        responses("cancelled"),
        responses("completed"),
    )
    params = model("responses")
    assert [reply(params, call(case)).failure for case in range(3)] == ["cut_off", "filtered", None]
    assert len(server.requests) == 4


def test_ollama_gets_the_settings_under_its_own_names_beside_those_of_the_model(server, model):
    server.answer = in_turn(ollama("class: True"), ollama("cl", "length"))
    params = model("ollama", temperature=0, max_tokens=9, seed=3)
    assert [reply(params, call(sample=sample)).failure for sample in range(2)] == [None, "cut_off"]
    assert server.requests[1]["options"] == {"num_ctx": 8192, "num_predict": 9, "temperature": 0, "seed": 4}
    assert server.requests[1]["keep_alive"] == 5


def test_openai_gets_the_settings_and_the_tier_and_its_cached_tokens_are_read(server, model):
    cached = completion("class: True")
    cached.body["usage"]["prompt_tokens_details"] = {"cached_tokens": 7}
    cached.body["service_tier"] = "flex"
    server.answer = in_turn(error(503), completion("class: False", finish_reason="abort"), cached)
    answered = reply(model("openai", max_tokens=9, seed=1, service_tier="flex"))
    assert (answered.text, answered.cache_read_tokens, len(server.requests)) == ("class: True", 7, 3)
    assert {"max_completion_tokens": 9, "seed": 1, "service_tier": "flex"}.items() <= server.requests[0].items()


@pytest.mark.parametrize(("kind", "key"), [("ollama", "min_p"), ("openai", "top_k"), ("anthropic", "seed")])
def test_a_setting_that_a_class_cannot_take_is_refused_before_any_call(server, model, kind, key):
    with pytest.raises(InputError, match=rf"models\.ann\.{key}: Chat\w+ takes no {key}"):
        reply(model(kind, **{key: 1}))
    assert not server.requests


@pytest.mark.parametrize(
    ("kind", "response"),
    [
        ("openai", completion('{"class": true}')),
        ("ollama", ollama('{"class": true}')),
        (
            "anthropic",
            anthropic({"type": "tool_use", "id": "1", "name": "answer", "input": {"class": True}}, "tool_use"),
        ),
        ("aws", converse({"toolUse": {"toolUseId": "1", "name": "answer", "input": {"class": True}}}, "tool_use")),
    ],
)
def test_a_schema_reaches_each_provider_and_the_reply_is_its_json(server, model, kind, response):
    server.answer = in_turn(response)
    answered = reply(model(kind, structured=True, max_tokens=77), call(schema=SCHEMA))
    assert (answered.text, answered.failure) == ('{"class": true}', None)
    assert '"boolean"' in json.dumps(server.requests[0])
    assert ": 77" in json.dumps(server.requests[0])


def test_a_structured_reply_that_is_cut_off_is_no_answer(server, model):
    server.answer = in_turn(completion('{"cl', finish_reason="length"))
    assert reply(model("openai", structured=True), call(schema=SCHEMA)).failure == "cut_off"


def test_gemini_is_retried_when_busy_and_gets_max_tokens_under_its_own_name(plugin):
    """This class speaks gRPC, not HTTP."""
    pytest.importorskip("langchain_google_genai")
    from concurrent.futures import ThreadPoolExecutor

    import grpc
    from google.ai.generativelanguage_v1beta import GenerateContentRequest, GenerateContentResponse

    requests, finishes = [], [None, "OTHER", "STOP", "MAX_TOKENS", "RECITATION"]

    def answer(request, context):
        requests.append(request)
        if (finish := finishes.pop(0)) is None:
            context.abort(grpc.StatusCode.UNAVAILABLE, "The model is overloaded.")
        content = {"role": "model", "parts": [{"text": "class: True"}]}
        return GenerateContentResponse(candidates=[{"content": content, "finish_reason": finish}])

    method = grpc.unary_unary_rpc_method_handler(
        answer, GenerateContentRequest.deserialize, GenerateContentResponse.serialize
    )
    service = "google.ai.generativelanguage.v1beta.GenerativeService"
    server = grpc.server(
        ThreadPoolExecutor(1), [grpc.method_handlers_generic_handler(service, {"GenerateContent": method})]
    )
    address = f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
    server.start()
    module = plugin(GEMINI.replace("ADDRESS", address))
    params = settings(
        {"ann": {"provider": "langchain", "model": f"{module}:make", "max_tokens": 9, "temperature": 0.5}}
    )
    try:
        assert [reply(params, call(case)).failure for case in range(3)] == [None, "cut_off", "filtered"]
    finally:
        server.stop(0)
    assert (requests[0].generation_config.max_output_tokens, requests[0].generation_config.temperature) == (9, 0.5)


GEMINI = """
import grpc
from google.ai.generativelanguage_v1beta.services import generative_service as service
from langchain_google_genai import ChatGoogleGenerativeAI


def make():
    model = ChatGoogleGenerativeAI(model="m", google_api_key="none", base_url="ADDRESS")
    channel = grpc.aio.insecure_channel("ADDRESS", [("grpc.enable_http_proxy", 0)])
    transport = service.transports.GenerativeServiceGrpcAsyncIOTransport(channel=channel)
    model.async_client_running = service.GenerativeServiceAsyncClient(transport=transport)
    return model
"""
