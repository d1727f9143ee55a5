"""A server that drops a part of a prompt gives no decision, and one that does not is hardly asked more."""

import asyncio
import random
import re
from pathlib import Path

import pytest

from fairpanel.errors import RunError
from fairpanel.models.interface import Call, Message, Request
from tests.support.calls import ann, ask, ask_async, reply, saved, settings, texts
from tests.support.server import completion, error, prompt_tokens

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
    """A word is a token."""

    def answer(body):
        sizes = [len(message["content"].split()) for message in body["messages"]]
        return completion("class: True", usage=(cut(sizes, context), WRITTEN))

    server.answer = answer


@pytest.mark.parametrize("cut", [cut_at_the_limit, cut_to_half, drop_oldest_messages])
@pytest.mark.parametrize("words", [2048 - WRITTEN + 1, 2049, 3000, 20_000])
def test_a_reply_to_a_part_of_a_prompt_is_not_kept_and_is_asked_for_again(server, cut, words):
    serve(server, 2048, cut)
    with pytest.raises(RunError, match=r"cut prompts short.*OLLAMA_CONTEXT_LENGTH"):
        reply(ann(server), asked(words, earlier=700))
    with pytest.raises(RunError, match="no reply of ann"):
        reply(ann(server, calls={"offline": True}), asked(words, earlier=700))

    serve(server, 32_768, cut)
    assert reply(ann(server), asked(words, earlier=700)).input_tokens == words
    assert real_calls(server) == 2


def test_only_the_cases_that_did_not_fit_fail(server):
    serve(server, 2048)
    lengths = [1500, 1800, 2100, 1700, 1980, 2020, 1200]
    params = ann(server, calls={"skip_failing_cases": True}, concurrency=1)
    answers = ask(params, [asked(words, case) for case, words in enumerate(lengths)])
    assert [words for words, one in zip(lengths, answers, strict=True) if one.reply.failure] == [2100, 2020]


def test_prose_that_fitted_does_not_vouch_for_a_shorter_ledger(server):
    def answer(body):
        tokens = len(re.findall(r"[a-z]+|\d", body["messages"][0]["content"]))
        return completion("class: True", usage=(cut_to_half([tokens], 4096), WRITTEN))

    server.answer = answer
    calls = [Call("ann", Request((Message("user", text),)), text[:5]) for text in ("steady " * 2230, "12345 " * 1100)]
    answers = ask(ann(server, calls={"skip_failing_cases": True}, concurrency=1), calls)
    assert [one.reply.failure for one in answers] == [None, "failed"]


@pytest.mark.parametrize("is_resumed", [False, True])
def test_a_case_that_was_dropped_whole_is_noticed(server, is_resumed):
    serve(server, 2048, drop_oldest_messages)
    if is_resumed:
        reply(ann(server), asked(500))
    answers = ask(ann(server, calls={"skip_failing_cases": True}, concurrency=1), [asked(500), asked(2060, 1, 1900)])
    assert [one.reply.failure for one in answers] == [None, "failed"]


@pytest.mark.parametrize(
    ("keys", "is_tested"),
    [({"provider": "ollama"}, True), ({"provider": "vllm"}, False), ({"check_context": False}, False)],
)
def test_only_a_server_that_may_cut_is_tested(server, keys, is_tested):
    serve(server, 8192)
    assert reply(ann(server, **keys), asked(3000)).text == "class: True"
    assert len(server.requests) == 1 + is_tested


def test_a_model_in_langchain_is_tested_too(server):
    model = f"ChatOpenAI(model='m', base_url='{server.url}', api_key='x')"
    Path("gateway.py").write_text(f"from langchain_openai import ChatOpenAI\nmodel = {model}\n")
    serve(server, 2048)
    with pytest.raises(RunError, match="cut prompts short"):
        reply(settings({"ann": {"provider": "langchain", "model": "gateway:model"}}), asked(2100))


