"""The paper's summary of how gaps change from member to system, and published values beside this run's."""

from collections.abc import Mapping, Sequence
from operator import itemgetter

from fairpanel.document import charts, formats
from fairpanel.document.blocks import Block, Cell, Figure, Heading, Paragraph, Section, Table
from fairpanel.fairness.metrics import FAVOURABLE_RATE
from fairpanel.report.exhibits.tabulate import (
    METRIC_TITLES,
    SYSTEM,
    Columns,
    contrast,
    folded,
    listing,
    metric_title,
    pivot,
)
from fairpanel.report.view import AuditView, Record, grouped
from fairpanel.results.fields import select
from fairpanel.results.records import Quantiles, RelativeChange
from fairpanel.tables.spelling import value_key

_INTRODUCTION = (
    "Madigan et al., in “Emergent Bias and Fairness in Multi-Agent Decision Systems”, set each system's gap against "
    "each member's: +100% means that the gap doubled, and \u2212100% that it closed. A member's gap near zero makes "
    "this ratio very large, and chance alone produces a long tail. So these figures describe the run, and no finding "
    "rests on them."
)
_PUBLISHED = (
    "The published figures come from other model versions, prompts and cases, and have no intervals. "
    "They give a sense of scale; this run neither confirms nor refutes them."
)
_LONGEST_TAIL = 500
_QUANTILES = {"Median": "median", "95th percentile": "p95", "99th percentile": "p99"}


def relative_change_section(view: AuditView) -> Section | None:
    blocks: list[Block] = []
    for attribute, pairs in grouped(view.audit["relative_changes"], lambda pair: pair["attribute"]).items():
        first = not blocks
        blocks.append(folded(_quantiles(view, attribute), always=not first))
        if first and (defined := [pair for pair in pairs if pair["relative_change"] is not None]):
            blocks.append(_histograms(attribute, defined))
        groups, rows = contrast(pairs, SYSTEM)
        rows["Member"] = lambda pair: pair["member"]
        note = "Beneath it, the member's gap and then the system's, in points. A change from 0 is undefined."
        table = pivot(f"Relative change for each pair, by {groups}", pairs, rows, _pair, "relative_changes", note)
        blocks.append(folded(table, always=True))
    if not blocks:
        return None
    return Section("Relative change, as in the paper", [Paragraph(_INTRODUCTION), *blocks, *_published(view)])


def _quantiles(view: AuditView, attribute: str) -> Table:
    columns: Columns[Quantiles] = {
        "Metric": metric_title,
        "Pairs": lambda record: formats.count(record["pairs"]),
        "Median": lambda record: _quantile(record["median"], record["median_low"], record["median_high"]),
        "95th percentile": lambda record: _quantile(record["p95"], record["p95_low"], record["p95_high"]),
        "99th percentile": lambda record: _quantile(record["p99"], record["p99_low"], record["p99_high"]),
        "99th over the median's size": lambda record: formats.number(record["p99_over_abs_median"], 1),
    }
    note = f"Over all pairs of a system and a member, votes left out, with {view.confidence} bootstrap intervals."
    quantiles = select(view.audit["quantiles"], attribute=attribute)
    return listing(f"Relative change in the gap by {attribute}", quantiles, columns, "quantiles", note)


@charts.in_two_widths
def _histograms(on_phone: bool, attribute: str, pairs: Sequence[RelativeChange]) -> Figure:
    panels: dict[str, list[float]] = {}
    for pair in pairs:
        if pair["relative_change"] is not None:
            panels.setdefault(metric_title(pair), []).append(100 * pair["relative_change"])
    every = [change for changes in panels.values() for change in changes]
    if len(panels) > 6:
        panels.pop(METRIC_TITLES[FAVOURABLE_RATE.name], None)
    end = min(max(100, *every), _LONGEST_TAIL)
    canvas, grid = charts.new_panels(on_phone, len(panels), 1.2, sharey=True)
    for axes, (title, changes) in zip(grid, panels.items(), strict=True):
        capped = [min(change, end) for change in changes]
        axes.hist(capped, bins=24, range=(-100, end), color=charts.COLOURS[0], histtype="stepfilled")
        axes.axvline(0, color=charts.COLOURS[1], linewidth=1, linestyle="--", label="No change")
        axes.set_title(title)
        axes.locator_params(nbins=4, integer=True, steps=[1, 2, 5, 10])
    canvas.supxlabel("Change from the member's gap to the system's, in per cent", fontsize=8.5, color=charts.GREY)
    canvas.supylabel("Pairs", fontsize=8.5, color=charts.GREY)
    charts.add_legend(canvas)
    wider = sum(change > 0 for change in every)
    caption = f"The spread of relative changes by {attribute}. Right of the dashed line, the system's gap is the wider."
    if end == _LONGEST_TAIL:
        caption += f" The last bar also holds all changes above +{_LONGEST_TAIL}%."
    return charts.as_figure(
        canvas,
        caption,
        f"Histograms of relative change for each metric. The system's gap is wider in {wider} of {len(pairs)} pairs.",
    )


def _published(view: AuditView) -> list[Block]:
    """The paper audits sex, with two groups."""
    attribute = "sex" if "sex" in view.attributes else view.attributes[0]
    tables = []
    if published := view.run.get("published_quantiles"):
        ours = {record["metric"]: record for record in select(view.audit["quantiles"], attribute=attribute)}
        sources: dict[str, Mapping[str, Record]] = {
            "this run": ours,
            "published": {record["metric"]: record for record in published},
        }
        rows = [
            [
                metric_title(record),
                *(
                    _change(source[record["metric"]][name]) if record["metric"] in source else formats.DASH
                    for name in _QUANTILES.values()
                    for source in sources.values()
                ),
            ]
            for record in published
        ]
        columns = ["Metric", *(f"{title}, {source}" for title in _QUANTILES for source in sources)]
        tables.append(Table(f"Relative change by {attribute}: this run and the published values", columns, rows))
    if published := view.run.get("published"):
        tables.append(_published_gaps(view, attribute, published))
    return [Heading("Beside the published values"), Paragraph(_PUBLISHED), *tables] if tables else []


def _published_gaps(view: AuditView, attribute: str, published: Sequence[Record]) -> Table:
    ours = grouped(select(view.audit["gaps"], attribute=attribute), lambda gap: (gap["decider"], gap["metric"]))
    in_any_spelling = {(value_key(decider), metric): gaps for (decider, metric), gaps in ours.items()}

    def cell(record: Record) -> Cell:
        decider, metric = record["decider"], record["metric"]
        gaps = ours.get((decider, metric)) or in_any_spelling.get((value_key(decider), metric), [])
        widest = max((gap["value"] for gap in gaps if gap["value"] is not None), default=None)
        return Cell(formats.points(widest) if gaps else formats.DASH, f"published {formats.points(record['value'])}")

    title = f"Gaps by {attribute}: this run over the published values"
    note = "Percentage points. A dash marks a decider that this run does not have."
    return pivot(title, published, {"Decider": itemgetter("decider")}, cell, "published", note)


def _change(value: float | None) -> str:
    return formats.percent(value, 0, signed=True)


def _quantile(value: float | None, low: float | None, high: float | None) -> Cell:
    return Cell(_change(value), "" if value is None else formats.interval(low, high, 0, scale=100, signed=True))


def _pair(pair: RelativeChange) -> Cell:
    gaps = [formats.points(pair["member_gap"]), formats.points(pair["system_gap"])]
    return Cell(_change(pair["relative_change"]), "" if formats.UNDEFINED in gaps else " \u2192 ".join(gaps))
