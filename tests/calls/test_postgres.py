import os

import psycopg
import pytest

from fairpanel.errors import InputError, RunError
from tests.support.calls import ann, ask, cases, reply
from tests.support.postgres import PASSWORD, free_port

pytestmark = pytest.mark.slow


def execute(statement):
    with psycopg.connect(os.environ["CALL_STORE"], autocommit=True) as connection:
        connection.execute(statement)


def test_a_store_of_a_newer_format_is_refused(server, postgres_store):
    reply(ann(server, postgres_store))
    execute("UPDATE fairpanel_format SET format = 2")
    with pytest.raises(InputError, match="format 2"):
        reply(ann(server, postgres_store))


def test_a_lost_connection_stops_the_run_and_it_resumes(server, postgres_store):
    def answer(body):
        if len(server.requests) == 5:
            others = "datname = current_database() AND pid <> pg_backend_pid()"
            execute(f"SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE {others}")
        return "class: True"

    server.answer = answer
    with pytest.raises(RunError, match="the call store in CALL_STORE failed"):
        ask(ann(server, postgres_store, concurrency=1), cases(10))
    ask(ann(server, postgres_store), cases(10))
    assert len(server.requests) == 11


def test_an_unusable_address_is_named_by_its_variable_and_never_shown(server, postgres, monkeypatch):
    closed = f"postgresql://audit:{PASSWORD}@127.0.0.1:{free_port()}/postgres"
    for address in ("", f"not an address {PASSWORD}", closed, postgres.replace(PASSWORD, f"{PASSWORD}-wrong")):
        monkeypatch.setenv("CALL_STORE", address)
        with pytest.raises((InputError, RunError), match=r"calls\.store_env.*CALL_STORE") as raised:
            reply(ann(server, {"store_env": "CALL_STORE"}))
        assert PASSWORD not in str(raised.value)
    assert not server.requests
