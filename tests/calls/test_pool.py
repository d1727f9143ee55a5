import asyncio

import pyarrow as pa
import pytest

from fairpanel.models.calls.caller import open_caller
from fairpanel.models.calls.pool import Pool
from tests.support.calls import ann, call, echo, saved
from tests.support.server import completion

SCHEMA = pa.schema([("text", pa.string())])


def run(params, work, *batches):
    async def together():
        async with open_caller(params) as caller:
            pool = Pool(work, caller, params)
            return await asyncio.gather(*(pool.run(batch, SCHEMA) for batch in batches))

    return asyncio.run(together())


async def twice(caller, item):
    return [{"text": (await caller.ask(call(item))).reply.text}] * 2


def test_rows_keep_the_items_order_whichever_reply_comes_first(server):
    server.answer = lambda body: completion(echo(body), delay=0.1 * (echo(body) == "Case 0"))
    (table,) = run(ann(server), twice, range(5))
    assert table["text"].to_pylist() == [f"Case {item}" for item in range(5) for _ in range(2)]


def test_batches_share_one_bounded_window_of_open_items(server):
    opened, full = [], asyncio.Event()

    async def work(caller, item):
        opened.append(item)
        if len(opened) == 256:
            await asyncio.sleep(0.05)
            assert len(opened) == 256
            full.set()
        await full.wait()
        return [{"text": str(item)}]

    assert [len(table) for table in run(ann(server), work, range(400), range(400))] == [400, 400]


def test_a_bug_in_one_item_ends_all_batches_and_paid_replies_are_saved(server):
    server.answer = lambda body: completion("class: True", delay=0.05)

    async def work(caller, item):
        rows = await twice(caller, item)
        if item == 3:
            raise KeyError(item)
        return rows

    with pytest.raises(KeyError):
        run(ann(server), work, range(500), range(500, 1000))
    assert saved() == len(server.requests) < 500
