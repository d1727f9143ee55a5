"""The house style for charts. Kinds differ in shape, so a chart reads without colour.

@in_two_widths
def accuracy_chart(on_phone: bool, ...) -> Figure:
    canvas, (axes,) = new_panels(on_phone, 1, height=2.0)
    axes.plot(x, y, label=label(name), **series(0))
    return as_figure(canvas, caption="...", alt="...")
"""

from __future__ import annotations

import io
import re
import warnings
from collections.abc import Callable, Iterable
from dataclasses import replace
from math import ceil
from textwrap import fill
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec
from unicodedata import east_asian_width

from fairpanel.document.blocks import Figure
from fairpanel.document.formats import shortened
from fairpanel.workspace.terminal import plain

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure as Canvas
    from matplotlib.text import Text

INK, GREY, RULE, SHADE = "#1b2533", "#5b6777", "#d5dae1", "#e9eef4"
COLOURS = ("#1f4e8c", "#b4530a", "#14796b", "#7b3f98", "#a61e3c", GREY)
WIDTH = 7.2
"""In inches: the width of the text in the PDF."""
PHONE_WIDTH = 3.6
P = ParamSpec("P")

_MARKERS = "sD^voPX"
_DASHES = ("-", "--", "-.", ":")
# Text stays text in the SVG. It is laid out in matplotlib's own font, which is wider than any of these.
_FONTS = "'Source Sans Pro', 'Segoe UI', 'Helvetica Neue', Arial, 'DejaVu Sans', sans-serif"
_STYLE: dict[Any, Any] = {
    "font.family": "DejaVu Sans",
    "font.size": 8.5,
    "text.color": INK,
    "text.parse_math": False,
    "axes.edgecolor": GREY,
    "axes.linewidth": 0.6,
    "axes.labelcolor": GREY,
    "figure.labelsize": 8.5,
    "axes.titlesize": 8.5,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.titley": 1.0,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": RULE,
    "grid.linewidth": 0.5,
    "xtick.color": GREY,
    "ytick.color": GREY,
    "ytick.labelcolor": INK,
    "xtick.labelsize": 8,
    "xtick.major.size": 2.5,
    "ytick.major.size": 2.5,
    "lines.linewidth": 1.4,
    "lines.markersize": 4.5,
    "legend.frameon": False,
    "legend.handletextpad": 0.5,
    "legend.columnspacing": 1.0,
    "svg.fonttype": "none",
    "svg.hashsalt": "fairpanel",
}


def in_two_widths(draw: Callable[Concatenate[bool, P], Figure]) -> Callable[P, Figure]:
    """Draws a chart, and then again for a phone, whatever the user's matplotlibrc says. `draw` is first told which."""

    def both(*arguments: P.args, **options: P.kwargs) -> Figure:
        import matplotlib.style

        style = {**_STYLE, "axes.prop_cycle": f"cycler(color={list(COLOURS)})"}
        with matplotlib.style.context(["default", style]), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
            wide, narrow = (draw(on_phone, *arguments, **options) for on_phone in (False, True))
        return replace(wide, narrow=narrow.svg)

    return both


def new_chart(
    on_phone: bool, height: float, columns: int = 1, rows: int = 1, **sharing: Any
) -> tuple[Canvas, list[Axes]]:
    """A canvas as wide as the text, and its axes row by row. The height is in inches."""
    from matplotlib.figure import Figure as Canvas
    from matplotlib.layout_engine import ConstrainedLayoutEngine

    size = PHONE_WIDTH if on_phone else WIDTH, height
    canvas = Canvas(figsize=size, layout=ConstrainedLayoutEngine(wspace=0.06, hspace=0.06))
    return canvas, list(canvas.subplots(rows, columns, squeeze=False, **sharing).flat)


def new_panels(on_phone: bool, count: int, height: float, **sharing: Any) -> tuple[Canvas, list[Axes]]:
    """`count` axes, at most three abreast or on a phone one, each row `height` inches high."""
    rows = count if on_phone else ceil(count / 3)
    canvas, grid = new_chart(on_phone, (0.8 if on_phone else 0.6) + rows * height, ceil(count / rows), rows, **sharing)
    for unused in grid[count:]:
        unused.remove()
    return canvas, grid[:count]


