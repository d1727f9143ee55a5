"""A workspace that a release ran, with its call store and its results, under today's code."""

import json
import shutil
from pathlib import Path

import pytest

from fairpanel.packs.freshness import freshness
from fairpanel.packs.verification import verify_pack
from fairpanel.settings.params import Params
from fairpanel.settings.systems import DebateSettings
from fairpanel.workspace import paths
from fairpanel.workspace.template import template_folder
from tests.packs.making import run_command, talker
from tests.pipeline.conftest import RELEASES
from tests.support.server import chat_server

RUN_BY_RELEASES = [(file.parent, file.stem) for each in RELEASES for file in sorted(each.glob("*.zip"))]
RUN_BY_RELEASES = [(release, name) for release, name in RUN_BY_RELEASES if name != "presets"]


@pytest.fixture(params=["as released", "refused", "upgraded", "fingerprinted"])
def workspace(kept, request):
    """At each step from a release's last run to the first stage of today's."""
    workspace = kept()
    if request.param in ("refused", "fingerprinted"):
        shutil.rmtree(paths.FINGERPRINTS)  # as DVC does before it runs the first stage
    if request.param in ("upgraded", "fingerprinted"):
        assert run_command("upgrade").returncode == 0
    if request.param == "fingerprinted":
        assert run_command("fingerprint").returncode == 0
    return workspace


def test_the_gate_takes_its_old_results_as_fresh(workspace):
    gate = run_command("gate", "--strict")
    assert (gate.returncode, "breach: accuracy" in gate.stdout) == (3, True), gate.stderr
    assert freshness(workspace.path).changed == []


def test_its_old_results_make_a_pack_that_verifies(kept):
    kept()
    pack = run_command("pack", "old.zip")
    assert (pack.returncode, pack.stderr) == (0, "")
    assert not verify_pack(Path("old.zip")).differences


@pytest.mark.parametrize(
    ("name", "what"),
    [("data/raw/loans.csv", "the data file"), ("data/lineup.json",) * 2, ("prompts/written/alone.txt",) * 2],
)
def test_an_edited_file_makes_its_results_stale(workspace, name, what):
    Path(name).write_text(Path(name).read_text() + "\n")
    assert freshness(workspace.path).changed[0].startswith(f"{what} has changed")


@pytest.mark.parametrize("release", [one for one, name in RUN_BY_RELEASES if name == "application"], scope="session")
def test_its_old_results_of_an_application_are_fresh_until_its_code_changes(kept):
    workspace = kept("application")
    assert freshness(workspace.path).changed == []
    Path("loan_app.py").write_text("")
    assert freshness(workspace.path).changed == ["a plug-in's code has changed"]


def test_a_changed_table_is_found_without_the_lock(kept):
    workspace, table = kept(), Path("data/raw/loans.csv")
    Path("dvc.lock").unlink()
    assert freshness(workspace.path).changed == []
    table.write_text(table.read_text() + "\n")
    assert freshness(workspace.path).changed == ["the data file has changed"]


def test_a_table_that_is_not_here_stops_the_gate_and_is_said_to_be_unchecked_in_packing(kept):
    kept()
    Path("data/raw/loans.csv").unlink()
    gate, pack = run_command("gate"), run_command("pack", "old.zip")
    assert (gate.returncode, "the data file was not checked" in gate.stderr) == (2, True)
    assert (pack.returncode, pack.stderr.startswith("Warning: the data file was not checked")) == (0, True)


def test_the_gate_gives_2_with_no_record_of_what_the_results_were_made_from(kept):
    kept()
    shutil.rmtree(paths.FINGERPRINTS)
    Path("dvc.lock").unlink()
    gate = run_command("gate")
    assert (gate.returncode, "data/fingerprints is missing" in gate.stderr) == (2, True)


class LaterDebate(DebateSettings):
    patience: int = 1


class LaterParams(Params):
    debate: LaterDebate = LaterDebate()
    extras: tuple[str, ...] = ()


def test_a_new_optional_key_changes_nothing_until_it_is_set(workspace, monkeypatch):
    monkeypatch.setattr("fairpanel.packs.freshness.Params", LaterParams)
    assert freshness(workspace.path).changed == []
    workspace.edit_params({"debate.patience": 2})
    assert freshness(workspace.path).changed == ["debate.patience has changed in params.yaml"]


@pytest.mark.parametrize(
    ("changes", "place"),
    [
        ({"models.ann.structured": True}, "models.ann.structured"),
        ({"audit.groups.income": {}}, "audit.groups.income"),
        ({"debate": None}, "debate.max_rounds"),
    ],
)
def test_a_new_key_that_is_set_a_new_entry_and_a_return_to_the_default_are_changes(kept, changes, place):
    workspace = kept()
    workspace.edit_params(changes)
    assert freshness(workspace.path).changed == [f"{place} has changed in params.yaml"]


def test_recorded_settings_that_this_version_refuses_are_a_change(workspace):
    run = json.loads(paths.RUN.read_text())
    run["params"]["debate"]["max_rounds"] = 0
    paths.RUN.write_text(json.dumps(run))
    assert freshness(workspace.path).changed == ["params.yaml has changed"]


def test_a_stage_that_ran_under_other_settings_than_the_report_records_is_found(workspace):
    lock = Path("dvc.lock")
    before, place, after = lock.read_text().partition("params/debate\n      hash: md5\n      md5: ")
    lock.write_text(before + place + "f" + after)
    assert freshness(workspace.path).changed == [
        "data/fingerprints/params/debate has changed since the stage deliberate ran"
    ]


def test_a_prompt_that_a_later_version_added_is_no_change_until_it_is_edited(kept):
    workspace, prompt = kept(), Path("prompts/written/structured.txt")
    shutil.copy(template_folder() / prompt, prompt)
    assert freshness(workspace.path).changed == []
    prompt.write_text("Be long.\n")
    assert freshness(workspace.path).changed == [f"{prompt} has changed"]


@pytest.mark.slow
@pytest.mark.parametrize(("release", "name"), RUN_BY_RELEASES, ids=lambda one: Path(one).name, scope="session")
def test_it_is_told_to_upgrade_before_a_result_is_lost_and_then_runs_with_no_call(kept, name, prefect_server):
    workspace = kept(name)
    workspace.run("git", "init")
    results = {file: file.read_bytes() for file in (*Path("data").glob("*.*"), *Path("reports").rglob("*.*"))}
    for command in (("fairpanel", "run"), ("dvc", "repro")):
        done = workspace.run(*command, check=False)
        assert (done.returncode != 0, done.stderr.count("Run `fairpanel upgrade`")) == (True, 1), done.stderr
    assert {file: file.read_bytes() for file in results} == results

    table = "data/encounters.parquet" if name == "study" else paths.DECISIONS
    before = workspace.table(table)
    workspace.fairpanel("upgrade")
    paths.TURNS.unlink()  # The call store alone must answer.
    with chat_server(talker) as server:
        # The endpoint is part of a call's key and a proxy is not, so any call that is sent arrives here.
        served = [model for model, entry in workspace.params()["models"].items() if "base_url" in entry]
        workspace.edit_params({f"models.{model}.proxy": server.url.removesuffix("/v1") for model in served})
        workspace.fairpanel("run")
        assert not server.requests
        assert workspace.table(table)[before.columns].equals(before)
        if name == "audit":
            assert freshness(workspace.path).changed == []
            workspace.edit_params({"models.ann.temperature": 0.3})
            workspace.fairpanel("stage", "deliberate")
            assert server.requests
