"""Which case and which decider each row of a log is about, and what a joined table adds."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairpanel.datasets.source import ID_NAMES
from fairpanel.errors import InputError, suggest
from fairpanel.logs.options import LogOptions
from fairpanel.tables.spelling import class_key, quoted
from fairpanel.tables.table import SourceTable

MAX_DECIDERS = 200
MAX_DECISIONS = 100_000_000


@dataclass(frozen=True, eq=False)
class Rows:
    """A log without its repeats."""

    table: SourceTable
    ids: pd.Index
    """Each case once, in the order of the log."""
    case: NDArray[np.intp]
    """For each row, its place in `ids`."""
    deciders: pd.Categorical | None
    """For each row of a long log, who decided."""
    id_column: str | None

    def narrowed(self, kept: NDArray[np.bool_]) -> "Rows":
        """The rows of some of the cases."""
        if kept.all():
            return self
        rows = kept[self.case]
        case = (np.cumsum(kept) - 1)[self.case[rows]]
        deciders = None if self.deciders is None else self.deciders[rows].remove_unused_categories()
        return Rows(self.table.take(rows), self.ids[kept], case, deciders, self.id_column)

    def by_case(self, own: pd.DataFrame) -> pd.DataFrame:
        """One decider's rows, which are indexed by their places, as a row for each case."""
        return own.set_axis(self.case[own.index]).reindex(range(len(self.ids)))


def arrange(log: SourceTable, options: LogOptions, *, joined: bool) -> Rows:
    column = options.id or _id_column(log, options, needed=joined or bool(options.decider or options.keep))
    if column is None:
        return Rows(log, pd.RangeIndex(1, len(log) + 1).astype("str"), np.arange(len(log)), None, None)
    case, ids = log.ids(column, unique=False).factorize()
    deciders, key = None, case
    if options.decider:
        check_deciders(log.source, log.ids(options.decider, unique=False).nunique(), len(ids))
        deciders = pd.Categorical(log.categories(options.decider).fillna(log.text(options.decider)))
        key = case * len(deciders.categories) + deciders.codes
    if (kept := _without_repeats(log, column, key, options, long=deciders is not None)) is not None:
        log, case, deciders = log.take(kept), case[kept], None if deciders is None else deciders[kept]
    return Rows(log, pd.Index(ids), case, deciders, column)


def check_deciders(source: str, deciders: int, cases: int) -> None:
    if deciders > MAX_DECIDERS or deciders * cases > MAX_DECISIONS:
        raise InputError(
            f"{source}: it has {deciders:,} deciders and {cases:,} cases. The limits are {MAX_DECIDERS} deciders "
            f"and {MAX_DECISIONS:,} decisions. Check which column names the deciders, or audit fewer at once."
        )


def join_rows(rows: Rows, other: SourceTable, options: LogOptions) -> tuple[SourceTable, NDArray[np.intp]]:
    """The rows of the joined table that are about the log's cases, and each one's place in `rows.ids`."""
    column = options.join_id or options.id or rows.id_column or ""
    if not other.has(column):
        raise InputError(
            f'{other.source}: there is no column "{column}" to join by. Name its column of ids with --join-id. '
            + suggest(column, other.header)
        )
    ids = other.ids(column, unique=False)
    if (kept := _without_repeats(other, column, ids.factorize()[0], options, long=False)) is not None:
        other, ids = other.take(kept), ids[kept]
    case = _comparable(rows.ids).get_indexer(_comparable(pd.Index(ids)))
    found = case >= 0
    if not found.any():
        raise other.error(
            column,
            f"none of its ids ({quoted(ids.head(3).tolist())}...) is in the log ({quoted(rows.ids[:3].tolist())}...). "
            "Ids are compared as text, so 007 is not 7. Write them alike in both.",
        )
    if lacking := len(rows.ids) - found.sum():
        other.warn(column, f"{lacking:,} of the log's {len(rows.ids):,} cases are not here, and get nothing from it.")
    if not found.all():
        other.note(column, f"{(~found).sum():,} of its {len(other):,} ids are not in the log, and were left out.")
    return other.take(found), case[found]


def merged_column(rows: Rows, other: SourceTable, case: NDArray[np.intp], column: str) -> SourceTable:
    """The log, with the gaps in a column that both tables hold filled from the joined one."""
    log = rows.table
    places = pd.Index(case).get_indexer(pd.Index(rows.case))
    mine, theirs = log.text(column), pd.Series(other.text(column).array.take(places, allow_fill=True))
    pairs = pd.DataFrame({"mine": mine, "theirs": theirs}).dropna().drop_duplicates()
    for row, one, another in pairs.itertuples():
        if class_key(one) != class_key(another):
            raise log.error(
                column,
                f'{log.where(row)} holds "{one}", but {other.source}, {other.where(places[row])}, has "{another}" '
                "for that case. Remove the column from one of the two.",
            )
    return log.with_column(column, mine.fillna(theirs))


def _comparable(ids: pd.Index) -> pd.Index:
    """Ids that all went through a column of floats, such as 1001.0, as they were before."""
    return ids.str.removesuffix(".0") if ids.str.fullmatch(r"[0-9]{1,15}\.0").all() else ids


def _id_column(log: SourceTable, options: LogOptions, *, needed: bool) -> str | None:
    """The column that looks like an id. Where none is needed, it is used only if it names each row once."""
    column = next(filter(log.has, ID_NAMES), None)
    if needed and column is None:
        raise InputError(f"{log.source}: --decider, --join and --keep need each case's id. Name its column with --id.")
    if needed or column is None:
        return column
    ids = log.text(column)
    repeats = ids.dropna().duplicated().sum()
    if rounded := log.rounded_ids(column):
        log.warn(column, f"{rounded} Each row counted as a case.")
    elif repeats and not (options.cluster or options.pair):
        raise log.error(
            column,
            f"{repeats:,} rows repeat an id, and would each count as a case. To count one of each, use --keep first "
            f"or --keep last. If one applicant has several cases, use --cluster {column}.",
        )
    return None if repeats or ids.hasnans else column


def _without_repeats(
    table: SourceTable, column: str, key: NDArray[np.intp], options: LogOptions, *, long: bool
) -> NDArray[np.bool_] | None:
    """The rows to keep, or None for all."""
    repeated = pd.Index(key).duplicated(keep=options.keep or "first")
    if not repeated.any():
        return None
    if options.keep:
        count = f"{repeated.sum():,} of {len(table):,}"
        table.warn(column, f"{count} rows repeat a case, and were left out. The {options.keep} of each was kept.")
        return ~repeated
    again = int(repeated.argmax())
    first = int((key == key[again]).argmax())
    hint = "" if options.decider else " If each row is another decider's, name their column with --decider."
    raise table.error(
        column,
        f'the case "{table.text(column)[again]}" is repeated{" for one decider" if long else ""}, on '
        f"{table.where(first)} and {table.where(again)} (repeats in all: {repeated.sum():,}). "
        f"Remove the repeats, or choose with --keep first or --keep last.{hint}",
    )
