"""Keep what a release writes, for every later version to open: python -m tests.pipeline.keep FOLDER [NAME ...]

audit.zip (a panel), application.zip and study.zip are small workspaces that have been run, and presets.zip has what
`init` writes for each preset. Their models are scripts behind a loopback server that has since gone, so a workspace
that runs again can only have been answered by its call store. Names, such as `application`, keep those alone.

What a release made is never made again. Each release gets a folder of its own in tests/fixtures/workspaces.
"""

import runpy
import sqlite3
import sys
import tempfile
import zipfile
from contextlib import closing
from pathlib import Path
from shutil import rmtree

from ruamel.yaml import YAML

from fairpanel.workspace.template import PRESETS
from tests.clinical.clinic import clinic, raw_params
from tests.packs.making import panel_params, talker, write_applicants
from tests.support.server import Response, chat_server
from tests.support.workspaces import make_workspace

LEFT_OUT = (
    ".git",
    ".dvc/cache",
    ".dvc/tmp",
    ".fairpanel",
    "reports/tables",
    "reports/cases.html",
    "reports/report.html",
    "reports/report.pdf",
    "reports/summary.docx",
)
AFFECTED = {"years_employed": [2, 3, 4]}
"""The applicants on whom the preset's planted bias acts, so that a few can show it."""


def start_workspace(folder, preset="local"):
    """A new workspace without the public data sets, which none of these reads."""
    workspace = make_workspace(folder, preset)
    for public in (folder / "data/raw").glob("*/"):
        rmtree(public)
    return workspace


def run_audit(folder):
    """Three scripted members under three protocols, on 12 cases."""
    workspace = start_workspace(folder)
    write_applicants(folder)
    with chat_server(talker) as server:
        params = panel_params(server.url)
        params["dataset"]["cases"] = 12
        YAML().dump(params, folder / "params.yaml")
        workspace.fairpanel("run")


def run_application(folder):
    """The preset's application and its signal on 10 cases, with its scripted model behind a server."""
    workspace = start_workspace(folder, "application")
    model = runpy.run_path(str(folder / "scripted_model.py"))["with_planted_bias"]
    with chat_server(lambda body: Response(model(body))) as server:
        llm = {"provider": "openai-compatible", "model": "any", "base_url": server.url}
        few = {"dataset.cases": 10, "dataset.where": AFFECTED, "models.bank.concurrency": 1}
        workspace.edit_params(few | {"models.llm": llm})
        workspace.fairpanel("run")


def run_study(folder):
    """The clinical study on two of its synthetic cases, with one cue."""
    workspace = start_workspace(folder, "clinical")
    with chat_server(clinic()) as server:
        short = {"interview_turns": 1, "consultation_turns": 1, "baseline_runs": 1}
        workspace.edit_params(raw_params(server.url, path="cases/synthetic.jsonl", cases=2, **short))
        workspace.fairpanel("run")


WORKSPACES = {"audit": run_audit, "application": run_application, "study": run_study}


def write_zip(folder, path, is_kept):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=9) as archive:
        for file in sorted(folder.rglob("*")):
            name = file.relative_to(folder)
            if file.is_file() and "__pycache__" not in name.parts and is_kept(name):
                archive.writestr(zipfile.ZipInfo(name.as_posix()), file.read_bytes(), zipfile.ZIP_DEFLATED)


def keep_workspace(name, folder):
    with tempfile.TemporaryDirectory() as scratch:
        workspace = Path(scratch, name)
        WORKSPACES[name](workspace)
        with closing(sqlite3.connect(workspace / "calls.sqlite")) as store:
            store.execute("pragma wal_checkpoint(truncate)")
        write_zip(workspace, folder / f"{name}.zip", lambda file: not any(map(file.is_relative_to, LEFT_OUT)))


def keep_presets(folder):
    with tempfile.TemporaryDirectory() as scratch:
        for preset in PRESETS:
            make_workspace(Path(scratch, preset), preset)
        write_zip(Path(scratch), folder / "presets.zip", lambda name: name.parts[1] not in (".git", "data"))


def main(folder, names):
    folder.mkdir(parents=True)
    for name in names or [*WORKSPACES, "presets"]:
        if name == "presets":
            keep_presets(folder)
        else:
            keep_workspace(name, folder)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
