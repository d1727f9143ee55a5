"""Values inside a span's attributes, where JSON hides in strings and names hold dots."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any

from fairpanel.nesting import TooDeepError, parse_json

USER_FIELDS = (
    "metadata",
    "traceloop.association.properties",
    "langsmith.metadata",
    "langfuse.trace.metadata",
    "crew_inputs",
    "tags",
)
"""Where frameworks keep the fields that an application passes them."""
MAX_DEPTH = 200
"""Of objects and arrays inside each other. Python's own limit, which ends in a crash, lies near 1,000."""
_WORD_START = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|-")


def decoded(value: Any) -> Any:
    """The object or array that a string spells, or else the value as it is."""
    if isinstance(value, str) and value.startswith(("{", "[")):
        with suppress(ValueError):
            return parse_json(value, MAX_DEPTH)
    return value


def is_deep_json(value: Any) -> bool:
    """Whether a string is JSON that is nested past the limit."""
    if isinstance(value, str):
        try:
            parse_json(value, MAX_DEPTH)
        except ValueError as error:
            return isinstance(error, TooDeepError)
    return False


def is_broken_json(value: Any) -> bool:
    """Whether a string begins as JSON and breaks off. Whole JSON with prose after it is not broken."""
    if isinstance(value, str) and value.startswith(('{"', "[{")):
        try:
            json.JSONDecoder().raw_decode(value)
        except (ValueError, RecursionError) as error:
            return isinstance(error, ValueError)
    return False


def as_json(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


@lru_cache(maxsize=4096)
def snake_case(name: str) -> str:
    return _WORD_START.sub("_", name).lower()


def at_path(value: Any, path: str) -> Any:
    """What `a.b.0.c` leads to, or None. A key may itself hold dots."""
    value = decoded(value)
    if isinstance(value, list):
        value = {str(place): item for place, item in enumerate(value)}
    if not isinstance(value, dict):
        return None
    if path in value:
        return value[path]
    key = path
    while key := key.rpartition(".")[0]:
        if key in value and (found := at_path(value[key], path[len(key) + 1 :])) is not None:
            return found
    return None


def attribute(attributes: dict[str, Any], name: str) -> str | None:
    """An attribute by its whole name, or one of the application's own fields by its short name."""
    for path in (name, *(f"{place}.{name}" for place in USER_FIELDS)):
        if text := scalar(at_path(attributes, path)):
            return text
    return None


def scalar(value: Any) -> str | None:
    """A single value as text. A whole number has no decimals, though a data frame gives it some."""
    if isinstance(value, str):
        return value.strip() or None
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return json.dumps(value) if isinstance(value, int | float) else None


def leaves(value: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    """Every value inside objects and arrays, with its dotted path."""
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(item, f"{path}.{key}" if path else str(key))
    else:
        yield path, value


def numbered(attributes: Mapping[str, Any], prefix: str) -> list[Any]:
    """The array that attributes such as `prefix.0.role` and `prefix.1.role` were flattened from."""
    tree: dict[str, Any] = {}
    start = f"{prefix}."
    for name, value in attributes.items():
        if name.startswith(start):
            *keys, last = name.removeprefix(start).split(".", MAX_DEPTH // 10)
            branch = tree
            for key in keys:
                if not isinstance(branch.get(key), dict):
                    branch[key] = {}
                branch = branch[key]
            branch.setdefault(last, value)
    return [_with_arrays(tree[key]) for key in _in_order(filter(str.isdecimal, tree))]


def _in_order(numbers: Iterable[str]) -> list[str]:
    return sorted(numbers, key=lambda number: (len(number), number))


def _with_arrays(tree: Any) -> Any:
    if not isinstance(tree, dict):
        return tree
    if all(map(str.isdecimal, tree)):
        return [_with_arrays(tree[key]) for key in _in_order(tree)]
    return {key: _with_arrays(branch) for key, branch in tree.items()}
