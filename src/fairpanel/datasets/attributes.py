"""Read an audited column, and speak up where a mark for "missing" would pass for a group or fall into a band."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from fairpanel.settings.audit import Attribute
from fairpanel.tables.spelling import DOUBTFUL_WORDS, as_text, quoted, value_key
from fairpanel.tables.table import SourceTable

_CODE = re.compile(r"0|-[1-9]|-?(9+[6-9]|8{2,}|7{2,}|1{4,})")
"""What surveys and regulators' files write for "refused", "not applicable" and their like."""
_IMPLAUSIBLE = 10
"""A code that is this many times the largest other value cannot be a measurement."""
_FAR = 0.25
"""One that lies this share of the other values' range beyond them may be."""


def edges_by_column(attributes: Mapping[str, Attribute]) -> dict[str, tuple[float, ...]]:
    """Each audited column, with the edges of every banded attribute that it is part of."""
    edges: dict[str, set[float]] = {}
    for name, attribute in attributes.items():
        for part in name.split("*"):
            edges.setdefault(part.strip(), set()).update(attribute.bands or ())
    return {column: tuple(sorted(found)) for column, found in edges.items()}


def read_attribute(
    table: SourceTable, name: str, edges: Sequence[float], names: Mapping[str, str] | None, fix: str
) -> pd.Series:
    """Numbers where there are `edges`. `fix` says how to mark a value as missing, as the end of a sentence."""
    if edges and names:
        raise table.error(
            name,
            "it has both bands and named values, and bands cannot be renamed or merged. "
            "Remove one of the two, or add a column that holds the groups.",
        )
    if edges:
        numbers = table.numbers(name)
        _check_codes(table, name, numbers, edges, fix)
        return numbers
    values = table.values(name, names)
    groups = [group for group in values.dropna().unique() if isinstance(group, str)]
    named = set((names or {}).values())
    if doubtful := [group for group in groups if value_key(group) in DOUBTFUL_WORDS and group not in named]:
        table.warn(name, f"{quoted(doubtful)} was read as a group, but may mean a missing value. If so, {fix}.")
    return values


def _check_codes(table: SourceTable, name: str, numbers: pd.Series, edges: Sequence[float], fix: str) -> None:
    """Only a code that shares its band with real values can change a result."""
    distinct = np.sort(numbers.dropna().unique())
    is_code = np.array([number.is_integer() and bool(_CODE.fullmatch(as_text(number))) for number in distinct], bool)
    others = distinct[~is_code]
    if len(others) < 2:
        return
    lowest, highest = others[0], others[-1]
    bands = set(np.searchsorted(edges, others, side="right"))
    for code in distinct[is_code]:
        beyond = max(lowest - code, code - highest)
        is_odd = beyond > _FAR * (highest - lowest) or code < 0 <= lowest
        if not is_odd or np.searchsorted(edges, code, side="right") not in bands:
            continue
        found = (
            f"{table.holding(name, table.text(name)[numbers == code].iloc[0])}, far from the other values. "
            f"It looks like a code for a missing value. If it is one, {fix}."
        )
        if abs(code) >= _IMPLAUSIBLE * max(abs(lowest), abs(highest)):
            raise table.error(name, f"{found} If it is a real value, give it a band of its own.")
        table.warn(name, f"{found} It was counted in its band.")
