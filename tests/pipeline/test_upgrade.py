"""`fairpanel upgrade`, on what each release wrote."""

import hashlib
import json
import os
import shutil
from itertools import count
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from fairpanel.settings.loading import read_yaml
from fairpanel.workspace import paths
from fairpanel.workspace.template import PRESETS, template_files
from tests.packs.making import run_command
from tests.support.workspaces import Workspace

OWN_STAGES = {
    "extract": {"cmd": "python extract.py", "outs": ["data/raw/loans.csv"]},
    "publish": {"cmd": "python -m flows.publish", "deps": ["data/fingerprints/code/core"], "outs": ["published.txt"]},
    "tally": {"cmd": "python -m flows.tally", "deps": ["flows/tally.py", "tasks/runtime.py"], "outs": ["tally.txt"]},
}


def append(path, text):
    with Path(path).open("a") as file:
        file.write(text)


def upgrade():
    done = run_command("upgrade")
    assert done.returncode == 0, done.stderr
    return done.stdout


def contents():
    files = (file for file in Path().rglob("*") if file.is_file() and file.parts[0] != ".fairpanel")
    return {file.as_posix(): file.read_bytes() for file in files}


def make_it_our_own():
    """An edited task, two flows and three stages of the user's, and a plugin with its helper in tasks/."""
    append("tasks/evaluate.py", "# Our own check.\n")
    Path("flows/publish.py").write_text("open('published.txt', 'w').write('done')\n")
    Path("flows/tally.py").write_text("from tasks.runtime import run_stage\n")
    Path("tasks/ours.py").write_text("from tasks.helper import decide\n")
    Path("tasks/helper.py").write_text("def decide(case):\n    return True\n")
    Workspace(Path()).edit_params({"models.bank": {"provider": "python", "model": "tasks.ours:decide"}})
    pipeline = YAML().load(paths.PIPELINE)
    pipeline["stages"].update(OWN_STAGES)
    pipeline["stages"]["prepare"]["deps"].append("extract.py")
    pipeline["stages"]["deliberate"]["frozen"] = True
    pipeline["artifacts"] = {"report": {"path": "reports/report.pdf"}}
    YAML().dump(pipeline, paths.PIPELINE)


@pytest.mark.parametrize("preset", PRESETS)
def test_unedited_copies_go_even_with_windows_line_ends_and_nothing_of_the_users_changes(
    released, released_presets, preset
):
    if not (released_presets / preset).exists():
        pytest.skip("This release had no such preset.")
    for file in released(preset).rglob("*"):
        if file.is_file():
            file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n"))
    before = contents()
    assert "Run `fairpanel upgrade`" in run_command("fingerprint").stderr
    assert "edited" not in upgrade()

    after, today = contents(), template_files(preset)
    assert after.keys() == {name for name in before if not name.startswith(("flows/", "tasks/", "template.lock"))}
    assert not Path("flows").exists()
    for name, content in after.items():
        if name.endswith("dvc.yaml"):
            assert content == today[name].read_bytes()
        elif name not in (".gitignore", "README.md"):
            assert content == before[name]
    assert b"\n/data/raw/?*\r\n" in after[".gitignore"]
    assert upgrade() == "The workspace is up to date.\n"
    assert contents() == after
    assert run_command("fingerprint").returncode == 0


def test_edits_are_kept_and_the_user_is_told_where_and_what_no_longer_runs(released):
    released()
    make_it_our_own()
    before = contents()
    said, after = upgrade(), contents()
    assert after["before-upgrade/tasks/evaluate.py"] == before["tasks/evaluate.py"]
    assert after["before-upgrade/dvc.old.yaml"] == before["dvc.yaml"]
    own = ("flows/publish.py", "flows/tally.py", "tasks/helper.py", "tasks/ours.py")
    left = {name: content for name, content in after.items() if name.startswith(("flows/", "tasks/"))}
    assert left == {name: before[name] for name in own} | {"flows/__init__.py": b"", "tasks/__init__.py": b""}
    assert "It is now before-upgrade/tasks/evaluate.py, and it no longer runs" in said
    assert "flows/tally.py: it is yours, and stays where it is. It imports a copy that was removed" in said
    assert "tasks/ours.py: it is yours, and stays where it is. params.yaml names it" in said
    assert "stage tally: it needs a copy that was removed" in said

    wanted = read_yaml(template_files("local")["dvc.yaml"]) | {"artifacts": {"report": {"path": "reports/report.pdf"}}}
    wanted["stages"]["prepare"]["deps"].append("extract.py")
    wanted["stages"]["deliberate"]["frozen"] = True
    wanted["stages"] |= {
        "extract": OWN_STAGES["extract"],
        "publish": OWN_STAGES["publish"] | {"deps": ["data/fingerprints"]},
        "tally": OWN_STAGES["tally"] | {"frozen": True},
    }
    assert read_yaml(paths.PIPELINE) == wanted
    Workspace(Path()).run("python", "-c", "from tasks.ours import decide")


@pytest.mark.slow
def test_a_users_own_stage_still_runs_and_one_that_cannot_keeps_its_output(released):
    workspace = Workspace(released())
    make_it_our_own()
    Path("tally.txt").write_text("paid for")
    workspace.run("git", "init")
    upgrade()
    assert workspace.repro("publish") == ["fingerprint", "publish"]
    workspace.run("dvc", "repro", "tally", check=False)
    assert (Path("published.txt").read_text(), Path("tally.txt").read_text()) == ("done", "paid for")


