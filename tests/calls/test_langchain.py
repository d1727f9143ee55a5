import pytest

from fairpanel.errors import InputError, RunError
from tests.support.calls import ask, call, reply, settings
from tests.support.server import completion, error, in_turn

MODEL = """
import openai
from langchain_core.caches import InMemoryCache
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, convert_to_openai_messages
from langchain_core.outputs import ChatGeneration, ChatResult


class Chat(BaseChatModel):
    root_client: openai.OpenAI

    @property
    def _llm_type(self):
        return "test"

    def _generate(self, messages, stop=None, run_manager=None, **settings):
        messages = convert_to_openai_messages(messages)
        done = self.root_client.chat.completions.create(model="chained", messages=messages, **settings)
        about = {"model_name": done.model, "finish_reason": done.choices[0].finish_reason}
        usage = {"input_tokens": done.usage.prompt_tokens, "output_tokens": 5, "total_tokens": 25}
        message = AIMessage(done.choices[0].message.content, response_metadata=about, usage_metadata=usage)
        return ChatResult(generations=[ChatGeneration(message=message)])


def make():
    return Chat(root_client=openai.OpenAI(api_key="none", base_url="URL"), cache=InMemoryCache())
"""


@pytest.fixture
def params(server, plugin):
    model = f"{plugin(MODEL.replace('URL', server.url))}:make"
    return settings({"ann": {"provider": "langchain", "model": model, "temperature": 0.5, "concurrency": 1}})


def test_a_chat_model_gets_the_messages_and_settings_and_each_sample_is_its_own_call(server, params):
    first, _ = ask(params, [call(sample=0), call(sample=1)])
    assert (first.reply.text, first.reply.model, first.reply.input_tokens) == ("class: True", "chained", 20)
    assert [body["temperature"] for body in server.requests] == [0.5, 0.5]
    assert [message["role"] for message in server.requests[0]["messages"]] == ["system", "user"]


def test_its_failures_fall_into_the_same_classes_with_no_retries_of_its_own(server, params):
    server.answer = in_turn(error(500), completion("cl", finish_reason="length"), error(400, "content_filter"))
    assert [reply(params, call(case)).failure for case in (0, 1)] == ["cut_off", "filtered"]
    server.answer = in_turn(error(429, "insufficient_quota"))
    with pytest.raises(RunError, match="quota"):
        reply(params, call(2))
    assert len(server.requests) == 4


def test_an_error_that_langchain_calls_retryable_is_retried(server, plugin):
    module = plugin(
        "from langchain_core.exceptions import ModelAPIError\n"
        "from langchain_core.runnables import RunnableLambda\n"
        "errors = [ModelAPIError('overloaded')]\n"
        "def answer(messages):\n    if errors:\n        raise errors.pop()\n    return 'class: True'\n"
        "model = RunnableLambda(answer)"
    )
    entry = {"provider": "langchain", "model": f"{module}:model"}
    assert reply(settings({"ann": entry})).text == "class: True"
    with pytest.raises(RunError, match=r"takes no temperature .*Remove models\.ann\.temperature"):
        reply(settings({"ann": entry | {"temperature": 0}}))


def test_a_model_that_takes_no_schema_is_refused_before_any_call(server, params):
    structured = settings({"ann": {"provider": "langchain", "model": params.models["ann"].model, "structured": True}})
    with pytest.raises(InputError, match=r"models\.ann\.structured: .*takes no JSON schema"):
        reply(structured)
    assert not server.requests


@pytest.mark.parametrize(("body", "message"), [("return 1", "gave a int"), ("{}['key']", "made no model")])
def test_a_function_that_gives_no_chat_model_is_named(plugin, body, message):
    module = plugin(f"def make():\n    {body}")
    with pytest.raises(InputError, match=message):
        reply(settings({"ann": {"provider": "langchain", "model": f"{module}:make"}}))
