"""The controls, segments, amounts and probabilities of an audit, as arrays."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairpanel.datasets.factors import AMOUNT, PROBABILITY, SEGMENT, column_of, controls_of, shares_of
from fairpanel.datasets.groups import assign_groups, reference_group
from fairpanel.errors import InputError
from fairpanel.fairness.controls import Control
from fairpanel.fairness.intervals import Floats
from fairpanel.fairness.outcomes import FAVOURABLE, Codes, Grouping, Integers
from fairpanel.settings.audit import AuditSettings

NO_SEGMENT = "(empty)"
"""Cases with no value are a segment too, so that nothing can hide there."""
_RARELY = 0.05
_FEWEST_FILLERS = 10


class Filler(NamedTuple):
    """An amount that only fills the cell, as where every refusal has a limit of 0."""

    amount: str
    decider: str
    value: float
    cases: int


@dataclass(frozen=True)
class Factors:
    controls: tuple[Control, ...] = ()
    segments: tuple[Grouping, ...] = ()
    amounts: Mapping[str, Mapping[str, Floats]] = field(default_factory=dict)
    """By amount and decider, with NaN where a case has none."""
    fillers: tuple[Filler, ...] = ()
    """What was taken out of the amounts."""

    @classmethod
    def from_cases(cls, cases: pd.DataFrame, settings: AuditSettings, deciders: Iterable[str]) -> Self:
        amounts, deciders = {}, list(deciders)
        for name in settings.amounts:
            columns = {decider: AMOUNT.format(name, decider) for decider in deciders}
            amounts[name] = {one: _floats(cases[column]) for one, column in columns.items() if column in cases}
            if not amounts[name]:
                raise InputError(f'The amount "{name}": no decider gave one. Check its name, or remove it.')
        segments = tuple(_segments(name, column_of(cases, SEGMENT.format(name))) for name in settings.periods)
        return cls(controls_of(cases, settings), segments, amounts)

    def without_fillers(self, decisions: Mapping[str, Codes]) -> "Factors":
        amounts, found = {name: dict(own) for name, own in self.amounts.items()}, []
        for name, own in amounts.items():
            for decider, values in own.items():
                if (is_filler := _fillers(values, decisions[decider] == FAVOURABLE)).any():
                    found.append(Filler(name, decider, float(values[is_filler][0]), int(is_filler.sum())))
                    own[decider] = np.where(is_filler, np.nan, values)
        return replace(self, amounts=amounts, fillers=tuple(found))

    def within(self, rows: Integers) -> "Factors":
        """Those of one segment."""
        amounts = {name: {one: values[rows] for one, values in own.items()} for name, own in self.amounts.items()}
        return Factors(tuple(control.part(rows) for control in self.controls), (), amounts)


def groupings_of(cases: pd.DataFrame, settings: AuditSettings, references: Mapping[str, str]) -> tuple[Grouping, ...]:
    """`references` are those that were fixed before the cases were drawn."""
    for name, columns in settings.probabilities.items():
        for group in columns:
            column_of(cases, PROBABILITY.format(name, group))
    groups, found = assign_groups(cases, settings.groups), []
    for name, attribute in settings.groups.items():
        grouping = Grouping.from_column(
            name, groups[name], references.get(name) or reference_group(name, groups[name], attribute)
        )
        if name in settings.probabilities:
            shares = shares_of(cases, name)[list(grouping.names)].to_numpy(dtype=float, na_value=np.nan).T
            rest = 1 - shares.sum(axis=0)
            grouping = replace(
                grouping, probabilities=np.nan_to_num(np.vstack([shares, np.where(rest < 1e-8, 0, rest)]))
            )
        found.append(grouping)
    return tuple(found)


def _fillers(values: Floats, is_favoured: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Nearly all the other cases have it, and the favoured rarely do. A fee that is mostly 0 for everyone is real."""
    granted, others = (values[own & ~np.isnan(values)] for own in (is_favoured, ~is_favoured))
    if len(others) < _FEWEST_FILLERS or not len(granted):
        return np.zeros(len(values), dtype=bool)
    usual = np.median(others)
    is_filler = max((others != usual).mean(), (granted == usual).mean()) <= _RARELY
    return np.asarray((values == usual) & ~is_favoured & is_filler)


def _floats(column: pd.Series) -> Floats:
    return column.to_numpy(dtype=float, na_value=np.nan)


def _segments(name: str, column: pd.Series) -> Grouping:
    codes, values = pd.factorize(column.astype("str").fillna(NO_SEGMENT))
    # Numbers go by their size, so that month 10 follows month 9.
    names = sorted(values, key=lambda text: (text == NO_SEGMENT, text.zfill(20) if text.isdecimal() else text))
    return Grouping(name, tuple(names), pd.Index(names).get_indexer(values)[codes].astype(np.int64), 0)
