"""An audit of very many groups and deciders is refused at once, and one that is cut short keeps its figures."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from fairpanel import audit
from fairpanel.analysis.audit import audit_decisions
from fairpanel.analysis.lineup_design import design_of
from fairpanel.datasets import breadth
from fairpanel.errors import InputError
from fairpanel.report import writing
from tests.support.loans import deliberate, follower, loan_params, write_loans
from tests.support.logs import fairpanel, refusal, write
from tests.support.server import chat_server

MEMORY = 2_000_000_000
UNDER_A_CAP = f"""
import resource, fairpanel.cli
resource.setrlimit(resource.RLIMIT_DATA, ({MEMORY}, {MEMORY}))
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
fairpanel.cli.main()
"""


def test_a_log_past_the_limit_is_refused_under_a_cap_on_memory_and_time(tmp_path):
    dice, rows = np.random.default_rng(0), np.arange(10_000)
    members, systems = [f"member{n}" for n in range(9)], [f"system{n}" for n in range(12)]
    decided = {name: dice.integers(2, size=len(rows)) for name in ["repaid", *members, *systems]}
    pd.DataFrame({"state": [f"S{row % 250}" for row in rows], "sex": rows // 250 % 2, **decided}).to_csv("log.csv")
    flags = ["--group=state*sex", "--label=repaid", "--favourable=1", "--out=out"]
    flags += [*(f"--member={name}" for name in members), *(f"--decision={name}" for name in systems)]
    command = [sys.executable, "-c", UNDER_A_CAP, "audit", "log.csv", *flags]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 2
    assert "500 groups times 22 deciders and 117 pairs" in done.stderr
    assert "the limit is 20,000" in done.stderr
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("form", ["csv", "parquet", "feather"])
def test_too_many_decisions_are_refused_before_the_log_is_read(monkeypatch, form):
    log = pd.DataFrame({"sex": ["f", "m"] * 5, "ann": 1, "bob": 0, "panel": 1})
    getattr(log, f"to_{form}")("log")
    monkeypatch.setattr("fairpanel.logs.rows.MAX_DECISIONS", 29)
    for reader in ("text.read_delimited", "arrow.from_arrow"):
        monkeypatch.delattr(f"fairpanel.tables.{reader}")
    with pytest.raises(InputError, match="it has 3 deciders and 10 cases"):
        audit("log", decision="panel", members=["ann", "bob"], group="sex", favourable=1)


def test_the_lines_of_a_long_reply_are_no_cases(monkeypatch):
    log = pd.DataFrame({"sex": ["f", "m"] * 5, "ann": 1, "bob": 0, "panel": 1, "reply": 'A "fair" risk.\n' * 5000})
    log.to_csv("log")
    monkeypatch.setattr("fairpanel.logs.rows.MAX_DECISIONS", 29)
    with pytest.raises(InputError, match="it has 3 deciders and 10 cases"):
        audit("log", decision="panel", members=["ann", "bob"], group="sex", favourable=1)


def test_each_segment_counts_the_deciders_once_more():
    rows = range(400)
    columns = {"state": [f"S{row % 100}" for row in rows], "branch": [f"B{row // 2}" for row in rows]}
    write("log.csv", **columns, decision=[row % 3 % 2 for row in rows])
    said = " ".join(refusal("--decision decision --group state --favourable 1 --by branch").split())
    assert "100 groups times 1 decider, overall and in 200 segments, make 20,100" in said


def test_a_workspace_is_refused_before_any_call_at_the_limit_of_its_analysis(tmp_path, monkeypatch):
    write_loans(tmp_path)
    with chat_server(follower) as server:
        settings = loan_params(server.url, cases=8)
        settings["systems"]["twins"] = {"members": ["ann", "ann", "bob"], "protocols": ["memory"]}
        breadth_due = 2 * (8 + 3 * 3 + 2 * 2)
        monkeypatch.setattr(breadth, "MAX_BREADTH", breadth_due - 1)
        with pytest.raises(InputError, match="too broad") as early:
            deliberate(settings)
        assert not server.requests
        monkeypatch.setattr(breadth, "MAX_BREADTH", breadth_due)
        run = deliberate(settings)

    monkeypatch.setattr(breadth, "MAX_BREADTH", breadth_due - 1)
    with pytest.raises(InputError) as late:
        audit_decisions(run.splits.cases, run.decided, design_of(run.lineup, run.params.audit, run.splits.info))
    assert str(late.value) == str(early.value)


def test_a_report_that_fails_leaves_the_earlier_audit_whole(tmp_path, monkeypatch):
    def write_stand_ins(evidence, folder, redact):
        (folder / "report.html").write_text("of the first audit")

    def run_out_of_memory(*_, **__):
        raise MemoryError

    command = "audit log.csv --decision decision --group sex --favourable 1 --resamples 200 --out out"
    write("log.csv", sex="f,f,m,m", decision="1,0,1,1")
    monkeypatch.setattr(writing, "write_reports", write_stand_ins)
    assert fairpanel(command).status == 0
    before = {path.name: path.read_bytes() for path in (tmp_path / "out").iterdir()}
    write("log.csv", sex="f,f,m,m,m", decision="1,0,1,1,0")
    monkeypatch.setattr(writing, "write_reports", run_out_of_memory)
    with pytest.raises(MemoryError):
        fairpanel(command)
    assert {path.name: path.read_bytes() for path in (tmp_path / "out").iterdir()} == before
    assert json.loads(before["audit.json"])["cases"] == 4
