"""Credit factors as the columns of a least-squares fit. They enter side by side, and are never crossed or banded."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairpanel.fairness.outcomes import Integers

Floats = NDArray[np.float64]  # The one in `intervals` would load scipy for every stage that draws cases.
FEW_NUMBERS = 10
"""A column with no more distinct numbers than this is a category."""
CASES_A_TERM = 5
"""A fit needs so many cases for each of its columns."""
_KNOTS = (1, 20, 40, 60, 80, 99)


@dataclass(frozen=True, eq=False)
class Control:
    name: str
    values: NDArray[Any]
    """A category's codes, with 0 where it is missing, or a number's floats, with NaN where it is missing."""

    @classmethod
    def from_column(cls, name: str, column: pd.Series) -> Self:
        if column.dtype.kind in "fiu" and any(part.nunique() > FEW_NUMBERS for part in (column[:1000], column)):
            return cls(name, column.to_numpy(dtype=float, na_value=np.nan))
        return cls(name, (pd.factorize(column)[0] + 1).astype(np.int32))

    @property
    def is_category(self) -> bool:
        return self.values.dtype.kind == "i"

    @property
    def is_missing(self) -> NDArray[np.bool_]:
        return np.asarray(self.values == 0 if self.is_category else np.isnan(self.values))

    def part(self, rows: Integers) -> "Control":
        return replace(self, values=self.values[rows])

    def span(self) -> NDArray[Any]:
        """Its categories, or its least and its greatest number."""
        if self.is_category:
            return np.flatnonzero(np.bincount(self.values))
        return np.array([end.reduce(self.values, initial=np.nan) for end in (np.fmin, np.fmax)])

    def outside(self, values: NDArray[Any]) -> NDArray[np.bool_]:
        """Whether each case lies outside the span of these values. A missing number never does."""
        span = replace(self, values=values).span()
        if self.is_category:
            return ~np.isin(self.values, span)
        return np.asarray(~(np.isnan(self.values) | ((self.values >= span[0]) & (self.values <= span[1]))))

    def terms(self) -> Iterator[Callable[[Floats], object]]:
        """What writes each of its columns, which lie from 0 to 1. They can be counted without being made.

        A number is a line that may bend at its fifths, and is flat beyond its first and last hundredth. Where
        that leaves only one value, as with rare arrears, what counts is to have another.
        """
        values = self.values
        if self.is_category:
            for level in np.flatnonzero(np.bincount(values))[1:]:
                yield partial(np.equal, values, level)
            return
        known = np.sort(values)[: len(values) - np.count_nonzero(np.isnan(values))]
        if not len(known):
            return
        # These are `np.percentile`'s, which takes several times as long as to sort.
        below, beyond = np.divmod(np.multiply(_KNOTS, len(known) - 1), 100)
        knots = np.unique(known[below] + (known[below + (beyond > 0)] - known[below]) * beyond / 100)
        for low, high in pairwise(knots):
            yield partial(_ramp, values, low, high)
        if len(knots) == 1:
            yield partial(np.not_equal, values, knots[0])
        if len(known) < len(values):
            yield partial(np.isnan, values)


def basis(controls: Sequence[Control], cases: int, more: Sequence[Floats] = ()) -> Floats:
    """[term, case]: the intercept, the controls, and any more columns."""
    terms = [term for control in controls for term in control.terms()]
    columns = np.empty((1 + len(terms) + len(more), cases))
    columns[0] = 1
    for place, term in enumerate(terms, start=1):
        term(columns[place])
    for place, column in enumerate(more, start=1 + len(terms)):
        columns[place] = column
    return columns


def _ramp(values: Floats, low: float, high: float, out: Floats) -> None:
    """0 up to `low` and where it is missing, and 1 from `high` on."""
    np.minimum(np.fmax(values, low, out=out), high, out=out)
    out -= low
    out *= 1 / (high - low)
