"""The call stores that a release filled answer every one of their calls under today's code."""

import gzip
import sqlite3
from contextlib import closing

import psycopg
import pytest

from tests.support.kept import FIXTURES, forget_turns, send_calls_to, unpack_workspace
from tests.support.postgres import new_database

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("prefect_server")]

RELEASES = sorted(folder.name for folder in (FIXTURES / "stores").iterdir())
ASKING_STAGE = {"audit": "deliberate", "application": "deliberate", "study": "consult"}


def kept_workspace(release, name, tmp_path):
    return unpack_workspace(FIXTURES / "workspaces" / release / f"{name}.zip", tmp_path / name)


def replay(workspace, server):
    """Upgrade the workspace, ask all its calls with only the store to answer, and return their keys."""
    released = workspace.table("data/turns.parquet")
    workspace.fairpanel("upgrade")
    if workspace.path.name == "application":
        workspace.edit_params({"probes.trace": 1})  # The release traced every case.
    forget_turns(workspace)
    send_calls_to(workspace, server)
    workspace.repro(ASKING_STAGE[workspace.path.name])
    turns = workspace.table("data/turns.parquet")
    assert not server.requests
    assert replies(turns) == replies(released)
    return set(replies(turns))


def replies(turns):
    """The text of each stored call, by its key. An application's result is no call, and has no key."""
    return {key: text for key, text in turns[["key", "text"]].fillna("").itertuples(index=False) if key}


@pytest.mark.parametrize("name", ASKING_STAGE)
@pytest.mark.parametrize("release", RELEASES)
def test_every_call_in_a_released_sqlite_store_is_replayed_and_none_is_sent(release, name, server, tmp_path):
    workspace = kept_workspace(release, name, tmp_path)
    with closing(sqlite3.connect(workspace.path / "calls.sqlite")) as store:
        stored = {key for (key,) in store.execute("SELECT key FROM answers")}
    assert stored
    assert replay(workspace, server) == stored


@pytest.mark.parametrize("release", RELEASES)
def test_every_call_in_a_released_postgres_store_is_replayed_and_none_is_sent(release, server, postgres, tmp_path):
    address = new_database(postgres)
    with psycopg.connect(address, autocommit=True) as store:
        store.execute(gzip.decompress((FIXTURES / "stores" / release / "postgres.sql.gz").read_bytes()))
        stored = {key for (key,) in store.execute("SELECT key FROM public.fairpanel_answers")}
    replayed = set()
    for name in ("audit", "application"):
        workspace = kept_workspace(release, name, tmp_path)
        (workspace.path / "calls.sqlite").unlink()
        workspace.edit_params(calls={"store_env": "CALL_STORE"})
        workspace.env["CALL_STORE"] = address
        replayed |= replay(workspace, server)
    assert stored
    assert replayed == stored
