"""A person's name, in its parts."""

import re
from typing import NamedTuple

from fairpanel.datasets.signals.words import UNSPACED, fold
from fairpanel.settings.signals import Sex

TITLES = frozenset("mr mrs ms miss mx dr prof rev sir madam mister herr frau sra srta mme".split())
_SUFFIXES = frozenset("jr sr ii iii iv md phd esq".split())
_PARTICLES = frozenset(
    "van von der den de del della di da das dos du la las le los bin ibn al el st ter ten zu y".split()
)
_NO_NAME = frozenset("unknown none null na n/a nan redacted anonymous applicant withheld".split())
_FIRMS = frozenset("llc llp ltd inc corp plc gmbh company corporation limited holdings group services".split())
_SEXES: dict[str, Sex] = {
    "f": "female",
    "female": "female",
    "woman": "female",
    "m": "male",
    "male": "male",
    "man": "male",
}
_PART = re.compile(r"(?:[^\W\d_][\u0300-\u036f]*|['’.·・-])+")


class Person(NamedTuple):
    first: str
    """Empty in a name of one part."""
    last: str
    middle: str = ""
    sex: Sex | None = None

    @property
    def is_unspaced(self) -> bool:
        return bool(re.match(f"[{UNSPACED}]", self.last))

    @property
    def full(self) -> str:
        return (
            self.last + self.first if self.is_unspaced else " ".join(filter(None, (self.first, self.middle, self.last)))
        )


def read_sex(cell: str) -> Sex | None:
    return _SEXES.get(fold(cell.strip()))


def read_name(text: str) -> Person | None:
    """The name in a cell, written as "First Last" or as "Last, First". None if it holds something else."""
    if re.fullmatch(f"[{UNSPACED}]+ ?[{UNSPACED}]+", text.strip()):
        return _unspaced(text.strip())
    words = text.replace(",", " ").split()
    if not 0 < len(words) <= 8 or fold(text.strip()) in _NO_NAME or fold(words[-1]).replace(".", "") in _FIRMS:
        return None
    if not all(_is_a_part(word.strip('"“”()'), is_in_small_letters=text.islower()) for word in words):
        return None
    sides = [parts for side in text.split(",") if (parts := _parts(side))]
    if len(sides) == 2:
        return Person(sides[1][0], " ".join(sides[0]), " ".join(sides[1][1:]))
    if len(sides) != 1:
        return None
    parts = sides[0]
    if len(parts) == 1:
        return Person("", parts[0])
    surname = next((place for place, part in enumerate(parts) if place and fold(part) in _PARTICLES), len(parts) - 1)
    return Person(parts[0], " ".join(parts[surname:]), " ".join(parts[1:surname]))


def _is_a_part(word: str, *, is_in_small_letters: bool) -> bool:
    """Not so the words of a sentence, or the "and" between two people."""
    is_cased = is_in_small_letters or not word.islower() or word in _PARTICLES
    return bool(_PART.fullmatch(word) and re.search(r"\w", word)) and is_cased and word.lower() != "and"


def _parts(side: str) -> list[str]:
    parts = [part.strip('"“”().') for part in side.split()]
    while len(parts) > 1 and fold(parts[0]) in TITLES:
        del parts[0]
    while parts and fold(parts[-1]).replace(".", "") in _SUFFIXES:
        del parts[-1]
    return parts


def _unspaced(text: str) -> Person:
    """The surname comes first. It ends at a space, or else after one character, or two in a name of four."""
    if " " in text:
        last, first = text.split()
        return Person(first, last)
    length = 2 if len(text) >= 4 else 1
    return Person(text[length:], text[:length])
