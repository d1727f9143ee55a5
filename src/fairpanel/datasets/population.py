"""Choose the cases to audit, and read their weights and clusters. Logs and workspaces both come through here."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairpanel.datasets.source import CLUSTER, WEIGHT
from fairpanel.errors import InputError, suggest
from fairpanel.settings.dataset import DatasetSettings, PopulationSettings
from fairpanel.tables.cases import CaseColumn
from fairpanel.tables.measurements import check_codes, read_numbers
from fairpanel.tables.numbers import parse_number, unit_of
from fairpanel.tables.spelling import BLANK_WORDS, name_key, quoted, truth_key
from fairpanel.tables.table import SourceTable

ValueNames = Mapping[str, Mapping[str, str]]
"""For each coded column, the names of its codes."""
_MISSPELT = 0.85
"""Words that are this alike are one word and its misspelling. "male" and "female" are not."""


@dataclass(frozen=True, eq=False)
class LeftOut:
    """The cases that one filter left out, of those that the filters before it had kept."""

    setting: str
    reason: str
    cases: NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Population:
    kept: NDArray[np.bool_]
    left_out: list[LeftOut]
    columns: dict[str, pd.Series]
    """The weights and clusters of the kept cases, where they were asked for."""


def select_population(
    settings: PopulationSettings, columns: Mapping[str, CaseColumn], count: int, value_names: ValueNames
) -> Population:
    """`columns` has each of `settings.population_columns`."""
    kept = np.ones(count, bool)
    left_out = []
    for step in _filters(settings, columns, value_names):
        left_out.append(LeftOut(step.setting, step.reason, step.cases & kept))
        kept = kept & ~step.cases
        if not kept.any():
            raise InputError(
                f"{step.setting}: no case is left once those {step.reason} are left out. A filter drops a whole case "
                "for any one of its rows, and a case must pass every filter. Widen this one, or remove it."
            )
    extra = {}
    if settings.weight:
        column = columns[settings.weight]
        weights = _weights(column.narrowed(kept))
        if (is_zero := weights == 0).any():
            zero = np.zeros(count, bool)
            zero[kept] = is_zero
            left_out.append(LeftOut(f"{column.table.prefix}weight", f'whose "{settings.weight}" is 0', zero))
            kept = kept & ~zero
        extra[WEIGHT] = weights[~is_zero].reset_index(drop=True)
    if settings.cluster:
        extra[CLUSTER] = _clusters(columns[settings.cluster].narrowed(kept))
    return Population(kept, left_out, extra)


def select_rows(settings: DatasetSettings, table: SourceTable) -> Population:
    """The same for a workspace's table, in which each row is a case."""
    columns = {name: CaseColumn.of_rows(table, name) for name in settings.population_columns}
    return select_population(settings, columns, len(table), settings.values)


def _filters(settings: PopulationSettings, columns: Mapping[str, CaseColumn], names: ValueNames) -> Iterator[LeftOut]:
    codes = {name_key(name): own for name, own in names.items()}
    for kind, filters in (("where", settings.where), ("exclude", settings.exclude)):
        for name, values in filters.items():
            column = columns[name]
            setting = column.table.prefix + kind
            rows = _rows_holding(column, values, codes.get(name_key(name), {}), setting)
            if kind == "exclude":
                yield LeftOut(setting, f'whose "{name}" is {_either(values)}', column.cases_of(rows))
            else:
                others = column.cases_of(~rows & column.table.text(name).notna().to_numpy())
                yield LeftOut(setting, f'whose "{name}" is not {_either(values)}', ~column.cases_of(rows) | others)


def _either(values: Sequence[str]) -> str:
    return quoted(list(values)) if len(values) == 1 else f"one of {quoted(list(values), limit=20)}"


def _rows_holding(
    column: CaseColumn, values: Sequence[str], names: Mapping[str, str], setting: str
) -> NDArray[np.bool_]:
    """The rows that hold one of the values, in any spelling, as a code or by the code's name."""
    table, text = column.table, column.table.text(column.name)
    texts = text.dropna().unique().tolist()
    table.check_one_encoding(column.name, texts)
    key = _key_for(texts, table.decimal)
    keys = {cell: key(cell) for cell in texts}
    held = set(keys.values())
    wanted: set[str] = set()
    absent = []
    for value in values:
        alike = {key(value)}
        alike |= {key(word) for pair in names.items() if key(value) in map(key, pair) for word in pair}
        wanted |= alike
        if not alike & held:
            absent.append(value)
    if len(absent) == len(values):
        hint = suggest(absent[0], [*texts[:1000], *names.values()])
        raise column.error(f"{setting} names {quoted(absent)}, which no row holds. Correct it or remove it. {hint}")
    others = {key: cell for cell, key in list(keys.items())[:1000] if key not in wanted}
    for value in (value for value in absent if not any(map(str.isdigit, value))):
        if near := get_close_matches(key(value), others, n=1, cutoff=_MISSPELT):
            hint = f'Did you mean "{others[near[0]]}"?'
            raise column.error(f'{setting} names "{value}", which no row holds. {hint} Correct it or remove it.')
    if absent:
        table.note(column.name, f"{setting} names {quoted(absent)}, which no row holds.")
    return text.isin([cell for cell in texts if keys[cell] in wanted]).to_numpy()


def _key_for(texts: Collection[str], decimal: str) -> Callable[[str], str]:
    """Equal for the spellings of one value in this column. 1.5 is 1.50, but 007 is not 7."""
    spelling = truth_key(texts)

    def key(text: str) -> str:
        number = parse_number(text, decimal) if decimal in text or unit_of(text) else None
        if number is None and decimal != "." and "." in text:
            number = parse_number(text, ".")
        return spelling(text if number is None else repr(number))

    return key


def _weights(column: CaseColumn) -> pd.Series:
    table, name = column.table, column.name
    numbers = read_numbers(table, name)
    fix = "Correct those rows, or give them the weight 0 to leave them out."
    table.refuse(name, numbers < 0, f", and a weight cannot be negative. {fix}")
    check_codes(table, name, numbers, setting="exclude")
    weights = column.per_case(numbers)
    _check_filled(column, weights, "weight", "Fill them in, with 0 for a case to leave out.")
    if not weights.any():
        raise table.error(name, "every weight is 0, which leaves no case. Name the column of sampling weights.")
    return weights


def read_shared_ids(column: CaseColumn, what: str, fix: str) -> pd.Series:
    """For each case, an id that others may have too. Ids are compared as they are written."""
    table, name = column.table, column.name
    text = table.text(name)
    if rounded := table.rounded_ids(name):
        raise table.error(name, rounded)
    ids = column.per_case(text.mask(text.str.lower().isin(BLANK_WORDS)))
    _check_filled(column, ids, what, f"Fill them in, also where a word such as NA stands. {fix}")
    return ids


def _clusters(column: CaseColumn) -> pd.Series:
    clusters = read_shared_ids(column, "cluster", "A case that stands alone needs a value of its own.")
    if clusters.nunique() < 2:
        raise column.error(
            "every case is in one cluster, so no uncertainty can be measured. Name the column of applicants."
        )
    return clusters


def _check_filled(column: CaseColumn, values: pd.Series, what: str, fix: str) -> None:
    if (empty := values.isna()).any():
        place = f"first on {first}" if (first := column.where(empty)) else "they have no row here"
        raise column.error(f"{empty.sum():,} of {column.count:,} cases have no {what} ({place}). {fix}")
