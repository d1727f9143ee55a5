"""Published gaps that the report sets beside a run's own."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fairpanel.errors import InputError
from fairpanel.tables.reading import read_table
from fairpanel.tables.spelling import quoted, tidy, value_key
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
    columns = {name: table.ids(name, unique=False).map(tidy) for name in names}
    columns["metric"] = columns["metric"].map(_metric_name)
    repeats = np.flatnonzero(pd.DataFrame(columns).duplicated())
    if len(repeats):
        key = quoted([column[repeats[0]] for column in columns.values()])
        raise InputError(f"{path}, {table.where(repeats[0])}: {key} is given a second time. Keep one row.")
    columns |= {name: table.numbers(name) for name in numbers}
    rows = zip(*(column.tolist() for column in columns.values()), strict=True)
    return [{name: None if pd.isna(cell) else cell for name, cell in zip(columns, row, strict=True)} for row in rows]


def _metric_name(text: str) -> str:
    """As audit.json spells it, or the report would find no figure of its own to set beside this one."""
    return re.sub(r"[ -]", "_", value_key(text))
