"""An application whose calls go through a local model."""

import asyncio

import openai
import pytest

from fairpanel.models.failures import Stop
from fairpanel.models.interface import Forwarded, Message, Reply
from fairpanel.models.providers.local_completions import complete

HELLO = [{"role": "developer", "content": "Be brief."}, {"role": "user", "content": [{"type": "text", "text": "Hi"}]}]


class Echo:
    def __init__(self, failure=None):
        self.failure = failure

    async def reply(self, request, draw):
        self.request = request
        return Reply("Hello", self.failure, model="small", input_tokens=7, output_tokens=1)


def ask(model, wire="chat", **body):
    return asyncio.run(complete(model, Forwarded(f"/{wire}", {"messages": HELLO, **body}, wire), 1))


def test_the_request_sets_the_sampling_and_the_sdk_reads_the_reply():
    reply = ask(model := Echo(), temperature=0, max_completion_tokens=9, max_tokens=None, min_p=0.1, tools=None, n=1)
    assert model.request.messages == (Message("system", "Be brief."), Message("user", "Hi"))
    assert model.request.settings == {"temperature": 0, "top_p": 1, "top_k": 0, "min_p": 0.1, "max_tokens": 9}
    completion = openai.types.chat.ChatCompletion.model_validate_json(reply.text)
    assert (completion.choices[0].message.content, completion.usage.total_tokens, reply.failure) == ("Hello", 8, None)


@pytest.mark.parametrize("failure", ["cut_off", "too_long"])
def test_a_reply_that_is_not_whole_is_recorded_as_such(failure):
    assert ask(Echo(failure)).failure == failure


@pytest.mark.parametrize(
    ("asked", "named"),
    [
        ({"tools": [{"type": "function"}]}, '"tools"'),
        ({"response_format": {"type": "json_object"}}, '"response_format"'),
        ({"stop": ["."]}, '"stop"'),
        ({"n": 2}, '"n"'),
        ({"repetition_penalty": 1.2}, '"repetition_penalty"'),
        ({"guided_choice": ["yes", "no"]}, '"guided_choice"'),
        ({"max_tokens": 0}, '"max_tokens" that is no number from 1 up'),
        ({"max_completion_tokens": -1}, '"max_tokens" that is no number'),
        ({"temperature": "0"}, '"temperature" that is no number'),
        ({"top_p": 90}, '"top_p" that is no number from 0 to 1'),
        ({"messages": []}, "a message that is not text"),
        ({"messages": [{"role": "user", "content": [{"type": "image_url"}]}]}, "a message that is not text"),
        ({"wire": "embeddings"}, "a request for /embeddings"),
    ],
)
def test_what_a_local_model_cannot_do_is_refused_by_name_and_never_dropped(asked, named):
    with pytest.raises(Stop, match=named):
        ask(Echo(), **asked)
