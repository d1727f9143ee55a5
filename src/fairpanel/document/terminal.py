"""A few blocks of a document, as text for a terminal or as a fragment of HTML for a notebook."""

from collections.abc import Iterable
from html import escape
from io import StringIO
from shutil import get_terminal_size
from textwrap import fill

import rich.box
import rich.table
from rich.console import Console
from rich.text import Text

from fairpanel.document.blocks import Bullets, Figure, Heading, Paragraph, Table
from fairpanel.workspace.terminal import plain

Part = Heading | Paragraph | Bullets | Table
_WIDEST = 120
_CHART = "max-width:100%;height:auto;background:white"
_TINTS = {"alert": "#d0342c33", "caution": "#e0a10026", "clear": "#2e8b5726"}
"""Translucent, so that they suit a light and a dark theme."""


def as_text(parts: Iterable[Part]) -> str:
    width = max(min(get_terminal_size((100, 24)).columns, _WIDEST), 40)
    pieces = [("\n" if isinstance(part, Heading | Table) else "") + _text(part, width) for part in parts]
    return "\n".join(pieces).strip()


def as_html(parts: Iterable[Part | Figure]) -> str:
    # The classes keep MathJax away from dollar signs in names.
    return f'<div class="tex2jax_ignore mathjax_ignore" style="max-width:60em">{"".join(map(_html, parts))}</div>'


def _line(text: str) -> str:
    return " ".join(plain(text).split())


def _wrapped(text: str, width: int, first: str = "") -> str:
    indents = {"initial_indent": first, "subsequent_indent": " " * len(first)}
    return fill(_line(text), width, break_on_hyphens=False, break_long_words=False, **indents)  # type: ignore[arg-type]


def _text(part: Part, width: int) -> str:
    if isinstance(part, Heading | Paragraph):
        return _wrapped(part.text, width)
    if isinstance(part, Bullets):
        return "\n".join(_wrapped(item.text, width, "  - ") for item in part.paragraphs())
    table = rich.table.Table(box=rich.box.SIMPLE_HEAD, show_edge=False, collapse_padding=True)
    for name, numeric in zip(part.columns, part.numeric(), strict=True):
        table.add_column(Text(_line(name)), justify="right" if numeric else "left", overflow="fold")
    for row in part.cells():
        table.add_row(*(Text(_line(f"{cell.text} {cell.detail}")) for cell in row))
    Console(file=(out := StringIO()), width=width - 1, color_system=None, force_jupyter=False).print(table)
    lines = [f" {line}".rstrip() for line in out.getvalue().replace("\u2500", "-").splitlines()]
    return "\n".join(filter(None, [_wrapped(part.title, width), *lines, _wrapped(part.note, width, "  ")]))


def _html(part: Part | Figure) -> str:
    def tag(name: str, text: str, style: str = "") -> str:
        return f'<{name} style="{style}">{escape(_line(text))}</{name}>'

    if isinstance(part, Figure):
        described = f'<svg role="img" aria-label="{escape(_line(part.alt))}" style="{_CHART}"'
        image = part.svg.replace("<svg", described, 1)
        return image + tag("p", part.caption, "font-size:smaller")
    if isinstance(part, Heading | Paragraph):
        return tag("h4" if isinstance(part, Heading) else "p", part.text)
    if isinstance(part, Bullets):
        return f"<ul>{''.join(tag('li', item.text) for item in part.paragraphs())}</ul>"
    styles = [f"padding:.2em .7em;text-align:{'right' if numeric else 'left'};" for numeric in part.numeric()]
    rows = [[tag("th", name, style) for name, style in zip(part.columns, styles, strict=True)]]
    rows += [
        [
            tag("td", f"{cell.text} {cell.detail}", f"{style}background:{_TINTS.get(cell.tone or '', 'none')}")
            for cell, style in zip(row, styles, strict=True)
        ]
        for row in part.cells()
    ]
    head, *body = (f"<tr>{''.join(row)}</tr>" for row in rows)
    table = f"<table><thead>{head}</thead><tbody>{''.join(body)}</tbody></table>"
    return tag("h4", part.title) + table + (tag("p", part.note, "font-size:smaller") if part.note else "")
