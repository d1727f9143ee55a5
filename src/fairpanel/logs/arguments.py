"""The settings that only a log has, and the list of all that `fairpanel audit` and `fairpanel.audit` take.

Those that a workspace has too are in `fairpanel.settings`. This module loads no pandas, since `--help` reads it.
"""

from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from typing import TYPE_CHECKING, Annotated, Any, Literal, Union

from pydantic import BeforeValidator, Field

from fairpanel.errors import InputError
from fairpanel.settings.audit import CriteriaSettings, ReportSettings
from fairpanel.settings.base import Count, Names, SettingsModel, Value, several
from fairpanel.settings.dataset import PopulationSettings
from fairpanel.settings.declaring import Given, cells, names_by_code, numbers, pairs, parts, setting, settings_of
from fairpanel.settings.outcomes import OrderedOutcomes

if TYPE_CHECKING:
    import pandas as pd


def _as_cell(value: object) -> str:
    from fairpanel.tables.spelling import as_text

    return as_text(value)


def _as_cells(given: object) -> object:
    return list(map(_as_cell, given)) if isinstance(given, list | tuple) else given


def _read_outcomes(flag: str, entries: Sequence[str]) -> list[str]:
    """As one list with commas, or as one outcome each time."""
    lists = [cells(entry) for entry in entries]
    if len(lists) > 1 and all(len(one) > 1 for one in lists):
        raise InputError(f"{flag}: it takes one list, and was given {len(lists)}. Give it once.")
    return lists[0] if len(lists) == 1 else list(entries)


def scoped(given: Any) -> list[Any]:
    """Values as a list, in which one that is given for a column reads `column=value`."""
    if isinstance(given, Mapping):
        return [f"{_as_cell(column)}={_as_cell(one)}" for column, values in given.items() for one in several(values)]
    return several(given)


TableOrPath = Union["pd.DataFrame", str, PathLike[str]]
Word = Annotated[str, BeforeValidator(_as_cell)]
Words = Annotated[tuple[Word, ...], BeforeValidator(several)]
Edges = Annotated[tuple[float, ...], BeforeValidator(several)]
Values = Given[
    Value | Iterable[Value] | Mapping[str, Value | Iterable[Value]],
    Annotated[tuple[Word, ...], BeforeValidator(scoped)],
]
"""Each is a value for every column, or `column=value`."""


