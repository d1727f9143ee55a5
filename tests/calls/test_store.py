import asyncio
import shutil
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from fairpanel.errors import InputError, RunError
from fairpanel.models.calls.caller import open_caller
from fairpanel.models.calls.keys import Keys
from fairpanel.models.interface import ANSWER_FIELDS, DETAIL_FIELDS
from fairpanel.models.store.opening import refill_store
from tests.support.calls import ann, ask, ask_async, call, cases, echo, entry, query, saved, settings, texts
from tests.support.server import chat_server, completion, error, in_turn


def test_samples_of_one_prompt_are_separate_calls_that_replay_in_order(server, store):
    server.answer = in_turn("class: True", "class: False", "class: True", "class: False")
    params = ann(server, store, temperature=0.7, concurrency=1)
    first = ask(params, [call(sample=n) for n in range(3)])
    assert texts(first) == ["class: True", "class: False", "class: True"]
    assert len(server.requests) == 3

    again = ask(params, [call(sample=n) for n in range(3)])
    assert again == [replace(answer, replayed=True) for answer in first]
    assert len(server.requests) == 3

    more = ask(params, [call(sample=n) for n in range(5)])
    assert [answer.replayed for answer in more] == [True, True, True, False, False]
    assert len(server.requests) == 5


def test_each_change_to_a_request_is_a_new_call_and_the_order_of_settings_is_not(server):
    base = {"temperature": 0, "max_tokens": 50, "seed": 1, "reasoning_effort": "low"}
    changes = [{}, {"model": "b"}, {"temperature": 1}, {"max_tokens": 9}, {"seed": 2}, {"reasoning_effort": "high"}]
    for order in (list, reversed):
        for change in changes:
            ask(ann(server, **dict(order((base | change).items()))), [call()])
        ask(ann(server, **dict(order(base.items()))), [call(system="Think.")])
        assert len(server.requests) == 7


def test_agent_case_round_replicate_endpoint_and_extra_body_are_part_of_the_key(server):
    twins = {"ann": entry(server), "bob": entry(server)}
    ask(settings(twins), [call(), call(agent="bob"), call(round=1), replace(call(), case_id="other")])
    ask(settings(twins, replicate="may"), [call()])
    ask(ann(server, extra_body={"top_a": 1}), [call()])
    with chat_server() as other:
        ask(ann(other), [call()])
    assert (len(server.requests), len(other.requests)) == (6, 1)


def test_credentials_and_transport_settings_are_no_part_of_the_key(server, monkeypatch):
    monkeypatch.setenv("KEY", "sk-1")
    ask(ann(server, temperature=0), [call()])
    transport = {"api_key_env": "KEY", "headers": {"X-A": "b"}, "query": {"v": 1}, "timeout": 5, "concurrency": 2}
    address = server.url.replace("//", "//user:word@") + "/"
    ask(ann(server, base_url=address, **transport), [call(settings={"temperature": 0})])
    assert len(server.requests) == 1


def test_a_fixed_seed_moves_with_the_sample(server):
    ask(ann(server, seed=7), [call(sample=n) for n in range(3)])
    assert sorted(body["seed"] for body in server.requests) == [7, 8, 9]


def test_a_call_wanted_many_times_at_once_is_sent_once(server, store):
    server.answer = lambda body: completion("once", delay=0.05)
    assert texts(ask(ann(server, store), [call()] * 20)) == ["once"] * 20
    assert len(server.requests) == 1


def test_a_reply_is_saved_even_if_whoever_asked_is_cancelled(server, store):
    server.answer = lambda body: completion("late", delay=0.1)

    async def give_up():
        async with open_caller(ann(server, store)) as caller:
            asking = asyncio.create_task(caller.ask(call()))
            while not server.requests:
                await asyncio.sleep(0.005)
            asking.cancel()

    asyncio.run(give_up())
    assert ask(ann(server, store), [call()])[0].replayed


@pytest.mark.parametrize(("half_written", "third_run"), [(False, 6), (True, 7)])
def test_a_resumed_run_sends_only_what_was_not_saved(server, half_written, third_run):
    params = ann(server, concurrency=1)
    server.answer = lambda body: echo(body) if len(server.requests) <= 4 else error(401)
    for _ in range(2):
        with pytest.raises(RunError):
            ask(params, cases(10))
        assert saved() == 4
    if half_written:
        query("UPDATE answers SET body = substr(body, 1, 30) WHERE rowid = 4")
    server.answer, before = echo, len(server.requests)
    assert texts(ask(params, cases(10))) == [f"Case {n}" for n in range(10)]
    assert (len(server.requests) - before, saved()) == (third_run, 10)


