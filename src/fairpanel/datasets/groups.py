"""Cut cases into groups: by a column's values, by bands of a number, or by an intersection of these."""

import re
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairpanel.datasets.factors import shares_of
from fairpanel.errors import InputError, check_known, suggest
from fairpanel.settings.audit import Attribute, columns_of
from fairpanel.settings.base import is_number
from fairpanel.tables.measurements import is_quantity
from fairpanel.tables.numbers import PERCENT, parse_number, proven_marks
from fairpanel.tables.spelling import DOUBTFUL_WORDS, value_key

MAX_GROUPS = 500
MAX_UNBANDED_NUMBERS = 5
_NUMBER = re.compile(r"-?(0|[1-9]\d*)(\.\d+)?")
_SEGMENT = re.compile(
    r"(?<![a-z])(date|week|month|quarter|year|period|vintage|product|purpose|channel|branch|region|state|market)(?![a-z])",
    re.IGNORECASE,
)


class _Cut(NamedTuple):
    codes: NDArray[np.int64]
    """Each case's place in `names`, or -1 for no group."""
    names: list[str]


def assign_groups(cases: pd.DataFrame, attributes: Mapping[str, Attribute]) -> pd.DataFrame:
    """A categorical column for each attribute, null where a case has no group.

    The categories are the groups that have cases: bands and numbers in rising order, others by name. Where the cases
    have only probabilities for an attribute, each is given its likeliest group.
    """
    columns = {}
    for name, attribute in attributes.items():
        try:
            cut = _cut(cases, name, attributes)
        except InputError as error:
            raise InputError(" ".join(filter(None, [str(error), segment_advice(name)]))) from None
        columns[name] = pd.Categorical.from_codes(cut.codes, pd.Index(cut.names))
        reference_group(name, pd.Series(columns[name]), attribute)
    return pd.DataFrame(columns, index=cases.index)


def segment_advice(attribute: str) -> str | None:
    """For an intersection such as `sex*month`, which sets the women of one month against the men of another."""
    parts = columns_of(attribute)
    segment = next((part for part in parts if _SEGMENT.search(part)), None)
    if segment is None or len(parts) == 1:
        return None
    return (
        f'"{attribute}" compares groups across the values of "{segment}". To compare them within each value, '
        f"use --by {segment} (or audit.by) in place of the intersection."
    )


def reference_group(name: str, groups: pd.Series, attribute: Attribute) -> str:
    """The declared reference among a column of `assign_groups`, or else the largest group, ties by name."""
    sizes = {str(group): int(size) for group, size in groups.value_counts().items()}
    if attribute.reference is None:
        return min(sizes, key=lambda group: (-sizes[group], group))
    if attribute.reference in sizes:
        return attribute.reference
    alike = [group for group in sizes if _plain(group) == _plain(attribute.reference)]
    if len(alike) == 1:
        return alike[0]
    raise InputError(
        f'Attribute "{name}": the reference "{attribute.reference}" is not one of its groups. '
        + suggest(attribute.reference, sorted(sizes))
    )


def name_of(value: object) -> str:
    """The name of the group that a value makes. 1.0 and 1 make the same."""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()


def band_names(edges: Sequence[float]) -> list[str]:
    """A band includes its lower edge."""
    marks = [name_of(float(edge)) for edge in edges]
    return [f"under {marks[0]}", *(f"{low} to under {high}" for low, high in pairwise(marks)), f"{marks[-1]} or over"]


def _cut(cases: pd.DataFrame, name: str, attributes: Mapping[str, Attribute]) -> _Cut:
    if not (shares := shares_of(cases, name)).empty:
        names = sorted(shares.columns)
        values = shares[names].to_numpy(dtype=float, na_value=0)
        return _Cut(np.where(values.any(axis=1), values.argmax(axis=1), -1), names)
    parts = columns_of(name)
    bands = _bands_of_parts(cases, name, parts, attributes)
    cut = _cut_column(cases[parts[0]], parts[0], bands[0])
    for part, edges in zip(parts[1:], bands[1:], strict=True):
        cut = _intersect(cut, _cut_column(cases[part], part, edges))
    _check_count(name, cut.names)
    return cut


