"""The path of a gap from the members alone to the system's final decision."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from fairpanel.document import charts
from fairpanel.document.blocks import Block, Cell, Details, Figure, Paragraph, Section
from fairpanel.phrases import listed
from fairpanel.report.exhibits import cells
from fairpanel.report.exhibits.tabulate import SYSTEM, concern, contrast, metric_title, most_pressing, pivot
from fairpanel.report.view import AuditView, grouped
from fairpanel.results.kinds import EMERGENCE
from fairpanel.results.records import AttributionStep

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
    for records in grouped(steps, lambda step: step["attribute"]).values():
        groups, rows = contrast(records, SYSTEM)
        rows["Step"] = lambda step: _STEPS[step["step"]]
        table = pivot(f"Steps by {groups}", records, rows, _step, "attribution", note)
        blocks.append(Details(table.title, [table]))
    return Section("Where the difference comes from", blocks)


def _step(step: AttributionStep) -> Cell:
    return cells.estimate(step["value"], step["low"], step["high"])


def _introduction(steps: Sequence[AttributionStep]) -> str:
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


@charts.in_two_widths
def _path_chart(on_phone: bool, view: AuditView, steps: Sequence[AttributionStep]) -> Figure:
    tests = [test for test in view.checks.of(EMERGENCE) if test.is_primary]
    contrasts = grouped(tests, lambda test: (test.subject.attribute, test.subject.group))
    paths = grouped(steps, lambda step: (step["attribute"], step["group"]))
    chosen = max(paths, key=lambda key: concern(contrasts.get(key, [])))
    tests_of = grouped(contrasts.get(chosen, []), lambda test: test.subject.decider)
    every = list(dict.fromkeys(step["system"] for step in paths[chosen]))
    systems = most_pressing(every, MOST_LINES, lambda name: tests_of.get(name, []))
    steps = [step for step in paths[chosen] if step["system"] in systems]
    stops = [name for key, name in _STOPS.items() if any(step["step"] == key for step in steps)] + [_LAST_STOP]
    panels = grouped(steps, metric_title)
    canvas, grid = charts.new_panels(on_phone, len(panels), 1.55, sharey=True)
    for axes, (title, records) in zip(grid, panels.items(), strict=True):
        tolerance = 100 * view.design.settings.tolerance_for(records[0]["metric"])
        axes.axhspan(-tolerance, tolerance, color=charts.SHADE, linewidth=0, label="Tolerance")
        axes.axhline(0, color=charts.GREY, linewidth=0.6)
        for name, path in grouped(records, lambda step: step["system"]).items():
            _draw_path(axes, path, stops, systems.index(name), len(systems))
        axes.set(title=title, xlim=(-0.4, len(stops) - 0.6))
        axes.set_xticks(range(len(stops)), stops)
        axes.locator_params(axis="y", nbins=5, steps=[1, 2, 5, 10])
    canvas.supylabel("Difference, in points", fontsize=8.5, color=charts.GREY)
    charts.add_legend(canvas)
    first = steps[0]
    subject = f"{first['group']} minus {first['reference']}, by {first['attribute']}"
    some = f" These are the {len(systems)} most pressing of {len(every)} systems." if len(systems) < len(every) else ""
    return charts.as_figure(
        canvas,
        f"The path of the difference ({subject}) from members alone to the final decision, with {view.confidence} "
        f"intervals. A line that moves away from zero shows the step at which the gap widened.{some}",
        f"Line chart of the difference ({subject}) at each step for {listed(systems)}. A table has the steps.",
    )


def _draw_path(axes: "Axes", path: Sequence[AttributionStep], stops: Sequence[str], index: int, lines: int) -> None:
    def place(step: AttributionStep) -> float:
        return stops.index(_STOPS.get(step["step"], _LAST_STOP)) + 0.12 * (index - (lines - 1) / 2)

    look = charts.series(index)
    if levels := [(place(step), 100 * step["level"]) for step in path if step["level"] is not None]:
        axes.plot(*zip(*levels, strict=True), label=charts.label(path[0]["system"], lines=2), **look)
    spans = [
        (place(step), 100 * step["level_low"], 100 * step["level_high"])
        for step in path
        if step["level_low"] is not None and step["level_high"] is not None
    ]
    if spans:
        places, lows, highs = zip(*spans, strict=True)
        axes.vlines(places, lows, highs, color=look["color"], linewidth=0.8, alpha=0.6)
