"""A server that drops a part of a prompt gives no decision, and one that does not is hardly asked more."""

import random
from pathlib import Path

import pytest

from fairpanel.errors import RunError
from fairpanel.models.interface import Call, Message, Request
from tests.support.calls import ann, ask, reply, saved, settings, texts
from tests.support.server import completion, error

WRITTEN = 50


def asked(words, case=0, earlier=0):
    """A call whose prompt has so many words, some of which may be in an earlier exchange."""
    exchange = (Message("user", "old " * (earlier - 1)), Message("assistant", "Yes")) if earlier else ()
    messages = Message("system", "Decide."), *exchange, Message("user", "pay " * (words - earlier - 1))
    return Call("ann", Request(messages), str(case))


def cut_at_the_limit(sizes, context):
    return min(sum(sizes), context)


def cut_to_half(sizes, context):
    return sum(sizes) if sum(sizes) <= context else context // 2


def drop_oldest_messages(sizes, context):
    while sum(sizes) > context and len(sizes) > 2:
        del sizes[1]
    return min(sum(sizes), context)


def serve(server, context, cut=cut_at_the_limit):
    """A word is a token. With no way to cut, it refuses a prompt that is too long."""

    def answer(body):
        sizes = [len(message["content"].split()) for message in body["messages"]]
        if cut is None and sum(sizes) > context:
            return error(400, "context_length_exceeded")
        return completion("class: True", usage=((cut or cut_at_the_limit)(sizes, context), WRITTEN))

    server.answer = answer


@pytest.mark.parametrize("cut", [cut_at_the_limit, cut_to_half, drop_oldest_messages])
@pytest.mark.parametrize("words", [2048 - WRITTEN + 1, 2049, 3000, 20_000])
def test_a_reply_to_a_part_of_a_prompt_is_not_kept_and_is_asked_for_again(server, cut, words):
    serve(server, 2048, cut)
    with pytest.raises(RunError, match=r"cuts prompts short.*Raise its context length"):
        reply(ann(server), asked(words, earlier=700))
    assert saved() == 0

    serve(server, 32_768, cut)
    assert reply(ann(server), asked(words, earlier=700)).input_tokens == words


def test_only_the_cases_that_did_not_fit_fail(server):
    serve(server, 2048)
    lengths = [1500, 1800, 2100, 1700, 1850, 2020, 1200]
    params = ann(server, calls={"skip_failing_cases": True}, concurrency=1)
    answers = ask(params, [asked(words, case) for case, words in enumerate(lengths)])
    assert [words for words, one in zip(lengths, answers, strict=True) if one.reply.failure] == [2100, 2020]


def test_a_prompt_with_fewer_characters_and_more_tokens_than_one_that_fitted_is_tested(server):
    serve(server, 2048, cut_to_half)
    dense = Call("ann", Request((Message("user", "42 " * 2100),)), "dense")
    answers = ask(ann(server, calls={"skip_failing_cases": True}, concurrency=1), [asked(1700), dense])
    assert [one.reply.failure for one in answers] == [None, "failed"]


def test_a_small_context_is_found_by_a_count_too_low_for_the_prompt(server):
    serve(server, 512)
    with pytest.raises(RunError, match="cuts prompts short"):
        reply(ann(server), asked(900))


def test_a_model_in_langchain_is_tested_too(server):
    model = f"ChatOpenAI(model='m', base_url='{server.url}', api_key='x')"
    Path("gateway.py").write_text(f"from langchain_openai import ChatOpenAI\nmodel = {model}\n")
    serve(server, 2048)
    with pytest.raises(RunError, match="cuts prompts short"):
        reply(settings({"ann": {"provider": "langchain", "model": "gateway:model"}}), asked(2100))


def test_a_server_with_room_gets_few_further_calls_and_none_in_a_replay(server):
    serve(server, 100_000)
    calls = [asked(words, case) for case, words in enumerate(random.Random(0).choices(range(500, 4000), k=200))]
    for _ in range(2):
        assert set(texts(ask(ann(server), calls))) == {"class: True"}
        assert 200 < len(server.requests) <= 215
    assert saved() == 200


def test_a_server_that_refuses_long_prompts_is_taken_at_its_word(server):
    serve(server, 2048, cut=None)
    answers = ask(ann(server, concurrency=1), [asked(words, words) for words in (2000, 2040, 2100)])
    assert [one.reply.failure for one in answers] == [None, None, "too_long"]
    assert len(server.requests) == 4


@pytest.mark.parametrize(("count", "further"), [(0, 0), (20, 0), (1200, 2)])
def test_a_count_that_is_the_same_for_every_prompt_fails_no_case(server, count, further):
    server.answer = lambda body: completion("class: True", usage=(count, 5))
    assert set(texts(ask(ann(server), [asked(2000 + 500 * case, case) for case in range(5)]))) == {"class: True"}
    assert len(server.requests) == 5 + further


def test_the_further_calls_keep_to_the_budget(server):
    serve(server, 100_000)
    with pytest.raises(RunError, match="the budget of 3 calls is spent"):
        ask(ann(server, calls={"budget": {"calls": 3}}, concurrency=1), [asked(2000, 1), asked(4000, 2)])
    assert (len(server.requests), saved()) == (3, 1)
