"""Write files whole or not at all, and for their owner alone unless they are meant to be shared."""

import csv
import hashlib
import json
import os
import stat
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

from fairpanel.errors import InputError, RunError, file_errors
from fairpanel.nesting import parse_json

FORMAT = 1
PRIVATE = 0o600


@contextmanager
def replacing(path: Path, *, private: bool = True) -> Iterator[Path]:
    """A scratch file that takes the place of `path` if the block succeeds."""
    scratch = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    with writing_to(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            scratch.touch(PRIVATE if private else 0o666)
            yield scratch
            scratch.replace(path)
        finally:
            scratch.unlink(missing_ok=True)


def writing_to(path: Path) -> AbstractContextManager[None]:
    return file_errors(RunError, "Free some space or check the folder.", f"{path} could not be written")


def private_folder(path: Path) -> None:
    path.mkdir(0o700, parents=True, exist_ok=True)
    make_private(path)


def make_private(path: Path) -> None:
    """Take away what the group and others may do with a file or a folder, if it exists."""
    try:
        if (mode := stat.S_IMODE(path.stat().st_mode)) & 0o077:
            path.chmod(mode & ~0o077)
    except FileNotFoundError:
        return
    except PermissionError:
        print(f"Warning: other users can read {path}. Ask its owner to run `chmod go= {path}`.", file=sys.stderr)


def write_text(text: str, path: Path, *, private: bool = True) -> None:
    write_bytes(text.encode(), path, private=private)


def write_bytes(content: bytes, path: Path, *, private: bool = True) -> None:
    with replacing(path, private=private) as scratch:
        scratch.write_bytes(content)


def write_json(data: Any, path: Path) -> None:
    write_text(json_text(data), path)


def json_text(data: Any) -> str:
    """NaN is refused: an undefined value must be null."""
    return json.dumps(data, indent=1, allow_nan=False) + "\n"


def write_csv(records: Sequence[Mapping[str, Any]], path: Path) -> None:
    """For `dvc plots`. Begin text cells with a word of ours, so that no spreadsheet takes them for a formula."""
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(records[0]) if records else [], lineterminator="\n")
        writer.writeheader()
        writer.writerows(records)


def read_json(path: Path) -> dict[str, Any]:
    """One of our own JSON files."""
    try:
        with file_errors(InputError, "Check the path, or write it with `fairpanel run`.", path):
            data = parse_json(path.read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise InputError(f"{path}: this is not valid JSON ({error}). Write it again.") from None
    if not isinstance(data, dict) or not isinstance(data.get("format"), int):
        raise InputError(f"{path}: it has no format number, so fairpanel did not write it. Check the path.")
    if data["format"] > FORMAT:
        raise InputError(f"{path}: format {data['format']} is newer than this version reads. Upgrade fairpanel.")
    return data


def file_digest(path: Path) -> str:
    """The SHA-256 of its content."""
    with path.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


def digest_of(data: object) -> str:
    """The SHA-256 of its JSON, with the keys in order."""
    return hashlib.sha256(json.dumps(data, sort_keys=True).encode()).hexdigest()
