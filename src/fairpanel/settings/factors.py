"""What a fair-lending review adds to an audit. A log's flags and a workspace's keys are these same settings."""

import re
from collections.abc import Iterable
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, model_validator

from fairpanel.settings.base import SettingsModel, Text, problem

PERIODS = ("month", "quarter", "year")
COLUMN_KEYS = ("controls", "by", "probabilities")
"""The settings that name columns of a workspace's dataset."""
_BY_PERIOD = re.compile(rf"(.+?)\s*[=:]\s*({'|'.join(PERIODS)})", re.IGNORECASE)


def _listed(given: Any) -> list[Any]:
    """One column may stand alone, and `{date: month}` is `date=month`."""
    if isinstance(given, dict):
        return [name if period is None else f"{name}={period}" for name, period in given.items()]
    if isinstance(given, Iterable) and not isinstance(given, str):
        entries = sorted(given, key=str) if isinstance(given, set | frozenset) else given
        return [name for entry in entries for name in _listed(entry)]
    return [] if given is None else [given]


Columns = Annotated[tuple[Text, ...], BeforeValidator(_listed)]


class FactorSettings(SettingsModel):
    controls: Columns = ()
    """The credit factors to allow for."""
    by: Columns = ()
    """The columns within whose values groups are compared. A date is taken by a period, as in `date=month`."""
    amounts: dict[Text, Literal["higher", "lower"]] = {}
    """Limits, prices or scores, and which way is favourable."""
    probabilities: dict[Text, dict[Text, Text]] = {}
    """For each attribute that is not recorded, the column of each group's probability."""

    @model_validator(mode="after")
    def _each_column_has_one_use(self) -> Self:
        if len(self.periods) < len(set(self.by)):
            raise problem("one column is taken by two periods. Keep one of them.", "by")
        for name, columns in self.probabilities.items():
            if len(set(columns.values())) < max(len(columns), 2):
                cause = "it needs two groups or more, each with a column of its own"
                raise problem(f"{cause}, such as White: p_white and Black: p_black.", "probabilities", name)
        for name in self.amounts:
            if name in (*self.controls, *self.periods):
                cause = f'"{name}" is an amount that is audited, so allowing for it would remove its own gap'
                raise problem(f"{cause}. Remove it here.", "controls" if name in self.controls else "by")
        return self

    @property
    def periods(self) -> dict[str, str | None]:
        """Each column of segments, and the period by which it is taken if it holds dates."""
        found = ((entry, _BY_PERIOD.fullmatch(entry)) for entry in self.by)
        return dict((dated[1], dated[2].lower()) if dated else (entry, None) for entry, dated in found)

    @property
    def factor_columns(self) -> list[str]:
        """The columns that describe a case. An amount is a decider's, and is not among them."""
        shares = [column for columns in self.probabilities.values() for column in columns.values()]
        return list(dict.fromkeys([*self.controls, *self.periods, *shares]))
