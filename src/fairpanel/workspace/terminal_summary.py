"""Page one of an audit's report as rows, which the report writes and the terminal and the Prefect UI repeat."""

import csv
from collections.abc import Sequence
from pathlib import Path
from textwrap import wrap
from typing import NamedTuple

from fairpanel.workspace import paths
from fairpanel.workspace.terminal import plain

PAGE_ONE = paths.TABLES / "page_one.csv"
IN_SHORT, OPINION, STEPS, REPAIR = "In short", "Opinion", "What next?", "Repair"
MOST_LISTED = 4
"""The systems that stand in short above the first one's answers."""
_NARROWEST, _WIDEST = 60, 120


class Line(NamedTuple):
    system: str
    """Empty for what holds for every system."""
    question: str
    answer: str
    detail: str

    @property
    def lead(self) -> str:
        return self.question if self.question.endswith("?") else f"{self.question}."


def read_page_one(path: Path = PAGE_ONE) -> list[Line]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        return [Line(**row) for row in csv.DictReader(file)]


def closing_summary(lines: Sequence[Line], columns: int) -> list[str]:
    """What the report's first screen says: each system in short if there are several, and the first one's answers."""
    short = [line.answer for line in lines if line.question == IN_SHORT]
    said = short[:MOST_LISTED]
    if short:
        said += [f"The report has each of the {len(short):,} systems in full. The first is this:", ""]
    for line in lines:
        if line.system in ("", lines[0].system) and line.question not in (IN_SHORT, REPAIR):
            said.append(line.answer if line.question == OPINION else f"{line.lead} {line.answer}")
            said += [f"How to go on. {line.detail}"] if line.question == STEPS and line.detail else []
    width = min(max(columns, _NARROWEST), _WIDEST)
    wrapped = (
        wrap(" ".join(plain(text).split()), width, subsequent_indent="    ", break_on_hyphens=False) for text in said
    )
    return [row for rows in wrapped for row in rows or [""]]


def repair_summary(lines: Sequence[Line]) -> list[str]:
    """A paragraph for each system. It is never shortened, since its words are to be applied."""
    return [plain(f"{line.system}: {line.answer} {line.detail}".strip()) for line in lines if line.question == REPAIR]
