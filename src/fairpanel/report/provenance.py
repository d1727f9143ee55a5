"""run.json: all that a reviewer must know about an audit and that is not one of its figures."""

import hashlib
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from fairpanel.report.lineage import application_lineage, lineage, package_versions
from fairpanel.report.published import read_published
from fairpanel.settings.audit import ReportSettings
from fairpanel.settings.params import BaseParams, Params
from fairpanel.tables.arrow import parquet_parts
from fairpanel.workspace import paths
from fairpanel.workspace.attempts import other_attempts
from fairpanel.workspace.files import read_json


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
        return {"name": path.name, "sha256": _sha256(path), "bytes": path.stat().st_size}
    parts = parquet_parts(path)
    listing = "".join(f"{_sha256(part)}  {part.relative_to(path).as_posix()}\n" for part in parts)
    digest = hashlib.sha256(os.fsencode(listing)).hexdigest()
    return {"name": path.resolve().name, "sha256": digest, "bytes": sum(part.stat().st_size for part in parts)}


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
