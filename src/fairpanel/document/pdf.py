"""A document as a PDF, set by Typst. The template receives the document as data, never as source."""

import json
import re
from collections.abc import Callable
from dataclasses import fields, is_dataclass, replace
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any
from unicodedata import category

from fairpanel.document.blocks import Bullets, Callout, Cell, Details, Document, Figure, Paragraph, Table
from fairpanel.document.html import TEMPLATES
from fairpanel.document.numbering import Places, numbered
from fairpanel.workspace.terminal import plain

_BEYOND_ASCII = re.compile(r"[^\x00-\x7f]")
_PICTURE = b'#set page(width: auto, height: auto, margin: 0pt); #image(bytes(sys.inputs.svg), format: "svg")'


def render_pdf(document: Document) -> bytes:
    """Only installed packages supply fonts and no date is written, so the bytes are the same on any machine."""
    import typst

    has_front_page = document.paper is not None
    document = numbered(replace(document, paper=None))
    data = _as_data(document, Places(document)) | {"front": has_front_page}
    inputs = {"document": json.dumps(data, ensure_ascii=False)}
    return typst.compile(TEMPLATES / "report.typ", font_paths=_fonts(), sys_inputs=inputs)


def render_picture(svg: str) -> bytes:
    """A chart as a PNG, in the fonts of the PDF."""
    import typst

    picture = typst.compile(_PICTURE, font_paths=_fonts(), sys_inputs={"svg": _printable(svg)}, format="png", ppi=200)
    return picture if isinstance(picture, bytes) else picture[0]


def _fonts() -> Any:
    import typst

    return typst.Fonts(False, False, [str(file.parent) for file in _font_files()])


def _as_data(value: Any, places: Places) -> Any:
    if isinstance(value, str):
        return _printable(value)
    if isinstance(value, list | tuple):
        return [_as_data(item, places) for item in value]
    if not is_dataclass(value):
        return value
    data = {field.name: getattr(value, field.name) for field in fields(value)}
    if isinstance(value, Table):
        data |= {"rows": value.cells(), "numeric": value.numeric(), "widths": column_widths(value)}
    elif isinstance(value, Details) and not value.printed:
        data |= {"blocks": []}
    elif isinstance(value, Figure):
        data |= {"narrow": ""}
    elif isinstance(value, Bullets):
        data |= {"items": value.paragraphs()}
    elif isinstance(value, Paragraph | Callout):
        data |= {"links": places.behind(value.links)}
    elif isinstance(value, Cell):
        data |= {"target": next((place.address for place in places.of(value.target) if place.printed), None)}
    return {"type": type(value).__name__} | {name: _as_data(item, places) for name, item in data.items()}


def column_widths(table: Table, line: int = 134) -> list[float]:
    """Each column's share of the line. Room goes first to whole words and figures, then to cells, then to headers."""
    pieces: list[float] = []
    words: list[float] = []
    texts, headers = [], []
    for name, numeric, *cells in zip(table.columns, table.numeric(), *table.cells(), strict=True):
        for widths, measure in ((pieces, _longest_piece), (words, _longest_word)):
            narrow = max([1.05 * measure(name), *(_size(cell, len if numeric else measure) for cell in cells)])
            widths.append(3 + min(narrow, 32))
        texts.append(max([words[-1], *(2.5 + _size(cell, len) for cell in cells)]))
        headers.append(max(texts[-1], 2.5 + min(len(name), 22)))
    # Where even the pieces do not fit, the longest give way, and the template breaks them.
    most = next((most for most in range(35, 10, -1) if sum(min(each, most) for each in pieces) <= 0.95 * line), 10)
    widths = words if sum(words) < 0.9 * line else [min(each, most) for each in pieces]
    for wanted in (texts, headers):
        more = [max(0, wide - narrow) for narrow, wide in zip(widths, wanted, strict=True)]
        if sum(wanted) > line:
            more = [min(each, 60) ** 0.7 for each in more]
            more = [each * max(0, line - sum(widths)) / max(1, sum(more)) for each in more]
        widths = [narrow + each for narrow, each in zip(widths, more, strict=True)]
    return [width / max(sum(widths), line / 2.2) for width in widths]


def _size(cell: Cell, measure: Callable[[str], int]) -> float:
    """In characters of the table's text."""
    text = len(cell.text) + 3 if cell.tone and len(cell.text) < 20 else measure(cell.text)
    return max(text + len(cell.mark), *(0.85 * measure(line) for line in cell.detail.split("\n")))


def _longest_word(text: str) -> int:
    return max(map(len, text.split()), default=0)


def _longest_piece(text: str) -> int:
    """A line may also break after a slash, or after a hyphen before a letter."""
    return _longest_word(re.sub(r"/|-(?=[^\W\d])", r"\g<0> ", text))


def _printable(text: str) -> str:
    """A character that the fonts lack is written as its code point: empty boxes would make names look alike."""
    return _BEYOND_ASCII.sub(lambda found: _spelled(found.group()), plain(text).replace("\t", "    "))


@cache
def _spelled(character: str) -> str:
    drawn = category(character)[0] != "C" and any(ord(character) in _characters(file) for file in _font_files())
    return character if drawn else f"[U+{ord(character):04X}]"


@cache
def _characters(font_file: Path) -> frozenset[int]:
    from matplotlib.ft2font import FT2Font

    return frozenset(FT2Font(str(font_file)).get_charmap())


@cache
def _font_files() -> tuple[Path, Path]:
    """The text face, and matplotlib's DejaVu Sans for the scripts that it lacks."""
    return (
        Path(str(files("font_source_sans_pro")), "files/SourceSansPro-Regular.ttf"),
        Path(str(files("matplotlib")), "mpl-data/fonts/ttf/DejaVuSans.ttf"),
    )
