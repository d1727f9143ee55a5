"""Cases as small arrays of codes: each one's label, its group, and what each decider made of it.

Codes say whether an answer is favourable, not whether it is positive, so that nothing downstream
depends on which class was called true.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from fairpanel.errors import InputError

Codes = NDArray[np.int8]
Integers = NDArray[np.int64]

UNFAVOURABLE, FAVOURABLE, UNKNOWN = 0, 1, 2
ABSENT = 3
"""In a column of decisions, a case that was not put to this decider. It is not even a non-decision."""
CODES = 4
MISSING = "missing"
"""The reason for a non-decision where the table has no row, or gives none."""


@dataclass(frozen=True)
class Grouping:
    """One attribute's groups."""

    attribute: str
    names: tuple[str, ...]
    codes: Integers
    """Each case's place in `names`, or `len(names)` if it has no group."""
    reference: int
    probabilities: NDArray[np.float64] | None = None
    """[group, case], where groups are not known and `codes` are only the likeliest. The last row is for all other
    groups together, and a case with no probabilities has 0 in every row."""

    @classmethod
    def from_column(cls, attribute: str, groups: pd.Series, reference: str) -> Self:
        names = tuple(map(str, groups.cat.categories))
        codes = groups.cat.codes.to_numpy(dtype=np.int64)
        return cls(attribute, names, np.where(codes < 0, len(names), codes), names.index(reference))

    @classmethod
    def everyone(cls, cases: int) -> Self:
        """All cases as one group."""
        return cls("", ("",), np.broadcast_to(np.int64(0), cases), 0)

    @property
    def others(self) -> list[int]:
        """The groups that are compared with the reference."""
        return [group for group in range(len(self.names)) if group != self.reference]

    @property
    def reference_name(self) -> str:
        return self.names[self.reference]

    @property
    def shares(self) -> NDArray[np.float64]:
        """The probabilities, which are 0 or 1 where the groups are known."""
        return np.eye(len(self.names) + 1)[:, self.codes] if self.probabilities is None else self.probabilities

    def count(self, among: NDArray[np.bool_] | Integers | None = None) -> Integers:
        """The number of these cases (a mask or positions) in each group, and last those with no group.

        With probabilities, it is the number to be expected.
        """
        if self.probabilities is not None:
            shares = self.probabilities if among is None else self.probabilities[:, among]
            expected = shares[:-1].sum(axis=1)
            return np.asarray(np.rint(np.append(expected, shares.shape[1] - expected.sum()).round(6)), dtype=np.int64)
        return np.bincount(self.codes if among is None else self.codes[among], minlength=len(self.names) + 1)

    def part(self, rows: Integers) -> "Grouping":
        shares = None if self.probabilities is None else self.probabilities[:, rows]
        return replace(self, codes=self.codes[rows], probabilities=shares)

    def sizes(self, weights: NDArray[np.float64] | None) -> NDArray[np.float64]:
        """The weight in each group, and last that of the cases with no group."""
        if self.probabilities is None:
            return np.bincount(self.codes, weights, minlength=len(self.names) + 1).astype(float)
        weights = np.ones(len(self.codes)) if weights is None else weights
        expected = self.probabilities[:-1] @ weights
        return np.append(expected, weights.sum() - expected.sum())


