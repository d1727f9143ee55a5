"""Keep what a release writes, for every later version to open: python -m tests.pipeline.keep FOLDER

audit.zip is a small workspace that has been run, and presets.zip has what `init` writes for each preset.
What a release made is never made again. Each release gets a folder of its own in tests/fixtures/workspaces.
"""

import sqlite3
import sys
import tempfile
import zipfile
from contextlib import closing
from pathlib import Path
from shutil import rmtree

from ruamel.yaml import YAML

from fairpanel.workspace.template import PRESETS
from tests.packs.making import panel_params, talker, write_applicants
from tests.support.server import chat_server
from tests.support.workspaces import make_workspace

LEFT_OUT = (
    ".git",
    ".dvc/cache",
    ".dvc/tmp",
    ".fairpanel",
    "reports/tables",
    "reports/report.html",
    "reports/report.pdf",
    "reports/summary.docx",
)


def run_audit(folder):
    workspace = make_workspace(folder)
    for public in ("adult", "german"):
        rmtree(folder / "data/raw" / public)
    write_applicants(folder)
    with chat_server(talker) as server:
        params = panel_params(server.url)
        params["dataset"]["cases"] = 12
        YAML().dump(params, folder / "params.yaml")
        workspace.fairpanel("run")
    with closing(sqlite3.connect(folder / "calls.sqlite")) as store:
        store.execute("pragma wal_checkpoint(truncate)")


def write_zip(folder, path, is_kept):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=9) as archive:
        for file in sorted(folder.rglob("*")):
            name = file.relative_to(folder)
            if file.is_file() and "__pycache__" not in name.parts and is_kept(name):
                archive.writestr(zipfile.ZipInfo(name.as_posix()), file.read_bytes(), zipfile.ZIP_DEFLATED)


def main(folder):
    folder.mkdir(parents=True)
    with tempfile.TemporaryDirectory() as scratch:
        audit, presets = Path(scratch, "audit"), Path(scratch, "presets")
        run_audit(audit)
        write_zip(audit, folder / "audit.zip", lambda name: not any(map(name.is_relative_to, LEFT_OUT)))
        for preset in PRESETS:
            make_workspace(presets / preset, preset)
        write_zip(presets, folder / "presets.zip", lambda name: name.parts[1] not in (".git", "data"))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
