"""Short ways to set up agents and ask them, for the tests of the calling layer."""

import asyncio
import sqlite3
from contextlib import closing

import pandas as pd

from fairpanel.models.calls.caller import open_caller
from fairpanel.models.calls.usage import summarise_usage
from fairpanel.models.interface import Call, Message, Request
from fairpanel.settings.loading import check_settings
from fairpanel.settings.params import BaseParams


def entry(server, **keys):
    return {"provider": "openai-compatible", "model": "test-model", "base_url": server.url, **keys}


def settings(models, **keys):
    return check_settings({"format": 1, "seed": 0, "models": models, **keys}, BaseParams, "params.yaml")


def ann(server, calls=None, **keys):
    """Settings with one agent."""
    return settings({"ann": entry(server, **keys)}, calls=calls)


def call(case=0, agent="ann", system="Decide.", settings=None, schema=None, **keys):
    messages = Message("system", system), Message("user", f"Case {case}")
    return Call(agent, Request(messages, settings=settings or {}, schema=schema), str(case), **keys)


def cases(count, agent="ann"):
    return [call(number, agent) for number in range(count)]


async def ask_async(params, calls):
    async with open_caller(params) as caller:
        return await asyncio.gather(*map(caller.ask, calls))


def ask(params, calls):
    """The answers of one run in which all calls are wanted at once."""
    return asyncio.run(ask_async(params, calls))


def reply(params, one=None):
    return ask(params, [one or call()])[0].reply


def texts(answers):
    return [answer.reply.text for answer in answers]


def usage_of(params, answers):
    """The usage record of the agent ann."""
    (record,) = summarise_usage(pd.DataFrame([{"agent": "ann", **a.columns()} for a in answers]), params.models)
    return record


def echo(body):
    return body["messages"][-1]["content"]


def query(statement, path="calls.sqlite"):
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        return database.execute(statement).fetchall()


def saved(path="calls.sqlite"):
    """How many replies the store holds, having checked that it is sound."""
    assert query("PRAGMA integrity_check", path) == [("ok",)]
    return query("SELECT count(*) FROM answers", path)[0][0]
