"""Page one of an audit's report as rows, which the report writes and the terminal and the Prefect UI repeat."""

import csv
from collections.abc import Sequence
from pathlib import Path
from textwrap import wrap
from typing import NamedTuple

from fairpanel.workspace import paths
from fairpanel.workspace.terminal import plain

PAGE_ONE = paths.TABLES / "page_one.csv"
MOST_LINES = 17
"""With a rule above them and the report's path below, that is under twenty."""
_WIDTHS = range(80, 121)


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
    """As many systems in full as there is room for, and then their opinions, with one answer where that fits."""
    width = min(max(columns, _WIDTHS[0]), _WIDTHS[-1])
    systems: dict[str, list[list[str]]] = {}
    for line in lines:
        systems.setdefault(line.system, []).append(_wrapped(line, width))
    ending = [text for answer in systems.pop("", []) for text in answer]
    shown: list[str] = []
    for place, (opinion, *others) in enumerate(systems.values()):
        after = len(systems) - place - 1
        room = MOST_LINES - len(ending) - len(shown) - min(after, 2)
        whole = [*opinion, *(text for answer in others for text in answer)]
        if len(whole) <= room or not shown:
            shown += whole if len(whole) <= room else [*whole[: room - 1], "  ..."]
        elif len(opinion) <= room:
            has_room = not after and others and len(opinion) + len(others[0]) <= room
            shown += [*opinion, *others[0]] if has_room else opinion
        else:
            return [*shown, f"The report has {after + 1:,} more of the {len(systems):,} systems.", *ending]
    return [*shown, *ending]


def _wrapped(line: Line, width: int) -> list[str]:
    text = " ".join(plain(line.answer if line.question == "Opinion" else f"{line.question}: {line.answer}").split())
    first = "  " if line.system and line.question != "Opinion" else ""
    return wrap(text, width, initial_indent=first, subsequent_indent="    ", break_on_hyphens=False)
