"""A forest plot: estimates with their intervals, one to a row."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import ceil
from typing import TYPE_CHECKING, Any

from fairpanel.document.blocks import Figure
from fairpanel.document.charts import (
    GREY,
    SHADE,
    add_legend,
    as_figure,
    in_two_widths,
    label,
    most_lines,
    new_panels,
    series,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_CLEARING = {"facecolor": "white", "linewidth": 0, "pad": 0.5}
"""Behind a name that lies in the plot, so that no line runs through it."""


@dataclass(frozen=True)
class ForestRow:
    """One row of a forest plot."""

    label: str
    value: float | None
    low: float | None = None
    high: float | None = None
    kind: str = ""
    """Estimates of one kind share a marker and an entry in the legend."""


@in_two_widths
def forest_plot(
    on_phone: bool,
    panels: Mapping[str, Sequence[ForestRow]],
    *,
    axis: str,
    caption: str,
    alt: str,
    line: float | None = 0.0,
    band: tuple[float, float] | Mapping[str, tuple[float, float]] | None = None,
    band_label: str = "",
    hollow: Sequence[str] = (),
    scale: float = 1.0,
) -> Figure:
    """Estimates with their intervals, in titled panels that share their rows and their scale.

    `band` shades a range, in every panel or by panel title. Kinds in `hollow` are drawn as grey rings, for
    baselines. `scale` multiplies every value, the line and the band: 100 gives percentage points.
    """
    estimates = [estimate for panel in panels.values() for estimate in panel]
    places = {name: place for place, name in enumerate(dict.fromkeys(each.label for each in estimates))}
    kinds = list(dict.fromkeys(each.kind for each in estimates))
    filled = [kind for kind in kinds if kind not in hollow]
    columns = 1 if on_phone else ceil(len(panels) / ceil(len(panels) / 3))
    names = [label(name, 46 if on_phone else 30 if columns > 2 else 40, lines=3) for name in places]
    step = (0.185 if on_phone else 0.05) + 0.135 * most_lines(names)
    canvas, grid = new_panels(on_phone, len(panels), 0.5 + step * len(places), sharex=True)
    for index, (axes, (title, panel)) in enumerate(zip(grid, panels.items(), strict=True)):
        if shaded := band.get(title) if isinstance(band, Mapping) else band:
            axes.axvspan(scale * shaded[0], scale * shaded[1], color=SHADE, linewidth=0, label=band_label)
        if line is not None:
            axes.axvline(scale * line, color=GREY, linewidth=0.6)
        for kind in kinds:
            look = {"color": GREY, "marker": "o", "mfc": "white"} if kind in hollow else series(filled.index(kind))
            _draw_estimates(axes, [each for each in panel if each.kind == kind], places, look, scale)
        axes.set_title(label(title, 60))
        axes.set_ylim(len(places) - 0.4, -0.9 if on_phone else -0.6)
        for place, name in enumerate(names if on_phone else ()):
            axes.text(0, place - 0.086 / step, name, transform=axes.get_yaxis_transform(), fontsize=8, bbox=_CLEARING)
        named = names if index % columns == 0 and not on_phone else []
        axes.set_yticks(range(len(named)), named)
        axes.tick_params(left=False, labelbottom=True)
        axes.locator_params(axis="x", nbins=5 if on_phone else (8, 5, 4)[columns - 1], steps=[1, 2, 2.5, 5, 10])
        axes.spines["left"].set_visible(False)
    canvas.supxlabel(axis, fontsize=8.5, color=GREY)
    add_legend(canvas)
    return as_figure(canvas, caption, alt)


def _draw_estimates(
    axes: Axes, estimates: Sequence[ForestRow], places: Mapping[str, int], look: Mapping[str, Any], scale: float
) -> None:
    for each in estimates:
        if each.value is None:
            where = axes.get_yaxis_transform()
            axes.text(0.98, places[each.label], "undefined", transform=where, ha="right", va="center", color=GREY)
    spans = [
        (places[e.label], scale * e.low, scale * e.high) for e in estimates if e.low is not None and e.high is not None
    ]
    if spans:
        heights, lows, highs = zip(*spans, strict=True)
        axes.hlines(heights, lows, highs, color=look["color"], linewidth=1.2)
    if dots := [(scale * each.value, places[each.label]) for each in estimates if each.value is not None]:
        axes.plot(*zip(*dots, strict=True), **{**look, "linestyle": "none"}, label=label(estimates[0].kind))
