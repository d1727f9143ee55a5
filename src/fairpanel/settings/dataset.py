"""Which table the cases come from, and how a row is shown."""

from typing import Any, Literal, Self

from pydantic import field_validator, model_validator

from fairpanel.settings.base import Count, Pair, Text, problem
from fairpanel.settings.population import PopulationSettings, ValuesByColumn

_TABLE_NEEDS = ("path", "features", "positive", "favourable", "question")
_TABLE_ONLY = ("path", "id", "label", "positive", "negative", "favourable")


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
        if cases != "all" and (isinstance(cases, bool) or not isinstance(cases, int) or cases < 2):
            raise problem(f'{cases!r} is not a number of cases. Write a whole number from 2 up, or "all".')
        return cases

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
