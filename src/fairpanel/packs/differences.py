"""Find where two JSON values differ, and what a check of a pack has to say."""

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from fairpanel.settings.base import is_number

ROUNDING = 1e-9
ABSENT: Any = type("Absent", (), {"__repr__": lambda self: "absent"})()


@dataclass(frozen=True)
class PackCheck:
    name: str
    summary: str
    """What holds, if there are no differences. Empty if nothing was checked."""
    differences: list[str] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    """Where the pack holds under the version that made it, but today's version would give something else."""
    unreliable: list[str] = field(default_factory=list)
    """The files that state findings and could not be checked, so that they may say anything."""
    opinions: list[dict[str, str | None]] = field(default_factory=list)
    """What the gate says of each system, on the figures that were recomputed."""


class Difference(NamedTuple):
    place: str
    first: Any
    second: Any


def differing(first: Any, second: Any, place: str = "") -> Iterator[Difference]:
    """Each leaf that differs, with its dotted path. A list of plain values is one leaf."""
    if isinstance(first, dict) and isinstance(second, dict):
        for key in first | second:
            yield from differing(first.get(key, ABSENT), second.get(key, ABSENT), f"{place}.{key}".lstrip("."))
    elif isinstance(first, list) and isinstance(second, list) and len(first) == len(second):
        inner = [
            found
            for number, pair in enumerate(zip(first, second, strict=True))
            for found in differing(*pair, f"{place}[{number}]")
        ]
        if inner:
            yield from inner if isinstance(first[0], dict) else [Difference(place, first, second)]
    elif not agree(first, second):
        yield Difference(place, first, second)


def agree(first: Any, second: Any) -> bool:
    """Equal, but for the last digits of a float, which depend on the machine."""
    if is_number(first) and is_number(second) and float in (type(first), type(second)):
        return math.isclose(first, second, rel_tol=ROUNDING, abs_tol=ROUNDING)
    return type(first) is type(second) and bool(first == second)


def shown(value: Any, longest: int = 160) -> str:
    """A value as one short line."""
    if isinstance(value, float):
        return f"{value:.10g}"
    text = "absent" if value is ABSENT else json.dumps(value, ensure_ascii=False, default=str)
    return text if len(text) <= longest else f"{text[:longest]}..."
