"""Forest plots of signed differences: each panel's systems over its members, or else all deciders."""

from collections.abc import Sequence
from operator import attrgetter
from typing import NamedTuple

from fairpanel.document import formats
from fairpanel.document.blocks import Block, Details, Figure
from fairpanel.document.forest import ForestRow, forest_plot
from fairpanel.names import DeciderName
from fairpanel.phrases import counted, listed
from fairpanel.report.tabulate import METRIC_TITLES, concern, metric_title, most_pressing
from fairpanel.report.view import AuditView, Record, grouped
from fairpanel.results.fields import select
from fairpanel.results.records import Emergence, Gap

USUAL_FIGURES = 6
MOST_FIGURES = 24
MOST_OPEN_FIGURES = 2
MOST_ROWS = 20
MOST_PLOTTED = 12
RAW_MARK, ADJUSTED_MARK = "Raw", "Adjusted"
_READING = " A gap is emergent only if the system lies clearly further from zero than every member."
_KINDS = {"member": "Member alone", "vote": "Plain vote", "system": "System", "other": "Decider"}


class _Plot(NamedTuple):
    subject: str
    gaps: list[Gap]
    evidence: Sequence[Gap | Emergence]
    """What decides how pressing the plot is."""
    remark: str


def panel_forests(view: AuditView) -> list[Block]:
    """Every panel gets a plot of the group that gives most concern. Other attributes follow while there is room."""
    panels = grouped(view.design.systems, lambda name: view.design.systems[name].members)
    plots = []
    for attribute in view.attributes:
        gaps = _signed(view, attribute)
        emergence = select(view.audit["emergence"], attribute=attribute, exploratory=False)
        for members, systems in panels.items():
            panel = listed(list(dict.fromkeys(f"“{DeciderName.parse(name).system}”" for name in systems)), 4)
            tests = grouped((test for test in emergence if test["system"] in systems), lambda test: test["group"])
            if tests:
                group = max(tests, key=lambda name: concern(tests[name]))
                names = [*sorted(systems, key=lambda name: view.design.systems[name].is_vote), *members]
                rows = [gap for gap in gaps if gap["group"] == group and gap["decider"] in names]
                plots.append(
                    _Plot(panel, sorted(rows, key=lambda gap: names.index(gap["decider"])), tests[group], _READING)
                )
    worst = [
        max(own, key=lambda plot: concern(plot.evidence)) for own in grouped(plots, attrgetter("subject")).values()
    ]
    others = [plot for plot in plots if plot not in worst]
    kept = worst + most_pressing(others, max(0, USUAL_FIGURES - len(worst)), attrgetter("evidence"))
    return _figures(view, [plot for plot in plots if plot in kept])


def gap_forests(view: AuditView) -> list[Block]:
    """For deciders that belong to no panel, and so are in no other plot."""
    plots = []
    for attribute in view.attributes:
        gaps = [gap for gap in _signed(view, attribute) if view.deciders[gap["decider"]]["role"] == "other"]
        lines = list(grouped(gaps, lambda gap: (gap["decider"], gap["group"])).values())
        if rows := [gap for line in most_pressing(lines, MOST_ROWS, lambda line: line) for gap in line]:
            cut = f" These are the {MOST_ROWS} most pressing of {len(lines):,} rows." if len(lines) > MOST_ROWS else ""
            plots.append(_Plot("", rows, rows, cut))
    return _figures(view, plots)


def _signed(view: AuditView, attribute: str) -> list[Gap]:
    metrics = view.signed_metrics
    return [gap for gap in select(view.audit["gaps"], attribute=attribute) if gap["metric"] in metrics]


def _figures(view: AuditView, plots: Sequence[_Plot]) -> list[Block]:
    kept = most_pressing(plots, MOST_FIGURES, attrgetter("evidence"))
    opened = most_pressing(kept, MOST_OPEN_FIGURES, attrgetter("evidence"))
    blocks: list[Block] = [_forest(view, plot) for plot in opened]
    if rest := [_forest(view, plot) for plot in kept if plot not in opened]:
        blocks.append(Details(counted(len(rest), "more forest plot"), rest))
    return blocks


def _forest(view: AuditView, plot: _Plot) -> Figure:
    first = plot.gaps[0]
    one_group = all(gap["group"] == first["group"] for gap in plot.gaps)
    one_decider = all(gap["decider"] == first["decider"] for gap in plot.gaps)

    def estimate(gap: Gap) -> ForestRow:
        name = gap["group"] if one_decider else gap["decider"] if one_group else f"{gap['decider']}: {gap['group']}"
        kind = first["decider"] if one_decider else _KINDS[view.deciders[gap["decider"]]["role"]]
        return ForestRow(name, gap["difference"], gap["difference_low"], gap["difference_high"], kind)

    by_metric = grouped(plot.gaps, metric_title)
    tolerances = {METRIC_TITLES[gap["metric"]]: (-gap["tolerance"], gap["tolerance"]) for gap in plot.gaps}
    group = first["group"] if one_group else "each group"
    subject = f"The systems of {plot.subject} and their members" if plot.subject else "Differences"
    drawn = [gap for gap in plot.gaps if gap["difference"] is not None]
    widest = max(drawn, key=lambda gap: gap["value"] or 0, default=None)
    return forest_plot(
        {title: list(map(estimate, gaps)) for title, gaps in by_metric.items()},
        axis=f"{formats.shortened(group, 30)} minus {formats.shortened(first['reference'], 30)}, in percentage points",
        caption=f"{subject}, by {first['attribute']}. A mark left of zero means a lower rate for {group} than for "
        f"{first['reference']}, and its line is the {view.confidence} interval." + plot.remark,
        alt=f"Forest plot. {subject}, by {first['attribute']}. "
        + (
            f"Furthest from zero is {widest['decider']} on {metric_title(widest)}, "
            f"at {formats.points(widest['difference'], signed=True)} points."
            if widest
            else "Every difference is undefined."
        ),
        band=tolerances,
        band_label="Tolerance",
        hollow=[_KINDS["member"]],
        scale=100,
    )


def pair_name(record: Record, among: Sequence[Record], with_decider: bool) -> str:
    """The group, with its attribute where another attribute has a group of that name."""
    is_shared = any(one["group"] == record["group"] and one["attribute"] != record["attribute"] for one in among)
    name = f"{record['group']} ({record['attribute']})" if is_shared else str(record["group"])
    return f"{record['decider']}: {name}" if with_decider else name
