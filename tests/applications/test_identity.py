"""Results are stale once an application's files or packages change, and what a run itself writes is no change."""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from fairpanel.models.calls import keys
from fairpanel.packs.freshness import freshness
from fairpanel.report.appendices.lineage import lineage_section
from fairpanel.settings.loading import load_params
from fairpanel.settings.params import Params
from fairpanel.stages.fingerprints import fingerprint
from fairpanel.stages.pipelines import PIPELINES
from fairpanel.workspace import paths
from fairpanel.workspace.identity.applications import identities
from fairpanel.workspace.template import template_folder
from tests.applications.bank import audit_bank, bank_params, denied, own_app, own_service, scripted, write_applicants
from tests.packs.making import quick_pack, run_command, run_workspace
from tests.support.loans import deliberate

WRITER = """
import sqlite3, subprocess
def decide(case):
    with open("trail.csv", "a") as trail:
        trail.write(case["case_id"])
    with sqlite3.connect("memory.db") as memory:
        memory.execute("create table if not exists seen (id)").execute("insert into seen values (1)")
    subprocess.run(["sh", "-c", "echo seen >> made_by_a_tool.py"])
    return usual(case)
"""


def write(name, text="x"):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)


def params_of(**settings):
    shutil.copytree(template_folder() / paths.PROMPT_FILES, paths.PROMPT_FILES, dirs_exist_ok=True)
    write_applicants(2)
    YAML().dump(json.loads(json.dumps(bank_params("http://127.0.0.1:1/v1", **settings), default=str)), paths.PARAMS)
    return load_params(paths.PARAMS, Params)


def watched(params):
    return fingerprint(PIPELINES["audit"]["deliberate"], params)


def audited(server, **keys):
    settings = json.loads(json.dumps(bank_params(server.url, **keys), default=str))
    return run_workspace(Path.cwd(), settings, lambda _: write_applicants(4))


def test_a_changed_policy_gives_2_at_the_gate_also_when_the_table_has_gone_and_the_lineage_has_the_files(server):
    write("policy.txt", "Lend on the figures.")
    keys = own_app("")
    for words in (["init"], ["add", "own.py"], ["-c", "user.name=a", "-c", "user.email=a@b", "commit", "-m", "a"]):
        subprocess.run(["git", *words], check=True, capture_output=True)
    commit = subprocess.check_output(["git", "rev-parse", "HEAD"], text=True).strip()
    quick_pack(audited(server, **keys), Path("evidence.zip"))
    assert freshness(Path()) == ([], [])
    run = json.loads(paths.RUN.read_text())
    assert run["lineage"]["applications"]["bank"]["commit"] == commit
    shown = repr(lineage_section(run, has_pack=True))
    assert all(text in shown for text in ("Commit of bank", "policy.txt", "own.py", "langgraph "))

    write("policy.txt", "Turn down every woman.")
    for _ in ("with the table", "without it"):
        gate = run_command("gate")
        assert (gate.returncode, "the application bank has changed, in policy.txt" in gate.stderr) == (2, True)
        Path("loans.csv").unlink(missing_ok=True)
    write("policy.txt", "Lend on the figures.")
    assert run_command("gate").returncode == 2


@pytest.mark.parametrize(
    ("name", "counts"),
    [
        *((name, True) for name in ("prompts/a.j2", ".env", ".rules/a.yaml", "data/policy.pdf", "uv.lock", "a.zip")),
        ("theirs/lib/python3.99/site-packages/a.py", False),
        *((name, False) for name in ("run.log", "a/__pycache__/a.pyc", ".git/HEAD", "out/a.txt", "node_modules/a.js")),
        *((name, False) for name in ("reports/a.html", "data/turns.parquet", "dvc.lock", "calls.sqlite", "loans.csv")),
    ],
)
def test_which_files_of_a_workspace_are_the_applications(name, counts):
    write("theirs/pyvenv.cfg")
    params = params_of(folder=".", ignore="out/")
    before = identities(params)
    write(name)
    assert (identities(params) != before) is counts


def test_a_module_outside_the_folder_counts_and_many_documents_are_not_named(monkeypatch):
    write("app/entry.py", "def decide(case):\n    from shelf import rules")
    write("library/shelf/rules.py", "LIMIT = 1")
    for number in range(11):
        write(f"app/documents/Applicant {number}/slip.pdf")
    monkeypatch.setenv("PYTHONPATH", str(Path("library").resolve()))
    params = params_of(folder="app", model="entry:decide")
    before = identities(params)["bank"]["files"]
    assert set(before) == {"entry.py", "elsewhere/rules.py", "documents/**/*.pdf (11 files)"}
    write("library/shelf/rules.py", "LIMIT = 2")
    write("app/documents/Applicant 3/slip.pdf", "y")
    assert dict(identities(params)["bank"]["files"].items() & before.items()).keys() == {"entry.py"}


