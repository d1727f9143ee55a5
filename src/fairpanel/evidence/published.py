"""Published gaps that the report sets beside a run's own."""

import csv
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from fairpanel.errors import InputError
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
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            rows = list(csv.DictReader(file))
        return [{key: row[key] for key in names} | {key: float(row[key]) for key in numbers} for row in rows]
    except (OSError, KeyError, ValueError) as error:
        raise InputError(f"{path}: {error}. Give it the columns {', '.join([*names, *numbers])}.") from None
