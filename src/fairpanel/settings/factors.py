"""What a fair-lending review adds to an audit. A log's flags and a workspace's keys are these same settings."""

import re
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, model_validator

from fairpanel.settings.base import Names, SettingsModel, Text, problem, several
from fairpanel.settings.declaring import Given, names_by_code, pairs, setting

PERIODS = ("month", "quarter", "year")
COLUMN_KEYS = ("controls", "by", "probabilities")
"""The settings that name columns of a workspace's dataset."""
_BY_PERIOD = re.compile(rf"(.+?)\s*[=:]\s*({'|'.join(PERIODS)})", re.IGNORECASE)


def _listed(given: Any) -> list[Any]:
    """One column may stand alone, and `{date: month}` is `date=month`."""
    if isinstance(given, dict):
        return [name if period is None else f"{name}={period}" for name, period in given.items()]
    if isinstance(given, Iterable) and not isinstance(given, str | bytes):
        return [name for entry in several(given) for name in _listed(entry)]
    return several(given)


Columns = Annotated[tuple[Text, ...], BeforeValidator(_listed)]
Direction = Literal["higher", "lower"]


class FactorSettings(SettingsModel):
    """Each is also a key of `audit` in params.yaml."""

    controls: Given[Names, Columns] = setting(
        (), "A credit factor to allow for. The adjusted gap stands beside the raw one.", "COL", flag="--control"
    )
    by: Given[Names | Mapping[str, str | None], Columns] = setting(
        (),
        "A column within whose values groups are compared. 'date=month' takes dates by month, quarter or year.",
        "COL[=month|quarter|year]",
    )
    amounts: Given[Mapping[str, Direction], dict[Text, Direction]] = setting(
        {},
        "For each column of limits, prices or scores, whether 'higher' or 'lower' is favourable.",
        "COL=higher|lower",
        flag="--amount",
        read=pairs("limit=higher, or --amount rate=lower", str.lower),
    )
    probabilities: Given[Mapping[str, Mapping[str, str]], dict[Text, dict[Text, Text]]] = setting(
        {},
        "For each attribute that is not recorded, the column of each group's probability.",
        "NAME=GROUP:COL,...",
        flag="--probability",
        read=pairs("race=White:p_white,Black:p_black", names_by_code),
    )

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
