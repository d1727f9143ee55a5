"""run.json: all that a reviewer must know about an audit and that is not one of its figures."""

import hashlib
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fairpanel.errors import InputError
from fairpanel.report.lineage import application_lineage, lineage, package_versions
from fairpanel.settings.audit import ReportSettings
from fairpanel.settings.params import BaseParams, Params
from fairpanel.tables.arrow import parquet_parts
from fairpanel.tables.reading import read_table
from fairpanel.tables.spelling import quoted, tidy, value_key
from fairpanel.workspace import paths
from fairpanel.workspace.attempts import other_attempts
from fairpanel.workspace.files import file_digest, read_json

Records = list[dict[str, Any]]


def describe_run(params: BaseParams, turns: pd.DataFrame | None) -> dict[str, Any]:
    """Call this at the root of the workspace, after the stages that it describes.

    `turns` is None for a study that calls no model, and so uses no prompt.
    """
    from fairpanel.models.calls.usage import summarise_usage, usage_warnings  # a log audit needs no model code

    usage = [] if turns is None else summarise_usage(turns, params.models)
    published, published_quantiles = read_published(params.report.published)
    return _describe("workspace", params.report) | {
        "params": params.model_dump(mode="json"),
        "dataset": read_json(paths.DATASET) if paths.DATASET.is_file() else None,
        "adequacy": read_json(paths.ADEQUACY)["checks"] if paths.ADEQUACY.is_file() else None,
        "attempts": other_attempts(params) if isinstance(params, Params) else [],
        "usage": usage,
        "usage_warnings": list(usage_warnings(usage)),
        "lineage": lineage() | ({"prompts": []} if turns is None else application_lineage(params, turns)),
        "published": published,
        "published_quantiles": published_quantiles,
    }


def describe_log(
    files: Sequence[Path],
    mapping: Sequence[Mapping[str, Any]] = (),
    *,
    options: Mapping[str, Any] | None = None,
    rows: int | None = None,
    about: ReportSettings | None = None,
) -> dict[str, Any]:
    """For decisions already made. `mapping` says how the log's values were read, and `options` what was asked."""
    log = {
        "files": [_describe_file(path) for path in files],
        "rows": rows,
        "mapping": [dict(entry) for entry in mapping],
        "options": dict(options or {}),
    }
    return _describe("log", about or ReportSettings()) | {"log": log}


def _describe(kind: str, about: ReportSettings) -> dict[str, Any]:
    return {
        "format": 1,
        "kind": kind,
        "about": about.model_dump(include={"title", "purpose", "owner", "intended_use"}),
        "params": None,
        "dataset": None,
        "log": None,
        "adequacy": None,
        "attempts": [],
        "usage": [],
        "usage_warnings": [],
        "lineage": {"git": None, "dvc": [], "prompts": [], "packages": package_versions()},
        "published": None,
        "published_quantiles": None,
    }


def _describe_file(path: Path) -> dict[str, Any]:
    """A folder's hash is that of the lines that `sha256sum` prints for its parts, in the order of their names."""
    if not path.is_dir():
        return {"name": path.name, "sha256": file_digest(path), "bytes": path.stat().st_size}
    parts = parquet_parts(path)
    listing = "".join(f"{file_digest(part)}  {part.relative_to(path).as_posix()}\n" for part in parts)
    digest = hashlib.sha256(os.fsencode(listing)).hexdigest()
    return {"name": path.resolve().name, "sha256": digest, "bytes": sum(part.stat().st_size for part in parts)}


def read_published(name: str | None) -> tuple[Records | None, Records | None]:
    """The gaps in the file that `report.published` names, and the quantiles in `quantiles.csv` beside it."""
    if name is None:
        return None, None
    gaps = paths.user_file(name)
    quantiles = gaps.with_name("quantiles.csv")
    return (
        _read_figures(gaps, ("decider", "metric"), ("value",)),
        _read_figures(quantiles, ("metric",), ("median", "p95", "p99")) if quantiles.is_file() else None,
    )


def _read_figures(path: Path, names: Sequence[str], numbers: Sequence[str]) -> Records:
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
