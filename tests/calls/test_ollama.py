"""A prompt that Ollama shortens gives no decision. The errors here are those of Ollama 0.24 and of later ones."""

import json

import pytest

from fairpanel.errors import RunError
from tests.support.calls import ann, call, reply
from tests.support.server import Response

ASKED = call(system="The applicant has a steady job. " * 10)
WORDS = sum(len(message.content.split()) for message in ASKED.request.messages)
WRITTEN = 40
FITS = Response({"message": {"role": "assistant", "content": "class"}, "done": True, "done_reason": "length"})
OVERFLOW = {"code": 400, "message": "request (1410 tokens) is too large", "type": "exceed_context_size_error"}
TOO_LONG = ["the input length exceeds the context length", json.dumps({"error": OVERFLOW})]


def ollama(server, context, refusal):
    """A word is a token. Every prompt is answered, unless it comes in Ollama's own protocol with `truncate` off."""

    def answer(body):
        if server.current.path != "/api/chat":
            choice = {"message": {"role": "assistant", "content": "class: True"}, "finish_reason": "stop"}
            return Response({"choices": [choice], "usage": {"prompt_tokens": WORDS, "completion_tokens": WRITTEN}})
        tokens = sum(len(message["content"].split()) for message in body["messages"])
        return refusal if tokens > context and body.get("truncate") is False else FITS

    server.answer = answer
    return ann(server, provider="ollama")


@pytest.mark.parametrize("message", TOO_LONG)
@pytest.mark.parametrize("context", [WORDS - 1, WORDS + WRITTEN - 1], ids=["prompt", "reply"])
def test_a_call_that_did_not_fit_is_not_kept_and_one_that_did_is_not_made_again(server, context, message):
    refusal = Response({"error": message}, 400)
    with pytest.raises(RunError, match="do not fit in OLLAMA_CONTEXT_LENGTH"):
        reply(ollama(server, context, refusal), ASKED)

    raised = ollama(server, WORDS + WRITTEN, refusal)
    assert reply(raised, ASKED).text == reply(raised, ASKED).text == "class: True"
    assert server.paths == ["/v1/chat/completions", "/api/chat"] * 2


def test_a_gateway_that_serves_only_openais_protocol_is_still_asked(server):
    assert reply(ollama(server, 0, Response("404 page not found", 404)), ASKED).text == "class: True"
