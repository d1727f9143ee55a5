"""A prompt that Ollama would shorten gives no decision. The answers here are those of Ollama 0.24 and of later ones."""

import json

import pytest

from fairpanel.errors import RunError
from tests.support.calls import ann, call, reply
from tests.support.server import Response

LONG = call(system="The applicant has a steady job. " * 200)
FITS = Response({"message": {"role": "assistant", "content": "class"}, "done": True, "done_reason": "length"})
OVERFLOW = {"code": 400, "message": "request (1410 tokens) is too large", "type": "exceed_context_size_error"}
TOO_LONG = ["the input length exceeds the context length", json.dumps({"error": OVERFLOW})]


def ollama(server, untruncated):
    """Every prompt is answered, unless it comes in Ollama's own protocol with `truncate` off."""

    def answer(body):
        return untruncated if server.current.path == "/api/chat" and body.get("truncate") is False else "class: True"

    server.answer = answer
    return ann(server, provider="ollama")


@pytest.mark.parametrize("message", TOO_LONG)
def test_a_prompt_that_does_not_fit_is_not_answered_until_the_context_is_raised(server, message):
    with pytest.raises(RunError, match=r"no room for a prompt of 6,406 characters.*OLLAMA_CONTEXT_LENGTH"):
        reply(ollama(server, Response({"error": message}, 400)), LONG)
    assert server.paths == ["/api/chat"]

    assert reply(ollama(server, FITS), LONG).text == "class: True"
    assert server.paths[1:] == ["/api/chat", "/v1/chat/completions"]
    assert server.requests[1]["messages"] == server.requests[2]["messages"]


def test_a_short_prompt_and_a_stored_one_are_not_checked(server):
    params = ollama(server, FITS)
    reply(params)
    assert server.paths == ["/v1/chat/completions"]
    reply(params, LONG)
    reply(params, LONG)
    assert len(server.paths) == 3


def test_a_gateway_that_serves_only_openais_protocol_is_still_asked(server):
    assert reply(ollama(server, Response("404 page not found", 404)), LONG).text == "class: True"
