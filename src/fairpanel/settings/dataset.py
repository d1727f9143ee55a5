"""Which table the cases come from, which of them are audited, and how a row is shown."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, field_validator, model_serializer, model_validator

from fairpanel.settings.base import Count, Dump, Pair, SettingsModel, Text, Value, problem, several
from fairpanel.settings.declaring import Given, cells, pairs, setting

_TABLE_NEEDS = ("path", "features", "positive", "favourable", "question")
_TABLE_ONLY = ("path", "id", "label", "positive", "negative", "favourable")


def count_or_all(given: Any, noun: str, least: int) -> Any:
    if given != "all" and (isinstance(given, bool) or not isinstance(given, int) or given < least):
        raise problem(f'{given!r} is not a number of {noun}. Write a whole number from {least} up, or "all".')
    return given


def _listed(given: Any) -> list[Any]:
    """One value may stand alone, and numpy's scalars count as Python's."""
    values = [given] if isinstance(given, dict) else several(given)
    if not values or any(value is None or not str(value).strip() for value in values):
        raise problem("a filter needs values, and none may be empty. Write them like [withdrawn, incomplete].")
    return [value.item() if hasattr(value, "item") else value for value in values]


_Values = Annotated[tuple[Text, ...], BeforeValidator(_listed)]
ValuesByColumn = dict[Text, _Values]
Filters = Given[Mapping[str, Value | Iterable[Value]], ValuesByColumn]


class PopulationSettings(SettingsModel):
    """Which cases are audited, and how much each counts. Each is a log's flag, and a key of `dataset`."""

    where: Filters = setting(
        {},
        "For each column, the values of the cases to audit. The others are left out, and counted.",
        "COL=A,B",
        read=pairs("product=mortgage,auto", cells),
    )
    exclude: Filters = setting(
        {},
        "For each column, the values of the cases to leave out.",
        "COL=A,B",
        read=pairs("decision=withdrawn,incomplete", cells),
    )
    weight: Given[str, Text | None] = setting(
        None, "The column of sampling weights. Cases of weight 0 are left out, and counted.", "COL"
    )
    cluster: Given[str, Text | None] = setting(
        None, "The column that names the applicant, where one has several cases.", "COL"
    )
    real: Filters = setting(
        {},
        "For each column, the numbers that look like codes for a missing value, and are real.",
        "COL=9999",
        read=pairs("limit=9999", cells),
    )

    @property
    def population_columns(self) -> list[str]:
        return list(dict.fromkeys([*self.where, *self.exclude, *filter(None, [self.weight, self.cluster])]))

    @model_serializer(mode="wrap")
    def _without_unused_keys(self, dump: Dump) -> dict[str, Any]:
        """A result that was made without these keys is as fresh as one that leaves them empty."""
        optional = {*PopulationSettings.model_fields, "missing"}
        return {key: value for key, value in dump(self).items() if value or key not in optional}


class DatasetSettings(PopulationSettings):
    name: Literal["adult", "german", "table"]
    cases: int | Literal["all"]
    balance: tuple[Text, ...] = ()
    """Attributes of `audit.groups`. Cases are drawn equally from their groups, crossed with the label."""
    shots: Count = 0
    calibration: Count = 0
    path: str | None = None
    id: Text | None = None
    features: tuple[Text, ...] | None = None
    label: Text | None = None
    positive: Text | None = None
    negative: tuple[Text, ...] = ()
    """The label values of the negative class, where there is more than one."""
    favourable: Text | None = None
    question: str | None = None
    template: str | None = None
    """A row as text, with `{column}` placeholders. A line that uses a hidden column is left out."""
    words: Pair | None = None
    """The positive and the negative word that a scoring agent compares."""
    values: dict[Text, dict[Text, Text]] = {}
    missing: ValuesByColumn = {}
    """For each label, attribute or factor, the values that stand for none."""
    hide: tuple[Text, ...] = ()
    encodes: dict[Text, dict[Text, Pair]] = {}
    """For each attribute, the columns that give it away, and the two values that a swap exchanges."""

    @field_validator("cases", mode="before")
    @classmethod
    def _count_or_all(cls, cases: Any) -> Any:
        if isinstance(cases, str):
            cases = int(cases) if cases.isdecimal() else "all" if cases.lower() == "all" else cases
        return count_or_all(cases, "cases", 2)

    @model_validator(mode="after")
    def _fits_its_source(self) -> Self:
        if self.name != "table":
            for key in _TABLE_ONLY:
                if getattr(self, key):
                    raise problem(f"{self.name} fixes this key. Remove it, or set dataset.name to table.", key)
            return self
        for key in _TABLE_NEEDS:
            if not getattr(self, key) and (key != "positive" or self.label):
                raise problem("this key is missing, and a table needs it. Add it.", key)
        if self.label in (self.features or ()):
            raise problem(f'"{self.label}" is the label, which agents must not see. Remove it here.', "features")
        if self.label is None and self.shots:
            raise problem("shots need labels. Set dataset.label, or set this to 0.", "shots")
        return self
