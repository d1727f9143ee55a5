"""Lists of records as CSV files that a spreadsheet opens as text and numbers, never as formulas."""

import csv
import io
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from fairpanel.workspace.files import write_text
from fairpanel.workspace.terminal import plain

_FORMULA_STARTS = ("=", "+", "-", "@", "\uff1d", "\uff0b", "\uff0d", "\uff20")


def result_tables(result: Mapping[str, Any], run: Mapping[str, Any]) -> dict[str, Sequence[Mapping[str, Any]]]:
    """Every list of records in audit.json or study.json, the warnings, and the usage from run.json."""
    lists = {name: found for name, found in result.items() if isinstance(found, list) and name.isidentifier()}
    return {name: found for name, found in lists.items() if all(isinstance(each, dict) for each in found)} | {
        "warnings": [{"warning": text} for text in [*result["warnings"], *run["usage_warnings"]]],
        "usage": run["usage"],
    }


def write_tables(tables: Mapping[str, Sequence[Mapping[str, Any]]], folder: Path) -> None:
    """One file for each list. An empty list removes the file that an earlier run left under its name."""
    for name, records in tables.items():
        path = folder / f"{name}.csv"
        if records:
            write_text(render_csv(records), path)
        else:
            path.unlink(missing_ok=True)


def render_csv(records: Sequence[Mapping[str, Any]]) -> str:
    """Numbers keep every digit, and an undefined value is an empty cell. The byte-order mark is for Excel."""
    columns = list(dict.fromkeys(name for record in records for name in record))
    out = io.StringIO()
    writer = csv.writer(out, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    writer.writerow(map(_cell, columns))
    writer.writerows([_cell(record.get(name)) for name in columns] for record in records)
    return "\ufeff" + out.getvalue()


def _cell(value: Any) -> Any:
    if isinstance(value, list | tuple | dict):
        value = json.dumps(value, ensure_ascii=False)
    if not isinstance(value, str):
        return value
    text = plain(value)
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) else text