def test_a_server_with_room_gets_few_further_calls_and_none_in_a_replay(server):
    serve(server, 100_000)
    calls = [asked(words, case) for case, words in enumerate(random.Random(0).choices(range(500, 4000), k=200))]
    for _ in range(2):
        assert set(texts(ask(ann(server), calls))) == {"class: True"}
        assert 200 < len(server.requests) <= 205


def answering_filler_with(server, response):
    serve(server, 100_000)
    honest = server.answer
    server.answer = lambda body: response if "which" in body["messages"][1]["content"] else honest(body)


@pytest.mark.parametrize(
    "refusal",
    [
        error(400, "context_length_exceeded"),
        error(400, message="'max_tokens' is too large: 4000."),
        error(413),
        error(422, message="Input validation error"),
    ],
)
def test_a_server_that_refuses_a_longer_prompt_has_read_the_shorter(server, refusal):
    answering_filler_with(server, refusal)
    assert texts(ask(ann(server), [asked(2000, case) for case in range(3)])) == ["class: True"] * 3
    assert len(server.requests) == 3 + 2


def test_a_test_that_gives_no_count_is_not_passed(server):
    answering_filler_with(server, error(400, "content_filter"))
    with pytest.raises(RunError, match=r"and none after 82 were added.*check_context: false"):
        reply(ann(server), asked(2000))


@pytest.mark.parametrize(("count", "further"), [(0, 0), (20, 0), (1200, 3)])
def test_a_count_that_is_the_same_for_every_prompt_fails_no_case(server, count, further):
    server.answer = lambda body: completion("class: True", usage=(count, 5))
    assert set(texts(ask(ann(server), [asked(2000 + 500 * case, case) for case in range(5)]))) == {"class: True"}
    assert len(server.requests) == 5 + further


def real_calls(server):
    return sum(not re.search(r"which|Yes\.", body["messages"][1]["content"]) for body in server.requests)


def stop_at_the_budget(server, calls):
    with pytest.raises(RunError, match="budget"):
        ask(ann(server, calls={"budget": {"calls": len(calls)}}), calls)


def interrupt_the_test(server, calls):
    usual = server.answer

    def answer(body):
        return completion("", delay=3) if "which" in body["messages"][1]["content"] else usual(body)

    async def interrupted():
        run = asyncio.create_task(ask_async(ann(server), calls))
        while len(server.requests) <= len(calls) or saved() < len(calls):
            await asyncio.sleep(0.01)
        run.cancel()
        await asyncio.wait([run])

    server.answer = answer
    asyncio.run(asyncio.wait_for(interrupted(), 60))
    server.answer = usual


@pytest.mark.parametrize("stop", [stop_at_the_budget, interrupt_the_test])
@pytest.mark.parametrize(("context", "asked_again"), [(100_000, 0), (2048, 1)])
def test_a_reply_that_a_stop_left_untested_is_asked_for_again_only_if_it_was_cut(server, stop, context, asked_again):
    serve(server, context)
    stop(server, calls := [asked(3000)])
    serve(server, 100_000)
    assert ask(ann(server), calls)[0].reply.input_tokens == 3000
    assert real_calls(server) == 1 + asked_again


def test_a_reply_that_ran_out_of_tokens_is_tested_too(server):
    server.answer = lambda body: completion("It", finish_reason="length", usage=(min(2048, prompt_tokens(body)), 400))
    with pytest.raises(RunError, match="cut prompts short"):
        reply(ann(server), asked(3000))


def test_a_growing_conversation_is_tested_only_now_and_then(server):
    serve(server, 100_000)
    ask(ann(server, concurrency=1), [asked(words, words) for words in range(1100, 8000, 100)])
    assert len(server.requests) - real_calls(server) <= 6


def test_no_cut_reply_outlives_a_run_that_the_cuts_stopped(server):
    calls = [asked(3000, case) for case in range(16)]
    serve(server, 2048)
    with pytest.raises(RunError, match="cut prompts short"):
        ask(ann(server), calls)
    serve(server, 4096)
    assert {one.reply.input_tokens for one in ask(ann(server), calls)} == {3000}
