"""Replies that were stored with no finish: good ones are never paid for again, and those with no answer are."""

import asyncio
import json
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from fairpanel.models.calls.keys import Keys
from fairpanel.models.interface import ANSWER_FIELDS, DETAIL_FIELDS
from fairpanel.models.store.interface import StoredCall
from fairpanel.models.store.opening import open_store, refill_store
from tests.support.calls import ann, ask, call, echo, texts

BLANK = {
    "text": "",
    "failure": None,
    "probabilities": None,
    "model": None,
    "fingerprint": None,
    "input_tokens": None,
    "output_tokens": None,
    "sent": '{"max_tokens": 500}',
    "answered_at": "2026-11-01T09:00:00+00:00",
}
STORED = [
    (call(0), {"input_tokens": 20, "output_tokens": 90}),
    (call(1), {"failure": "too_long"}),
    (call(2), {"text": "class: True"}),
    (call(3), {"text": "Hard to say."}),
    (call(4), {"failure": "filtered"}),
    (call(5), {"failure": "cut_off"}),
    (call(6, system="A long prompt. " * 1000), {"failure": "too_long"}),
]
CALLS = [one for one, _ in STORED]


@pytest.fixture
def params(server, store):
    server.answer = echo
    return ann(server, store, max_tokens=500)


def rows(params):
    keys = Keys("ann", params.models["ann"], params.replicate)
    return {keys.key(one): BLANK | fields for one, fields in STORED}


def into_store(params):
    async def put():
        async with open_store(params.calls) as store:
            for key, body in rows(params).items():
                await store.put(StoredCall(key, "earlier", json.dumps(body)))

    asyncio.run(put())


def through_a_table(params):
    table = [{"key": key, **body} for key, body in rows(params).items()]
    pq.write_table(pa.Table.from_pylist(table, pa.schema(ANSWER_FIELDS)), "turns.parquet")
    refill_store(params, Path("turns.parquet"))


@pytest.mark.parametrize("fill", [into_store, through_a_table])
def test_only_those_that_hold_no_answer_are_asked_again_and_only_once(server, store, params, fill):
    fill(params)
    assert texts(ask(ann(server, store | {"offline": True}, max_tokens=500), CALLS))[:2] == ["", ""]
    for _ in range(2):
        assert texts(ask(params, CALLS)) == ["Case 0", "Case 1", "class: True", "Hard to say.", "", "", ""]
        through_a_table(params)
    assert sorted(map(echo, server.requests)) == ["Case 0", "Case 1"]


def test_a_colleagues_table_replaces_them_and_leaves_good_replies_alone(server, params):
    theirs = [answer.columns() for answer in ask(params, CALLS)]
    pq.write_table(pa.Table.from_pylist(theirs, pa.schema(ANSWER_FIELDS + DETAIL_FIELDS)), "theirs.parquet")
    into_store(params)
    server.requests.clear()
    refill_store(params, Path("theirs.parquet"))
    assert texts(ask(params, CALLS))[:4] == ["Case 0", "Case 1", "class: True", "Hard to say."]
    assert not server.requests
