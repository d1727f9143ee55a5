"""Make a workspace's first commit, and keep files that hold applicants' data out of git."""

import re
import shutil
import subprocess
from collections.abc import Iterable, Sequence
from pathlib import Path

from fairpanel.errors import RunError, file_errors
from fairpanel.workspace.programs import typed
from fairpanel.workspace.terminal import warn

_HEADING = "# These may hold applicants' data."


def commit_all(folder: Path, message: str) -> None:
    """In a new repository."""
    _git(folder, "init", "--quiet")
    known = all(_git(folder, "config", key).stdout.strip() for key in ("user.name", "user.email"))
    author = () if known else ("-c", "user.name=fairpanel", "-c", "user.email=fairpanel@localhost")
    for words in (("add", "--all"), (*author, "commit", "--quiet", "--message", message)):
        if (done := _git(folder, *words)).returncode:
            raise RunError(f"{folder}: the files are there, but git failed ({done.stderr.strip()}). Commit them.")


def keep_out_of_git(file: Path) -> None:
    """Outside a repository this does nothing."""
    if _git(file.parent, "check-ignore", "--quiet", "--no-index", "--", f"./{file.name}").returncode == 1:
        ignore(file.parent, [file.name])
    warn_if_tracked(file.parent, [file.name])


def ignore(folder: Path, names: Iterable[str]) -> None:
    """Add the names that it lacks to the folder's .gitignore."""
    path, fix = folder / ".gitignore", "Check that you may write to it."
    with file_errors(RunError, fix, path), path.open("a+", encoding="utf-8", errors="surrogateescape") as file:
        file.seek(0)
        text = file.read()
        if lines := [line for line in (_HEADING, *map(_pattern, names)) if line not in text.splitlines()]:
            start = "\n" if text and not text.endswith("\n") else ""
            file.write(start + "\n".join(lines) + "\n")


def warn_if_tracked(folder: Path, names: Sequence[str]) -> None:
    """Ignoring has no effect on a file that git already tracks."""
    if tracked := _listed(folder, *(f":(literal){name}" for name in names)) if names else []:
        command = typed("git", "-C", folder.resolve(), "rm", "--cached", "--", *tracked)
        warn(
            f"git tracks {', '.join(str(folder / name) for name in tracked)}, which may hold applicants' "
            f"data. Run `{command}` and commit. Earlier commits still hold it, so rewrite them before you push."
        )


def files_for_git(folder: Path, pattern: str) -> list[Path]:
    """The files of that pattern that git tracks, or that `git add --all` would stage."""
    return [folder / name for name in _listed(folder, "--cached", "--others", "--exclude-standard", pattern)]


def _pattern(name: str) -> str:
    return "/" + re.sub(r"[\\*?\[ ]", r"\\\g<0>", name).replace("\n", "?")


def _listed(folder: Path, *words: str) -> list[str]:
    return list(filter(None, _git(folder, "ls-files", "-z", *words).stdout.split("\0")))


def _git(folder: Path, *words: str) -> subprocess.CompletedProcess[str]:
    command = ["git", "-C", str(folder), *words]
    if shutil.which("git") is None:  # The audit of a log needs none.
        return subprocess.CompletedProcess(command, 128, "")
    return subprocess.run(command, capture_output=True, encoding="utf-8", errors="surrogateescape", check=False)
