"""The packages that an application runs on, with their versions."""

import json
import re
import subprocess
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from fairpanel.errors import InputError
from fairpanel.settings.models import ModelSettings
from fairpanel.workspace import paths
from fairpanel.workspace.programs import find_program

_ASKING = """
import sys
del sys.path[0]
import importlib.util, json
spec = importlib.util.find_spec(sys.argv[1]) if sys.argv[1] else None
print(json.dumps([sys.version.split()[0], sys.path, spec.origin if spec and spec.has_location else None]))
"""
_SECONDS_TO_ANSWER = 60


class Interpreter(NamedTuple):
    version: str
    folders: list[str]
    """Where it looks for modules."""
    top_file: str | None
    """That of the function's top module or package, if it finds one outside the application's folder."""


def interpreter_of(name: str, entry: ModelSettings, folder: Path) -> Interpreter | None:
    """None for a service whose command is neither Python nor a script of Python's."""
    if entry.python:
        python = str(paths.user_file(entry.python).absolute())
    elif not (python := _python_behind(entry.command[0], folder) if entry.command else sys.executable):
        return None
    options = ["-E"] if entry.python or entry.command else []  # Only fairpanel's own is given PYTHONPATH.
    words = [python, *options, "-c", _ASKING, re.split("[.:]", entry.model)[0]]
    try:
        done = subprocess.run(words, capture_output=True, timeout=_SECONDS_TO_ANSWER)
        return Interpreter(*json.loads(done.stdout.splitlines()[-1]))
    except (OSError, subprocess.TimeoutExpired, IndexError, TypeError, ValueError):
        fix = "Give the path of the application's interpreter."
        raise InputError(f"params.yaml, models.{name}.python: {python} could not be run. {fix}") from None


def packages_of(interpreter: Interpreter | None, folder: Path, environments: Iterable[Path]) -> list[str]:
    """Each as its name and version. fairpanel is left out, since a later one changes no past decision."""
    found = {f"python {interpreter.version}"} if interpreter else set()
    sites = [Path(site) for site in interpreter.folders] if interpreter else []
    for environment in (*environments, *(parent / "node_modules" for parent in folder.parents)):
        if environment.name == "node_modules":
            found |= set(_node_packages(environment))
        elif not interpreter:
            sites += [*environment.glob("lib/*/site-packages"), environment / "Lib/site-packages"]
    for record in (record for site in sites for record in site.glob("*.*-info")):
        package, *version = record.stem.split("-")[:2]
        if package != "fairpanel":
            found.add(" ".join([package.lower().replace("_", "-"), *version]))
    return sorted(found)


def _python_behind(program: str, folder: Path) -> str:
    """The program itself, or the interpreter that its first line names, as that of uvicorn does."""
    if (found := find_program(program, folder)) is None:
        return ""
    if Path(found).name.startswith("python"):
        return found
    with suppress(OSError), Path(found).open(errors="replace") as script:
        if named := re.match(r"#!(/\S*/python[\d.]*)\s", script.readline(1000)):
            return named[1]
    return ""


def _node_packages(modules: Path) -> Iterator[str]:
    for file in (*modules.glob("[!.@]*/package.json"), *modules.glob("@*/*/package.json")):
        with suppress(OSError, KeyError, TypeError, ValueError):
            yield f"{file.parent.relative_to(modules).as_posix()} {json.loads(file.read_bytes())['version']}"
        if not file.parent.is_symlink():
            yield from _node_packages(file.parent / "node_modules")
