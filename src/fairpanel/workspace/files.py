"""Write files whole or not at all."""

import csv
import json
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from fairpanel.errors import InputError, RunError
from fairpanel.nesting import parse_json

FORMAT = 1


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A scratch path that takes the place of `path` if the block succeeds."""
    scratch = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield scratch
            scratch.replace(path)
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        raise RunError(
            f"{path}: it could not be written ({error.strerror or error}). Free some space or check the folder."
        ) from None


def write_text(text: str, path: Path) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="\n")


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
        data = parse_json(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the path, or write it with `fairpanel run`.") from None
    except ValueError as error:
        raise InputError(f"{path}: this is not valid JSON ({error}). Write it again.") from None
    if not isinstance(data, dict) or not isinstance(data.get("format"), int):
        raise InputError(f"{path}: it has no format number, so fairpanel did not write it. Check the path.")
    if data["format"] > FORMAT:
        raise InputError(f"{path}: format {data['format']} is newer than this version reads. Upgrade fairpanel.")
    return data
