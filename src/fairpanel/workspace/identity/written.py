"""What runs write in an application's folder. While it is as a run left it, a file counts as it was before."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from fairpanel.errors import InputError
from fairpanel.settings.params import BaseParams
from fairpanel.workspace import paths
from fairpanel.workspace.files import FORMAT, private_folder, read_json, write_json, writing_to
from fairpanel.workspace.identity.files import contents_of, digests

Digests = dict[str, str]


def list_of_writes(name: str) -> Path:
    """The application's Python and Node.js processes add a line to it for each file that they open to write."""
    return _state(name, "writes")


def before_runs(name: str, now: Digests) -> Digests:
    files: dict[str, str | None] = dict(now)
    for file, (before, left) in _noted(name).items():
        if now.get(file) == left:
            files[file] = before
    return {file: digest for file, digest in files.items() if digest}


@contextmanager
def noting_writes(params: BaseParams, name: str) -> Iterator[None]:
    """Around a run. If runs overlap, the first does the noting."""
    with ExitStack() as stack:
        with writing_to(list_of_writes(name)), suppress(Timeout):
            private_folder(list_of_writes(name).parent)
            stack.enter_context(FileLock(_state(name, "lock"), timeout=0))
            list_of_writes(name).write_bytes(b"")
            stack.callback(_note, params, name, digests(contents_of(params, name).files))
        yield


def _note(params: BaseParams, name: str, first: Digests) -> None:
    """A person may have edited a file meanwhile, so one that was there is the run's only if the run opened it."""
    last, before = digests(contents_of(params, name).files), before_runs(name, first)
    opened = {os.path.realpath(os.fsdecode(line)) for line in set(list_of_writes(name).read_bytes().splitlines())}
    noted = {
        file: (before.get(file), last.get(file))
        for file in sorted({*first, *last, *before})
        if before.get(file) != last.get(file)
        and (file not in before or first.get(file) == last.get(file) or os.path.realpath(file) in opened)
    }
    write_json({"format": FORMAT, "files": noted}, _state(name, "json"))


def _noted(name: str) -> dict[str, list[str | None]]:
    try:
        return dict(read_json(_state(name, "json"))["files"])
    except (InputError, KeyError):
        return {}


def _state(name: str, kind: str) -> Path:
    return paths.state_folder() / "applications" / f"{name}.{kind}"
