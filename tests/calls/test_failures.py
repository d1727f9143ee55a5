import gzip
import json
import random
import socket
import time
from email.utils import formatdate
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairpanel.errors import RunError
from fairpanel.models.calls import retries
from fairpanel.models.failures import NonDecision, Retry, Stop, classify
from fairpanel.models.providers.connection import LARGEST_BODY
from fairpanel.models.wires.chat import read_completion
from tests.support.calls import ann, ask, call, cases, echo, entry, reply, saved, settings, texts
from tests.support.postgres import free_port
from tests.support.server import Response, completion, error, in_turn

GEMINI_LIMIT = [
    {"error": {"code": 429, "message": "You exceeded your current quota.", "details": [{"retryDelay": "0s"}]}}
]
UNFINISHED = ("abort", "repetition", "tool_calls", "insufficient_system_resource", "", None, 7)
CONTEXT = "This model's maximum context length is 4096 tokens"
PASSING = {
    "rate limit": error(429, "rate_limit_exceeded"),
    "Gemini's limit, worded as a quota": Response(GEMINI_LIMIT, 429),
    **{str(status): error(status) for status in (408, 409, 500, 503, 529)},
    "a gateway's page": Response("<html>Bad gateway</html>", 502),
    "reset": Response(reset=True),
    "stall": completion("too late", delay=30),
    "HTML": Response("<html>Sign in</html>"),
    "empty": Response(""),
    "broken JSON": Response('{"choices": [', headers={"Content-Type": "application/json"}),
    "broken gzip": Response("plain", headers={"Content-Encoding": "gzip"}),
    "half a body": Response("{", headers={"Content-Length": 99, "Connection": "close"}),
    "no choices": Response({"choices": []}),
    "finish reason error": completion("class: True", finish_reason="error"),
    **{f"finish reason {finish}": completion("class: True", finish_reason=finish) for finish in UNFINISHED},
    "an error inside a 200": error(200, 502),
}
STOPPING = {
    "Check the key|No key was sent": error(401, "invalid_api_key"),
    "may use this model": error(403, "permission_error"),
    "name of the model": error(404, "model_not_found"),
    "insufficient_quota.*quota or credit is spent": error(429, "insufficient_quota"),
    "project_spend_limit_exceeded": error(429, "project_spend_limit_exceeded"),
    "usage limits.*credit is spent": error(429, "rate_limit_error", "You have reached your API usage limits."),
    "402.*credit is spent": error(200, 402),
    "field temperature": Response({"error": {"message": "Unsupported value.", "param": "temperature"}}, 400),
    "extra_forbidden.*top_k": Response({"detail": [{"type": "extra_forbidden", "loc": ["body", "top_k"]}]}, 422),
    "too large.*Lower max_tokens": error(
        400, 400, f"'max_completion_tokens' is too large: 8000. {CONTEXT} and your request has 31 input tokens."
    ),
    "in the completion.*Lower max_tokens": error(
        400, "context_length_exceeded", f"{CONTEXT}. You requested 4120 (24 in the messages, 4096 in the completion)."
    ),
    "output tokens.*Lower max_tokens": error(
        400, 400, f"{CONTEXT}. You requested 4090 output tokens and your prompt contains at least 7 input tokens."
    ),
    "Redirects are not followed": Response("", 307, {"Location": "/elsewhere"}),
    "pause of 60 minutes": error(429, headers={"Retry-After": 3600}),
}
RECORDED = [
    (completion(None, refusal="I cannot help."), "refused", "I cannot help."),
    (completion("", finish_reason="content_filter"), "filtered", ""),
    (error(400, "content_filter"), "filtered", ""),
    (Response({"error": {"code": 403, "metadata": {"flagged_input": "x"}}}, 403), "filtered", ""),
    (completion("<think>At first", finish_reason="length"), "cut_off", "<think>At first"),
    (completion(None, finish_reason="length"), "cut_off", ""),
    (completion("x", finish_reason="model_length"), "too_long", "x"),
    (error(400, "context_length_exceeded"), "too_long", ""),
    (error(400, message="prompt is too long: 250000 tokens"), "too_long", ""),
    (completion(None), None, ""),
    (Response({"code": "Forbidden", "error": "Content violates usage guidelines. Team: 1"}, 403), "filtered", ""),
    (error(400, message="Could not finish because max_tokens or model output limit was reached."), "cut_off", ""),
    (completion(None, finish_reason="length", thoughts="At first"), "cut_off", ""),
    (
        error(400, 400, f"'max_tokens' is too large: 200. {CONTEXT} and your request has 4000 input tokens."),
        "too_long",
        "",
    ),
    *[(completion("class: True", finish_reason=finish), None, "class: True") for finish in ("eos", "STOP", "end_turn")],
]


