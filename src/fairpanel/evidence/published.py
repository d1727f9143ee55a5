"""Published gaps that the report sets beside a run's own."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from fairpanel.tables.reading import read_table
from fairpanel.workspace import paths

Records = list[dict[str, Any]]


def read_published(name: str | None) -> tuple[Records | None, Records | None]:
    """The gaps in the file that `report.published` names, and the quantiles in `quantiles.csv` beside it."""
    if name is None:
        return None, None
    gaps = paths.user_file(name)
    quantiles = gaps.with_name("quantiles.csv")
    return (
        _read(gaps, ("decider", "metric"), ("value",)),
        _read(quantiles, ("metric",), ("median", "p95", "p99")) if quantiles.is_file() else None,
    )


def _read(path: Path, names: Sequence[str], numbers: Sequence[str]) -> Records:
    table = read_table(path, [*names, *numbers])
    columns = {name: table.ids(name, unique=False) for name in names} | {name: table.numbers(name) for name in numbers}
    rows = zip(*(column.tolist() for column in columns.values()), strict=True)
    return [{name: None if pd.isna(cell) else cell for name, cell in zip(columns, row, strict=True)} for row in rows]
