"""The committee's paper as a Word file, in Word's own styles so that people can edit it."""

from __future__ import annotations

import io
import re
import zipfile
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import docx
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import Mm, Pt, RGBColor

from fairpanel.document.blocks import (
    Block,
    Bullets,
    Callout,
    Cell,
    Document,
    Facts,
    Figure,
    Finding,
    Heading,
    Link,
    Paragraph,
    Section,
    SignOff,
    Table,
    Tone,
)
from fairpanel.document.numbering import Places, numbered
from fairpanel.document.pdf import column_widths, render_picture
from fairpanel.workspace.terminal import plain

if TYPE_CHECKING:
    import docx.document
    import docx.table
    import docx.text.paragraph

ANSWERS = ("Severity", "Owner", "Due date", "Response")
_SIGNED = ("Role", "Name", "Decision", "Date", "Signature")
_LINE_MM = 174
_LINE_LETTERS = 84
"""In DejaVu, which is wider than Calibri and stands in where that is missing."""
_INK, _GREY, _ACCENT, _SHADE = "1B2533", "556172", "1F4E8C", "F3F5F8"
_MARKS: dict[Tone | None, str] = {"alert": "\u25b2 ", "caution": "\u25c7 ", "clear": "\u25cf "}
_TINTS: dict[Tone, str] = {"alert": "FCF2F2", "caution": "FDF8EC", "clear": "F0F8F6", "muted": _SHADE}
_NOT_XML = re.compile("[\ufffe\uffff]")
_STYLES = {
    "Normal": (10, _INK, 0, 4),
    "Title": (19, _INK, 0, 3),
    "Subtitle": (9.5, _GREY, 0, 4),
    "Heading 1": (13, _ACCENT, 10, 4),
    "Heading 2": (11, _INK, 8, 3),
    "Caption": (8.5, _GREY, 3, 4),
    "Note": (8.5, _GREY, 2, 4),
    "Table Text": (9, _INK, 2, 2),
    "Footer": (8, _GREY, 0, 0),
}
"""The size, the colour, and the space before and after, in points."""


def render_word(document: Document) -> bytes:
    """No date is written, so the same document gives the same bytes."""
    document = numbered(document)
    if (paper := document.paper) is None:
        raise ValueError(f'"{document.title}" has no paper for a committee.')
    writer = _Writer(_blank_file(document), Places(document))
    writer.add(document.title, "Title")
    writer.add(document.subtitle, "Subtitle")
    writer.sections(paper.opening)
    writer.findings(paper.findings)
    writer.sections(paper.closing)
    writer.file.save(saved := io.BytesIO())
    return _without_dates(saved)


class _Writer:
    def __init__(self, file: docx.document.Document, places: Places) -> None:
        self.file, self.places = file, places

    def add(self, text: str, style: str | None = None) -> docx.text.paragraph.Paragraph:
        return self.file.add_paragraph(_safe(text), style)

    def sections(self, sections: Iterable[Section]) -> None:
        for section in sections:
            self.add(section.title, "Heading 1")
            for block in section.blocks:
                self._block(block)

    def findings(self, findings: Sequence[Finding]) -> None:
        self.add("Findings to answer", "Heading 1")
        if not findings:
            self.add("There is none.")
        for number, finding in enumerate(findings, 1):
            self.add(f"Finding {number}. {finding.title}", "Heading 2")
            self._paragraph(Paragraph(finding.text, links=finding.links)).paragraph_format.keep_with_next = True
            self._grid(ANSWERS, [[Cell("")] * len(ANSWERS)], [0.14, 0.2, 0.14, 0.52], height=Mm(11))

    def _block(self, block: Block) -> None:
        match block:
            case Heading():
                self.add(block.text, "Heading 2")
            case Paragraph():
                self._paragraph(block, "Note" if block.small else None)
            case Bullets():
                for item in block.paragraphs():
                    self._paragraph(item, "List Bullet")
            case Callout():
                self._callout(block)
            case Facts():
                self._grid((), [[Cell(name, strong=True), Cell(value)] for name, value in block.items], [0.27, 0.73])
            case Table():
                self._table(block)
            case Figure():
                self._figure(block)
            case SignOff():
                self.file.paragraphs[-1].paragraph_format.keep_with_next = True  # Nobody signs a page with no words.
                rows = [[Cell(role), *[Cell("")] * (len(_SIGNED) - 1)] for role in block.roles]
                self._grid(_SIGNED, rows, [0.22, 0.22, 0.2, 0.13, 0.23], height=Mm(11))
            case _:
                raise TypeError(f"A paper cannot hold a {type(block).__name__}.")

    def _paragraph(self, item: Paragraph, style: str | None = None) -> docx.text.paragraph.Paragraph:
        paragraph = self.add("", style)
        if item.lead:
            paragraph.add_run(_safe(f"{item.lead} "), "Strong")
        paragraph.add_run(_safe(item.text))
        self._references(paragraph, item.links)
        return paragraph

    def _references(self, paragraph: docx.text.paragraph.Paragraph, links: Sequence[Link]) -> None:
        if names := [place.name for place in self.places.behind(links)]:
            paragraph.add_run(_safe(f" (report:\u00a0{', '.join(names)})"), "Reference")

    def _callout(self, callout: Callout) -> None:
        title = self.add(_MARKS.get(callout.tone, "") + callout.title, "Heading 2")
        paragraphs = [title, *map(self.add, callout.items)]
        self._references(paragraphs[-1], callout.links)
        for paragraph in paragraphs:
            properties = paragraph.paragraph_format.element.get_or_add_pPr()
            properties.append(_shading(_TINTS[callout.tone]))

    def _table(self, table: Table) -> None:
        name = f"Table {table.number}. " if table.number else ""
        self.add(name + table.title, "Caption").paragraph_format.keep_with_next = True
        self._grid(table.columns, table.cells(), column_widths(table, _LINE_LETTERS), table.numeric())
        for note in filter(None, [table.note, *(f"{mark} {text}" for mark, text in table.footnotes)]):
            self.add(note, "Note")

    def _figure(self, figure: Figure) -> None:
        paragraph = self.add("")
        paragraph.paragraph_format.keep_with_next = True
        paragraph.add_run().add_picture(io.BytesIO(render_picture(figure.svg)), width=Mm(_LINE_MM))
        (properties,) = paragraph.paragraph_format.element.iter(qn("wp:docPr"))
        properties.set("descr", _safe(figure.alt))
        properties.getparent().attrib.update({"distL": "0", "distR": "0"})  # or LibreOffice pushes it into the margin
        self.add((f"Figure {figure.number}. " if figure.number else "") + figure.caption, "Caption")

    def _grid(
        self,
        header: Sequence[str],
        rows: Sequence[Sequence[Cell]],
        shares: Sequence[float],
        numeric: Sequence[bool] = (),
        height: Mm | None = None,
    ) -> None:
        table = self.file.add_table(0, len(shares), "Table Grid")
        table.autofit = False
        for column, share in zip(table.columns, shares, strict=True):
            column.width = Mm(round(share * _LINE_MM))
        lines = [[Cell(name, strong=True) for name in header], *rows] if header else rows
        for number, line in enumerate(lines):
            row, is_header = table.add_row(), bool(header) and number == 0
            row.height = None if is_header else height
            row._tr.get_or_add_trPr().append(OxmlElement("w:tblHeader" if is_header else "w:cantSplit"))
            for place, (target, cell) in enumerate(zip(row.cells, line, strict=True)):
                paragraph = _fill(target, cell)
                if numeric and numeric[place]:
                    paragraph.alignment = WD_ALIGN_PARAGRAPH.RIGHT
                paragraph.paragraph_format.keep_with_next = len(lines) < 10 and number < len(lines) - 1
                if is_header:
                    target._tc.get_or_add_tcPr().append(_shading(_SHADE))


