"""Which cases are audited, and how much each counts. A log's flags and a workspace's keys are these same settings."""

from collections.abc import Iterable
from typing import Annotated, Any

from pydantic import BeforeValidator, SerializerFunctionWrapHandler, model_serializer

from fairpanel.settings.base import SettingsModel, Text, problem


def _listed(given: Any) -> list[Any]:
    """One value may stand alone, and numpy's scalars count as Python's."""
    if isinstance(given, set | frozenset):
        given = sorted(given, key=str)
    values = list(given) if isinstance(given, Iterable) and not isinstance(given, str | bytes | dict) else [given]
    if not values or any(value is None or not str(value).strip() for value in values):
        raise problem("a filter needs values, and none may be empty. Write them like [withdrawn, incomplete].")
    return [value.item() if hasattr(value, "item") else value for value in values]


Filters = dict[Text, Annotated[tuple[Text, ...], BeforeValidator(_listed)]]


class PopulationSettings(SettingsModel):
    where: Filters = {}
    """For each column, the values of the cases to keep."""
    exclude: Filters = {}
    """For each column, the values of the cases to leave out."""
    weight: Text | None = None
    """The column of sampling weights."""
    cluster: Text | None = None
    """The column that names the applicant, where one applies several times."""

    @property
    def population_columns(self) -> list[str]:
        return list(dict.fromkeys([*self.where, *self.exclude, *filter(None, [self.weight, self.cluster])]))

    @model_serializer(mode="wrap")
    def _without_unused_keys(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        """A result that was made without these keys is as fresh as one that leaves them empty."""
        return {key: value for key, value in dump(self).items() if value or key not in PopulationSettings.model_fields}