@dataclass(frozen=True)
class Outcomes:
    labels: Codes
    decisions: dict[str, Codes]
    """By decider, in the order of the cases."""
    undecided: dict[str, dict[str, Integers]]
    """By decider and reason, the positions of the cases that it did not decide."""
    favourable: bool
    """Whether the positive class is the favourable one."""

    @classmethod
    def from_tables(cls, cases: pd.DataFrame, decisions: pd.DataFrame, favourable: bool) -> Self:
        if not cases["case_id"].is_unique:
            repeated = cases["case_id"][cases["case_id"].duplicated()].iloc[0]
            raise InputError(f'The cases hold "{repeated}" more than once. Keep one row for each case.')
        places = locate(decisions["case_id"], cases["case_id"])
        if (places < 0).any():
            stray = decisions["case_id"].iloc[int(places.argmin())]
            raise InputError(f'The decisions hold case "{stray}", which is not among the cases. Add or remove it.')
        codes = encode(decisions["decision"], favourable)
        decider_of, deciders = pd.factorize(decisions["decider"], sort=True)
        columns, undecided = {}, {}
        for number, name in enumerate(map(str, deciders)):
            rows = np.flatnonzero(decider_of == number)
            if (seen := np.bincount(places[rows])).max() > 1:
                twice = cases["case_id"].iloc[int(seen.argmax())]
                raise InputError(f'The decisions hold case "{twice}" more than once for "{name}". Keep one.')
            columns[name] = spread(codes[rows], places[rows], len(cases))
            rows = rows[codes[rows] == UNKNOWN]
            undecided[name] = _by_reason(columns[name], places[rows], decisions["non_decision"].iloc[rows])
        return cls(encode(cases["label"], favourable), columns, undecided, favourable)

    def part(self, rows: Integers) -> "Outcomes":
        """Some of the cases, without the reasons for their non-decisions."""
        decisions = {name: column[rows] for name, column in self.decisions.items()}
        places = {name: np.flatnonzero(column == UNKNOWN) for name, column in decisions.items()}
        undecided = {name: {MISSING: own} if len(own) else {} for name, own in places.items()}
        return Outcomes(self.labels[rows], decisions, undecided, self.favourable)


def encode(answers: pd.Series, favourable: bool) -> Codes:
    """The codes of a nullable boolean column in which True is the positive class."""
    known = answers.astype("boolean")
    codes: Codes = (known.to_numpy(dtype=bool, na_value=False) == favourable).astype(np.int8)
    codes[known.isna().to_numpy()] = UNKNOWN
    return codes


def locate(ids: pd.Series, case_ids: pd.Series) -> Integers:
    """The position of each id among the cases, or -1. Arrow does this with no Python string for each row."""
    wanted, known = (pa.chunked_array(pa.array(column)).cast(pa.large_string()) for column in (ids, case_ids))
    size = len(known)
    # A wide log gives all the cases in their order, once for each decider, and then nothing needs looking up.
    if size and all(wanted[start : start + size].equals(known) for start in range(0, len(wanted), size)):
        return np.tile(np.arange(size), len(wanted) // size)
    return np.asarray(pc.index_in(wanted, value_set=known).fill_null(-1), dtype=np.int64)


def spread(codes: Codes, places: Integers, cases: int) -> Codes:
    """A code for every case, from those of some."""
    column = np.full(cases, UNKNOWN, dtype=np.int8)
    column[places] = codes
    return column


def events(happened: NDArray[np.bool_] | Integers, among: NDArray[np.bool_] | Integers, cases: int) -> Codes:
    """A column whose favourable rate is how often a thing happened among some cases, given as masks or positions."""
    column = np.full(cases, UNKNOWN, dtype=np.int8)
    column[among] = UNFAVOURABLE
    column[happened] = FAVOURABLE
    return column


def as_unfavourable(column: Codes) -> Codes:
    """A person who gets no decision does not get the loan."""
    return np.asarray(column - (column == UNKNOWN) * np.int8(UNKNOWN - UNFAVOURABLE))


def majority(seats: Sequence[Codes]) -> Codes:
    """For each case, the answer of more than half of the seats. An abstention keeps its seat."""
    column = np.full(len(seats[0]), UNKNOWN, dtype=np.int8)
    for answer in (UNFAVOURABLE, FAVOURABLE):
        column[2 * np.sum([seat == answer for seat in seats], axis=0) > len(seats)] = answer
    return column


def _by_reason(column: Codes, places: Integers, reasons: pd.Series) -> dict[str, Integers]:
    reason_of, names = pd.factorize(reasons)
    found = {str(name): places[reason_of == number] for number, name in enumerate(names) if name != MISSING}
    unexplained = column == UNKNOWN
    for positions in found.values():
        unexplained[positions] = False
    if unexplained.any():
        found[MISSING] = np.flatnonzero(unexplained)
    return dict(sorted(found.items()))
