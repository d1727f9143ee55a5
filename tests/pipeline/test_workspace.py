"""What a workspace does before, or without, a run."""

import json
import sys

import pytest
from click.testing import CliRunner

from fairpanel.cli import COMMANDS, run, show
from fairpanel.errors import InputError
from fairpanel.settings import Params, load_params
from fairpanel.workspace import paths
from fairpanel.workspace.fingerprints import fingerprints
from tests.packs.making import run_command
from tests.support.workspaces import Workspace, make_workspace


@pytest.fixture
def enter(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda preset: make_workspace(tmp_path, preset)


def test_edited_published_quantiles_rerun_the_report(enter):
    workspace = enter("paper-adult")
    params = load_params(paths.PARAMS, Params)
    before = fingerprints(params)
    (workspace.path / "published/quantiles.csv").write_text("metric,median,p95,p99\n")
    assert [name for name, digest in fingerprints(params).items() if digest != before[name]] == ["published"]


@pytest.mark.slow
def test_a_users_table_stays_out_of_git_and_goes_to_the_remote_once_dvc_has_added_it(enter, tmp_path_factory):
    workspace, remote = enter("local"), tmp_path_factory.mktemp("remote")
    (paths.RAW / "loans.csv").write_text("income\n1\n")
    workspace.run("dvc", "add", "data/raw/loans.csv")
    assert workspace.run("git", "status", "--short").stdout == "?? data/raw/loans.csv.dvc\n"
    workspace.run("dvc", "remote", "add", "--default", "team", remote)
    workspace.run("dvc", "push")
    assert [file.read_text() for file in remote.rglob("*") if file.is_file()] == ["income\n1\n"]


@pytest.mark.parametrize("indent", [None, 2])
def test_replicate_is_saved_in_params_that_a_program_wrote_as_json(enter, monkeypatch, indent):
    workspace = enter("local")
    settings = workspace.params()
    paths.PARAMS.write_text(json.dumps(settings, indent=indent))
    monkeypatch.setattr(run, "reproduce", lambda: 1)
    CliRunner().invoke(run.command, ["--replicate", "2027-01-31"])
    assert workspace.params() == settings | {"replicate": "2027-01-31"}


def test_show_in_a_study_points_to_its_report(enter):
    enter("aggregation")
    with pytest.raises(InputError, match=r"holds a study.*report\.html"):
        CliRunner().invoke(show.command, ["1"], catch_exceptions=False)


def test_help_lists_the_commands_and_imports_no_library_but_click(tmp_path):
    script = """
import atexit, sys
before = set(sys.modules)
atexit.register(lambda: print(*{name.partition(".")[0] for name in set(sys.modules) - before}, file=sys.stderr))
from fairpanel.cli import main
main()
"""
    done = Workspace(tmp_path).run("python", "-c", script, "--help")
    assert set(done.stderr.split()) - sys.stdlib_module_names == {"click", "fairpanel"}
    listed = [line.split()[0] for line in done.stdout.partition("Commands:\n")[2].splitlines()]
    assert listed == [name for name in COMMANDS if name != "fingerprint"]


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_has_help_of_its_own(name):
    assert run_command(name, "--help").stdout.startswith(f"Usage: fairpanel {name} ")