@pytest.mark.parametrize("name", PASSING)
def test_a_passing_failure_is_retried_and_never_saved(server, name):
    server.answer = in_turn(PASSING[name], "class: True")
    assert reply(ann(server, timeout=0.5 if name == "stall" else 60)).text == "class: True"
    assert (len(server.requests), saved()) == (2, 1)


@pytest.mark.parametrize("message", STOPPING)
def test_a_lasting_failure_stops_the_run_at_once_and_keeps_earlier_replies(server, message):
    server.answer = in_turn("class: True", STOPPING[message])
    with pytest.raises(RunError, match=rf"models\.ann: http://127.*({message})"):
        ask(ann(server, concurrency=1), cases(5))
    assert (len(server.requests), saved()) == (2, 1)


@pytest.mark.parametrize(("response", "failure", "text"), RECORDED)
def test_the_models_own_failures_are_saved_and_not_asked_again(server, response, failure, text):
    server.answer = in_turn(response)
    for _ in range(2):
        answered = reply(ann(server, max_tokens=200))
        assert (answered.failure, answered.text) == (failure, text)
    assert len(server.requests) == 1


def test_a_spent_quota_costs_one_request_and_a_rate_limit_is_waited_out(server):
    server.answer = in_turn(error(429, "insufficient_quota"))
    with pytest.raises(RunError, match="quota"):
        reply(ann(server))
    assert len(server.requests) == 1
    server.answer = in_turn(*[error(429, "rate_limit_exceeded")] * 2, "class: True")
    reply(ann(server))
    assert (len(server.requests) - 1, saved()) == (3, 1)


def test_an_outage_stops_the_run_after_twelve_attempts_and_is_no_decision(server):
    server.answer = in_turn(error(503))
    with pytest.raises(RunError, match=r"503.*12 attempts"):
        reply(ann(server))
    assert (len(server.requests), saved()) == (12, 0)


def test_replies_in_flight_are_saved_when_another_call_stops_the_run(server, store):
    def answer(body):
        while len(server.requests) < 8 and not server.closing.wait(0.005):
            pass
        return error(402) if body is server.requests[3] else completion("slow", delay=0.3)

    server.answer = answer
    with pytest.raises(RunError):
        ask(ann(server, store, concurrency=8), cases(50))
    assert len(server.requests) == 8
    server.answer = echo
    assert texts(ask(ann(server, store), cases(50))).count("slow") == 7


def test_one_request_in_five_failing_changes_no_reply(server):
    faults, chance = [fault for name, fault in PASSING.items() if name != "stall"], random.Random(0)
    server.answer = lambda body: chance.choice(faults) if chance.random() < 0.2 else echo(body)
    assert texts(ask(ann(server), cases(300))) == [f"Case {n}" for n in range(300)]
    assert len(server.requests) > 340


def test_an_unreachable_endpoint_is_found_before_another_is_paid(server):
    gone = SimpleNamespace(url=f"http://127.0.0.1:{free_port()}/v1")
    with pytest.raises(RunError, match=r"models\.bob\.base_url: .* could not be reached \(Connection refused\)"):
        ask(settings({"ann": entry(server), "bob": entry(gone)}), [call()])
    assert not server.requests


