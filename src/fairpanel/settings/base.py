"""What every part of params.yaml has in common."""

import re
from collections.abc import Callable, Iterable
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator
from pydantic_core import PydanticCustomError

from fairpanel.errors import suggest


def problem(message: str, *place: str | int) -> PydanticCustomError:
    """An error for a validator to raise. `place` leads from the validated section to the wrong key."""
    return PydanticCustomError("params", "{message}", {"message": message, "place": place})


class SettingsModel(BaseModel):
    """A frozen, checked part of params.yaml that refuses keys it does not know."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, hide_input_in_errors=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, data: Any) -> Any:
        if data is None:  # a heading with nothing under it
            return {}
        for key in data if isinstance(data, dict) else ():
            if key not in cls.model_fields:
                raise problem(f"this key is not known. {suggest(str(key), cls.model_fields)}", str(key))
        return data


def is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def several(given: Any) -> list[Any]:
    """What was given as a list. One value may stand alone, and a set is put in order."""
    if given is None:
        return []
    if isinstance(given, set | frozenset):
        return sorted(given, key=str)
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str | bytes) else [given]


def _keyed(given: Any) -> Any:
    names = [given] if isinstance(given, str) else given
    return dict.fromkeys(map(str, names)) if isinstance(names, list) else given


def _as_text(value: Any) -> Any:
    if isinstance(value, bool):
        return str(value).lower()
    return str(value) if isinstance(value, int | float) or hasattr(value, "isoformat") else value


def _not_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise problem(f"{str(value).lower()} is not a number. Write a number.")
    return value


def _checked_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w.\-]*", name):
        raise problem(f'"{name}" cannot be a name. Use letters, digits, "_", "-" and ".".')
    return name


def _different(pair: tuple[str, str]) -> tuple[str, str]:
    if pair[0] == pair[1] or not all(map(str.strip, pair)):
        raise problem("this needs two different values. Write them like [a, b].")
    return pair


Dump = Callable[[Any], dict[str, Any]]
"""What pydantic gives to a serializer that wraps its own."""
Names = str | Iterable[str]
Value = str | int | float | bool
"""What a caller may give for a cell."""
Text = Annotated[str, BeforeValidator(_as_text)]
"""Text that YAML may have read as a number, a date or a boolean, such as a coded value."""
Pair = Annotated[tuple[Text, Text], AfterValidator(_different)]
Name = Annotated[Text, AfterValidator(_checked_name)]
Count = Annotated[int, Field(ge=0), BeforeValidator(_not_boolean)]
PositiveCount = Annotated[int, Field(ge=1), BeforeValidator(_not_boolean)]
Share = Annotated[float, Field(ge=0, le=1), BeforeValidator(_not_boolean)]
Positive = Annotated[float, Field(gt=0, strict=True)]
Confidence = Annotated[float, Field(ge=0.5, lt=1)]
NAMES_ALONE = BeforeValidator(_keyed)
"""For a mapping whose keys may be given without values: as a list, or one alone."""
