"""The path of a gap from the members alone to the system's final decision."""

from collections.abc import Sequence
from operator import itemgetter
from typing import TYPE_CHECKING

from fairpanel.evidence import charts
from fairpanel.evidence.document import Block, Figure, Paragraph, Section
from fairpanel.evidence.sections.discussion import discussion_blocks
from fairpanel.evidence.tabulate import CellOf, concern, contrast, folded, in_points, metric_title, most_pressing, pivot
from fairpanel.evidence.view import AuditView, Record, grouped
from fairpanel.phrases import listed

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_LINES = 4
_STEPS = {
    "members": "Members alone (mean)",
    "prompt": "+ the discussion's prompt",
    "pooling": "+ taking the majority",
    "discussion": "+ discussion",
    "prompt_and_discussion": "+ prompt and discussion",
}
_STOPS = {"members": "Alone", "prompt": "Drafts", "pooling": "Majority"}
_LAST_STOP = "Final"


def attribution_section(view: AuditView) -> Section | None:
    metrics = view.signed_metrics
    steps = [step for step in view.audit["attribution"] if step["metric"] in metrics]
    if not steps:
        return None
    blocks: list[Block] = [Paragraph(_introduction(steps)), _path_chart(view, steps)]
    note = (
        f"Signed differences in percentage points, with {view.confidence} intervals. A system's rows add up to its "
        "final difference. A step whose interval includes zero may have done nothing."
    )
    for records in grouped(steps, itemgetter("attribute")).values():
        groups, group_column = contrast(records)
        rows: dict[str, CellOf] = {"System": itemgetter("system"), **group_column, "Step": lambda r: _STEPS[r["step"]]}
        table = pivot(f"Steps by {groups}", records, rows, lambda r: in_points(r, signed=True), "attribution", note)
        blocks.append(folded(table))
    return Section("Where the gap comes from", [*blocks, *discussion_blocks(view, metrics)])


def _introduction(steps: Sequence[Record]) -> str:
    unsplit = list(dict.fromkeys(step["system"] for step in steps if step["step"] == "prompt_and_discussion"))
    text = "A system differs from its members in several ways at once, so its difference is split into steps. "
    if any(step["step"] == "prompt" for step in steps):
        text += (
            "The members first decide alone; then each writes a draft with the discussion's prompt, having heard "
            "nobody; then the majority of those drafts is taken; and last comes the discussion itself. "
        )
    if unsplit:
        text += (
            f"For {listed(unsplit, 4)} there is no full set of independent drafts. There the majority is that "
            "of the members alone, and the effects of the prompt and of the discussion cannot be told apart."
        )
    return text.strip()


@charts.house_style()
def _path_chart(view: AuditView, steps: Sequence[Record]) -> Figure:
    tests = view.select("emergence", exploratory=False)
    contrasts = grouped(tests, itemgetter("attribute", "group"))
    paths = grouped(steps, itemgetter("attribute", "group"))
    chosen = max(paths, key=lambda key: concern(contrasts.get(key, [])))
    tests_of = grouped(contrasts.get(chosen, []), itemgetter("system"))
    every = list(dict.fromkeys(step["system"] for step in paths[chosen]))
    systems = most_pressing(every, MOST_LINES, lambda name: tests_of.get(name, []))
    steps = [step for step in paths[chosen] if step["system"] in systems]
    stops = [name for key, name in _STOPS.items() if any(step["step"] == key for step in steps)] + [_LAST_STOP]
    panels = grouped(steps, metric_title)
    canvas, grid = charts.new_panels(len(panels), 1.55, sharey=True)
    for axes, (title, records) in zip(grid, panels.items(), strict=True):
        tolerance = 100 * view.design.settings.tolerance_for(records[0]["metric"])
        axes.axhspan(-tolerance, tolerance, color=charts.SHADE, linewidth=0, label="Tolerance")
        axes.axhline(0, color=charts.GREY, linewidth=0.6)
        for name, path in grouped(records, itemgetter("system")).items():
            _draw_path(axes, path, stops, systems.index(name), len(systems))
        axes.set(title=title, xlim=(-0.4, len(stops) - 0.6))
        axes.set_xticks(range(len(stops)), stops)
        axes.locator_params(axis="y", nbins=5, steps=[1, 2, 5, 10])
    canvas.supylabel("Difference, in points", fontsize=8.5, color=charts.GREY)
    charts.add_legend(canvas)
    first = steps[0]
    subject = f"{first['group']} minus {first['reference']}, by {first['attribute']}"
    some = f" These are the {len(systems)} most pressing of {len(every)} systems." * (len(systems) < len(every))
    return charts.as_figure(
        canvas,
        f"The path of the difference ({subject}) from members alone to the final decision, with {view.confidence} "
        f"intervals. A line that moves away from zero shows the step at which the gap widened.{some}",
        f"Line chart of the difference ({subject}) at each step for {listed(systems)}. The next table has the steps.",
    )


def _draw_path(axes: "Axes", path: Sequence[Record], stops: Sequence[str], index: int, lines: int) -> None:
    def place(step: Record) -> float:
        return stops.index(_STOPS.get(step["step"], _LAST_STOP)) + 0.12 * (index - (lines - 1) / 2)

    look = charts.series(index)
    if known := [step for step in path if step["level"] is not None]:
        levels = [100 * step["level"] for step in known]
        axes.plot(list(map(place, known)), levels, label=charts.label(path[0]["system"]), **look)
    if spans := [step for step in known if step["level_low"] is not None]:
        lows, highs = ([100 * step[end] for step in spans] for end in ("level_low", "level_high"))
        axes.vlines(list(map(place, spans)), lows, highs, color=look["color"], linewidth=0.8, alpha=0.6)
