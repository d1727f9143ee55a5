"""Make a new workspace from the one that ships with the package."""

import shutil
import subprocess
from pathlib import Path

from fairpanel.errors import InputError, RunError

PRESETS = ("local", "paper-adult", "paper-german", "aggregation", "peer-pressure", "clinical")
_SHARED = (
    *(".dvc/config", ".dvc/.gitignore", ".dvcignore", ".gitignore"),
    *("data/raw/README.md", "data/raw/adult", "data/raw/german", "prompts"),
    *("flows/__init__.py", "tasks/__init__.py", "tasks/runtime.py", "tasks/batches.py"),
)
_AUDIT = ("dvc.yaml", "params.yaml", "flows", "tasks")


def create_workspace(target: Path, preset: str) -> None:
    """Copy the files, lay the preset over them, and commit: DVC's experiments start from a commit."""
    if target.exists() and (not target.is_dir() or any(entry.name != ".venv" for entry in target.iterdir())):
        raise InputError(f"{target}: it already holds something. Name a new or empty folder.")
    if shutil.which("git") is None:
        raise RunError("git is not installed, and DVC needs it. Install git, then run this again.")
    template = _template()
    presets = template / "presets"
    is_study = (presets / preset / "dvc.yaml").exists()
    try:
        for name in _SHARED if is_study else (*_SHARED, *_AUDIT):
            _copy(template / name, target / name)
        for layer in dict.fromkeys(("local", preset)):
            _copy(presets / layer, target)
    except OSError as error:
        raise RunError(f"{error.filename}: {error.strerror}. Name a folder that you can write to.") from None
    _commit(target, f"Start a fairpanel workspace from the {preset} preset")


def _template() -> Path:
    """A wheel holds a copy of the repository's own workspace. In a checkout, that workspace is used."""
    package = Path(__file__).parents[1]
    return package / "template" if (package / "template").is_dir() else package.parents[1]


def _copy(source: Path, target: Path) -> None:
    for file in source.rglob("*") if source.is_dir() else [source]:
        relative = file.relative_to(source)
        if not file.is_dir() and "__pycache__" not in relative.parts:
            (target / relative).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, target / relative)


def _commit(folder: Path, message: str) -> None:
    def git(*words: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(["git", *words], cwd=folder, capture_output=True, text=True, check=False)

    git("init", "--quiet")
    known = git("config", "user.name").stdout.strip() and git("config", "user.email").stdout.strip()
    author = () if known else ("-c", "user.name=fairpanel", "-c", "user.email=fairpanel@localhost")
    for words in (("add", "--all"), (*author, "commit", "--quiet", "--message", message)):
        if (done := git(*words)).returncode:
            raise RunError(f"{folder}: the files are there, but git failed ({done.stderr.strip()}). Commit them.")
