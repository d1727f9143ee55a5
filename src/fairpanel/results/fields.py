"""How the records of audit.json are declared, written and read back.

A record is a TypedDict. The marks on a field's type say whether it names the record, and how `verify` checks it.
"""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from functools import cache
from types import NoneType
from typing import Annotated, Any, NamedTuple, TypeVar, cast, get_args, get_type_hints, is_typeddict

import numpy as np

T = TypeVar("T")
R = TypeVar("R", bound=Mapping[str, Any])
Row = dict[str, Any]
"""A row of a study's result, or of a plan."""


class Role(Enum):
    """A field with no role must recompute exactly. The others may differ between versions, each in its own way."""

    KEY = auto()
    """It names the record."""
    BOUND = auto()
    P_VALUE = auto()
    FINDING = auto()
    """These three rest on a standard error, which under some methods is resampled."""
    EXACT_P_VALUE = auto()
    PERCENTILE = auto()
    """It is resampled, and has a long tail."""
    GUIDE = auto()
    """A rough figure, which has no bound where an interval ends near its limit."""
    WORDING = auto()
    SPLIT = auto()
    """The whole list rests on a random split of the cases, which under some methods other software draws otherwise."""
    REASONS = auto()
    """The whole list rests on what the agents wrote, which a redacted pack lacks."""


@dataclass(frozen=True)
class Since:
    """Every audit from this method on has the field or list. An earlier one may lack it."""

    method: int


Key = Annotated[T, Role.KEY]
Finding = Annotated[T, Role.FINDING]
Figure = float | None
"""None where it is undefined. NaN may stand for that until the record is finished."""
Bound = Annotated[Figure, Role.BOUND]
PValue = Annotated[Figure, Role.P_VALUE]
ExactPValue = Annotated[Figure, Role.EXACT_P_VALUE]
Percentile = Annotated[Figure, Role.PERCENTILE]
Guide = Annotated[int | None, Role.GUIDE]
Note = Annotated[str | None, Role.WORDING]


class Field(NamedTuple):
    type: Any
    role: Role | None
    since: int
    item: Any
    """Where the field is a list of records, their type."""


@cache
def fields_of(record: type) -> dict[str, Field]:
    """In the order of their declaration."""
    plain, found = get_type_hints(record), {}
    for name, hint in get_type_hints(record, include_extras=True).items():
        marks = getattr(hint, "__metadata__", ())
        role = next((mark for mark in marks if isinstance(mark, Role)), None)
        since = next((mark.method for mark in marks if isinstance(mark, Since)), 1)
        item = next(filter(is_typeddict, get_args(plain[name])), None)
        found[name] = Field(plain[name], role, since, item)
    return found


def finish(kind: type, record: R) -> R:
    """A record as JSON holds it: null for NaN, and no digits that vary between machines."""
    fields = fields_of(kind)
    if unlike := record.keys() ^ fields.keys():
        raise TypeError(f"{kind.__name__} and this record differ in the fields {sorted(unlike)}")
    return cast(R, {name: _plain(record[name], field) for name, field in fields.items()})


def begun(kind: Callable[..., R], *undefined: str) -> R:
    """The start of a record that takes fields from `figure`, which mypy cannot follow. `finish` checks the rest."""
    return cast(R, dict.fromkeys(undefined))


def blank(kind: Callable[..., R]) -> R:
    """The start of a record for which nothing may get measured. Each field that can be undefined is so."""
    return begun(kind, *(name for name, field in fields_of(kind).items() if NoneType in get_args(field.type)))


def figure(name: str, estimate: Iterable[Any]) -> Any:
    """A value and its interval, as the fields `name`, `name_low` and `name_high`."""
    return dict(zip((name, f"{name}_low", f"{name}_high"), map(float, estimate), strict=True))


def main_figure(name: str, estimate: Iterable[Any]) -> Any:
    """A value and its interval, as the fields `name`, `low` and `high`."""
    return dict(zip((name, "low", "high"), map(float, estimate), strict=True))


def select(records: Iterable[R], **wanted: Any) -> list[R]:
    """The records that have these values. A field that they lack is an error, not an empty result."""
    return [record for record in records if all(record[name] == value for name, value in wanted.items())]


def sentences(*parts: str | None) -> str | None:
    return " ".join(filter(None, parts)) or None


def rounded_p(p: Figure) -> Figure:
    return None if p is None or math.isnan(p) else float(f"{p:.10g}")


def _plain(value: Any, field: Field) -> Any:
    if field.item:
        return [finish(field.item, record) for record in value]
    if isinstance(value, float):
        if not math.isfinite(value):
            return None
        if field.role in (Role.P_VALUE, Role.EXACT_P_VALUE) or abs(value) > 2:
            return float(f"{value:.10g}")
        return round(float(value), 12) + 0.0  # The sum turns -0.0 into 0.0.
    return value.item() if isinstance(value, np.generic) else value
