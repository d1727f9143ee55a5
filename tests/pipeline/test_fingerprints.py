"""A stage reruns when code that it runs, a setting that it reads or a file that params name changes, and only then."""

from dataclasses import replace
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from fairpanel.cli.pipelines import workspace_params
from fairpanel.report.lineage import saved_fingerprints
from fairpanel.settings.params import Params
from fairpanel.stages.fingerprints import code_of
from fairpanel.stages.pipelines import PIPELINES, definition_of, pipeline_name
from fairpanel.workspace import paths
from tests.packs.making import run_command
from tests.pipeline.reach import LIBRARY, files_run_by
from tests.support.workspaces import make_workspace

PRESETS = ("local", "aggregation", "peer-pressure", "clinical")
AUDIT = PIPELINES["audit"]
STAGES = [(pipeline, name) for pipeline, stages in PIPELINES.items() for name in stages if name != "examples"]


@pytest.fixture
def enter(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda preset="local": make_workspace(tmp_path, preset)


def is_watched(file, stage, has_looks=True):
    return any(map(file.is_relative_to, code_of(stage, has_looks=has_looks, repairs=has_looks)))


def unwatched_code(name, stage):
    run = files_run_by(f"fairpanel.stages.flows.{stage.module}", name)
    run |= files_run_by("fairpanel.stages.tasks.runtime", "run_stage")
    assert LIBRARY / "workspace/contracts.py" in run
    return sorted(file for file in run if not is_watched(file, stage))


def stages_changed_by(change):
    assert run_command("fingerprint").returncode == 0
    before = saved_fingerprints(Path())
    change()
    assert run_command("fingerprint").returncode == 0
    return [name for name in AUDIT if saved_fingerprints(Path())[name] != before[name]]


@pytest.mark.parametrize(("pipeline", "name"), STAGES)
def test_each_stage_watches_all_the_code_that_it_runs_and_nothing_that_has_moved_away(pipeline, name):
    """To mend a failure, change the stage's `code` in stages/pipelines.py."""
    stage = PIPELINES[pipeline][name]
    assert unwatched_code(name, stage) == []
    assert [part for part in code_of(stage, has_looks=True, repairs=True) if not part.exists()] == []


def test_a_stage_that_stops_watching_the_statistics_is_found():
    stage = replace(AUDIT["evaluate"], code=tuple(set(AUDIT["evaluate"].code) - {"fairness"}))
    assert LIBRARY / "fairness/intervals.py" in unwatched_code("evaluate", stage)


@pytest.mark.parametrize(
    ("file", "has_looks", "stages"),
    [
        ("report/writing.py", True, ["report"]),
        ("fairness/rates.py", False, ["evaluate", "report"]),
        ("fairness/rates.py", True, ["deliberate", "evaluate", "report"]),
    ],
)
def test_wording_reruns_only_the_report_and_statistics_rerun_the_calls_only_with_looks(file, has_looks, stages):
    assert [name for name, stage in AUDIT.items() if is_watched(LIBRARY / file, stage, has_looks)] == stages


@pytest.mark.parametrize("preset", PRESETS)
def test_each_stage_of_a_workspace_runs_the_installed_one_and_watches_its_one_fingerprint(enter, preset):
    files = enter(preset).path.rglob("dvc.yaml")
    entries = {name: entry for file in files for name, entry in YAML(typ="safe").load(file)["stages"].items()}
    assert entries.keys() == {"fingerprint", *PIPELINES[pipeline_name()]}
    for name in PIPELINES[pipeline_name()]:
        stage = definition_of(entries[name])
        assert stage["cmd"].split()[:3] == ["fairpanel", "stage", name]
        watched = [Path(dep) for dep in stage["deps"] if "fingerprints" in dep]
        assert stage.get("always_changed") or watched == [paths.FINGERPRINTS / name]


@pytest.mark.parametrize("preset", PRESETS)
def test_each_watched_key_exists_and_the_report_watches_every_section(enter, preset):
    enter(preset)
    settings = workspace_params().model_dump()
    watched = [set(stage.settings) for stage in PIPELINES[pipeline_name()].values()]
    keys = {f"{name}.{key}" for name, section in settings.items() if isinstance(section, dict) for key in section}
    assert set().union(*watched) <= {"plan", *settings, *keys}
    assert settings.keys() in watched


def test_each_section_of_an_audits_settings_reruns_more_than_the_report():
    watched = {key for name, stage in AUDIT.items() if name != "report" for key in stage.settings}
    assert Params.model_fields.keys() - watched == {"format", "calls", "report"}


@pytest.mark.parametrize(
    ("changes", "stages"),
    [
        ({"report.title": "Ours"}, ["report"]),
        ({"calls.budget": {"calls": 5}}, ["report"]),
        ({"audit.tolerance": 0.3}, ["evaluate", "report"]),
        ({"audit.looks": 3}, ["prepare", "deliberate", "evaluate", "report"]),
        ({"debate.max_rounds": 7}, ["deliberate", "report"]),
        ({"calls.skip_failing_cases": True}, ["deliberate", "report"]),
        ({"replicate": "again"}, ["deliberate", "report"]),
        ({"probes.rotate_seats": True}, ["serialize", "deliberate", "report"]),
        ({"dataset.cases": 77}, ["prepare", "serialize", "report"]),
    ],
)
def test_a_setting_changes_the_fingerprints_of_the_stages_that_read_it(enter, changes, stages):
    workspace = enter()
    assert stages_changed_by(lambda: workspace.edit_params(changes)) == stages


def test_edited_published_quantiles_rerun_the_report(enter):
    quantiles = enter("paper-adult").path / "published/quantiles.csv"
    assert stages_changed_by(lambda: quantiles.write_text("metric,median,p95,p99\n")) == ["report"]
