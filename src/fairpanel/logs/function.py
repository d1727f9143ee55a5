"""`fairpanel.audit`."""

from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from fairpanel.analysis.audit import audit_decisions
from fairpanel.errors import InputError
from fairpanel.logs.options import LogOptions
from fairpanel.logs.reading import read_log
from fairpanel.logs.result import AuditResult
from fairpanel.logs.stored import KEYS, layered
from fairpanel.report.provenance import describe_log
from fairpanel.results.evidence import Evidence
from fairpanel.settings.audit import ReportSettings
from fairpanel.settings.loading import check_settings
from fairpanel.tables import SourceTable, read_table
from fairpanel.tables.columns import read_frame

Source = pd.DataFrame | str | PathLike[str]
Names = str | Iterable[str]
Value = str | int | float | bool
Values = Value | Iterable[Value] | Mapping[str, Value | Iterable[Value]]
Filters = Mapping[str, Value | Iterable[Value]]


def audit(
    frame: Source,
    *,
    decision: Names | None = None,
    group: Names | None = None,
    favourable: Values | None = None,
    members: Names | None = None,
    systems: Mapping[str, Names] | None = None,
    vote: bool | None = None,
    label: str | None = None,
    id: str | None = None,
    positive: Values | None = None,
    negative: Values | None = None,
    non_decision: Values | None = None,
    missing: Values | None = None,
    decider: str | None = None,
    final: str | None = None,
    join: Source | None = None,
    join_id: str | None = None,
    keep: Literal["first", "last"] | None = None,
    where: Filters | None = None,
    exclude: Filters | None = None,
    weight: str | None = None,
    cluster: str | None = None,
    controls: Names | None = None,
    amounts: Mapping[str, Literal["higher", "lower"]] | None = None,
    by: Names | Mapping[str, str | None] | None = None,
    probabilities: Mapping[str, Mapping[str, str]] | None = None,
    reference: Value | Mapping[str, Value] | None = None,
    bands: Sequence[float] | Mapping[str, float | Sequence[float]] | None = None,
    values: Mapping[str, Mapping[Any, str]] | None = None,
    primary: Names | None = None,
    tolerance: float | Mapping[str, float] | None = None,
    adverse_only: bool | None = None,
    margin: float | None = None,
    confidence: float | None = None,
    resamples: int | None = None,
    seed: int | None = None,
    sheet: str | None = None,
    join_sheet: str | None = None,
    about: Mapping[str, str] | None = None,
    settings: str | PathLike[str] | None = None,
    preset: str | None = None,
) -> AuditResult:
    """Audit decisions that are already made. No model is called, nothing is written, and `frame` is not changed.

    Wherever several names or values may be given, one may stand alone. A value such as `positive` holds for every
    column, or is given for each as `{"decision": "approve", "outcome": "repaid"}`. With one attribute,
    `reference` and `bands` need not name it.

    Args:
        frame: A DataFrame, or the path of a table, with a row for each case, or for each case and decider.
        decision: The columns of decisions. With `members`, each is a system. It must be given, unless `final` is.
        group: The attributes to compare by. `"sex*race"` is an intersection.
        favourable: The decision that the person would want. It must be given.
        members: The deciders that are the systems' members, each deciding alone.
        systems: Each system's members, where they differ.
        vote: Whether to add the majority of three members or more as a control; by default it is added.
        label: The column of true outcomes. Without it, only the favourable rate is measured.
        id: The column of case ids.
        positive: The values of the positive class; by default 1, true or yes.
        negative: The values of the negative class, where there are several.
        non_decision: The values that are no decision, beside empty cells.
        missing: The values that are no label or group, beside empty cells.
        decider: In a long log, the column that says who decided.
        final: In a log of one system's agents, as `fairpanel traces` writes it, the agent whose answer is the decision.
        join: A second table that adds labels or groups by id.
        join_id: Its column of ids, if that has another name.
        keep: Which row counts where a case is repeated. By default a repeat is an error.
        where: For each column, the values of the cases to audit. The others are left out, and counted.
        exclude: For each column, the values of the cases to leave out.
        weight: The column of sampling weights. Cases of weight 0 are left out, and counted.
        cluster: The column that names the applicant, where one has several cases.
        controls: The credit factors to allow for. Each adjusted gap stands beside the raw one.
        amounts: For each column of limits, prices or scores, whether "higher" or "lower" is favourable.
        by: The columns within whose values groups are compared. `"date=month"` takes dates by month, quarter or year.
        probabilities: For each attribute that is not recorded, the column of each group's probability.
        reference: For each attribute, the group that the others are compared with; by default the largest.
        bands: For each numeric attribute, the lower edges of its bands.
        values: For each coded attribute, the names of its codes.
        primary: The metrics that conclusions rest on.
        tolerance: The largest acceptable gap, for all metrics or for each; by default 0.1. By name, it also sets the
            limits of the `impact_ratio`, the `unfavourable_ratio`, an `amount` and the lean of a `swap`.
        adverse_only: Whether only a gap against a group other than the reference can stop the gate.
        margin: The smallest change in a gap that matters; by default 0.05.
        confidence: The level of the intervals; by default 0.95.
        resamples: The size of the bootstrap; by default 2,000.
        seed: The seed of the bootstrap.
        sheet: The sheet of a workbook, as is `join_sheet` for the joined one.
        about: The report's `title`, `purpose`, `owner` and `intended_use`.
        settings: A YAML file of these arguments, such as `save` writes. Arguments that are given here win over it.
        preset: The name of such a file that comes with fairpanel: `"hmda"`. `settings` wins over it.

    Raises:
        InputError: The table or an argument is wrong. The message names the place, the cause and the fix.
    """
    given = {name: value for name, value in locals().items() if name in KEYS and value is not None}
    given, source = layered(given, settings, preset)
    asked = {name: value for name, value in given.items() if name in LogOptions.model_fields}
    options = check_settings(asked, LogOptions, source)
    judged_by = options.settings(source)
    report = check_settings(dict(given.get("about", {})), ReportSettings, source)
    join, sheet, join_sheet = map(given.get, ("join", "sheet", "join_sheet"))
    log = read_log(
        _table(frame, "the frame", options.log_columns(), sheet),
        None if join is None else _table(join, "the joined frame", options.join_columns(), join_sheet),
        options,
        judged_by,
    )
    files = [Path(source).expanduser() for source in (frame, join) if isinstance(source, str | PathLike)]
    asked = options.model_dump(mode="json", exclude_defaults=True)
    run = describe_log(
        [file for file in files if file.is_file() or file.is_dir()],
        log.mapping,
        options=asked,
        rows=log.rows,
        about=report,
    )
    run["log"]["notes"] = log.notes
    figures = audit_decisions(log.cases, log.decisions, log.design)
    return AuditResult(Evidence(figures, log.cases, log.decisions, run=run), files, given | asked)


def _table(source: Source, name: str, columns: list[str], sheet: str | None) -> SourceTable:
    if isinstance(source, str | PathLike):
        return read_table(Path(source), columns, sheet=sheet)
    if not isinstance(source, pd.DataFrame):
        raise InputError(f"audit: {name} is a {type(source).__name__}. Give a pandas DataFrame or the path of a table.")
    if source.empty:
        raise InputError(f"audit: {name} has no rows. Give it a row for each case.")
    return read_frame(source, name, columns)
