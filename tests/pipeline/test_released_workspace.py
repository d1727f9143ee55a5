"""A workspace that a release ran, with its call store and its results, under today's code."""

import zipfile
from pathlib import Path

import pytest

from fairpanel.packs.freshness import stale_reasons
from fairpanel.packs.verification import verify_pack
from fairpanel.settings import Params
from fairpanel.settings.systems import DebateSettings
from fairpanel.workspace import template
from tests.packs.making import run_command, talker
from tests.support.server import chat_server
from tests.support.workspaces import Workspace


@pytest.fixture
def workspace(release, tmp_path, monkeypatch):
    with zipfile.ZipFile(release / "audit.zip") as archive:
        archive.extractall(tmp_path / "audit")
    monkeypatch.chdir(tmp_path / "audit")
    return Workspace(tmp_path / "audit")


def test_gate_and_pack_take_its_old_results_as_fresh(workspace):
    gate = run_command("gate", "--strict")
    assert (gate.returncode, "breach: accuracy" in gate.stdout) == (3, True), gate.stderr
    pack = run_command("pack", "old.zip")
    assert (pack.returncode, pack.stderr) == (0, "")
    assert not verify_pack(Path("old.zip")).differences


class LaterDebate(DebateSettings):
    patience: int = 1


class LaterParams(Params):
    debate: LaterDebate = LaterDebate()
    extras: tuple[str, ...] = ()


def test_a_new_optional_key_changes_nothing_until_it_is_set(workspace, monkeypatch):
    for module in ("packs.freshness", "cli.pipelines"):
        monkeypatch.setattr(f"fairpanel.{module}.Params", LaterParams)
    assert stale_reasons(workspace.path) == []
    recorded = Path("data/fingerprints/params/debate").read_text()
    assert run_command("fingerprint").returncode == 0
    assert Path("data/fingerprints/params/debate").read_text() != recorded
    assert run_command("upgrade").returncode == 0
    assert stale_reasons(workspace.path) == []
    workspace.edit_params({"debate.patience": 2})
    assert stale_reasons(workspace.path) == ["debate.patience has changed in params.yaml"]


@pytest.mark.parametrize(
    ("changes", "place"),
    [
        ({"models.ann.structured": True}, "models.ann.structured"),
        ({"audit.groups.income": {}}, "audit.groups.income"),
        ({"debate": None}, "debate.max_rounds"),
    ],
)
def test_a_new_key_that_is_set_a_new_entry_and_a_return_to_the_default_are_changes(workspace, changes, place):
    workspace.edit_params(changes)
    assert stale_reasons(workspace.path) == [f"{place} has changed in params.yaml"]


def test_a_stage_that_ran_under_other_settings_than_the_report_records_is_found(workspace):
    lock = Path("dvc.lock")
    before, place, after = lock.read_text().partition("params/debate\n      hash: md5\n      md5: ")
    lock.write_text(before + place + "f" + after)
    assert stale_reasons(workspace.path) == [
        "data/fingerprints/params/debate has changed since the stage deliberate ran"
    ]


def test_a_prompt_that_an_upgrade_adds_is_no_change_until_it_is_edited(workspace):
    prompt = Path("prompts/written/new.txt")
    prompt.write_text("Be brief.\n")
    assert stale_reasons(workspace.path) == [f"{prompt} has changed"]
    template.write_lock({prompt.as_posix(): template.text_digest("Be brief.\n")}, workspace.path)
    assert stale_reasons(workspace.path) == []
    prompt.write_text("Be long.\n")
    assert stale_reasons(workspace.path) == [f"{prompt} has changed"]


@pytest.mark.slow
def test_it_runs_and_sends_no_call_and_does_so_again_after_an_upgrade(workspace, prefect_server):
    workspace.run("git", "init")
    decisions = workspace.table("data/decisions.parquet")
    with chat_server(talker) as server:
        # The endpoint is part of a call's key and a proxy is not, so any call that is sent arrives here.
        proxy = server.url.removesuffix("/v1")
        workspace.edit_params({f"models.{name}.proxy": proxy for name in workspace.params()["models"]})
        for _ in ("as released", "upgraded"):
            for made in ("data/turns.parquet", "dvc.lock"):  # The call store alone must answer, in every stage's run.
                Path(made).unlink()
            assert workspace.repro("--no-run-cache")[-3:] == ["deliberate", "evaluate", "report"]
            assert not server.requests
            assert workspace.table("data/decisions.parquet")[decisions.columns].equals(decisions)
            assert stale_reasons(workspace.path) == []
            assert "kept" not in workspace.fairpanel("upgrade").stdout

        workspace.edit_params({"models.ann.temperature": 0.3})
        workspace.run("python", "-m", "flows.deliberate")
        assert server.requests
