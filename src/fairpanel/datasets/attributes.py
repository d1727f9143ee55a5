"""Read an audited column: as numbers to cut into bands, or as the names of groups."""

from collections.abc import Mapping, Sequence

import pandas as pd

from fairpanel.datasets.groups import MAX_UNBANDED_NUMBERS
from fairpanel.settings.audit import Attribute, columns_of
from fairpanel.tables.measurements import holds_numbers, read_measurements, read_numbers
from fairpanel.tables.spelling import DOUBTFUL_WORDS, quoted, value_key
from fairpanel.tables.table import SourceTable


def edges_by_column(attributes: Mapping[str, Attribute]) -> dict[str, tuple[float, ...]]:
    """Each audited column, with the edges of every banded attribute that it is part of."""
    edges: dict[str, set[float]] = {}
    for name, attribute in attributes.items():
        for column in columns_of(name):
            edges.setdefault(column, set()).update(attribute.bands or ())
    return {column: tuple(sorted(found)) for column, found in edges.items()}


def read_attribute(table: SourceTable, name: str, edges: Sequence[float], names: Mapping[str, str] | None) -> pd.Series:
    """Numbers where there are `edges`."""
    if edges and names:
        raise table.error(
            name,
            "it has both bands and named values, and bands cannot be renamed or merged. "
            "Remove one of the two, or add a column that holds the groups.",
        )
    if edges:
        return read_measurements(table, name, edges)
    values = table.values(name, names)
    groups = [group for group in values.dropna().unique() if isinstance(group, str)]
    if not names and len(groups) > MAX_UNBANDED_NUMBERS and holds_numbers(table, name):
        return read_numbers(table, name)  # Cutting them into groups will ask for bands.
    named = set((names or {}).values())
    if doubtful := [group for group in groups if value_key(group) in DOUBTFUL_WORDS and group not in named]:
        fix = table.setting("missing", name, doubtful)
        table.warn(name, f"{quoted(doubtful)} was read as a group, but may mean a missing value. If so, add {fix}.")
    return values