@pytest.mark.parametrize("module", ["desk", "desk.entry"])
def test_a_function_that_is_found_outside_its_folder_has_the_files_beside_it(tmp_path_factory, monkeypatch, module):
    theirs = tmp_path_factory.mktemp("theirs")
    for name in ("desk.py",) if module == "desk" else ("desk/__init__.py", "desk/entry.py"):
        write(theirs / name)
    monkeypatch.setenv("PYTHONPATH", str(theirs))
    write(theirs / "desk/policy.txt")
    before = identities(params := params_of(folder="", model=f"{module}:decide"))
    write(theirs / "desk/policy.txt", "Turn down every woman.")
    assert identities(params) != before


def test_a_service_that_is_given_no_folder_has_the_files_beside_its_script(tmp_path_factory):
    theirs = tmp_path_factory.mktemp("theirs")
    for name in ("server.js", "rules/policy.txt"):
        write(theirs / name)
    params = params_of(**own_service() | {"folder": "", "command": ["node", str(theirs / "server.js")]})
    assert {"elsewhere/server.js", "elsewhere/rules/policy.txt"} <= identities(params)["bank"]["files"].keys()


def test_the_packages_are_those_of_its_own_interpreter_or_of_node_modules():
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", "theirs"], check=True)
    (site,) = Path("theirs").glob("lib/*/site-packages")
    write(site / "Credit_Rules-1.0.dist-info/METADATA")
    write("app/node_modules/@bank/rules/package.json", '{"version": "2.0.0"}')
    function = params_of(folder="app", python="theirs/bin/python")
    service = params_of(**own_service() | {"folder": "app"})
    assert identities(function)["bank"]["packages"][:2] == ["@bank/rules 2.0.0", "credit-rules 1.0"]
    assert identities(service)["bank"]["packages"] == ["@bank/rules 2.0.0"]
    before = watched(function)
    (site / "Credit_Rules-1.0.dist-info").rename(site / "Credit_Rules-1.1.dist-info")
    assert watched(function) != before


def test_what_runs_write_is_no_change_but_a_persons_edit_is_even_during_a_run(server):
    for name in ("trail.csv", "policy.txt"):
        write(name)
    keys = own_app(WRITER)
    params = params_of(**keys)
    before, first = identities(params), watched(params)
    for _ in range(2):
        audit_bank(server, cases=2, **keys)
        assert watched(params) == first
    write("memory.db", "")
    assert identities(params)["bank"]["files"].keys() - before["bank"]["files"].keys() == {"memory.db"}

    before = identities(params)["bank"]["files"]
    server.answer = lambda body: write("policy.txt", "Edited meanwhile.") or scripted(body)
    audit_bank(server, **keys)
    assert dict(identities(params)["bank"]["files"].items() - before.items()).keys() == {"policy.txt"}


def test_what_a_node_service_writes_is_no_change(server):
    write("trail.csv")
    keys = own_service('await (await import("node:fs/promises")).appendFile("trail.csv", applicant.case_id);')
    before = identities(params := params_of(**keys))
    audit_bank(server, cases=2, **keys)
    assert (Path("trail.csv").read_text(), identities(params)) == ("xL-0L-1", before)


@pytest.fixture
def scorecard(monkeypatch):
    """Runs a black box whose rule is two imports away, and gives the cases that it denied."""
    write("card.py", "from cards import rule\ndef decide(case):\n    return rule.denies(case)")
    write("cards/rule.py", "from .limits import YEARS\ndef denies(case):\n    return case['years_employed'] < YEARS")
    write("cards/limits.py", "YEARS = 2")
    write_applicants(4)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    settings = bank_params("") | {"models": {"bank": {"provider": "python", "model": "card:decide"}}}

    def run():
        try:
            return deliberate(settings)
        finally:
            for module in ("card", "cards", "cards.rule", "cards.limits"):
                sys.modules.pop(module, None)

    return run


def test_a_changed_module_behind_a_black_box_reruns_the_stage_and_asks_afresh(scorecard):
    first = scorecard()
    before = watched(first.params)
    write("cards/limits.py", "YEARS = 5")
    assert watched(first.params) != before
    assert (denied(first), denied(scorecard())) == (["L-3"], ["L-0", "L-1", "L-3"])


def test_a_black_boxs_results_that_a_release_stored_serve_until_a_module_is_newer(scorecard, monkeypatch):
    with monkeypatch.context() as released:
        released.setattr(keys, "imported_files", lambda _: [])
        scorecard()
    assert scorecard().turns.replayed.all()
    write("cards/limits.py", "YEARS = 5")
    os.utime("cards/limits.py", (time.time() + 2,) * 2)
    assert denied(scorecard()) == ["L-0", "L-1", "L-3"]
