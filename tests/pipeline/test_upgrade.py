"""`fairpanel upgrade`, on what each release wrote and on a template of a later version."""

import ast
import shutil
from pathlib import Path

import pytest

from fairpanel.settings import Params, load_params
from fairpanel.workspace import needs, paths, template
from fairpanel.workspace.template import PRESETS, is_prompt, is_stage_file, template_files
from tests.packs.making import run_command
from tests.support.workspaces import Workspace, make_workspace

RELEASED_PRESETS = [preset for preset in PRESETS if preset != "application"]
NEWS = "# New in a later version.\n"


@pytest.fixture
def later(tmp_path, monkeypatch):
    """Install a later version, which has added a line to each of the files named, or brings them anew."""

    def install(preset, *names):
        today, folder = template.template_folder(), tmp_path / "later"
        for source in {source for each in PRESETS for source in template_files(each).values()}:
            copy = folder / source.relative_to(today)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, copy)
        monkeypatch.setattr(template, "template_folder", lambda: folder)
        files = template_files(preset)
        for name in names:
            append(files.get(name, folder / name), NEWS)

    return install


def append(path, text):
    with Path(path).open("a") as file:
        file.write(text)


def stage_files(preset):
    return [name for name in template_files(preset) if is_stage_file(name)]


def outdated(preset):
    here = {name: Path(name).read_text() for name in stage_files(preset) if Path(name).exists()}
    return [name for name in stage_files(preset) if here.get(name) != template_files(preset)[name].read_text()]


def upgrade():
    done = run_command("upgrade")
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("preset", RELEASED_PRESETS)
def test_every_file_that_a_release_wrote_is_known_even_with_windows_line_ends(released, later, preset):
    for file in released(preset).rglob("*"):
        if file.is_file():
            file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n"))
    params = paths.PARAMS.read_bytes()
    later(preset, *stage_files(preset))
    assert "kept" not in upgrade()
    assert outdated(preset) == []
    assert paths.PARAMS.read_bytes() == params
    assert upgrade() == "The workspace is up to date.\n"


@pytest.mark.parametrize("preset", PRESETS)
def test_a_later_version_will_know_every_file_that_init_writes_today(tmp_path, monkeypatch, later, preset):
    monkeypatch.chdir(make_workspace(tmp_path / "new", preset).path)
    assert upgrade() == "The workspace is up to date.\n"
    assert not Workspace(Path()).run("git", "status", "--porcelain").stdout
    code = [name for name in template_files(preset) if name.endswith((".py", "dvc.yaml"))]
    assert set(code) - {"loan_app.py", "scripted_model.py"} <= set(template.read_lock(Path()))  # those are the user's
    later(preset, *stage_files(preset))
    assert "kept" not in upgrade()
    assert outdated(preset) == []


@pytest.mark.parametrize("preset", RELEASED_PRESETS)
def test_the_template_keeps_each_name_that_a_released_file_imports_from_it(released_presets, preset):
    """An edited file stays old while the files that it uses are updated."""
    today = template_files(preset)
    for file in (released_presets / preset).rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.ImportFrom) and node.module.startswith(("flows.", "tasks.")):
                body = ast.parse(today[f"{node.module.replace('.', '/')}.py"].read_text()).body
                functions = {one.name for one in body if isinstance(one, ast.FunctionDef)}
                constants = {ast.unparse(one.targets[0]) for one in body if isinstance(one, ast.Assign)}
                assert {alias.name for alias in node.names} <= functions | constants, file


def test_an_edited_file_is_shown_and_kept_and_what_needs_its_new_version_waits(released, later):
    released()
    append("tasks/evaluate.py", "# Our own check.\n")
    mine = Path("tasks/evaluate.py").read_bytes()
    later("local", "tasks/evaluate.py", "flows/evaluate.py", "dvc.yaml", "tasks/prepare.py")
    for _ in range(2):
        said = upgrade()
        assert Path("tasks/evaluate.py").read_bytes() == mine
        assert outdated("local") == ["dvc.yaml", "flows/evaluate.py", "tasks/evaluate.py"]
        assert f"\n-# Our own check.\n+{NEWS}" in said
        assert "flows/evaluate.py: not updated yet" in said
        assert "move tasks/evaluate.py aside" in said

    Path("tasks/evaluate.py").rename("evaluate.old")
    upgrade()
    assert outdated("local") == []
    append("tasks/evaluate.py", "# Our own check.\n")
    said = upgrade()
    assert "-# Our own check." in said
    assert said.endswith("has nothing new for it\n\nThe workspace is up to date.\n")