def label(text: object, most: int = 40, lines: int = 1) -> str:
    """A name from data, in up to `lines` lines of `most` ordinary letters. A legend skips one that starts with _."""
    whole = " ".join(plain(text).split())
    names = (_in_lines(shortened(whole, length), most) for length in range(most * lines, 2, -1))
    name = next(name for name in names if name.count("\n") < lines)
    return f" {name}" if name.startswith("_") else name


def most_lines(labels: Iterable[str]) -> int:
    return 1 + max((name.count("\n") for name in labels), default=0)


def _in_lines(text: str, most: int) -> str:
    """Broken after a space or a joining mark, and inside a word only if that is wider than a line."""
    lines = [""]
    for word in re.split("(?<=[ /_-])", text):
        for piece in [word] if _width(word) <= most else word:
            if _width(lines[-1] + piece.rstrip()) > most:
                lines.append("")
            lines[-1] += piece
    return "\n".join(map(str.strip, lines))


def _width(text: str) -> float:
    """In ordinary letters."""
    return sum(
        1.8 if letter in "MWmw@%\u2026" or east_asian_width(letter) in "WF" else 1.25 if letter.isupper() else 0.95
        for letter in text
    )


def series(index: int) -> dict[str, Any]:
    """Colour, marker and dashes for one line of several."""
    return {
        "color": COLOURS[index % len(COLOURS)],
        "marker": _MARKERS[index % len(_MARKERS)],
        "linestyle": _DASHES[index % len(_DASHES)],
    }


def as_figure(canvas: Canvas, caption: str, alt: str) -> Figure:
    out = io.StringIO()
    _fix_layout(canvas)
    canvas.savefig(out, format="svg", metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"]))
    svg = out.getvalue()
    return Figure(plain(svg[svg.index("<svg") :]).replace("'DejaVu Sans'", _FONTS), caption, alt)


def add_legend(canvas: Canvas) -> None:
    """One legend above all panels, with each label once."""
    entries = {
        name: handle for axes in canvas.axes for handle, name in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    if entries:
        widest = max(_width(line) for name in entries for line in name.split("\n"))
        columns = max(1, int(100 * canvas.get_figwidth() / WIDTH / (widest + 6.5)))
        canvas.legend(list(entries.values()), list(entries), loc="outside upper right", ncols=columns)
        _add_lines(canvas, ceil(len(entries) / columns) * most_lines(entries) - 1)


def _fix_layout(canvas: Canvas) -> None:
    """The layout solver's last digits vary from run to run, and would reach the SVG's ids. Rounding stops that."""
    if engine := canvas.get_layout_engine():
        titles = [axes.get_title("left") for axes in canvas.axes]
        stubs = [axes.set_title(title[:1]) for axes, title in zip(canvas.axes, titles, strict=True)]
        engine.execute(canvas)  # A whole title that is too wide would squeeze its own axes.
        breaks = max(map(_wrap, stubs, titles, (axes.bbox.width for axes in canvas.axes)))
        breaks *= len({round(axes.bbox.y0) for axes in canvas.axes})
        breaks += sum(_wrap(text, text.get_text(), 0.96 * canvas.bbox.width) for text in canvas.texts)
        if breaks:
            _add_lines(canvas, breaks)
            engine.execute(canvas)
        canvas.set_layout_engine(None)
    for axes in canvas.axes:
        left, bottom, width, height = (round(edge, 5) for edge in axes.get_position(original=True).bounds)
        axes.set_position((left, bottom, width, height))


def _wrap(text: Text, whole: str, room: float) -> int:
    """Set the text, in as many lines as its room needs. Returns how many breaks it has."""
    for length in range(len(whole), 0, -1):
        text.set_text(fill(whole, length))
        if text.get_window_extent().width <= room:
            break
    return text.get_text().count("\n")


def _add_lines(canvas: Canvas, lines: int) -> None:
    """So that more lines of text take no height from the axes."""
    canvas.set_figheight(canvas.get_figheight() + 0.15 * lines)
