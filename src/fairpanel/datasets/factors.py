"""Read controls, segments, probabilities and amounts into columns of the cases. Logs and workspaces both come here.

The columns have names of their own, so no agent is shown one unless it is a feature too.
"""

import re
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from fairpanel.errors import InputError
from fairpanel.fairness.controls import CASES_A_TERM, FEW_NUMBERS, Control
from fairpanel.settings.factors import FactorSettings
from fairpanel.tables.cases import CaseColumn
from fairpanel.tables.dates import read_periods
from fairpanel.tables.measurements import (
    check_codes,
    is_quantity,
    read_measurements,
    read_numbers,
    unplain_texts,
    with_numbers_alone,
)
from fairpanel.tables.numbers import PERCENT
from fairpanel.tables.spelling import quoted, words_of
from fairpanel.tables.table import SourceTable

CONTROL, SEGMENT = "fairpanel.control.{}", "fairpanel.by.{}"
PROBABILITY, AMOUNT = "fairpanel.probability.{}.{}", "fairpanel.amount.{}.{}"
"""Patterns for the names of the columns. A probability is of an attribute and a group, and an amount of a decider."""
MAX_SEGMENTS = 200
MAX_TERMS = 300
MAX_CELLS = 250_000_000
"""Terms times cases. A fit holds that many numbers."""
_ROUNDED = 0.02
"""Probabilities that always add up to within this of 1 were rounded."""
_LEAST_SPREAD = 0.05
"""Of the probabilities' sum, over the lesser of it and the rest. With less, the fit could give the groups any rates."""
_NAME_OF_CODES = re.compile(
    r"(.+ )?(code|id|zip|zipcode|postcode|fips|tract|naics|msa|msa md)|(county|state|region|branch)( no| number)?"
)
"""A column of such a name numbers places or kinds, and measures nothing."""


def read_factors(
    settings: FactorSettings, columns: Mapping[str, CaseColumn], value_names: Mapping[str, Mapping[str, str]]
) -> dict[str, pd.Series]:
    """`columns` has each of `settings.factor_columns`."""
    found = {}
    for name in settings.controls:
        found[CONTROL.format(name)] = columns[name].per_case(_control(columns[name].table, name, value_names.get(name)))
    for name, period in settings.periods.items():
        segments = _segments(columns[name].table, name, period, value_names.get(name))
        found[SEGMENT.format(name)] = columns[name].per_case(segments)
    for attribute, groups in settings.probabilities.items():
        shares = _probabilities([columns[name] for name in groups.values()])
        found |= {PROBABILITY.format(attribute, group): own for group, own in zip(groups, shares, strict=True)}
    return found


def read_amount(table: SourceTable, name: str) -> pd.Series:
    """For each row. One with no amount, such as a refused application, is left out of that amount's comparison."""
    numbers = read_measurements(table, name)
    if numbers.isna().all():
        raise table.error(name, "it holds no number. Name a column of limits, prices or scores.")
    return numbers


def controls_of(cases: pd.DataFrame, settings: FactorSettings) -> tuple[Control, ...]:
    names = dict.fromkeys(settings.controls)
    return tuple(Control.from_column(name, column_of(cases, CONTROL.format(name))) for name in names)


