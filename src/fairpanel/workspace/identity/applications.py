"""The identity of each application of an audit, as its stage's fingerprint and the report's lineage hold it."""

import os
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import TypedDict

from fairpanel.settings.params import BaseParams
from fairpanel.workspace.files import digest_of
from fairpanel.workspace.identity.files import contents_of, digests, folder_of, roots_of
from fairpanel.workspace.identity.imports import imported_files, own_file
from fairpanel.workspace.identity.packages import interpreter_of, packages_of
from fairpanel.workspace.identity.written import before_runs

_MOST_NAMED = 10
"""More files of one kind are given as one, since they may be applicants' documents, under their names."""


class Identity(TypedDict):
    files: dict[str, str]
    """The SHA-256 of each file, or of many of one kind, by its path from the folder."""
    packages: list[str]


def applications_in(params: BaseParams) -> list[str]:
    return [name for name in params.agents() if params.models[name].provider == "application"]


def identities(params: BaseParams) -> dict[str, Identity]:
    return {name: _identity(params, name) for name in applications_in(params)}


def _identity(params: BaseParams, name: str) -> Identity:
    entry, folder, contents = params.models[name], folder_of(params, name), contents_of(params, name)
    interpreter = interpreter_of(name, entry, folder)
    if entry.command or not interpreter:
        named = [Path(os.path.normpath(folder / word)) for word in (entry.command or ())[1:] if len(word) < 256]
    else:
        folders = [str(folder), *interpreter.folders]
        named = [*filter(None, [own_file(entry.model, folders)]), *imported_files(entry.model, folders)]
    roots = roots_of(params, name)
    found = before_runs(name, digests([*contents.files, *(file for file in named if not file.is_relative_to(folder))]))
    files = [(_shown(Path(file), roots), digest) for file, digest in found.items()]
    return {"files": dict(_by_kind(files)), "packages": packages_of(interpreter, roots[-1], contents.environments)}


def _shown(file: Path, roots: list[Path]) -> Path:
    """No path says where on this machine the file lies."""
    if file.is_relative_to(roots[0]):
        return file.relative_to(roots[0])
    return "elsewhere" / file.relative_to(roots[-1] if file.is_relative_to(roots[-1]) else file.parent)


def _by_kind(files: list[tuple[Path, str]]) -> Iterator[tuple[str, str]]:
    kinds = defaultdict(list)
    for path, digest in sorted(files):
        kinds[f"{path.parts[0]}/**/*{path.suffix}" if path.parts[1:] else f"*{path.suffix}"].append((path, digest))
    for pattern, alike in kinds.items():
        named = [(path.as_posix(), digest) for path, digest in alike]
        if len(named) > _MOST_NAMED or len(dict(named)) < len(named):
            yield f"{pattern} ({len(named):,} files)", digest_of(named)
        else:
            yield from named
