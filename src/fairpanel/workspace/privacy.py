"""Keep a workspace's applicants from the machine's other users, and out of git.

git and DVC give the files that they check out the usual modes, so it is the folders that are closed.
"""

import json
import zipfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from fairpanel.errors import RunError, file_errors
from fairpanel.workspace import paths
from fairpanel.workspace.files import make_private, private_folder
from fairpanel.workspace.git import files_for_git, keep_out_of_git

_FOLDERS = (paths.CASES.parent, paths.REPORT.parent, paths.DVC_CACHE, paths.DVC_SCRATCH, paths.STATE)
_PACKS = ":(icase,attr:!fairpanel-public)*.zip"
"""Less those that .gitattributes marks as made from public or invented cases."""


def protect_workspace(root: Path, tables: Iterable[str]) -> None:
    """`tables` are the data files that params name. One that lies outside the workspace keeps its mode."""
    root = root.resolve()
    named = [(root / Path(name).expanduser()).resolve() for name in tables]
    inside = [file for file in named if file.is_relative_to(root) and file != root]
    whole_packs = [file for file in files_for_git(root, _PACKS) if pack_manifest(file).get("redacted") is False]
    exposed = [*inside, *whole_packs]
    with file_errors(RunError, "Check that you may write to the workspace."):
        for folder in _FOLDERS:
            private_folder(root / folder)
        for file in (*exposed, *root.glob(f"{paths.CALL_STORE}*")):
            make_private(file)
    for file in exposed:
        keep_out_of_git(file)


def pack_manifest(file: Path) -> dict[str, Any]:
    """Empty for a file that is no zip with a manifest."""
    try:
        with zipfile.ZipFile(file) as archive, archive.open("manifest.json") as manifest:
            return dict(json.loads(manifest.read(1_000_000)))
    except (OSError, zipfile.BadZipFile, KeyError, TypeError, ValueError, RuntimeError):
        return {}
