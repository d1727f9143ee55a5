"""Count the cases that were left out, in all and in each audited group. A filter can hide a gap, and this shows it."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairpanel.datasets.attributes import edges_by_column
from fairpanel.datasets.factors import shares_of
from fairpanel.datasets.groups import assign_groups
from fairpanel.datasets.population import Population
from fairpanel.settings.audit import Attribute
from fairpanel.tables.cases import CaseColumn
from fairpanel.tables.numbers import parse_number
from fairpanel.tables.spelling import quoted, value_key

_MOST_GROUPS_NAMED = 20


def left_out_notes(
    population: Population, cases: pd.DataFrame, columns: Mapping[str, CaseColumn], attributes: Mapping[str, Attribute]
) -> list[str]:
    """A sentence for each filter. `cases` are the kept ones, and `columns` the audited columns of all cases."""
    if not population.left_out:
        return []
    attributes = {name: attribute for name, attribute in attributes.items() if shares_of(cases, name).empty}
    edges = edges_by_column(attributes)
    everyone = {
        name: _for_all_cases(column, cases[name], population.kept, banded=bool(edges[name]))
        for name, column in columns.items()
    }
    groups = assign_groups(pd.DataFrame(everyone), attributes)
    notes = []
    for step in population.left_out:
        count = int(step.cases.sum())
        by_group = "; ".join(_by_group(name, groups[name], step.cases, columns.get(name)) for name in attributes)
        total = f"{step.setting} left out {count:,} of {len(step.cases):,} cases, those {step.reason}"
        notes.append(f"{total} ({by_group})." if count and by_group else f"{total}.")
    return notes


def _for_all_cases(column: CaseColumn, values: pd.Series, kept: NDArray[np.bool_], *, banded: bool) -> pd.Series:
    """A left-out case is read as the kept ones were. Whatever else it holds is no error, and puts it in no group."""
    text = column.first_text()
    pairs = pd.DataFrame({"text": text[kept].array, "value": values.array}).dropna().drop_duplicates("text")
    known = dict(zip(map(value_key, pairs["text"]), pairs["value"], strict=True))
    known |= {value_key(value): value for value in known.values() if isinstance(value, str)}
    has_bands = banded and pd.api.types.is_numeric_dtype(values)
    meanings = {}
    for cell in text.dropna().unique():
        number = parse_number(cell, column.table.decimal) if has_bands else None
        meanings[cell] = known.get(value_key(cell), number)
    return text.map(meanings)


def _by_group(attribute: str, groups: pd.Series, dropped: NDArray[np.bool_], column: CaseColumn | None) -> str:
    """`column` is None for an intersection. Its cells name a group that a filter removed whole."""
    sizes = groups.value_counts(sort=False)
    counts = groups[dropped].value_counts(sort=False)
    named = (counts / sizes).nlargest(_MOST_GROUPS_NAMED).index if len(sizes) > _MOST_GROUPS_NAMED else sizes.index
    parts = [f'{counts[group]:,} of {sizes[group]:,} in "{group}"' for group in named]
    if len(sizes) > len(named):
        parts.append(f"{counts.drop(named).sum():,} in {len(sizes) - len(named):,} other groups, which lost less")
    if ungrouped := dropped.sum() - counts.sum():
        parts.append(f"{ungrouped:,} in no audited group")
        cells = [] if column is None else column.first_text()[dropped & groups.isna()].value_counts().index.tolist()
        if cells:
            parts.append(f"which hold {quoted(cells, limit=5)}")
    return f"by {attribute}, {', '.join(parts)}"
