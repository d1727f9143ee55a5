"""A stage reruns when library code that it runs changes, whichever release wrote its dvc.yaml."""

from pathlib import Path

import pytest
from ruamel.yaml import YAML

from fairpanel.workspace import paths
from fairpanel.workspace.fingerprints import code_parts
from tests.packs.making import run_command
from tests.pipeline.reach import LIBRARY, library_files_run_by
from tests.support.workspaces import Workspace, make_workspace

PIPELINES = ("local", "aggregation", "peer-pressure", "clinical")


def unwatched_code(workspace):
    """By stage. To mend one, name the file in `_CODE` under a hash that the stage watches."""
    parts, found = code_parts(), {}
    for pipeline in workspace.rglob("dvc.yaml"):
        for name, entry in YAML(typ="safe").load(pipeline)["stages"].items():
            stage = entry.get("do", entry)
            if stage.get("always_changed"):
                continue
            hashes = [dep.name for dep in map(Path, stage["deps"]) if dep.parent == paths.FINGERPRINTS / "code"]
            watched = [part for each in hashes for part in parts[each]]
            run = library_files_run_by(stage["cmd"].split()[2], workspace)
            assert "workspace/contracts.py" in run
            if missed := sorted(file for file in run if not any(map((LIBRARY / file).is_relative_to, watched))):
                found[name] = missed
    return found


@pytest.mark.parametrize("preset", PIPELINES)
def test_each_stage_of_a_released_workspace_watches_all_the_code_that_it_runs(released_presets, preset):
    assert unwatched_code(released_presets / preset) == {}


@pytest.mark.parametrize("preset", PIPELINES)
def test_each_stage_of_a_new_workspace_watches_all_the_code_that_it_runs(tmp_path, preset):
    assert unwatched_code(make_workspace(tmp_path, preset).path) == {}


def test_a_stage_that_stops_watching_the_statistics_is_found(released):
    pipeline = released() / "dvc.yaml"
    pipeline.write_text(pipeline.read_text().replace("      - data/fingerprints/code/fairness\n", ""))
    missed = unwatched_code(pipeline.parent)
    assert "fairness/intervals.py" in missed["evaluate"]
    assert "prepare" not in missed


def test_passing_over_failing_cases_reruns_the_deliberation_and_a_budget_does_not(released):
    workspace = Workspace(released())
    deps = map(Path, YAML(typ="safe").load(paths.PIPELINE)["stages"]["deliberate"]["deps"])
    watched = [dep for dep in deps if dep.is_relative_to(paths.FINGERPRINTS)]

    def hashes(**calls):
        workspace.edit_params(calls=calls)
        assert run_command("fingerprint").returncode == 0
        return [dep.read_text() for dep in watched]

    assert hashes() == hashes(budget={"calls": 5}) != hashes(skip_failing_cases=True)
