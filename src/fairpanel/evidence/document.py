"""A report as plain records, from which both the page and the PDF are made. No text here is ever markup."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from fairpanel.evidence.formats import DASH

Tone = Literal["alert", "caution", "clear", "muted"]
"""Each tone has its own symbol as well as its own colour."""

_FIGURE = re.compile(
    r"undefined|unknown|(?:[<>+\u2212$-] ?)*\d[\d,.]*(?:%| pts|\u00d7)?(?: (?:\(.*\)|\[.*\]|(?:of|to) \S+))?"
)


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Paragraph:
    text: str
    lead: str = ""
    """Opening words, set in bold."""
    small: bool = False


@dataclass(frozen=True)
class Bullets:
    items: Sequence[str]


@dataclass(frozen=True)
class Callout:
    title: str
    items: Sequence[str] = ()
    """One item is a paragraph, and several are a list."""
    tone: Tone = "muted"


@dataclass(frozen=True)
class Facts:
    """Names and their values."""

    items: Sequence[tuple[str, str]]


@dataclass(frozen=True)
class Cell:
    text: str
    detail: str = ""
    """Smaller lines beneath, such as an interval."""
    tone: Tone | None = None
    strong: bool = False
    mark: str = ""
    """The mark of one of its table's footnotes."""


@dataclass(frozen=True)
class Tiles:
    """A row of headline figures. Each cell's detail says what its text counts."""

    items: Sequence[Cell]


@dataclass(frozen=True)
class Table:
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[str | Cell]]
    note: str = ""
    footnotes: Sequence[tuple[str, str]] = ()
    """Marks and their texts."""
    number: str = ""
    """Set by `numbered`."""

    def __post_init__(self) -> None:
        if any(len(row) != len(self.columns) for row in self.rows):
            raise ValueError(f'Each row of the table "{self.title}" needs {len(self.columns)} cells.')

    def cells(self) -> list[list[Cell]]:
        """Where a table has few columns of figures, each figure's details fit on one line."""
        cells = [[cell if isinstance(cell, Cell) else Cell(cell) for cell in row] for row in self.rows]
        stacked = {place for row in cells for place, cell in enumerate(row) if "\n" in cell.detail}
        if len(self.columns) + len(stacked) > 7:
            return cells
        return [[replace(cell, detail=cell.detail.replace("\n", " \u00b7 ")) for cell in row] for row in cells]

    def numeric(self) -> list[bool]:
        """For each column, whether it holds figures, and so is set flush right. The first names the rows."""
        cells = self.cells()
        texts = [{row[place].text for row in cells} - {"", DASH} for place in range(len(self.columns))]
        return [place > 0 and bool(each) and all(map(_FIGURE.fullmatch, each)) for place, each in enumerate(texts)]


@dataclass(frozen=True)
class Figure:
    """Made by `charts.as_figure`."""

    svg: str
    caption: str
    alt: str
    """What the picture shows, for someone who cannot see it."""
    number: str = ""


@dataclass(frozen=True)
class Passage:
    speaker: str
    text: str
    note: str = ""


@dataclass(frozen=True)
class Transcript:
    """Quoted text, with its line breaks."""

    title: str
    passages: Sequence[Passage]


@dataclass(frozen=True)
class Details:
    """Folded away in the page. The PDF prints it in its appendix, or only names it if `printed` is off."""

    summary: str
    blocks: Sequence[Block]
    printed: bool = True


@dataclass(frozen=True)
class SignOff:
    """Empty lines for people to sign."""

    roles: Sequence[str]


@dataclass(frozen=True)
class CaseBrowser:
    """In the page only. `evidence.browser` makes the data."""

    data: Mapping[str, Any]


Block = (
    Heading
    | Paragraph
    | Bullets
    | Callout
    | Facts
    | Tiles
    | Table
    | Figure
    | Transcript
    | Details
    | SignOff
    | CaseBrowser
)


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Document:
    title: str
    subtitle: str
    sections: Sequence[Section]
    kind: str = "Study report"
    """A small line above the title."""


def numbered(document: Document) -> Document:
    """Tables and figures each count from 1, and those behind a fold from A1, alike in the page and the PDF."""
    counts: Counter[tuple[type, str]] = Counter()

    def number(block: Block, prefix: str = "") -> Block:
        if isinstance(block, Details):
            return replace(block, blocks=[number(inner, "A") for inner in block.blocks])
        if isinstance(block, Table | Figure):
            counts[type(block), prefix] += 1
            return replace(block, number=f"{prefix}{counts[type(block), prefix]}")
        return block

    sections = [replace(section, blocks=list(map(number, section.blocks))) for section in document.sections]
    return replace(document, sections=sections)
