"""A system's agents as boxes, from those that heard no one down to the last, with an arrow for each that was heard."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from fairpanel.document.blocks import Figure
from fairpanel.document.charts import COLOURS, GREY, INK, SHADE, WIDTH, as_figure, in_two_widths, label, new_chart

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_AGENTS = 24
_ABREAST = 4
_BOX_WIDTH, _BOX_HEIGHT, _ROW_HEIGHT = 1.56, 0.7, 1.04
"""In inches, as is the whole drawing."""
_MARKED = COLOURS[1]

Point = tuple[float, float]
Heard = Mapping[str, Mapping[str, float]]
"""For each agent, whom it heard and in what share of its cases."""


class Node(NamedTuple):
    figure: str
    detail: str = ""
    is_marked: bool = False


def in_layers(heard: Heard, last: str | None = None) -> list[list[str]]:
    """Each agent lies below those that it heard, except where they also heard it."""

    def sources(agent: str) -> set[str]:
        found, waiting = {agent}, [agent]
        while waiting:
            new = heard[waiting.pop()].keys() - found
            found |= new
            waiting += new
        return found

    depths: dict[str, int] = {}
    for agent in sorted(heard, key=lambda name: (name == last, len(sources(name)), name)):
        above = depths.values() if agent == last else [depths[name] for name in heard[agent] if name in depths]
        depths[agent] = max(above, default=-1) + 1
    return [[agent for agent in depths if depths[agent] == depth] for depth in sorted(set(depths.values()))]


@in_two_widths
def agent_graph(
    on_phone: bool, layers: list[list[str]], nodes: Mapping[str, Node], heard: Heard, caption: str, alt: str
) -> Figure:
    abreast = 1 if on_phone else _ABREAST
    rows = [layer[start : start + abreast] for layer in layers for start in range(0, len(layer), abreast)]
    height = _ROW_HEIGHT * (len(rows) - 1) + _BOX_HEIGHT + 0.1
    canvas, (axes,) = new_chart(on_phone, height)
    canvas.set_layout_engine(None)
    axes.set(position=(0, 0, 1, 1), xlim=(-canvas.get_figwidth() / 2, canvas.get_figwidth() / 2), ylim=(0, height))
    axes.set_axis_off()
    places = _places(rows, heard, height)
    for agent, speakers in heard.items():
        for speaker, share in speakers.items():
            others = [place for name, place in places.items() if name not in (agent, speaker)]
            _arrow(axes, places[speaker], places[agent], others, is_usual=share > 0.5)
    for agent, place in places.items():
        _box(axes, place, agent, nodes[agent])
    return as_figure(canvas, caption, alt)


def _places(rows: Sequence[list[str]], heard: Heard, height: float) -> dict[str, Point]:
    """A row is centred under those that it heard, as far as there is room."""
    places: dict[str, Point] = {}
    step = WIDTH / _ABREAST

    def pull(agent: str) -> float:
        above = [places[name][0] for name in heard[agent] if name in places]
        return sum(above) / max(len(above), 1)

    for number, row in enumerate(rows):
        room = step * (_ABREAST - len(row)) / 2
        middle = min(max(sum(map(pull, row)) / len(row), -room), room)
        y = height - 0.05 - _BOX_HEIGHT / 2 - number * _ROW_HEIGHT
        for seat, agent in enumerate(sorted(row, key=pull)):
            places[agent] = middle + step * (seat - (len(row) - 1) / 2), y
    return places


def _box(axes: Axes, place: Point, name: str, node: Node) -> None:
    from matplotlib.patches import FancyBboxPatch

    x, y = place
    edge: dict[str, Any] = {"edgecolor": _MARKED if node.is_marked else GREY, "lw": 1.8 if node.is_marked else 0.6}
    corner = x - _BOX_WIDTH / 2, y - _BOX_HEIGHT / 2
    style = "round,pad=0,rounding_size=0.05"
    axes.add_patch(FancyBboxPatch(corner, _BOX_WIDTH, _BOX_HEIGHT, boxstyle=style, facecolor=SHADE, zorder=2, **edge))
    colour = _MARKED if node.is_marked else INK
    axes.text(x, y + 0.16, label(name, 18, lines=2), ha="center", va="center", fontweight="bold")
    axes.text(x, y - 0.08, node.figure, ha="center", va="center", color=colour)
    axes.text(x, y - 0.24, node.detail, ha="center", va="center", color=GREY, fontsize=7.5)


def _arrow(axes: Axes, start: Point, end: Point, others: Sequence[Point], *, is_usual: bool) -> None:
    """One that would pass behind a box, or that goes back up, curves around the side."""
    from matplotlib.patches import FancyArrowPatch

    (x0, y0), (x1, y1) = start, end
    tail, head, bend = (x0, y0 - _BOX_HEIGHT / 2), (x1 + (x0 - x1) / 6, y1 + _BOX_HEIGHT / 2), 0.0
    if y1 >= y0 or any(_is_in_the_way(tail, head, other) for other in others):
        between = [x for x, y in others if min(y0, y1) < y < max(y0, y1)]
        side = -1 if y1 >= y0 or (between and x0 < min(between)) else 1
        tail, head = (x0 + side * _BOX_WIDTH / 2, y0), (x1 + side * _BOX_WIDTH / 2, y1)
        length, room = math.dist(tail, head), axes.get_xlim()[1] - max(side * tail[0], side * head[0])
        bend = min(0.45, 2 * room / (length + 1)) * side * (1 if y1 >= y0 else -1)  # It must stay on the canvas.
    look: dict[str, Any] = {"color": GREY, "linewidth": 0.9, "linestyle": "-" if is_usual else (0, (3, 2)), "zorder": 1}
    curve = f"arc3,rad={bend}"
    axes.add_patch(FancyArrowPatch(tail, head, arrowstyle="-|>", mutation_scale=9, connectionstyle=curve, **look))


def _is_in_the_way(tail: Point, head: Point, box: Point) -> bool:
    along = [(tail[0] + (head[0] - tail[0]) * n / 20, tail[1] + (head[1] - tail[1]) * n / 20) for n in range(21)]
    return any(abs(x - box[0]) < _BOX_WIDTH / 2 and abs(y - box[1]) < _BOX_HEIGHT / 2 for x, y in along)
