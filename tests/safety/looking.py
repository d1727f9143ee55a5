"""What git and the machine's other users can see."""

import subprocess
from pathlib import Path


def git(*words):
    return subprocess.run(["git", *words], capture_output=True, text=True, check=True).stdout


def staged():
    git("add", "--all")
    return set(filter(None, git("ls-files", "-z").split("\0")))


def is_private(path):
    return not Path(path).stat().st_mode & 0o077
