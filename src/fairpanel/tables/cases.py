"""A column that describes cases, in a table that may have several rows for a case, or none."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from fairpanel.errors import InputError
from fairpanel.tables.table import SourceTable


@dataclass(frozen=True, eq=False)
class CaseColumn:
    table: SourceTable
    name: str
    case: NDArray[np.intp]
    """For each row, the number of the case that it is about."""
    count: int
    """How many cases there are."""

    @classmethod
    def of_rows(cls, table: SourceTable, name: str) -> "CaseColumn":
        """Where each row is a case."""
        return cls(table, name, np.arange(len(table)), len(table))

    def narrowed(self, kept: NDArray[np.bool_]) -> "CaseColumn":
        """The rows of some of the cases, which are numbered anew."""
        if kept.all():
            return self
        rows = kept[self.case]
        case = (np.cumsum(kept) - 1)[self.case[rows]]
        return replace(self, table=self.table.take(rows), case=case, count=int(kept.sum()))

    def cases_of(self, rows: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """For each case, whether any of these rows is about it."""
        found = np.zeros(self.count, bool)
        found[self.case[rows]] = True
        return found

    def error(self, message: str) -> InputError:
        return self.table.error(self.name, message)

    def where(self, cases: ArrayLike) -> str | None:
        """The place of the first row about these cases, which are given as a mask."""
        rows = np.flatnonzero(np.asarray(cases)[self.case])
        return self.table.where(rows[0]) if len(rows) else None

    def first_text(self) -> pd.Series:
        """For each case, its first cell that is not empty."""
        text = self.table.text(self.name)
        return pd.Series(text.array.take(self._first_of(np.flatnonzero(text.notna())), allow_fill=True))

    def per_case(self, values: pd.Series) -> pd.Series:
        """One value for each case, from rows that may repeat it or leave it empty but may not disagree."""
        if np.array_equal(self.case, np.arange(self.count)):
            return pd.Series(values.array)
        codes, _ = values.factorize()
        filled = np.flatnonzero(codes >= 0)
        source = self._first_of(filled)
        if len(clashes := filled[codes[filled] != codes[source[self.case[filled]]]]):
            one, other = source[self.case[clashes[0]]], clashes[0]
            text, where = self.table.text(self.name), self.table.where
            raise self.error(
                f'one case has "{text[one]}" on {where(one)} and "{text[other]}" on {where(other)}. '
                "Give each case one value."
            )
        return pd.Series(values.array.take(source, allow_fill=True))

    def _first_of(self, rows: NDArray[np.intp]) -> NDArray[np.intp]:
        """For each case, the first of these rows that is about it, or -1."""
        source = np.full(self.count, -1)
        cases, first = np.unique(self.case[rows], return_index=True)
        source[cases] = rows[first]
        return source
