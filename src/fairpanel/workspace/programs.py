"""Finding a program that the user names, as their shell would."""

import shutil
from pathlib import Path


def find_program(name: str, folder: Path = Path(), search_path: str | None = None) -> str | None:
    """A name is looked for on the search path, and a path from `folder`. On Windows, `npm` finds `npm.cmd`."""
    is_path = Path(name).name != name
    return shutil.which(str(folder.absolute() / Path(name).expanduser()) if is_path else name, path=search_path)
