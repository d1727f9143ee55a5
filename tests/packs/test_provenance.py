import subprocess

import pytest

from fairpanel.errors import InputError
from fairpanel.report.lineage import dvc_hashes, git_state
from fairpanel.report.provenance import read_published
from fairpanel.settings.params import Params
from fairpanel.workspace import paths
from fairpanel.workspace.files import read_json
from tests.support.loans import loan_params


def git(folder, *words):
    who = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    return subprocess.run(["git", *who, *words], cwd=folder, check=True, capture_output=True, text=True).stdout.strip()


def test_what_a_run_writes_leaves_the_tree_clean_and_an_edit_does_not(tmp_path):
    folder = tmp_path / "audits/loans"
    for name in ("params.yaml", "dvc.lock", "reports/metrics.json", "data/raw/loans.csv", "../elsewhere.txt"):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("first")
    assert git_state(folder) is None
    git(tmp_path, "init")
    assert (git_state(folder)["commit"], git_state(folder)["clean"]) == (None, False)
    git(tmp_path, "add", ".")
    git(tmp_path, "commit", "-m", "First")
    for name in ("dvc.lock", "reports/metrics.json", "data/.gitignore", "../elsewhere.txt"):
        (folder / name).write_text("second")
    assert git_state(folder) == {"commit": git(tmp_path, "rev-parse", "HEAD"), "clean": True, "changed": []}
    for name in ("params.yaml", "data/raw/loans.csv", "my rules.py"):
        (folder / name).write_text("second")
    assert git_state(folder)["changed"] == ["data/raw/loans.csv", "my rules.py", "params.yaml"]
    assert git_state(folder)["clean"] is False


def test_dvc_hashes_leave_out_the_stage_that_is_still_running(tmp_path):
    (tmp_path / "dvc.lock").write_text(
        "stages:\n"
        "  prepare: {outs: [{path: data/cases.parquet, md5: abc, size: 5}]}\n"
        "  report: {outs: [{path: reports/run.json, md5: old, size: 6}]}\n"
    )
    assert dvc_hashes(tmp_path) == [{"stage": "prepare", "path": "data/cases.parquet", "md5": "abc", "bytes": 5}]


def test_the_run_records_who_answered_and_no_purpose_that_was_not_given(finished):
    run = read_json(finished / paths.RUN)
    assert run["about"] == dict.fromkeys(["title", "purpose", "owner", "intended_use"])
    assert [(one["agent"], one["share_replayed"]) for one in run["usage"]] == [("ann", 0), ("bob", 0), ("cat", 0)]
    assert run["dataset"]["splits"]["cases"] == 24


def test_a_key_in_an_extra_body_is_not_recorded():
    settings = loan_params("http://127.0.0.1:1/v1")
    settings["models"]["ann"]["extra_body"] = {"vendor": {"api_key": "SECRET"}, "stop_token": "end"}
    body = Params.model_validate(settings).model_dump(mode="json")["models"]["ann"]["extra_body"]
    assert body == {"vendor": {"api_key": "[hidden]"}, "stop_token": "end"}


def test_published_gaps_are_read_as_a_spreadsheet_saves_them(tmp_path):
    (gaps := tmp_path / "gaps.csv").write_text("\ufeffDecider;metric;value\r\ntrio/memory;tpr;0,25\r\nann;fpr;\r\n")
    records = [
        {"decider": "trio/memory", "metric": "tpr", "value": 0.25},
        {"decider": "ann", "metric": "fpr", "value": None},
    ]
    assert read_published(str(gaps)) == (records, None)
    (tmp_path / "quantiles.csv").write_text("metric,median,p95,p99\ntpr,-0.1,0.4,1.3\n")
    assert read_published(str(gaps))[1] == [{"metric": "tpr", "median": -0.1, "p95": 0.4, "p99": 1.3}]
    gaps.write_text("decider,metric,value\nann,tpr,wide\n")
    with pytest.raises(InputError, match='line 2 holds "wide"'):
        read_published(str(gaps))
