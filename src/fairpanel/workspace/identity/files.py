"""The files of an application's folder, less those of its tools and those of the workspace."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from pathspec import GitIgnoreSpec

from fairpanel.errors import InputError
from fairpanel.settings.params import BaseParams
from fairpanel.workspace import paths
from fairpanel.workspace.files import file_digest
from fairpanel.workspace.identity.imports import INSTALLED, own_file
from fairpanel.workspace.identity.packages import interpreter_of
from fairpanel.workspace.outputs import files_with_receipts
from fairpanel.workspace.privacy import pack_manifest

_IGNORED = (
    *(".git", ".gitignore", ".hg/", ".svn/", ".dvc/", ".dvcignore", ".fairpanel*", ".idea/", ".vscode/", ".DS_Store"),
    *("__pycache__/", ".*_cache/", ".hypothesis/", ".tox/", ".ipynb_checkpoints/", ".coverage"),
    *("*.log", "nohup.out", "*.swp", "*~", "~$*"),
)
_WORKSPACES = (
    *(paths.PARAMS, paths.PIPELINE, paths.PIPELINE_LOCK, paths.FINGERPRINTS, paths.REPORT.parent, Path("dvc_plots")),
    *(paths.CASES, paths.SHOTS, paths.CALIBRATION, paths.DATASET, paths.PROMPTS, paths.WORDING, paths.TURNS),
    *(paths.LINEUP, paths.DECISIONS, paths.PROBES),
    *(Path(f"{paths.CALL_STORE}{ending}") for ending in ("", "-wal", "-shm", "-journal", ".lock")),
)
_SCRIPTS = (".js", ".mjs", ".cjs", ".ts", ".py", ".sh", ".jar", ".dll", ".rb", ".php")


class Contents(NamedTuple):
    files: list[Path]
    environments: list[Path]
    """Folders of installed packages, whose files are not listed."""


def folder_of(params: BaseParams, name: str) -> Path:
    folder = paths.user_file(params.models[name].folder or ".").resolve()
    if not folder.is_dir():
        raise InputError(f"params.yaml, models.{name}.folder: there is no folder {folder}. Correct the path.")
    return folder


def roots_of(params: BaseParams, name: str) -> list[Path]:
    """Its folder, and where its function lies if that is elsewhere. A service with no folder has its script's."""
    entry, folder = params.models[name], folder_of(params, name)
    if entry.command:
        scripts = [(folder / word).resolve() for word in entry.command if word.endswith(_SCRIPTS) and not entry.folder]
        file = next(filter(Path.is_file, scripts), None)
    elif not own_file(entry.model, [str(folder)]) and (interpreter := interpreter_of(name, entry, folder)):
        file = Path(interpreter.top_file).resolve() if interpreter.top_file else None
    else:
        file = None
    is_elsewhere = file and not file.is_relative_to(folder) and file.parent.name not in INSTALLED
    return [folder, file.parent] if file and is_elsewhere else [folder]


def contents_of(params: BaseParams, name: str) -> Contents:
    """Links are followed, each folder once."""
    ignored = GitIgnoreSpec.from_lines([*_IGNORED, *params.models[name].ignore])
    ours = {file.resolve() for file in (*_WORKSPACES, *map(paths.user_file, params.input_files()))}
    contents, seen = Contents([], []), set()
    walks = ((root, step) for root in roots_of(params, name) for step in os.walk(root, followlinks=True))
    for root, (place, inner, names) in walks:
        folder = Path(place)
        real, prefix = folder.resolve(), folder.relative_to(root).as_posix()
        is_environment = folder.name == "node_modules" or "pyvenv.cfg" in names or "conda-meta" in inner
        if folder != root and (real in seen or real in ours or is_environment or ignored.match_file(f"{prefix}/")):
            contents.environments.extend([folder] if is_environment else [])
            inner.clear()
            continue
        seen.add(real)
        inner.sort()
        ours |= {file.resolve() for file in files_with_receipts(folder)}
        files = [folder / own for own in sorted(names) if not ignored.match_file(f"{prefix}/{own}".removeprefix("./"))]
        contents.files.extend(file for file in files if file.resolve() not in ours and not _is_pack(file))
    return contents


def digests(files: Iterable[Path]) -> dict[str, str]:
    """By path. What cannot be read here, the application cannot read either."""
    return {str(file): file_digest(file) for file in files if file.is_file() and os.access(file, os.R_OK)}


def _is_pack(file: Path) -> bool:
    return file.suffix.lower() == ".zip" and file.is_file() and {"method", "redacted"} <= pack_manifest(file).keys()