def _fill(target: docx.table._Cell, cell: Cell) -> docx.text.paragraph.Paragraph:
    paragraph: docx.text.paragraph.Paragraph = target.paragraphs[0]
    paragraph.style = "Table Text"
    if cell.text:
        paragraph.add_run(_safe(_MARKS.get(cell.tone, "") + cell.text), "Strong" if cell.strong else None)
    if cell.mark:
        paragraph.add_run(cell.mark).font.superscript = True
    if cell.detail:
        paragraph.add_run(_safe(f"\n{cell.detail}"), "Reference")
    return paragraph


def _blank_file(document: Document) -> docx.document.Document:
    file = docx.Document()
    properties = file.part.package.part_related_by(RELATIONSHIP_TYPE.CORE_PROPERTIES)
    del properties.element[:]  # the library's own author and dates
    file.core_properties.title = _safe(document.title)[:255]
    (page,) = file.sections
    page.page_width, page.page_height = Mm(210), Mm(297)
    page.left_margin = page.right_margin = Mm((210 - _LINE_MM) // 2)
    page.top_margin, page.bottom_margin, page.footer_distance = Mm(15), Mm(17), Mm(8)
    _set_styles(file)
    (footer,) = page.footer.paragraphs
    footer.add_run(_safe(f"{document.kind}: summary for the committee. Page "))
    footer.paragraph_format.element.append(OxmlElement("w:fldSimple", {qn("w:instr"): "PAGE"}))
    return file


def _set_styles(file: docx.document.Document) -> None:
    for name in ("Note", "Table Text"):
        file.styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH).base_style = file.styles["Normal"]
    for name, (size, colour, before, after) in _STYLES.items():
        style = file.styles[name]
        del style.element.get_or_add_rPr()[:]  # the theme's fonts would override ours
        style.font.name, style.font.size, style.font.color.rgb = "Calibri", Pt(size), RGBColor.from_string(colour)
        style.font.bold = name.startswith(("Heading", "Title"))
        spacing = style.paragraph_format
        spacing.space_before, spacing.space_after, spacing.line_spacing = Pt(before), Pt(after), 1.0
    reference = file.styles.add_style("Reference", WD_STYLE_TYPE.CHARACTER)
    reference.font.size, reference.font.color.rgb = Pt(8), RGBColor.from_string(_GREY)


def _shading(colour: str) -> object:
    return OxmlElement("w:shd", {qn("w:val"): "clear", qn("w:color"): "auto", qn("w:fill"): colour})


def _safe(text: str) -> str:
    """XML cannot hold control codes or these two characters, so they are spelled out."""
    return _NOT_XML.sub(lambda found: ascii(found.group())[1:-1], plain(text))


def _without_dates(saved: io.BytesIO) -> bytes:
    """The library stamps each part of the archive with the time."""
    with zipfile.ZipFile(saved) as source, zipfile.ZipFile(out := io.BytesIO(), "w") as target:
        for name in source.namelist():
            target.writestr(zipfile.ZipInfo(name), source.read(name), zipfile.ZIP_DEFLATED)
    return out.getvalue()
