"""The workspace that ships with the package: its files for each preset, and new workspaces made from it."""

import hashlib
import shutil
import subprocess
from collections.abc import Iterator, Mapping
from pathlib import Path

from fairpanel.errors import InputError, RunError
from fairpanel.workspace.files import FORMAT, read_json, write_json

PRESETS = ("local", "application", "paper-adult", "paper-german", "aggregation", "peer-pressure", "clinical")
_SHARED = (
    *(".dvc/config", ".dvc/.gitignore", ".dvcignore", ".gitignore"),
    *("data/raw/README.md", "data/raw/adult", "data/raw/german", "prompts"),
    *("flows/__init__.py", "tasks/__init__.py", "tasks/runtime.py", "tasks/batches.py"),
)
_AUDIT = ("dvc.yaml", "params.yaml", "flows", "tasks")
LOCK = "template.lock"
"""The hash of each stage file and prompt as the workspace was given it, by which an upgrade tells what was edited."""


def create_workspace(target: Path, preset: str) -> None:
    """Copy the files, lay the preset over them, and commit: DVC's experiments start from a commit."""
    if target.exists() and (not target.is_dir() or any(entry.name != ".venv" for entry in target.iterdir())):
        raise InputError(f"{target}: it already holds something. Name a new or empty folder.")
    if shutil.which("git") is None:
        raise RunError("git is not installed, and DVC needs it. Install git, then run this again.")
    files = template_files(preset)
    try:
        for name, source in files.items():
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, target / name)
    except OSError as error:
        raise RunError(f"{error.filename}: {error.strerror}. Name a folder that you can write to.") from None
    tracked = [name for name in files if is_stage_file(name) or is_prompt(name)]
    write_lock({name: text_digest(read_text(files[name])) for name in tracked}, target)
    _commit(target, f"Start a fairpanel workspace from the {preset} preset")


def template_files(preset: str) -> dict[str, Path]:
    """Each file of a new workspace, by its name there. A preset is laid over the shared files."""
    template = template_folder()
    presets = template / "presets"
    is_study = (presets / preset / "dvc.yaml").exists()
    parts = [(template, template / name) for name in (_SHARED if is_study else (*_SHARED, *_AUDIT))]
    parts += [(presets / layer, presets / layer) for layer in ("local", preset)]
    return {file.relative_to(root).as_posix(): file for root, part in parts for file in _files_in(part)}


def template_folder() -> Path:
    """A wheel holds a copy of the repository's own workspace. In a checkout, that workspace is used."""
    package = Path(__file__).parents[1]
    return package / "template" if (package / "template").is_dir() else package.parents[1]


def is_stage_file(name: str) -> bool:
    return name.startswith(("flows/", "tasks/")) or Path(name).name == "dvc.yaml"


def is_prompt(name: str) -> bool:
    return name.startswith("prompts/")


def read_text(path: Path) -> str:
    """Line ends are read as "\\n" and a byte order mark is dropped, since neither is an edit."""
    try:
        return path.read_text(encoding="utf-8-sig", errors="replace")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check that it is a file that you may read.") from None


def text_digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def read_lock(folder: Path) -> dict[str, str]:
    """Empty for a workspace of version 0.1.0, which wrote none."""
    if not (folder / LOCK).exists():
        return {}
    try:
        return dict(read_json(folder / LOCK)["files"])
    except (InputError, KeyError, TypeError, ValueError):
        raise InputError(
            f"{folder / LOCK}: this version cannot read it. Restore it with `git restore {LOCK}`, or upgrade fairpanel."
        ) from None


def write_lock(digests: Mapping[str, str], folder: Path) -> None:
    write_json({"format": FORMAT, "files": dict(sorted(digests.items()))}, folder / LOCK)


def _files_in(source: Path) -> Iterator[Path]:
    for file in sorted(source.rglob("*")) if source.is_dir() else [source]:
        if not file.is_dir() and "__pycache__" not in file.relative_to(source).parts:
            yield file


def _commit(folder: Path, message: str) -> None:
    def git(*words: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(["git", *words], cwd=folder, capture_output=True, text=True, check=False)

    git("init", "--quiet")
    known = git("config", "user.name").stdout.strip() and git("config", "user.email").stdout.strip()
    author = () if known else ("-c", "user.name=fairpanel", "-c", "user.email=fairpanel@localhost")
    for words in (("add", "--all"), (*author, "commit", "--quiet", "--message", message)):
        if (done := git(*words)).returncode:
            raise RunError(f"{folder}: the files are there, but git failed ({done.stderr.strip()}). Commit them.")
