"""Page one of an audit's report as rows, which the report writes and the terminal and the Prefect UI repeat."""

import csv
import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from textwrap import wrap
from typing import NamedTuple

from fairpanel.workspace import paths
from fairpanel.workspace.terminal import plain

PAGE_ONE = paths.TABLES / "page_one.csv"
REPAIR = "Repair"
MOST_LINES = 16
"""With a heading above them, and a blank line and the report's path below, that is under twenty."""
_WIDTHS = range(80, 121)
_LONGEST_ENDING = 7
_BRIEF = 2
"""A system's first answers: the opinion, and who is worse off."""
_BETWEEN_SENTENCES = re.compile(r"(?<=\.) (?=[A-Z“])(?![^“]*”)")


class Line(NamedTuple):
    system: str
    """Empty for what holds for every system."""
    question: str
    answer: str
    detail: str


def read_page_one(path: Path = PAGE_ONE) -> list[Line]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        return [Line(**row) for row in csv.DictReader(file)]


def closing_summary(lines: Sequence[Line], columns: int) -> list[str]:
    """The first system's answers. The others get theirs if there is room, or their opinion and who is worse off."""
    width = min(max(columns, _WIDTHS[0]), _WIDTHS[-1])
    systems: dict[str, list[Line]] = {}
    for line in (line for line in lines if line.question != REPAIR):
        systems.setdefault(line.system, []).append(line)
    ending = _fitted(systems.pop("", []), width, _LONGEST_ENDING)
    first, *rest = systems.values() or [list[Line]()]
    room = MOST_LINES - len(ending)
    spare = max(room - len(_fitted(first, width, room)), _BRIEF * min(len(rest), 2))
    told = rest if _BRIEF * len(rest) <= spare else rest[: (spare - 1) // _BRIEF]
    untold = len(rest) - len(told)
    note = [f"The report has {untold:,} more of the {len(systems):,} systems."] if untold else []
    others = [text for own in told for line in own for text in _wrapped(line, width)]
    if untold or len(others) > spare:
        others = [*_fitted([line for own in told for line in own[:_BRIEF]], width, spare - len(note)), *note]
    return [*_fitted(first, width, room - len(others)), *others, *ending]


def repair_summary(lines: Sequence[Line]) -> list[str]:
    """A paragraph for each system. It is never shortened, since its words are to be applied."""
    return [plain(f"{line.system}: {line.answer} {line.detail}".strip()) for line in lines if line.question == REPAIR]


def _fitted(lines: Sequence[Line], width: int, room: int) -> list[str]:
    """The longest answers are shortened until all fit, and none is left out."""
    answers = [_wrapped(line, width) for line in lines]
    while sum(map(len, answers)) > max(room, len(answers)):
        longest = max(range(len(answers)), key=lambda place: len(answers[place]))
        answers[longest] = _wrapped(lines[longest], width, len(answers[longest]) - 1)
    return [text for answer in answers for text in answer]


def _wrapped(line: Line, width: int, most: int = MOST_LINES) -> list[str]:
    """As many whole sentences as fit, or the start of the first."""
    text = " ".join(plain(line.answer if line.question == "Opinion" else f"{line.question}: {line.answer}").split())
    first = "  " if line.system and line.question != "Opinion" else ""
    wrapped = partial(
        wrap, width=width, initial_indent=first, subsequent_indent="    ", break_on_hyphens=False, placeholder=" ..."
    )
    sentences = _BETWEEN_SENTENCES.split(text)[: 4 * most]
    while len(sentences) > 1 and len(wrapped(" ".join(sentences))) > most:
        sentences.pop()
    return wrapped(" ".join(sentences), max_lines=most)