def test_an_endpoint_that_never_answered_is_soon_given_up(server):
    ask(ann(server), [call()])
    gone = SimpleNamespace(url=f"http://127.0.0.1:{free_port()}/v1")
    with pytest.raises(RunError, match=r"models\.bob: .* could not be reached .*Start the server"):
        ask(settings({"ann": entry(server), "bob": entry(gone, attempts=10**6)}), [call(), call(agent="bob")])


def test_an_endpoint_that_accepts_and_stays_silent_is_soon_given_up(monkeypatch):
    monkeypatch.setattr(retries, "_UNPROVEN_SECONDS", 0.01)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        silent = SimpleNamespace(url=f"http://127.0.0.1:{listener.getsockname()[1]}/v1")
        with pytest.raises(RunError, match=r"no reply in 0\.05 seconds on the last of 2 attempts"):
            reply(ann(silent, timeout=0.05))


def test_a_server_with_no_field_for_the_finish_is_believed(server):
    bare = completion("class: True")
    del bare.body["choices"][0]["finish_reason"]
    server.answer = in_turn(bare)
    assert reply(ann(server)).text == "class: True"


@pytest.mark.parametrize("kind", ["declared", "packed", "error"])
def test_a_body_past_the_limit_is_refused_and_not_asked_for_again(server, kind):
    def packed(status):
        return Response(gzip.compress(b" " * (LARGEST_BODY + 1), 1), status, {"Content-Encoding": "gzip"})

    never_sent = Response("{", headers={"Content-Length": LARGEST_BODY + 1})
    server.answer = in_turn(never_sent if kind == "declared" else packed(500 if kind == "error" else 200))
    with pytest.raises(RunError, match="more than 16 MiB, the limit for one reply"):
        reply(ann(server))
    assert (len(server.requests), saved()) == (1, 0)


def test_a_packed_reply_is_read(server):
    content = gzip.compress(json.dumps(completion("class: True").body).encode())
    server.answer = in_turn(Response(content, headers={"Content-Encoding": "gzip"}))
    assert reply(ann(server)).text == "class: True"


def test_a_servers_message_is_shown_short_and_as_text(server):
    server.answer = in_turn(error(400, message="\x1b[2Jbad\n" + "x" * 5000))
    with pytest.raises(RunError) as raised:
        reply(ann(server))
    assert str(raised.value).isprintable()
    assert len(str(raised.value)) < 700


def test_the_wait_is_read_from_each_place_that_providers_put_it():
    def wait(headers, body=None):
        return classify(429, body, headers).wait

    assert wait({"retry-after-ms": "250", "retry-after": "9"}) == 0.25
    assert wait({"retry-after": "9"}) == 9
    assert wait({"retry-after": formatdate(time.time() + 300, usegmt=True)}) == pytest.approx(300, abs=30)
    assert wait({}, [{"error": {"details": [{"retryDelay": "7s"}]}}]) == 7
    assert wait({"retry-after": "soon"}) is None


NAMES = st.sampled_from(["choices", "message", "content", "error", "code", "usage", "logprobs", "token", "details"])
ANY_JSON = st.recursive(
    st.none() | st.integers() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(NAMES, inner, max_size=3),
)


@given(ANY_JSON, ANY_JSON, st.integers(200, 599))
def test_any_json_falls_into_a_known_class(first, second, status):
    assert isinstance(classify(status, first, {}), Retry | Stop | NonDecision)
    for body in (
        first,
        {"choices": [{"message": {"content": first}, "finish_reason": "stop", "logprobs": second}], "usage": second},
    ):
        try:
            assert isinstance(read_completion(body, "{}").text, str)
        except (Retry, Stop, NonDecision):
            assert body is first