def test_a_stage_whose_script_imports_a_copy_is_frozen_wherever_the_script_is(released):
    released()
    Path("scripts").mkdir()
    Path("scripts/export.py").write_text("import shared\n")
    Path("shared.py").write_text("from tasks.runtime import step\n")
    Path("scripts/mail.py").write_text("from .report import send\n")
    pipeline = YAML().load(paths.PIPELINE)
    pipeline["stages"]["export"] = {"cmd": "python scripts/export.py", "outs": [{"export.txt": {"cache": False}}]}
    pipeline["stages"]["mail"] = {"cmd": "python -m scripts.mail"}
    YAML().dump(pipeline, paths.PIPELINE)
    said = upgrade()
    assert "shared.py: it is yours, and stays where it is. It imports a copy that was removed" in said
    assert [name for name, stage in read_yaml(paths.PIPELINE)["stages"].items() if stage.get("frozen")] == ["export"]


def test_a_stage_goes_on_watching_the_users_own_file_of_settings(released):
    released()
    pipeline = YAML().load(paths.PIPELINE)
    pipeline["stages"]["deliberate"]["params"].append({"bank.yaml": ["limit"]})
    YAML().dump(pipeline, paths.PIPELINE)
    upgrade()
    assert read_yaml(paths.PIPELINE)["stages"]["deliberate"]["params"] == [{"bank.yaml": ["limit"]}]


def test_a_plugin_that_was_added_to_a_copy_or_to_the_package_stays(released):
    workspace = Workspace(released())
    append("tasks/__init__.py", "LIMIT = 5\n")
    Path("tasks/report.py").write_text("from tasks import LIMIT\n\n\ndef decide(case):\n    return LIMIT\n")
    workspace.edit_params({"models.bank": {"provider": "python", "model": "tasks.report:decide"}})
    upgrade()
    assert workspace.run("python", "-c", "from tasks.report import decide; print(decide({}))").stdout == "5\n"


def test_a_lock_of_an_unreleased_version_says_what_is_unedited(released):
    released()
    Path("tasks/later.py").write_text("# Of a later commit.\n")
    append("tasks/prepare.py", "# Of a later commit.\n")
    files = {file.as_posix(): hashlib.sha256(file.read_bytes()).hexdigest() for file in Path().rglob("*.py")}
    Path("template.lock").write_text(json.dumps({"format": 1, "files": files}))
    upgrade()
    assert list(Path().rglob("*.py")) == []


def test_what_an_earlier_upgrade_kept_is_not_overwritten(released):
    released()
    Path("before-upgrade/tasks").mkdir(parents=True)
    Path("before-upgrade/tasks/report.py").write_text("# Earlier.\n")
    Path("tasks/report.py").write_text("# Later.\n")
    assert "It is now before-upgrade/tasks/report.py.1," in upgrade()
    kept = sorted(Path("before-upgrade/tasks").iterdir())
    assert [file.read_text() for file in kept] == [
        "# Earlier.\n",
        "# Later.\n",
    ]


class Cut(BaseException):
    """Stands for a process that is killed."""


def upgrade_until(step):
    """Whether it was cut short, just before it would change a file or a folder for that time."""
    steps = count()

    def guarded(change):
        def guard(path, *arguments, **options):
            if ".fairpanel" not in str(path) and next(steps) >= step:
                raise Cut
            return change(path, *arguments, **options)

        return guard

    with pytest.MonkeyPatch.context() as patch:
        for name in ("replace", "unlink", "rmdir"):
            patch.setattr(os, name, guarded(getattr(os, name)))
        try:
            upgrade()
        except Cut:
            return True
    return False


@pytest.mark.parametrize("preset", ["local", "peer-pressure"])
def test_an_upgrade_that_is_cut_short_at_any_step_is_finished_by_the_next(released, tmp_path, monkeypatch, preset):
    start = released(preset)
    shutil.rmtree("prompts")
    if preset == "local":
        make_it_our_own()
    else:
        append("tasks/training.py", "# Ours.\n")
        append("training/dvc.yaml", "# Ours.\n")
    monkeypatch.chdir(shutil.copytree(start, tmp_path / "whole"))
    upgrade()
    wanted = contents()
    for step in count():
        monkeypatch.chdir(shutil.copytree(start, tmp_path / str(step)))
        if not upgrade_until(step):
            break
        is_switched = paths.PIPELINE.read_bytes() == wanted["dvc.yaml"]
        assert is_switched or "fairpanel upgrade" in run_command("run").stderr
        said = upgrade()
        assert contents() == wanted
        assert is_switched or "It is now before-upgrade/tasks/" in said
    assert step > 15


def test_upgrade_outside_a_workspace_or_with_a_damaged_lock_writes_nothing(released, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    done = run_command("upgrade")
    assert (done.returncode, "Run this in a workspace" in done.stderr, list(tmp_path.iterdir())) == (2, True, [])
    released()
    Path("template.lock").write_text("<<<<<<< HEAD\n")
    before = contents()
    done = run_command("upgrade")
    assert (done.returncode, "git restore template.lock" in done.stderr, contents()) == (2, True, before)
