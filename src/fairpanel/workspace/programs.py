"""Programs as the user's shell knows them: finding one, and writing a command for the user to type."""

import re
import shlex
import shutil
import sys
from pathlib import Path


def find_program(name: str, folder: Path = Path(), search_path: str | None = None) -> str | None:
    """A name is looked for on the search path, and a path from `folder`. On Windows, `npm` finds `npm.cmd`."""
    is_path = Path(name).name != name
    return shutil.which(str(folder.absolute() / Path(name).expanduser()) if is_path else name, path=search_path)


def typed(*words: object) -> str:
    """The words, in the quotes of this system's shell. Windows knows only double ones."""
    if sys.platform != "win32":
        return shlex.join(map(str, words))
    return " ".join(word if re.fullmatch(r"[\w.:=/\\-]+", word) else _in_quotes(word) for word in map(str, words))


def _in_quotes(word: str) -> str:
    """Backslashes count double before a quote."""
    return '"' + re.sub(r'(\\+)(?="|$)', r"\1\1", word).replace('"', '""') + '"'
