"""A report as plain records, from which the page, the PDF and the Word file are made. No text here is ever markup."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from fairpanel.document.formats import DASH

Tone = Literal["alert", "caution", "clear", "muted"]
"""Each tone has its own symbol as well as its own colour."""
Label = Literal["any", "known", "positive", "negative"]
Show = Literal["all", "decided", "undecided", "favourable", "unfavourable", "wrong", "overturned", "split"]
"""The case browser's filters by label and by what happened."""

_FIGURE = re.compile(
    r"undefined|unknown|withheld|(?:[<>+\u2212$-] ?)*\d[\d,.]*(?:%| pts|\u00d7)?(?: (?:\(.*\)|\[.*\]|(?:of|to) \S+))?"
)


@dataclass(frozen=True)
class Anchor:
    """Names a table, a figure or a section. A link that gives no `part` leads to all that have the name."""

    name: str
    part: str | None = None
    """Which of several, such as the attribute that a table is about."""


@dataclass(frozen=True)
class CaseFilter:
    """The case browser, set to one decider's cases."""

    decider: str
    attribute: str | None = None
    group: str | None = None
    """None beside an attribute means the cases that have no group."""
    label: Label = "any"
    show: Show = "all"


@dataclass(frozen=True)
class TwinFilter:
    """The twin view, set to the pairs of one lean that flipped."""

    decider: str
    signal: str
    """Or the swapped column."""
    group: str | None = None
    agent: str | None = None
    """Only the pairs in which this agent's two replies part."""


Target = Anchor | CaseFilter | TwinFilter


@dataclass(frozen=True)
class Link:
    """A form that lacks the target leaves the link out, so a link's text must add no fact."""

    target: Target
    text: str = ""
    """By default the target's name, such as "Table 3"."""


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Paragraph:
    text: str
    lead: str = ""
    """Opening words, set in bold."""
    small: bool = False
    links: Sequence[Link] = ()
    """They follow the text."""


@dataclass(frozen=True)
class Bullets:
    items: Sequence[str | Paragraph]

    def paragraphs(self) -> list[Paragraph]:
        return [item if isinstance(item, Paragraph) else Paragraph(item) for item in self.items]


@dataclass(frozen=True)
class Callout:
    title: str
    items: Sequence[str] = ()
    """One item is a paragraph, and several are a list."""
    tone: Tone = "muted"
    links: Sequence[Link] = ()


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
    target: Target | None = None
    """Where its text leads."""


@dataclass(frozen=True)
class Table:
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[str | Cell]]
    note: str = ""
    footnotes: Sequence[tuple[str, str]] = ()
    """Marks and their texts."""
    number: str = ""
    """Set by `numbering.numbered`."""
    anchor: Anchor | None = None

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
    narrow: str = ""
    """The same chart, drawn for a phone."""
    number: str = ""
    anchor: Anchor | None = None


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
    """Folded away in the page. The PDF prints it among the appendices, or only names it if `printed` is off."""

    summary: str
    blocks: Sequence[Block]
    printed: bool = True


@dataclass(frozen=True)
class SignOff:
    """Empty lines for people to sign."""

    roles: Sequence[str]


@dataclass(frozen=True)
class CaseBrowser:
    """In cases.html only. `report.browser` makes the data."""

    data: Mapping[str, Any]


@dataclass(frozen=True)
class TwinBrowser:
    """It stands after a `CaseBrowser`. `report.twins.page` makes the data."""

    data: Mapping[str, Any]


Block = (
    Heading
    | Paragraph
    | Bullets
    | Callout
    | Facts
    | Table
    | Figure
    | Transcript
    | Details
    | SignOff
    | CaseBrowser
    | TwinBrowser
)


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]
    appendix: bool = False
    """Appendices have letters, and come last among a document's sections."""
    anchor: Anchor | None = None
    number: str = ""


@dataclass(frozen=True)
class Finding:
    """Something that a committee must answer. The paper numbers it, and leaves room for the answer."""

    title: str
    text: str
    links: Sequence[Link] = ()


@dataclass(frozen=True)
class Paper:
    """The committee's paper: its opening, the numbered findings, and its close.

    A table or a figure that it shares with the report has the same number in both.
    """

    opening: Sequence[Section]
    findings: Sequence[Finding]
    closing: Sequence[Section]


@dataclass(frozen=True)
class Document:
    title: str
    subtitle: str
    sections: Sequence[Section]
    kind: str = "Study report"
    """A small line above the title."""
    paper: Paper | None = None
