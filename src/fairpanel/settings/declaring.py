"""How a setting is declared, so that its flag, its argument, its key and their help all follow from one field."""

import csv
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Annotated, Any, Generic, TypeVar

from pydantic import BaseModel, Field

from fairpanel.errors import InputError

FlagReader = Callable[[str, Sequence[str]], Any]
"""From a flag's name and each text that was given with it, to the setting's value."""
Accepted = TypeVar("Accepted")
Held = TypeVar("Held")


@dataclass(frozen=True)
class DeclaredSetting:
    """What `setting` and the field's type say of one setting."""

    default: Any
    text: str
    metavar: str | None
    flag: str
    read: FlagReader | None
    name: str = ""
    accepts: Any = None
    """The type of its argument."""

    @property
    def repeats(self) -> bool:
        return self.read is not None or isinstance(self.default, tuple)

    @property
    def has_stated_default(self) -> bool:
        """Whether its help gives the default. An empty one and a switch's go without saying."""
        return type(self.default) in (int, float, str)


@dataclass(frozen=True)
class _Accepts:
    kind: Any


class Given(Generic[Accepted, Held]):
    """The type of a setting that a caller may give as `Accepted` or None, and that is checked into a `Held`.

    To pydantic it is `Held`. To a type checker it is a descriptor, which is how one name can have both types.
    """

    if TYPE_CHECKING:

        def __get__(self, settings: object, owner: object = None) -> Held: ...
        def __set__(self, settings: object, value: Accepted | None) -> None: ...
    else:

        def __class_getitem__(cls, kinds):
            accepted, held = kinds
            return Annotated[held, _Accepts(accepted)]


def setting(
    default: Any,
    text: str,
    metavar: str | None = None,
    *,
    flag: str = "",
    read: FlagReader | None = None,
    recorded: bool = True,
) -> Any:
    """A field that is also a flag of `fairpanel audit`, an argument of `fairpanel.audit` and a key of settings.yaml.

    Args:
        default: Its value where it is not given.
        text: Its help. Another setting is named in backticks, and `--help` shows that one's flag instead.
        metavar: What `--help` shows after the flag.
        flag: The flag, if it is not the field's name with dashes.
        read: How the flag's texts become the value. The flag may be repeated if it has this, or a tuple as its default.
        recorded: Whether run.json keeps the value.
    """
    field = Field(default, description=text, exclude=not recorded)
    field.metadata.append(DeclaredSetting(default, text, metavar, flag, read))
    return field


def settings_of(model: type[BaseModel]) -> dict[str, DeclaredSetting]:
    """The fields that `setting` declares, by name and in their order."""
    found = {}
    for name, field in model.model_fields.items():
        marks = {type(mark): mark for mark in field.metadata}
        if declared := marks.get(DeclaredSetting):
            flag = declared.flag or f"--{name.replace('_', '-')}"
            accepts = marks[_Accepts].kind if _Accepts in marks else field.annotation
            found[name] = replace(declared, name=name, flag=flag, accepts=accepts)
    return found


def pairs(example: str, read: Callable[[str], Any] = str) -> FlagReader:
    """A reader of `NAME=TEXT`, given once for each name. `read` takes the text, and may raise ValueError."""

    def read_pairs(flag: str, entries: Sequence[str]) -> dict[str, Any]:
        found = {}
        for entry in entries:
            name, _, text = (part.strip() for part in entry.partition("="))
            if name in found:
                raise InputError(f'{flag}: "{name}" is given twice. Give it once, like {flag} {example}.')
            try:
                if not name or not text:
                    raise ValueError(entry)
                found[name] = read(text)
            except ValueError:
                raise InputError(f'{flag}: "{entry}" cannot be read. Write it like {flag} {example}.') from None
        return found

    return read_pairs


def all_parts(flag: str, entries: Sequence[str]) -> list[str]:
    """A reader of `a,b`, which is the same as the flag given twice."""
    return parts(",".join(entries))


def parts(text: str) -> list[str]:
    return [part.strip() for part in text.split(",") if part.strip()]


def numbers(text: str) -> list[float]:
    return list(map(float, parts(text)))


def cells(text: str) -> list[str]:
    """The values of a line of CSV, in which one that holds a comma stands in double quotes."""
    [values] = csv.reader([" ".join(text.splitlines())], skipinitialspace=True)
    return [value.strip() for value in values if value.strip()]


def names_by_code(text: str) -> dict[str, str]:
    """Of `1:male,2:female`. A comma starts a new code only where a colon follows, so a name may hold commas."""
    entries = [[part.strip() for part in entry.split(":")] for entry in re.split(r",(?=[^,]*:)", text)]
    names = dict(entries)
    if len(names) < len(entries) or not all(names) or not all(names.values()):
        raise ValueError(text)
    return names
