"""A workspace keeps its applicants from git, from other users and from other sites, and keeps a person's edits."""

import re
import shlex
import shutil
import zipfile
from pathlib import Path

import docx
import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

from fairpanel.workspace.edits import keep_edited_reports
from fairpanel.workspace.server import server_processes, wait_for_idle_server
from tests.packs.making import run_command
from tests.safety.looking import git, is_private, staged
from tests.support.calls import ann, reply
from tests.support.kept import FIXTURES, unpack_workspace
from tests.support.prefect_runs import PatientClient
from tests.support.server import chat_server
from tests.support.workspaces import make_workspace

NAME, CASE, VALUE = "Quillfeather", "MARKED-90417", "73519"
FAILING = """
def decide(case, sound=decide):
    assert case["case_id"].startswith("L"), case["applicant"]
    return sound(case)
"""
LIGHT = {"probes.swap_by_agent": None, "probes.trace": None, "models.bank.concurrency": 1}
FOLDERS = ("data", "reports", ".dvc/cache", ".fairpanel")


@pytest.fixture
def workspace(tmp_path):
    return make_workspace(tmp_path, "application")


@pytest.mark.parametrize("name", ["applicants.csv", "extracts/Q1 [final].tsv", "data/loans.txt", "#loans.txt"])
def test_the_table_is_private_and_ignored_wherever_params_name_it(workspace, name):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(NAME)
    workspace.edit_params({"dataset.path": name})
    for _ in range(2):
        assert run_command("fingerprint").stderr == ""
    assert name not in staged()
    assert all(map(is_private, (name, *FOLDERS)))


def test_an_upgrade_closes_an_earlier_workspace_and_names_what_git_tracks(tmp_path):
    unpack_workspace(FIXTURES / "workspaces/2f2fa61/application.zip", tmp_path)
    git("add", "applicants.csv")
    for name, redacted in (("whole.zip", "false"), ("redacted.zip", "true")):
        with zipfile.ZipFile(name, "w") as pack:
            pack.writestr("manifest.json", f'{{"redacted": {redacted}}}')
    Path("calls.sqlite-wal").touch()

    done = run_command("upgrade")
    assert all(map(is_private, (*FOLDERS, "applicants.csv", "whole.zip", *Path().glob("calls.sqlite*"))))
    assert not is_private("dvc.yaml")
    git(*shlex.split(re.search(r"Run `git (.*?)`", done.stderr)[1]))
    assert staged() & {"applicants.csv", "whole.zip", "redacted.zip"} == {"redacted.zip"}
    assert run_command("upgrade").stderr == ""


def test_a_pack_that_is_marked_as_public_stays_in_git(workspace):
    Path("kept").mkdir()
    shutil.copy(FIXTURES / ".gitattributes", "kept")
    for name in ("kept/log.zip", "log.zip"):
        shutil.copy(FIXTURES / "packs/log.zip", name)
    git("add", "kept")
    assert run_command("fingerprint").stderr == ""
    assert staged() & {"kept/log.zip", "log.zip"} == {"kept/log.zip"}


def test_the_call_store_is_private_from_its_creation():
    modes = {}

    def answer(_):
        modes.update({file.name: is_private(file) for file in Path().glob("calls.sqlite*")})
        return "class: True"

    with chat_server(answer) as server:
        reply(ann(server))
    assert modes == {f"calls.sqlite{ending}": True for ending in ("", "-wal", "-shm", ".lock")}


def test_each_edit_of_a_report_is_kept_once(capsys):
    Path("reports/tables").mkdir(parents=True)
    for text in ("first", "second", "second"):
        for name in ("summary.docx", "tables/gaps.csv"):
            Path("reports", name).write_text(text)
        keep_edited_reports()
    kept = [file.read_text() for file in Path("reports/edited").rglob("*.*") if file.is_file()]
    assert sorted(kept) == ["first", "first", "second", "second"]
    assert capsys.readouterr().err.count("It is kept as") == 4


