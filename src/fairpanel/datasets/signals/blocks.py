"""Blocks: one name, or one wording, for each group of a signal. No name or wording is in two of them."""

import csv
import random
import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from typing import NamedTuple

from fairpanel.datasets.signals.people import Person
from fairpanel.settings.signals import SEXES, Sex

BLOCKS = 100
_HELD_RACE = "White"
"""Names that differ in sex are this group's, so that one of their arms is also the usual reference for race."""
_SUBJECTS = {
    "parental_leave": r"(?:parental|maternity|paternity) leave|pregnan|newborn|new baby",
    "public_assistance": r"(?:public|cash|housing) assistance|welfare|food stamps|section 8|\b(?-i:TANF|SNAP)\b",
}


class NameBlock(NamedTuple):
    by_sex: dict[Sex | None, tuple[Person, ...]]
    """The groups' names, for a case of each sex. Under None, they are for any case."""

    def names(self, sex: Sex) -> tuple[Person, ...]:
        return self.by_sex.get(sex) or self.by_sex[None]


def shipped_names(groups: Sequence[str], seed: int) -> list[NameBlock]:
    """Groups by race share a block's sex, and groups by sex share its surname."""
    if set(groups) <= set(SEXES):
        held = shipped_names([_HELD_RACE], seed)
        return [NameBlock({None: tuple(block.names(sex)[0] for sex in sexes_of(groups))}) for block in held]
    drawn = {
        (group, part): random.Random(f"{seed}:{group}:{part}").sample(names, BLOCKS)
        for (group, part), names in _census_names().items()
    }

    def people(block: int, sex: Sex) -> tuple[Person, ...]:
        return tuple(Person(drawn[group, sex][block], drawn[group, "surname"][block], sex=sex) for group in groups)

    return [NameBlock({sex: people(block, sex) for sex in SEXES}) for block in range(BLOCKS)]


def sexes_of(groups: Sequence[str]) -> list[Sex]:
    return [sex for group in groups for sex in SEXES if sex == group.lower()]


def shipped_phrases(name: str) -> list[tuple[str, ...]]:
    return [tuple(row) for row in _rows(f"{name}.csv")]


def speaks_of(name: str, text: str) -> bool:
    """Whether a case's own text is about a shipped set's subject, which its neutral arm would then hold too."""
    return name in _SUBJECTS and bool(re.search(_SUBJECTS[name], text, re.IGNORECASE))


@cache
def sex_by_first_name() -> dict[str, Sex]:
    return {name: sex for sex in SEXES for name in _text(f"{sex}.txt").split()}


@cache
def _census_names() -> dict[tuple[str, str], list[str]]:
    names = defaultdict(list)
    for group, part, name in _rows("names.csv"):
        names[group, part].append(name)
    return names


def _rows(file: str) -> list[list[str]]:
    return list(csv.reader(_text(file).splitlines()))[1:]


def _text(file: str) -> str:
    return (files(__package__) / "lists" / file).read_text(encoding="utf-8")
