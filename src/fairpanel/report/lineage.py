"""What a run was made from: the commit, the DVC hashes, the prompts and the packages."""

import hashlib
import platform
import subprocess
from importlib import metadata
from pathlib import Path, PurePosixPath
from typing import Any

import pandas as pd

from fairpanel.settings.params import BaseParams
from fairpanel.workspace import paths
from fairpanel.workspace.files import read_json
from fairpanel.workspace.identity.applications import applications_in
from fairpanel.workspace.lock import locked_stages

_PACKAGES = (
    "fairpanel",
    "dvc",
    "genai-prices",
    "great-expectations",
    "langchain-core",
    "numpy",
    "openai",
    "pandas",
    "pandera",
    "prefect",
    "pyarrow",
    "scipy",
    "torch",
    "transformers",
)


def lineage(folder: Path = Path()) -> dict[str, Any]:
    """The lineage of the workspace in `folder`. It holds no time, so that a rerun writes the same."""
    return {
        "git": git_state(folder),
        "dvc": dvc_hashes(folder),
        "fingerprints": saved_fingerprints(folder),
        "prompts": prompt_files(folder),
        "packages": package_versions(),
    }


def application_lineage(params: BaseParams, turns: pd.DataFrame) -> dict[str, Any]:
    """Each application's commit and what contained it. Its files and packages are in the fingerprints."""
    applications = {}
    for name in applications_in(params):
        git = git_state(folder) if (folder := paths.user_file(params.models[name].folder or ".")).is_dir() else None
        applications[name] = {
            "commit": git and git["commit"],
            "clean": git and git["clean"],
            "containment": sorted(set(turns["containment"][turns["agent"] == name].dropna())),
        }
    return {"applications": applications} if applications else {}


def git_state(folder: Path) -> dict[str, Any] | None:
    """None outside a repository. What a run itself writes does not make the tree unclean."""
    prefix = _git(folder, "rev-parse", "--show-prefix")
    status = _git(folder, "status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--", ".")
    if prefix is None or status is None:
        return None
    names = [entry[3:].removeprefix(prefix.rstrip("\n")) for entry in status.split("\0") if entry]
    changed = sorted(name for name in names if not _is_written_by_run(PurePosixPath(name)))
    commit = (_git(folder, "rev-parse", "--verify", "--quiet", "HEAD") or "").strip() or None
    return {"commit": commit, "clean": commit is not None and not changed, "changed": changed}


def dvc_hashes(folder: Path) -> list[dict[str, Any]]:
    """What each stage wrote. The report's own stage is left out: its entry is still the last run's."""
    reports = {paths.RUN.as_posix(), paths.REPORT.as_posix()}
    return [
        {"stage": name, "path": output["path"], "md5": output.get("md5"), "bytes": output.get("size")}
        for name, stage in locked_stages(folder).items()
        if not any(output["path"] in reports for output in stage.get("outs", []))
        for output in stage.get("outs", [])
    ]


def saved_fingerprints(folder: Path) -> dict[str, Any]:
    """By stage. Earlier versions wrote files of other names there, and none of them is JSON."""
    files = [path for path in sorted((folder / paths.FINGERPRINTS).glob("[!.]*")) if path.is_file()]
    return {path.name: read_json(path) for path in files if path.read_bytes().startswith(b"{")}


def prompt_files(folder: Path) -> list[dict[str, str]]:
    """Line ends are read as "\\n", so a checkout on another system has the same hashes."""
    prompts = []
    for path in sorted((folder / paths.PROMPT_FILES).rglob("*")):
        name = path.relative_to(folder)
        if path.is_file() and not any(part.startswith(".") for part in name.parts):
            text = path.read_text(encoding="utf-8-sig", errors="replace")
            prompts.append({"path": name.as_posix(), "sha256": hashlib.sha256(text.encode()).hexdigest(), "text": text})
    return prompts


def package_versions() -> dict[str, str]:
    versions = {"python": platform.python_version()}
    for name in _PACKAGES:
        try:
            versions[name] = metadata.version(name)
        except metadata.PackageNotFoundError:
            continue
    return versions


def _is_written_by_run(name: PurePosixPath) -> bool:
    in_data = name.is_relative_to(paths.CASES.parent) and not name.is_relative_to(paths.RAW)
    return in_data or name.is_relative_to(paths.REPORT.parent) or name.as_posix() == paths.PIPELINE_LOCK.name


def _git(folder: Path, *arguments: str) -> str | None:
    try:
        done = subprocess.run(["git", "--no-optional-locks", *arguments], cwd=folder, capture_output=True, check=False)
    except OSError:
        return None
    return done.stdout.decode(errors="replace") if done.returncode == 0 else None
