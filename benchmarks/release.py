"""The code of an earlier commit, to be measured beside today's in one run."""

import compileall
import subprocess
import tarfile
from pathlib import Path

ROOT = Path(__file__).parents[1]


def unpack(commit: str, folder: Path) -> Path:
    """Returns the folder that holds the commit's files. They are compiled, so that no run pays for that."""
    subprocess.run(["git", "archive", "--output", folder / "release.tar", commit], cwd=ROOT, check=True)
    with tarfile.open(folder / "release.tar") as archive:
        archive.extractall(folder / "release", filter="data")
    compileall.compile_dir(folder / "release" / "src", quiet=1)
    return folder / "release"
