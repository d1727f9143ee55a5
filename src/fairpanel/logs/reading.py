"""From a log, and perhaps a second table, to all that an audit needs."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from fairpanel.datasets.attributes import read_attribute
from fairpanel.datasets.factors import AMOUNT, check_controls, read_amount, read_factors
from fairpanel.datasets.groups import MAX_GROUPS
from fairpanel.datasets.left_out import left_out_notes
from fairpanel.datasets.population import select_population
from fairpanel.errors import InputError, suggest
from fairpanel.logs.coding import read_coding, values_for
from fairpanel.logs.deciders import decisions_table, majority, read_deciders, read_systems
from fairpanel.logs.options import HEARD, LogOptions
from fairpanel.logs.pairs import with_pairs
from fairpanel.logs.rows import Rows, arrange, check_deciders, join_rows, merged_column
from fairpanel.names import DeciderName
from fairpanel.results.design import AuditDesign
from fairpanel.settings.audit import AuditSettings
from fairpanel.tables.cases import CaseColumn
from fairpanel.tables.spelling import name_key, quoted
from fairpanel.tables.table import Doubt, SourceTable

_MOST_SPELLINGS = 10 * MAX_GROUPS
"""Checked before spellings are merged, which is slow."""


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
    log = log.with_real(options.real, "--")
    joined = None if joined is None else joined.with_real(options.real, "--")
    rows = arrange(log, options, joined=joined is not None)
    sources = _case_sources(rows, joined, options)
    population = select_population(options, sources, len(rows.ids), options.value_names())
    everyone = {column: _without_missing(sources[column], options) for column in options.case_columns}
    rows = rows.narrowed(population.kept)
    kept = {column: source.narrowed(population.kept) for column, source in everyone.items()}

    columns = list(options.decision) if options.decider else options.named_deciders
    check_deciders(log.source, len(columns), len(rows.ids))
    labels = {options.label: kept[options.label].table} if options.label else {}
    coding = read_coding(dict.fromkeys(columns, rows.table) | labels, options)

    cases = pd.DataFrame({"case_id": rows.ids, "label": pd.Series(pd.NA, range(len(rows.ids)), "boolean")})
    for column, source in kept.items():
        if column == options.label:
            cases["label"] = source.per_case(coding.classes[column].values)
        if column in options.group_columns:
            cases[column] = source.per_case(_attribute(source.table, column, options))
    cases = cases.assign(**population.columns, **read_factors(options, kept, options.value_names()))
    cases = cases.assign(**_amounts(rows, kept, options))
    cases = with_pairs(cases, kept, options, settings)
    check_controls(cases, options)

    deciders = read_deciders(rows, coding, options)
    if all(decided["decision"].isna().all() for decided in deciders.values()):
        raise log.error(options.decision[0], "it holds no decision. Name the column of decisions.")
    final, systems, not_alone = read_systems(deciders, options, log.source)
    audited = {column: everyone[column] for column in options.group_columns}
    warnings = left_out_notes(population, cases, audited, settings.groups) + not_alone
    notes: list[str] = []
    if options.decider and log.has(HEARD) and not log.has("rounds") and not final:
        notes.append("Each agent was judged as a system. If one gives the decision, name it with --final.")
    families = sorted({name.system for name in map(DeciderName.parse, deciders) if name.protocol})
    if families and not systems and not final:
        notes.append(f"No system was compared with its members. Name them, such as --system {families[0]}=ann,bob.")
    for name, system in systems.items():
        if name not in deciders:
            deciders[name] = majority([deciders[member]["decision"] for member in system.members])
            notes.append(
                f'"{name}" is not in the log. It is the majority of {quoted(list(system.members))}, as a control.'
            )
    for table in filter(None, (log, joined)):
        for note in table.notes:
            # A file's folder says nothing to the reader of a report, and may say too much.
            shown = note.replace(table.source, Path(table.source).name, 1)
            (warnings if isinstance(note, Doubt) else notes).append(shown)
    design = AuditDesign(
        settings=settings,
        favourable=coding.favourable,
        systems=systems,
        outcomes=options.outcomes,
        seed=options.seed,
        notes=tuple(warnings),
        final=final,
    )
    return Log(cases, decisions_table(rows.ids, deciders), design, len(log), coding.mapping, notes)


def _case_sources(rows: Rows, joined: SourceTable | None, options: LogOptions) -> dict[str, CaseColumn]:
    """Where each column that describes a case comes from. Ids and decisions are always the log's own."""
    log = rows.table
    columns = list(dict.fromkeys([*options.case_columns, *options.population_columns]))
    sources = {column: CaseColumn(log, column, rows.case, len(rows.ids)) for column in columns}
    if joined is None:
        return sources
    other, case = join_rows(rows, joined, options)
    own = set(map(name_key, [rows.id_column or "", *options.decision, *options.members]))
    for column in columns:
        if not log.has(column) and not other.has(column):
            raise InputError(
                f'{log.source} and {other.source}: neither has a column "{column}". '
                + suggest(column, [*log.header, *other.header])
            )
        if not log.has(column):
            sources[column] = CaseColumn(other, column, case, len(rows.ids))
        elif other.has(column) and name_key(column) not in own:
            sources[column] = replace(sources[column], table=merged_column(rows, other, case, column))
    if not any(map(other.has, columns)):
        raise InputError(
            f"{other.source}: it has none of the columns {quoted(columns)}, so it adds nothing. "
            "Name its column with --label or --group, or leave out --join."
        )
    return sources


def _without_missing(column: CaseColumn, options: LogOptions) -> CaseColumn:
    named = [*options.case_columns, *options.amounts]
    own, general = (values_for(name, options.missing, named) for name in (column.name, None))
    return replace(column, table=column.table.without(column.name, [*own, *general]))


def _amounts(rows: Rows, columns: Mapping[str, CaseColumn], options: LogOptions) -> dict[str, pd.Series]:
    """In a long log each decider has its own. In a wide one they go with the first column of decisions."""
    found = {}
    for name in options.amounts:
        if rows.deciders is None:
            decider = next(one for one in options.named_deciders if name_key(one) == name_key(options.decision[0]))
            found[AMOUNT.format(name, decider)] = columns[name].per_case(read_amount(columns[name].table, name))
            if len(options.decision) > 1:
                columns[name].table.warn(name, f'it was read as the amount that "{decider}" gave, and no other.')
            continue
        table = _without_missing(CaseColumn.of_rows(rows.table, name), options).table
        numbers = read_amount(table, name).to_frame(name)
        for decider in rows.deciders.categories:
            if (own := rows.by_case(numbers[rows.deciders == decider])[name]).notna().any():
                found[AMOUNT.format(name, decider)] = own
    return found


def _attribute(table: SourceTable, column: str, options: LogOptions) -> pd.Series:
    edges = options.banded().get(column, ())
    if not edges and (count := table.text(column).nunique()) > _MOST_SPELLINGS:
        raise table.error(
            column,
            f"it holds {count:,} different values, and the limit is {MAX_GROUPS} groups. Give a number bands "
            f"(--bands {column}=25,62), and check that it is not an id or free text.",
        )
    names = options.value_names().get(column)
    return read_attribute(table, column, edges, names)