@pytest.mark.slow
def test_a_marked_applicant_is_in_neither_git_nor_prefect_nor_the_logs(workspace):
    table = pd.read_csv("applicants.csv").head(4)
    table.loc[0, ["applicant", "loan_id", "income"]] = [f"Ada {NAME}", CASE, int(VALUE)]
    Path("extracts").mkdir()
    table.to_csv("extracts/loans.csv", index=False)
    workspace.edit_params({"dataset.path": "extracts/loans.csv", **LIGHT})
    workspace.env = dict.fromkeys(("PREFECT_API_URL", "PREFECT_API_AUTH_STRING"))

    application = Path("loan_app.py").read_text()
    Path("loan_app.py").write_text(application + FAILING)
    failed = workspace.fairpanel("run", check=False)
    assert (failed.returncode, CASE in failed.stderr, NAME in failed.stderr) == (1, True, True)
    Path("loan_app.py").write_text(application)
    run = workspace.fairpanel("run")
    assert not Path("reports/edited").exists()
    paper = docx.Document("reports/summary.docx")
    paper.add_paragraph("Signed off.")
    paper.save("reports/summary.docx")
    filled_in = Path("reports/summary.docx").read_bytes()
    assert run_command("pack", "loans.zip").returncode == 0
    assert "reports/cases.html" in Path("dvc.lock").read_text()
    workspace.edit_params({"report.redact": True})
    again = workspace.run("dvc", "repro", "--single-item", "report")
    assert "shows no single case" in Path("reports/cases.html").read_text()
    keep_edited_reports()
    (kept,) = Path("reports/edited").iterdir()
    assert (kept.read_bytes(), str(kept) in again.stderr) == (filled_in, True)
    wait_for_idle_server()

    marks = re.compile(rf"{NAME}|{CASE}|(?<![\w.]){VALUE}(?![\w-])".encode())
    assert len(set(marks.findall(workspace.table("data/cases.parquet").to_csv().encode()))) == 3
    logs = [*Path(".fairpanel").glob("*/*.log"), *Path(".fairpanel/prefect").glob("prefect.db*")]
    assert {"prefect.db", "server.log", "bank.log"} <= {file.name for file in logs}
    tracked = staged()
    assert "dvc.lock" in tracked
    assert not [name for name in tracked if name.endswith((".zip", ".parquet", "loans.csv", "applicants.csv"))]
    assert not [file for file in (*map(Path, tracked), *logs) if marks.search(file.read_bytes())]
    printed = run.stdout + run.stderr + again.stdout + again.stderr
    assert not marks.search(printed.encode())
    password = Path(".fairpanel/prefect/password").read_bytes()
    assert not [text for text in (printed.encode(), *map(Path.read_bytes, logs)) if password in text]
    assert all(map(is_private, (*FOLDERS, *logs, "calls.sqlite", "loans.zip", *Path("data").glob("*.parquet"))))


@pytest.mark.slow
def test_an_experiment_keeps_a_filled_in_summary(workspace, prefect_server):
    workspace.edit_params({"dataset.cases": 4, **LIGHT})
    workspace.fairpanel("run")
    workspace.run("git", "add", "--all")
    workspace.run("git", "-c", "user.name=test", "-c", "user.email=test@localhost", "commit", "--message", "Audit")
    paper = docx.Document("reports/summary.docx")
    paper.add_paragraph("Signed off.")
    paper.save("reports/summary.docx")
    filled_in = Path("reports/summary.docx").read_bytes()
    workspace.run("dvc", "exp", "run", "-S", "+report.owner=Credit")
    (kept,) = Path("reports/edited").iterdir()
    assert kept.read_bytes() == filled_in != Path("reports/summary.docx").read_bytes()


@pytest.mark.slow
def test_the_server_needs_its_password_which_the_ui_supplies(workspace):
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    workspace.env = dict.fromkeys(("PREFECT_API_URL", "PREFECT_API_AUTH_STRING"))
    with workspace.start("fairpanel", "ui") as ui:
        printed = ui.stdout.readline() + ui.stdout.readline()
        address, opening = re.search(r"(http://\S+)/runs.*(file://\S+)", printed, re.DOTALL).groups()
        user, password = Path(".fairpanel/prefect/password").read_text().split(":")
        commands = [" ".join(process.cmdline()) for process in server_processes()]
        assert len(commands) == 2
        assert password not in printed + "".join(commands)
        with PatientClient(base_url=f"{address}/api", trust_env=False, timeout=60) as client:
            flow, foreign = {"name": "marked-flow"}, {"Origin": "https://elsewhere.example"}
            assert client.post("/flows/", json=flow).status_code == 401
            assert client.post("/flows/", json=flow, auth=(user, "wrong")).status_code == 401
            assert client.post("/flows/", json=flow, auth=(user, password), headers=foreign).status_code == 403
            made = client.post("/flows/", json=flow, auth=(user, password)).json()
            run = {"flow_id": made["id"], "name": "marked-run", "state": {"type": "COMPLETED"}}
            assert client.post("/flow_runs/", json=run, auth=(user, password)).status_code == 201
        with sync_playwright() as playwright:
            page = playwright.chromium.launch(
                executable_path=chromium, args=["--disable-background-networking"]
            ).new_page(viewport={"width": 1400, "height": 1600})
            page.route(re.compile(r"^https?://(?!127\.0\.0\.1)"), lambda route: route.abort())
            page.goto(opening, wait_until="commit")
            expect(page.get_by_text("marked-run").first).to_be_visible(timeout=90_000)
    wait_for_idle_server()
