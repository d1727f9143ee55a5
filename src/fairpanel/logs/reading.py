"""From a log, and perhaps a second table, to all that an audit needs."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairpanel.analysis.design import AuditDesign
from fairpanel.datasets.groups import MAX_GROUPS
from fairpanel.errors import InputError, suggest
from fairpanel.logs.coding import read_coding, values_for
from fairpanel.logs.deciders import decisions_table, find_systems, majority, read_deciders
from fairpanel.logs.options import LogOptions
from fairpanel.logs.rows import Rows, arrange, by_case, check_deciders, join_rows, merged_column
from fairpanel.names import DeciderName
from fairpanel.settings.audit import AuditSettings
from fairpanel.tables.spelling import quoted
from fairpanel.tables.table import Doubt, SourceTable

_MOST_SPELLINGS = 10 * MAX_GROUPS
"""Checked before spellings are merged, which is slow."""
_Source = tuple[SourceTable, NDArray[np.intp]]
"""A table, and the case that each of its rows is about."""


@dataclass(frozen=True, eq=False)
class Log:
    cases: pd.DataFrame
    decisions: pd.DataFrame
    design: AuditDesign
    rows: int
    mapping: list[dict[str, Any]]
    notes: list[str]
    """How the files were read. Whatever could change a figure is in the design's notes instead."""


def read_log(log: SourceTable, joined: SourceTable | None, options: LogOptions, settings: AuditSettings) -> Log:
    rows = arrange(log, options, joined=joined is not None)
    sources = _case_sources(rows, joined, options)
    columns = list(options.decision) if options.decider else options.named_deciders
    check_deciders(log, len(columns), len(rows.ids))
    labels = {options.label: sources[options.label][0]} if options.label else {}
    coding = read_coding(dict.fromkeys(columns, rows.table) | labels, options)

    count = len(rows.ids)
    cases = pd.DataFrame({"case_id": rows.ids, "label": pd.Series(pd.NA, range(count), "boolean")})
    for column, (table, case) in sources.items():
        if column == options.label:
            cases["label"] = by_case(table, column, coding.classes[column].values, case, count)
        if column in options.group_columns:
            cases[column] = by_case(table, column, _attribute(table, column, options), case, count)

    deciders = read_deciders(rows, coding.classes, options)
    if all(decided.decision.isna().all() for decided in deciders.values()):
        raise log.error(options.decision[0], "it holds no decision. Name the column of decisions.")
    systems = find_systems(list(deciders), options, log.source)
    warnings: list[str] = []
    notes: list[str] = []
    families = sorted({name.system for name in map(DeciderName.parse, deciders) if name.protocol})
    if families and not systems:
        notes.append(f"No system was compared with its members. Name them, such as --system {families[0]}=ann,bob.")
    for name, system in systems.items():
        if name not in deciders:
            deciders[name] = majority([deciders[member] for member in system.members])
            notes.append(
                f'"{name}" is not in the log. It is the majority of {quoted(list(system.members))}, as a control.'
            )
    for table in filter(None, (log, joined)):
        for note in table.notes:
            # A file's folder says nothing to the reader of a report, and may say too much.
            (warnings if isinstance(note, Doubt) else notes).append(
                note.replace(table.source, Path(table.source).name, 1)
            )
    design = AuditDesign(
        settings=settings, favourable=coding.favourable, systems=systems, seed=options.seed, notes=tuple(warnings)
    )
    return Log(cases, decisions_table(rows.ids, deciders), design, len(log), coding.mapping, notes)


def _case_sources(rows: Rows, joined: SourceTable | None, options: LogOptions) -> dict[str, _Source]:
    """Where the label and each attribute come from, with the values declared missing emptied."""
    log = rows.table
    other = None if joined is None else join_rows(rows, joined, options)
    sources = {}
    for column in options.case_columns:
        table, case = log, rows.case
        if other is not None and other[0].has(column):
            table, case = (merged_column(rows, *other, column), case) if log.has(column) else other
        elif other is not None and not log.has(column):
            raise InputError(
                f'{log.source} and {other[0].source}: neither has a column "{column}". '
                + suggest(column, [*log.header, *other[0].header])
            )
        missing = [values_for(scope, options.missing, options.case_columns) for scope in (column, None)]
        sources[column] = (table.without(column, [*missing[0], *missing[1]]), case)
    if other is not None and not any(map(other[0].has, options.case_columns)):
        raise InputError(
            f"{other[0].source}: it has none of the columns {quoted(options.case_columns)}, so it adds nothing. "
            "Name its column with --label or --group, or leave out --join."
        )
    return sources


def _attribute(table: SourceTable, column: str, options: LogOptions) -> pd.Series:
    if column in options.banded():
        return table.numbers(column)
    if (count := table.text(column).nunique()) > _MOST_SPELLINGS:
        raise table.error(
            column,
            f"it holds {count:,} different values, and the limit is {MAX_GROUPS} groups. Give a number bands "
            f"(--bands {column}=25,62), and check that it is not an id or free text.",
        )
    return table.values(column, options.value_names().get(column))
