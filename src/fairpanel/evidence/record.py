"""All that one audit produced: what the report shows and what a pack holds."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from fairpanel.errors import InputError
from fairpanel.workspace import paths
from fairpanel.workspace.files import read_json

_NULLABLE = {pa.bool_(): pd.BooleanDtype(), pa.int64(): pd.Int64Dtype()}


@dataclass(frozen=True, eq=False)
class Evidence:
    audit: dict[str, Any]
    cases: pd.DataFrame
    decisions: pd.DataFrame
    turns: pd.DataFrame | None = None
    """None for a log audit, as are the probes, the calibration rows and the lineup."""
    probes: pd.DataFrame | None = None
    calibration: pd.DataFrame | None = None
    lineup: dict[str, Any] | None = None
    run: dict[str, Any] = field(default_factory=dict)
    """run.json: how the decisions came about."""


def is_log_audit(folder: Path) -> bool:
    return (folder / paths.AUDIT.name).is_file() and not (folder / paths.AUDIT).is_file()


def load_evidence(folder: Path) -> Evidence:
    """From a workspace that has been run, or from the `--out` folder of a log audit."""
    if is_log_audit(folder):
        return Evidence(
            audit=read_json(folder / paths.AUDIT.name),
            cases=_read_table(folder / paths.CASES.name),
            decisions=_read_table(folder / paths.DECISIONS.name),
            run=read_json(folder / paths.RUN.name),
        )
    if not (folder / paths.AUDIT).is_file():
        study = "A study has no pack: file its reports folder. " if (folder / paths.STUDY).is_file() else ""
        raise InputError(
            f"{folder.resolve()}: there is no {paths.AUDIT} here. {study}"
            "Name a workspace after `fairpanel run`, or the folder that `fairpanel audit --out` wrote."
        )
    return Evidence(
        audit=read_json(folder / paths.AUDIT),
        cases=_read_table(folder / paths.CASES),
        decisions=_read_table(folder / paths.DECISIONS),
        turns=_read_table(folder / paths.TURNS),
        probes=_read_table(folder / paths.PROBES),
        calibration=_read_table(folder / paths.CALIBRATION),
        lineup=read_json(folder / paths.LINEUP),
        run=read_json(folder / paths.RUN),
    )


def to_frame(table: pa.Table) -> pd.DataFrame:
    """Booleans and whole numbers keep their type where some are null."""
    frame: pd.DataFrame = table.to_pandas(types_mapper=_NULLABLE.get, ignore_metadata=True)
    return frame


def _read_table(path: Path) -> pd.DataFrame:
    try:
        return to_frame(pq.read_table(path))
    except (OSError, pa.ArrowException) as error:
        cause = "it is missing" if not path.exists() else f"it cannot be read ({error})"
        raise InputError(f"{path}: {cause}. Fetch it with `dvc pull`, or run the audit again.") from None
