"""The plot of alternatives: each one's widest gap against its accuracy and its calls."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from fairpanel.document.blocks import Figure
from fairpanel.document.charts import COLOURS, GREY, INK, SHADE, add_legend, as_figure, in_two_widths, new_panels
from fairpanel.results.records import Alternative

KINDS = {"sub_panel": "sub-panel", "rule": "other rule", "member": "member", "vote": "vote", "system": "system"}
_LOOKS = {
    "sub_panel": (GREY, "."),
    "rule": (GREY, "v"),
    "member": (COLOURS[2], "o"),
    "vote": (COLOURS[1], "D"),
    "system": (COLOURS[0], "s"),
}
_RING = {"color": INK, "mfc": "none", "markersize": 9, "markeredgewidth": 0.7}
_HEIGHT = 2.8
_MOST_NUMBERED = 20
_ANGLES = np.radians([45, -45, 90, -90, 135, -135, 0, 180])
_OFFSETS = np.concatenate([radius * np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)]) for radius in (14, 23, 32)])

Place = tuple[float, float]


class _Height(NamedTuple):
    """What one panel's vertical axis shows."""

    title: str
    value: Callable[[Alternative], float | None]
    scale: int


_ACCURACY = _Height("Accuracy (%)", lambda record: record["accuracy"], 100)
_FAVOURABLE = _Height("Favourable rate (%)", lambda record: record["favourable_rate"], 100)
_CALLS = _Height("Calls a case", lambda record: record["calls_per_case"], 1)


def has_accuracy(records: Sequence[Alternative]) -> bool:
    return any(record["accuracy"] is not None for record in records)


def has_calls(records: Sequence[Alternative]) -> bool:
    return any(record["calls_per_case"] is not None for record in records)


def alternatives_chart(records: Sequence[Alternative], numbered: Sequence[Alternative]) -> Figure | None:
    """Those that are not ranked are left out."""
    quality = _ACCURACY if has_accuracy(records) else _FAVOURABLE
    drawn = [record for record in records if not record["note"] and quality.value(record) is not None]
    return _draw(drawn, numbered, quality) if drawn else None


@in_two_widths
def _draw(on_phone: bool, drawn: Sequence[Alternative], numbered: Sequence[Alternative], quality: _Height) -> Figure:
    heights = [quality, _CALLS] if has_calls(drawn) else [quality]
    canvas, panels = new_panels(on_phone, len(heights), _HEIGHT, sharex=True)
    for axes, height in zip(panels, heights, strict=True):
        places = _places(drawn, height)
        axes.axvspan(0, 1, color=SHADE, linewidth=0, label="under the tolerance")
        for kind, (colour, marker) in _LOOKS.items():
            _scatter(axes, places, [r for r in drawn if r["kind"] == kind], marker, label=KINDS[kind], color=colour)
        _scatter(axes, places, [record for record in drawn if record["unbeaten"]], "o", label="unbeaten", **_RING)
        axes.set_title(height.title)
        axes.set_xlim(left=0)
        axes.margins(y=0.12)
        size = 72 * np.array([canvas.get_figwidth() / (1 if on_phone else len(panels)) - 0.4, _HEIGHT - 0.5])
        _number(axes, size, [places.get(record["alternative"]) for record in numbered[:_MOST_NUMBERED]])
    canvas.supxlabel("Widest primary gap, as a multiple of its tolerance", fontsize=8.5, color=GREY)
    add_legend(canvas)
    caption = "Further left is a narrower gap. Numbers are rows of the next table."
    if quality is _ACCURACY:
        caption += " Leaving hard cases undecided raises accuracy, so read the share decided there as well."
    return as_figure(canvas, caption, f"A scatter plot of {len(drawn)} alternatives. The tables hold its values.")


def _places(records: Sequence[Alternative], height: _Height) -> dict[str, Place]:
    places = {}
    for record in records:
        across, up = record["gap_over_tolerance"], height.value(record)
        if across is not None and up is not None:
            places[record["alternative"]] = (across, height.scale * up)
    return places


def _scatter(axes: Any, places: Mapping[str, Place], records: Sequence[Alternative], marker: str, **look: Any) -> None:
    if dots := [places[record["alternative"]] for record in records if record["alternative"] in places]:
        axes.plot(*zip(*dots, strict=True), marker, **look)


def _number(axes: Any, size: np.ndarray, places: Sequence[Place | None]) -> None:
    """Each number takes the nearest free spot around its dot. `size` is about that of the axes, in points."""
    low, high = np.array([axes.get_xlim(), axes.get_ylim()]).T
    dots = {number: (place - low) / (high - low) * size for number, place in enumerate(places, 1) if place}
    taken = list(dots.values())
    for number, dot in dots.items():
        spots = dot + _OFFSETS
        room = np.linalg.norm(spots[:, None] - np.array(taken), axis=2).min(axis=1).clip(max=11)
        best = (room * ((spots > 4) & (spots < size - 4)).all(axis=1)).argmax()
        taken.append(spots[best])
        axes.annotate(
            str(number),
            places[number - 1],
            xytext=_OFFSETS[best],
            textcoords="offset points",
            fontsize=7.5,
            ha="center",
            va="center",
            bbox={"pad": 0.5, "facecolor": "none", "edgecolor": "none"},
            arrowprops={"arrowstyle": "-", "linewidth": 0.4, "color": GREY, "shrinkA": 0, "shrinkB": 2},
        )