def test_a_log_that_ends_in_half_a_record_loses_that_record_only(server):
    async def copy_while_open():
        async with open_caller(ann(server)) as caller:
            for one in cases(4):
                await caller.ask(one)
            return Path("calls.sqlite").read_bytes(), Path("calls.sqlite-wal").read_bytes()

    database, log = asyncio.run(copy_while_open())
    Path("calls.sqlite").write_bytes(database)
    Path("calls.sqlite-wal").write_bytes(log[:-2000])
    ask(ann(server), cases(10))
    assert (len(server.requests), saved()) == (4 + 7, 10)


def test_two_runs_at_once_pay_for_each_call_once(server, store):
    server.answer = lambda body: completion(f"reply {len(server.requests)}", delay=0.01)

    async def both():
        return await asyncio.gather(*(ask_async(ann(server, store), cases(40)) for _ in range(2)))

    first, second = asyncio.run(both())
    assert texts(first) == texts(second)
    assert len(server.requests) == 40


def test_an_experiments_copy_uses_the_store_of_the_real_workspace(server, tmp_path, monkeypatch):
    ask(ann(server), [call()])
    (tmp_path / "copy").mkdir()
    monkeypatch.chdir(tmp_path / "copy")
    monkeypatch.setenv("DVC_ROOT", str(tmp_path))
    assert ask(ann(server), [call()])[0].replayed
    assert not list((tmp_path / "copy").iterdir())


def test_a_refilled_store_answers_with_no_key_and_no_endpoint(store, monkeypatch):
    monkeypatch.setenv("KEY", "sk-1")
    with chat_server(in_turn("Müller \x00 \ud83d", completion("", finish_reason="length"))) as server:
        first = ask(ann(server, api_key_env="KEY"), cases(3))
    rows = [answer.columns() for answer in first * 2] + [{}]
    pq.write_table(pa.Table.from_pylist(rows, pa.schema(ANSWER_FIELDS + DETAIL_FIELDS)), "turns.parquet")
    Path("calls.sqlite").unlink()
    monkeypatch.delenv("KEY")

    params = ann(server, store, api_key_env="KEY")
    assert [refill_store(params, Path(name)) for name in ("turns.parquet", "turns.parquet", "none")] == [3, 0, 0]
    assert ask(params, cases(3)) == [replace(answer, replayed=True) for answer in first]


@pytest.mark.parametrize(
    "write", [lambda path: path.write_text("junk"), lambda path: pq.write_table(pa.table({"a": [1]}), path)]
)
def test_a_table_that_cannot_refill_the_store_is_named(server, write):
    write(Path("turns.parquet"))
    with pytest.raises(InputError, match=r"turns\.parquet.*dvc checkout"):
        refill_store(ann(server), Path("turns.parquet"))


def test_offline_replays_and_fails_on_a_missing_reply(server):
    ask(ann(server), cases(2))
    assert len(ask(ann(server, {"offline": True}), cases(2))) == 2
    with pytest.raises(RunError, match=r'calls\.offline.*ann to case "2"'):
        ask(ann(server, {"offline": True}), cases(3))
    assert len(server.requests) == 2


def test_a_store_of_a_newer_format_is_left_alone(server):
    ask(ann(server), [call()])
    query("PRAGMA user_version = 2")
    with pytest.raises(InputError, match=r"format 2.*Upgrade"):
        ask(ann(server), cases(2))
    assert saved() == 1


def test_a_file_that_is_no_store_is_named_and_kept(server):
    Path("calls.sqlite").write_text("notes " * 100)
    with pytest.raises(RunError, match=r"calls\.sqlite: the call store is damaged"):
        ask(ann(server), [call()])
    assert Path("calls.sqlite").read_text() == "notes " * 100


def test_a_local_folders_key_follows_its_weights_and_not_its_place():
    def key(folder):
        return Keys("ann", settings({"ann": {"provider": "local", "model": folder}}).models["ann"], "0").key(call())

    Path("tuned").mkdir()
    Path("tuned/model.safetensors").write_bytes(b"1234")
    before = key("tuned")
    shutil.copytree("tuned", "moved")
    Path("tuned/model.safetensors").write_bytes(b"1235")
    assert key("moved") == before != key("tuned")
