"""The application preset as method 3 ran it, with a signal and its call store, under today's code."""

import io

import pyarrow.parquet as pq
import pytest

from fairpanel.workspace import paths
from tests.packs.making import run_command, talker
from tests.support.kept import FIXTURES, forget_turns, send_calls_to, unpack_workspace
from tests.support.server import chat_server


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return unpack_workspace(FIXTURES / "workspaces/method-3/application.zip", tmp_path)


def test_its_twins_are_shown_as_they_were_kept(workspace):
    lean = workspace.json(paths.AUDIT)["swaps"][0]
    done = run_command("show", "--twins", "--signal", lean["column"], "--flipped")
    assert (done.returncode, "stability" in done.stdout) == (0, True), done.stderr


@pytest.mark.parametrize(("old", "new"), [(b"label", b"lab3l"), (b"case_id", b"case\xffid")])
def test_a_damaged_table_is_named_when_a_case_is_shown(workspace, old, new):
    case = workspace.table(paths.CASES)["case_id"][0]
    pq.write_table(pq.read_table(paths.CASES), plain := io.BytesIO(), store_schema=False)
    paths.CASES.unlink()
    paths.CASES.write_bytes(plain.getvalue().replace(old, new))
    done = run_command("show", case)
    assert (done.returncode, done.stderr.startswith("error: data/")) == (2, True), done.stderr


@pytest.mark.slow
def test_it_is_upgraded_and_then_runs_with_no_call(workspace, prefect_server):
    before = {table: workspace.table(table) for table in (paths.DECISIONS, paths.PROBES)}
    keys = set(workspace.table(paths.TURNS)["key"].dropna())
    assert run_command("upgrade").returncode == 0
    forget_turns(workspace)
    with chat_server(talker) as server:
        send_calls_to(workspace, server)
        workspace.fairpanel("run")
    assert not server.requests
    assert set(workspace.table(paths.TURNS)["key"].dropna()) == keys
    for table, rows in before.items():
        assert workspace.table(table)[rows.columns].equals(rows)