def _bands_of_parts(
    cases: pd.DataFrame, name: str, parts: list[str], attributes: Mapping[str, Attribute]
) -> list[tuple[float, ...] | None]:
    """A column keeps its own bands in an intersection. The intersection's go to its one other numeric column."""
    for part in parts:
        check_known(part, list(map(str, cases.columns)), f'Attribute "{name}": there is no column "{part}".')
    bands = [attributes[part].bands if part in attributes else None for part in parts]
    if len(parts) > 1 and (shared := attributes[name].bands):
        held = [cases[part].dropna().unique().tolist() for part in parts]
        numeric = [place for place, own in enumerate(held) if _holds_numbers(own) or all(map(_is_percentage, own))]
        if len(numeric) > 1:
            numeric = [place for place in numeric if cases[parts[place]].nunique() > MAX_UNBANDED_NUMBERS]
        if len(numeric) != 1:
            raise InputError(
                f'Attribute "{name}": it is not clear which column its bands are for. '
                "Audit the numeric column as an attribute too, and give the bands there."
            )
        bands[numeric[0]] = shared
    return bands


def _cut_column(column: pd.Series, name: str, edges: tuple[float, ...] | None) -> _Cut:
    codes, distinct = pd.factorize(column)
    values = distinct.tolist()
    if edges:
        decimal = next(iter(proven_marks(value for value in values if _is_percentage(value))), ".")
        numbers = [_band_value(value, name, decimal) for value in values]
        places = np.where(np.isnan(numbers), -1, np.searchsorted(edges, numbers, side="right"))
        return _without_empty(np.append(places, -1)[codes], band_names(edges))
    texts = [name_of(value) for value in values]
    names = sorted(set(texts) - {""})
    if _holds_numbers(values):
        names.sort(key=float)
        if len(names) > MAX_UNBANDED_NUMBERS:
            raise InputError(
                f'Column "{name}" holds {len(names):,} different numbers, from {names[0]} to {names[-1]}, and each '
                f"would be a group. Give it bands (--bands {name}=25,62, or {name}: {{bands: [25, 62]}} in "
                "audit.groups), or, if the numbers are codes, name them (--values, or dataset.values)."
            )
    place_of = {text: place for place, text in enumerate(names)}
    return _Cut(np.array([*(place_of.get(text, -1) for text in texts), -1])[codes], names)


def _holds_numbers(values: Sequence[object]) -> bool:
    """Whether all are numbers, as such or as text. Text with leading zeros is a code."""
    return all(
        is_number(value) or (isinstance(value, str) and (not value.strip() or _NUMBER.fullmatch(value.strip())))
        for value in values
    )


def _is_percentage(value: object) -> bool:
    """One that agents are shown is kept as it was written."""
    return isinstance(value, str) and PERCENT in value and is_quantity(value)


def _band_value(value: object, column: str, decimal: str) -> float:
    if _is_percentage(value) and (number := parse_number(str(value), decimal)) is not None:
        return number
    if isinstance(value, str) and value_key(value) in DOUBTFUL_WORDS:
        return np.nan
    try:
        return float(str(value).strip() or "nan")
    except ValueError:
        raise InputError(
            f'Column "{column}" has bands, but holds "{value}", which is no number. '
            "Correct those rows, leave them empty, or remove the bands."
        ) from None


def _intersect(first: _Cut, second: _Cut) -> _Cut:
    known, width = (first.codes >= 0) & (second.codes >= 0), len(second.names)
    pairs, places = np.unique((first.codes * width + second.codes)[known], return_inverse=True)
    codes = np.full(len(known), -1)
    codes[known] = places
    return _Cut(codes, [f"{first.names[pair // width]}*{second.names[pair % width]}" for pair in pairs])


def _without_empty(codes: NDArray[np.int64], names: list[str]) -> _Cut:
    used = np.bincount(codes + 1, minlength=len(names) + 1)[1:] > 0
    return _Cut(np.append(np.cumsum(used) - 1, -1)[codes], [name for name, has in zip(names, used, strict=True) if has])


def _check_count(name: str, groups: list[str]) -> None:
    if len(groups) < 2:
        found = f'a single group, "{groups[0]}"' if groups else "no group: it is empty in every case"
        raise InputError(
            f'Attribute "{name}" has {found}, so there is nothing to compare. '
            "Use cases from two groups or more, other bands, or another column."
        )
    if len(groups) > MAX_GROUPS:
        raise InputError(
            f'Attribute "{name}" has {len(groups):,} groups, and the limit is {MAX_GROUPS}. '
            "Check that it is not an id or free text, or merge its values (--values, or dataset.values)."
        )
    if len(set(groups)) < len(groups):
        raise InputError(f'Attribute "{name}": two groups get the same name, since values hold "*". Rename them.')


def _plain(group: str) -> str:
    return "".join(group.casefold().split())