def check_controls(cases: pd.DataFrame, settings: FactorSettings) -> None:
    """Refuses more of them than these cases can bear."""
    rule = f"a fit needs {CASES_A_TERM} cases for each"
    _check_terms(controls_of(cases, settings), len(cases), len(cases) // CASES_A_TERM, rule)


def check_size(controls: Sequence[Control], cases: int) -> None:
    """Refuses a fit that would take too much memory or time."""
    rule = f"the limits are {MAX_TERMS} terms, and {MAX_CELLS:,} terms times cases"
    _check_terms(controls, cases, min(MAX_TERMS, MAX_CELLS // cases), rule)


def is_factor(column: str) -> bool:
    return column.startswith(tuple(pattern.partition("{")[0] for pattern in (CONTROL, SEGMENT, PROBABILITY, AMOUNT)))


def is_amount(column: str) -> bool:
    return column.startswith(AMOUNT.partition("{")[0])


def shown_name(column: str) -> str:
    """As in "income" for a control, or "amount: limit.panel". Any other column keeps its name."""
    if not is_factor(column):
        return column
    _, kind, name = column.split(".", 2)
    return name if column == CONTROL.format(name) else f"{kind}: {name}"


def shares_of(cases: pd.DataFrame, attribute: str) -> pd.DataFrame:
    """A column of probabilities for each group, by its name. None at all for an attribute that is recorded."""
    start = PROBABILITY.format(attribute, "")
    own = [name for name in cases.columns if str(name).startswith(start)]
    return cases[own].rename(columns=lambda name: name.removeprefix(start))


def column_of(cases: pd.DataFrame, name: str) -> pd.Series:
    if name not in cases:
        raise InputError(f'The cases have no column "{name}", which the settings need. Prepare them again.')
    return cases[name]


def _check_terms(controls: Sequence[Control], cases: int, most: int, rule: str) -> None:
    terms = {control.name: len(list(control.terms())) for control in controls}
    if sum(terms.values()) > most:
        largest = max(terms, key=terms.__getitem__)
        raise InputError(
            f"Controls: there are too many for {cases:,} cases. They take {sum(terms.values()):,} terms, of which "
            f'"{largest}" takes {terms[largest]:,}, and {rule}. Drop a control, or merge its values.'
        )


def _control(table: SourceTable, name: str, names: Mapping[str, str] | None) -> pd.Series:
    """Any text makes a column a category. So does a code such as 007, or a name such as county_code."""
    table = table if names else with_numbers_alone(table, name)
    others, text = unplain_texts(table, name), table.text(name).dropna()
    if text.empty:
        raise table.error(name, "it is empty in every case, so it cannot be allowed for. Remove this control.")
    word, count = next((cell for cell in others if not is_quantity(cell)), None), text.nunique()
    if word is None and not names:
        if count <= FEW_NUMBERS or not _NAME_OF_CODES.fullmatch(" ".join(words_of(table.find(name)))):
            numbers = read_numbers(table, name)
            if numbers.nunique() > FEW_NUMBERS:  # Or each is a category, and a code does no harm.
                check_codes(table, name, numbers)
            return numbers
        cause = "its name says that its numbers are codes, so it is a category"
        fix = "If they measure something, rename the column."
        _check_category(table, name, cause, f"{fix} Otherwise merge its values.", may_measure=True)
        table.note(name, f"{cause}. {fix}")
        return table.categories(name)
    has_numbers = word is not None and sum(map(is_quantity, others)) + count - len(others) > FEW_NUMBERS
    cause, fix = "it is a category", "To keep it as a category, merge its values."
    if word:
        cause = f"{table.holding(name, word)}, so {cause}"
        fix = f"If the rest are numbers, add {table.setting('missing', name, [word])}. {fix}"
    _check_category(table, name, cause, fix, may_measure=has_numbers)
    if word and has_numbers:
        table.note(name, f"it holds text such as {quoted([word])} beside its numbers, so each value is a category.")
    return table.categories(name, names)


def _check_category(table: SourceTable, name: str, cause: str, fix: str, *, may_measure: bool) -> None:
    most = min(MAX_TERMS, len(table) // CASES_A_TERM + 1) if may_measure else MAX_TERMS
    if (count := table.text(name).nunique()) > most:
        raise table.error(
            name, f"{cause}, with {count:,} values. That is too many to allow for, and the limit is {most}. {fix}"
        )


def _segments(table: SourceTable, name: str, period: str | None, names: Mapping[str, str] | None) -> pd.Series:
    segments = read_periods(table, name, period) if period else table.text(name)
    if not 0 < (count := segments.nunique()) <= MAX_SEGMENTS:
        fix = (
            "Take a longer period." if period and count else f"If it holds dates, take it as {name}=month or =quarter."
        )
        raise table.error(name, f"it makes {count:,} segments, and there must be from 1 to {MAX_SEGMENTS}. {fix}")
    return segments if period else table.categories(name, names)


def _probabilities(columns: Sequence[CaseColumn]) -> list[pd.Series]:
    """They may add up to less than 1, where some groups are not named. A case has all of them or none."""
    shares = pd.concat([column.per_case(_probability(column.table, column.name)) for column in columns], axis=1)
    first, names = columns[0], quoted([column.name for column in columns])
    total, is_empty = shares.sum(axis=1), shares.isna()

    def refuse(cases: pd.Series, fault: str, fix: str) -> None:
        if cases.any():
            place = f" (first on {where})" if (where := first.where(cases)) else ""
            raise first.error(f"in {cases.sum():,} cases{place}, the probabilities {fault}. {fix}")

    refuse(is_empty.any(axis=1) & ~is_empty.all(axis=1), f"{names} are partly empty", "Give a case all or none.")
    refuse(total > 1 + _ROUNDED + 1e-9, f"{names} add up to more than 1", "Name groups that exclude each other.")
    known = shares.dropna().to_numpy()
    if len(known) < len(columns) or np.linalg.matrix_rank(known.T @ known, tol=1e-9 * len(known)) < len(columns):
        cause = f"the probabilities {names} do not tell the groups apart, since they hardly differ between cases"
        raise first.error(f"{cause}, or one is always 0. Name columns with each case's own.")
    is_complete = known.sum(axis=1).min() > 1 - _ROUNDED - 1e-9
    rest = 1 - known.sum(axis=1)
    if not is_complete and rest.std() < _LEAST_SPREAD * min(rest.mean(), 1 - rest.mean()):
        raise first.error(
            f"the probabilities {names} add up to about {1 - rest.mean():.2f} in every case, so the groups cannot be "
            "told apart from the rest. Give each case's own probabilities, or divide them by their sum."
        )
    scale = total if is_complete else total.clip(lower=1)
    return [shares[place] / scale for place in shares]


def _probability(table: SourceTable, name: str) -> pd.Series:
    numbers = read_numbers(table, name)
    if table.text(name).str.contains(PERCENT, regex=False).any():
        numbers /= 100
    fix = "If these are percentages, divide them by 100."
    table.refuse(name, (numbers < 0) | (numbers > 1), f", and a probability lies between 0 and 1. {fix}")
    return numbers