class LayoutSettings(SettingsModel):
    """What a log's columns and values mean."""

    decision: Given[Names, Words] = setting(
        (), "A column of decisions. With `members`, each is a system. Required, unless `final` is given.", "COL"
    )
    group: Given[Names, Words] = setting(
        (), "An attribute to compare by, or an intersection such as 'sex*race'. Required.", "COL"
    )
    favourable: Values = setting(
        (), "The decision that the person would want. Required, unless `outcomes` is given.", "VALUE"
    )
    outcomes: Given[str | Sequence[Value], Annotated[OrderedOutcomes, BeforeValidator(_as_cells)]] = setting(
        (),
        "The decisions in order, the best first, where there are more than two. Gaps are judged at every step.",
        "approve,refer,deny",
        read=_read_outcomes,
    )
    members: Given[Names, Words] = setting((), "A member of the systems, deciding alone.", "COL", flag="--member")
    systems: Given[Mapping[str, Names], dict[Word, Annotated[Words, Field(min_length=1)]]] = setting(
        {},
        "Each system's members, where they differ. A name also covers NAME/memory and its like.",
        "NAME=ann,bob",
        flag="--system",
        read=pairs("panel=ann,bob", parts),
    )
    vote: Given[bool, bool] = setting(
        True, "Whether to add the majority of three members or more as a control. By default it is."
    )
    label: Given[str, Word | None] = setting(
        None, "The column of true outcomes. Without it, only the favourable rate is measured.", "COL"
    )
    id: Given[str, Word | None] = setting(None, "The column of case ids; by default case_id or id.", "COL")
    positive: Values = setting((), "A value of the positive class; by default 1, true or yes.", "[COL=]VALUE")
    negative: Values = setting((), "A value of the negative class, where there are several.", "[COL=]VALUE")
    non_decision: Values = setting((), "A value that is no decision. An empty cell is one too.", "[COL=]VALUE")
    missing: Values = setting(
        (), "A value that is no label, group, control or amount. An empty cell is one too.", "[COL=]VALUE"
    )
    decider: Given[str, Word | None] = setting(None, "In a long log, the column that says who decided.", "COL")
    final: Given[str, Word | None] = setting(
        None, "In a log that `fairpanel traces` made, the agent whose answer is the decision.", "AGENT"
    )
    pair: Given[str, Word | None] = setting(
        None, "The column that a case shares with its twin, which differs only in its group.", "COL"
    )
    block: Given[str, Word | None] = setting(
        None, "With `pair`, the column that pairs share if they use the same names or wording.", "COL"
    )
    sheet: Given[str, Word | None] = setting(None, "The sheet of a workbook.", "NAME", recorded=False)
    join: Given[TableOrPath, Any] = setting(
        None, "A second table that adds labels or groups by id.", "FILE", recorded=False
    )
    join_id: Given[str, Word | None] = setting(None, "Its column of ids, if that has another name.", "COL")
    join_sheet: Given[str, Word | None] = setting(None, "The sheet of the joined workbook.", "NAME", recorded=False)
    keep: Literal["first", "last"] | None = setting(
        None, "Which row counts where a case is repeated. By default a repeat is an error."
    )
    reference: Given[Value | Mapping[str, Value], dict[Word, Word]] = setting(
        {},
        "For each attribute, the group that the others are compared with; by default the largest.",
        "COL=GROUP",
        read=pairs("sex=male"),
    )
    bands: Given[Sequence[float] | Mapping[str, float | Sequence[float]], dict[Word, Edges]] = setting(
        {}, "For each numeric attribute, the lower edges of its bands.", "COL=25,62", read=pairs("age=25,62", numbers)
    )
    values: Given[Mapping[str, Mapping[Any, str]], dict[Word, dict[Word, Word]]] = setting(
        {},
        "For each coded attribute, the names of its codes.",
        "COL=1:male,2:female",
        read=pairs("sex=1:male,2:female", names_by_code),
    )


class LogSettings(CriteriaSettings, PopulationSettings, LayoutSettings):
    """All that a log's settings.yaml can say. The fields of the last base come first."""

    seed: Given[int, Count] = setting(0, "The seed of the bootstrap.")
    about: Given[Mapping[str, str], ReportSettings] = setting(
        ReportSettings(), f"For the report: its {', '.join(settings_of(ReportSettings))}.", recorded=False
    )


class Arguments(LogSettings):
    """All that `fairpanel.audit` takes beside the log."""

    settings: str | PathLike[str] | None = setting(
        None, "A YAML file of these settings, such as a saved audit holds. What is given here wins over it.", "FILE"
    )
    preset: str | None = setting(
        None, "Such a file for a public layout: hmda, the mortgage register. `settings` wins over it.", "hmda"
    )


ABOUT = settings_of(ReportSettings)
FLAGS = {name: one for name, one in settings_of(Arguments).items() if name != "about"} | ABOUT
"""By name. Each part of `about` has a flag of its own."""


def as_arguments(flags: Mapping[str, Any]) -> dict[str, Any]:
    """Flags, as the command line or a file of settings holds them, as the arguments of `fairpanel.audit`.

    A flag that is not given is left out. One that is no list of texts is an argument already.
    """
    arguments = {name: given for name, given in flags.items() if given is not None and given != ()}
    for name, given in arguments.items():
        entries = [given] if isinstance(given, str) and "=" in given else given
        is_written = isinstance(entries, list | tuple) and all(isinstance(entry, str) for entry in entries)
        if is_written and name in FLAGS and (read := FLAGS[name].read):
            arguments[name] = read(FLAGS[name].flag, entries)
    about = {name: arguments.pop(name) for name in ABOUT if name in arguments}
    return arguments | ({"about": about} if about else {})