def test_a_study_whose_pipeline_was_moved_aside_gets_its_own_back(released):
    released("clinical")
    paths.PIPELINE.unlink()
    upgrade()
    assert outdated("clinical") == []
    assert not Path("flows/deliberate.py").exists()


def test_a_users_own_file_is_not_overwritten_by_a_new_one_of_the_same_name(released, later):
    released()
    Path("tasks/looks.py").write_text("# Ours.\n")
    later("local", "tasks/looks.py")
    assert "tasks/looks.py: kept" in upgrade()
    assert Path("tasks/looks.py").read_text() == "# Ours.\n"


def test_new_prompts_are_added_once_and_no_other_prompt_is_changed_or_brought_back(released, later):
    folder = released("clinical")
    Path("prompts/clinical/cues/implicit/age.txt").unlink()
    before = {file: file.read_bytes() for file in (folder / "prompts").rglob("*.*")}
    later("clinical", *filter(is_prompt, template_files("clinical")), "prompts/written/new.txt")
    assert "prompts/written/new.txt: added" in upgrade()
    assert Path("prompts/written/new.txt").read_text() == NEWS
    assert {file: file.read_bytes() for file in before} == before
    Path("prompts/written/new.txt").unlink()
    upgrade()
    assert not Path("prompts/written/new.txt").exists()
    assert not Path("prompts/clinical/cues/implicit/age.txt").exists()


def test_upgrade_outside_a_workspace_or_with_a_damaged_lock_writes_nothing(released, later, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    done = run_command("upgrade")
    assert (done.returncode, "Run this in a workspace" in done.stderr, list(tmp_path.iterdir())) == (2, True, [])
    released()
    later("local", "tasks/prepare.py")
    Path("template.lock").write_text("<<<<<<< HEAD\n")
    done = run_command("upgrade")
    assert (done.returncode, "git restore template.lock" in done.stderr) == (2, True)
    assert "tasks/prepare.py" in outdated("local")


def test_redaction_that_the_tasks_would_not_pass_on_is_refused(released):
    workspace = Workspace(released())
    workspace.edit_params({"report.redact": True})
    assert run_command("fingerprint").returncode == 0
    Path("tasks/report.py").write_text("def write_report(): ...\n")
    for command in ("fingerprint", "run"):
        done = run_command(command)
        assert (done.returncode, "report.redact" in done.stderr, "fairpanel upgrade" in done.stderr) == (2, True, True)
    workspace.edit_params({"report.redact": False})
    assert run_command("fingerprint").returncode == 0


@pytest.mark.parametrize(("setting", "value"), [("dataset.balance", ["sex"]), ("audit.looks", 4)])
def test_a_released_workspace_refuses_a_planned_draw_until_the_upgrade(release, released, setting, value):
    if release.name != "0.1.0":
        pytest.skip("This release's tasks can plan a draw.")
    Workspace(released()).edit_params({setting: value})
    assert f"{setting}: this workspace's tasks/prepare.py would ignore" in run_command("fingerprint").stderr
    upgrade()
    assert run_command("fingerprint").returncode == 0


def test_a_setting_that_needs_newer_tasks_is_refused_until_the_upgrade(released, later, monkeypatch):
    workspace = Workspace(released())
    later("local", "tasks/prepare.py")
    monkeypatch.setattr(needs, "NEEDS", [needs.Need("dataset.shots", "tasks/prepare.py", NEWS)])
    assert run_command("fingerprint").returncode == 0
    workspace.edit_params({"dataset.shots": 2})
    assert "dataset.shots: this workspace's tasks/prepare.py would ignore" in run_command("fingerprint").stderr
    upgrade()
    assert run_command("fingerprint").returncode == 0


@pytest.mark.parametrize("need", needs.NEEDS, ids=lambda need: need.setting)
def test_each_need_names_a_real_setting_and_is_met_by_the_template(need):
    section = load_params(template.template_folder() / paths.PARAMS, Params)
    for key in need.setting.split("."):
        section = next(iter(section.values())) if key == "*" else getattr(section, key)
    assert needs.is_met(need, template.template_folder())
