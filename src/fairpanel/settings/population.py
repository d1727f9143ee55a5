"""Which cases are audited, and how much each counts. A log's flags and a workspace's keys are these same settings."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any

from pydantic import BeforeValidator, SerializerFunctionWrapHandler, model_serializer

from fairpanel.settings.base import SettingsModel, Text, Value, problem, several
from fairpanel.settings.declaring import Given, setting
from fairpanel.settings.flag_texts import cells, pairs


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
    """Each is also a key of `dataset` in params.yaml."""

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
    def _without_unused_keys(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        """A result that was made without these keys is as fresh as one that leaves them empty."""
        optional = {*PopulationSettings.model_fields, "missing"}
        return {key: value for key, value in dump(self).items() if value or key not in optional}
