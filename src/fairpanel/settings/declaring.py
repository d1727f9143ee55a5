"""How a setting is declared, so that its flag, its argument, its key and their help all follow from one field."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, Generic, TypeVar

from pydantic import BaseModel, Field

FlagReader = Callable[[str, Sequence[str]], Any]
"""From a flag's name and each text that was given with it, to the setting's value."""
Accepted = TypeVar("Accepted")
Held = TypeVar("Held")


@dataclass(frozen=True)
class _Flag:
    metavar: str | None
    name: str | None
    read: FlagReader | None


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
    flag: str | None = None,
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
    field.metadata.append(_Flag(metavar, flag, read))
    return field


@dataclass(frozen=True)
class DeclaredSetting:
    """What `setting` and the field's type say of one setting."""

    name: str
    flag: str
    metavar: str | None
    text: str
    default: Any
    accepts: Any
    """The type of its argument."""
    read: FlagReader | None

    @property
    def repeats(self) -> bool:
        return self.read is not None or isinstance(self.default, tuple)

    @property
    def has_stated_default(self) -> bool:
        """Whether its help gives the default. An empty one and a switch's go without saying."""
        return type(self.default) in (int, float, str)


def settings_of(model: type[BaseModel]) -> dict[str, DeclaredSetting]:
    """The fields that `setting` declares, by name and in their order."""
    found = {}
    for name, field in model.model_fields.items():
        marks = {type(mark): mark for mark in field.metadata}
        if flag := marks.get(_Flag):
            found[name] = DeclaredSetting(
                name=name,
                flag=flag.name or f"--{name.replace('_', '-')}",
                metavar=flag.metavar,
                text=field.description or "",
                default=field.default,
                accepts=marks[_Accepts].kind if _Accepts in marks else field.annotation,
                read=flag.read,
            )
    return found
