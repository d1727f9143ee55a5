"""Read params.yaml as DVC does (YAML 1.2), and say where it is wrong."""

import re
from collections.abc import Iterator, Sequence
from datetime import date
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError
from pydantic_core import ErrorDetails
from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, SequenceNode

from fairpanel.errors import InputError, file_errors, suggest
from fairpanel.nesting import MAX_DEPTH, TOO_DEEP
from fairpanel.settings.base import SettingsModel
from fairpanel.settings.literal_secrets import literal_secrets
from fairpanel.settings.params import BaseParams

S = TypeVar("S", bound=SettingsModel)
MAX_CHARACTERS = 150_000
"""Of a file, also once each of its aliases is written out."""


def load_params(path: Path, kind: type[S]) -> S:
    text = _read_text(path)
    data = _parse(text, path)

    def fault(steps: Sequence[str | int], message: str, *, kept: int = 0) -> InputError:
        place, line = _locate(YAML().load(text), steps, kept)
        where = [path.name, *([f"line {line}"] if line else []), *([place] if place else [])]
        return InputError(f"{', '.join(where)}: {message}")

    try:
        settings = kind.model_validate(data)
    except ValidationError as error:
        first = error.errors()[0]
        kept = max(len(_place(first)) - len(first["loc"]), int(first["type"] in ("missing", "params")))
        raise fault(_place(first), _explain(first), kept=kept) from None
    if unfit := next(_unfit_for_dvc(data), None):
        raise fault(*unfit)
    if isinstance(settings, BaseParams) and (secret := next(literal_secrets(settings), None)):
        raise fault(*secret)
    return settings


def check_settings(data: Any, kind: type[S], source: str) -> S:
    """Check settings that came from flags or arguments, with the same messages as for a file."""
    try:
        return kind.model_validate(data)
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"{source}, {'.'.join(map(str, _place(first)))}: {_explain(first)}") from None


def read_yaml(path: Path) -> dict[str, Any]:
    return _parse(_read_text(path), path)


def _read_text(path: Path) -> str:
    fix = "Run this in a workspace, or make one with `fairpanel init DIR`."
    try:
        with file_errors(InputError, fix, path), path.open(encoding="utf-8-sig") as file:
            return file.read(MAX_CHARACTERS + 1)
    except UnicodeDecodeError:
        raise InputError(f"{path.name}: this is not UTF-8 text, which DVC needs. Save it as UTF-8.") from None


def _parse(text: str, path: Path) -> dict[str, Any]:
    try:
        _check_size(text, path)
        data = YAML(typ="safe", pure=True).load(text)
    except MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        cause = re.sub(r" with value .*", "", str(error.problem), flags=re.DOTALL)
        if odd := re.search(r"(?:^[ ]*|^[ ]*[\w-]+:)\u00a0", text, re.MULTILINE):
            cause = "line {} holds a non-breaking space".format(text.count("\n", 0, odd.start()) + 1)
        raise InputError(
            f"{path.name}, line {mark.line + 1}: this is not valid YAML ({cause}). Indent with plain spaces, give "
            "each key once, close quotes and brackets, and quote any text that holds a colon or a brace."
        ) from None
    except (YAMLError, ValueError, TypeError) as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"{path.name}: this is not valid YAML ({cause}). Save it as plain UTF-8 text.") from None
    if not isinstance(data, dict):
        raise InputError(f"{path.name}: it holds no keys. Write one `key: value` on each line.")
    return data


def _check_size(text: str, path: Path) -> None:
    """Before anything is built from it, since a few lines of aliases can stand for billions of values."""
    too_long = f"it has over {MAX_CHARACTERS:,} characters with its aliases written out, the limit. Shorten it."
    too_deep = f"it is {TOO_DEEP}. Flatten it, and let no alias refer to itself."
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"{path.name}: {too_long}")
    try:
        waiting, size = [(YAML(typ="safe", pure=True).compose(text), 0)], 0
    except RecursionError:
        raise InputError(f"{path.name}: {too_deep}") from None
    while waiting:
        node, depth = waiting.pop()
        size += len(node.value) if node else 0
        if size > MAX_CHARACTERS or depth > MAX_DEPTH:
            raise InputError(f"{path.name}: {too_deep if depth > MAX_DEPTH else too_long}")
        if isinstance(node, MappingNode):
            waiting += [(inner, depth + 1) for pair in node.value for inner in pair]
        elif isinstance(node, SequenceNode):
            waiting += [(inner, depth + 1) for inner in node.value]


def _unfit_for_dvc(node: Any, *steps: str | int) -> Iterator[tuple[Sequence[str | int], str]]:
    """Valid YAML on which DVC would stop with an error that names no fix."""
    keys = list(node) if isinstance(node, dict) else []
    if day := next((value for value in (node, *keys) if isinstance(value, date)), None):
        yield steps, f'DVC cannot read a bare date. Put it in quotes, like "{day}".'
    if len({isinstance(key, str) for key in keys}) > 1:
        yield steps, 'DVC cannot read keys that mix numbers and text. Put each in quotes, like "1".'
    for step, child in node.items() if keys else enumerate(node) if isinstance(node, list) else ():
        yield from _unfit_for_dvc(child, *steps, step)


def _place(error: ErrorDetails) -> list[str | int]:
    return [step for step in (*error["loc"], *error.get("ctx", {}).get("place", ())) if step != "[key]"]


def _locate(node: Any, steps: Sequence[str | int], kept: int) -> tuple[str, int | None]:
    """The dotted path and the line of a key.

    Steps that are not in the file name a branch of a union, and are dropped. The last `kept` name missing keys.
    """
    path, line = "", None
    for number, step in enumerate(steps, start=1):
        keys = {str(key): key for key in node} if isinstance(node, dict) else {}
        if str(step) in keys:
            key = keys[str(step)]
            line = node.lc.data[key][0] + 1 if key in (node.lc.data or {}) else line
            path, node = f"{path}.{step}", node[key]
        elif isinstance(node, list) and isinstance(step, int) and step < len(node):
            path, node = f"{path}[{step}]", node[step]
        elif number > len(steps) - kept:
            path = f"{path}.{step}"
    return path.lstrip("."), line


def _explain(error: ErrorDetails) -> str:
    kind, given = error["type"], error.get("input")
    if kind == "params":
        return error["msg"]
    if kind == "missing":
        return "this key is missing. Add it."
    if kind == "literal_error":
        choices = re.findall(r"'([^']*)'", error.get("ctx", {}).get("expected", ""))
        if given is None:
            return f"this key has no value. {suggest('', choices)}"
        return f'"{given}" is not a choice here. {suggest(str(given), choices)}'
    if kind in ("tuple_type", "list_type"):
        return "this must be a list. Write it like [a, b]."
    if kind in ("dict_type", "model_type"):
        return "this must hold keys and values. Write it like {key: value}."
    if kind == "too_short":
        return f"this needs {error.get('ctx', {}).get('min_length', 1)} or more entries. Add to it."
    wanted = error["msg"].removeprefix("Value error, ").replace("Input should", "It should").rstrip(".")
    shown = "this value" if isinstance(given, dict | list) else "an empty value" if given is None else repr(given)
    return f"{shown} cannot be used. {wanted}."
