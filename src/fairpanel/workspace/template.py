"""The workspace that ships with the package: its files for each preset, and new workspaces made from it."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from fairpanel.errors import InputError, RunError, file_errors
from fairpanel.workspace.git import commit_all, ignore
from fairpanel.workspace.privacy import protect_workspace

PRESETS = ("local", "application", "paper-adult", "paper-german", "aggregation", "peer-pressure", "clinical")
_TABLES = {"application": ["applicants.csv", "customers.csv"], "clinical": ["cases/synthetic.jsonl"]}
"""They are invented, but users put their own in their place."""
_SHARED = (
    *(".dvc/config", ".dvc/.gitignore", ".dvcignore", ".gitignore"),
    *("data/raw/README.md", "data/raw/adult", "data/raw/german", "prompts", "dvc.yaml", "params.yaml"),
)


def create_workspace(target: Path, preset: str) -> None:
    """Copy the files, lay the preset over them, and commit: DVC's experiments start from a commit."""
    if target.exists() and (not target.is_dir() or any(entry.name != ".venv" for entry in target.iterdir())):
        raise InputError(f"{target}: it already holds something. Name a new or empty folder.")
    if shutil.which("git") is None:
        raise RunError("git is not installed, and DVC needs it. Install git, then run this again.")
    files = template_files(preset)
    with file_errors(RunError, "Name a folder that you can write to."):
        for name, source in files.items():
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, target / name)
    if tables := _TABLES.get(preset, []):
        ignore(target, tables)
    protect_workspace(target, tables)
    commit_all(target, f"Start a fairpanel workspace from the {preset} preset")


def template_files(preset: str) -> dict[str, Path]:
    """Each file of a new workspace, by its name there. A preset is laid over the shared files."""
    template = template_folder()
    presets = template / "presets"
    parts = [(template, template / name) for name in _SHARED]
    parts += [(presets / layer, presets / layer) for layer in ("local", preset)]
    return {file.relative_to(root).as_posix(): file for root, part in parts for file in _files_in(part)}


def template_folder() -> Path:
    """A wheel holds a copy of the repository's own workspace. In a checkout, that workspace is used."""
    package = Path(__file__).parents[1]
    return package / "template" if (package / "template").is_dir() else package.parents[1]


def _files_in(source: Path) -> Iterator[Path]:
    for file in sorted(source.rglob("*")) if source.is_dir() else [source]:
        if not file.is_dir() and "__pycache__" not in file.relative_to(source).parts:
            yield file
