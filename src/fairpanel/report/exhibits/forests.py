"""Forest plots of the signed differences of checks, and the choice of those that the report draws."""

from collections.abc import Iterable, Sequence
from operator import attrgetter
from typing import NamedTuple, TypeVar

from fairpanel.document.blocks import Block, Details, Figure
from fairpanel.document.forest import ForestRow, forest_plot
from fairpanel.document.formats import shortened
from fairpanel.names import DeciderName
from fairpanel.phrases import counted, listed
from fairpanel.report.exhibits.cells import unit_of
from fairpanel.report.exhibits.tabulate import about, concern, metric_title, most_pressing
from fairpanel.report.view import AuditView, grouped
from fairpanel.results.check import Check
from fairpanel.results.kinds import EMERGENCE, GAPS
from fairpanel.results.records import Gap

R = TypeVar("R")
USUAL_FIGURES = 6
MOST_FIGURES = 24
MOST_OPEN_FIGURES = 2
MOST_ROWS = 20
MOST_PLOTTED = 12
_READING = " A gap is emergent only if the system lies clearly further from zero than every member."
_KINDS = {"member": "Member alone", "vote": "Plain vote", "system": "System", "other": "Decider"}


class Mark(NamedTuple):
    """A check, and where a plot has it."""

    check: Check[object]
    panel: str
    row: str
    kind: str
    """Its entry in the legend."""


class _Plot(NamedTuple):
    subject: str
    gaps: list[Check[Gap]]
    evidence: Sequence[Check[object]]
    """What decides how pressing the plot is."""
    remark: str


def check_forest(
    view: AuditView,
    marks: Sequence[Mark],
    subject: str,
    remark: str = "",
    *,
    axis: str = "Group minus its reference",
    hollow: Sequence[str] = (),
    band: str | None = "Tolerance",
) -> Figure:
    """Checks of one unit. `subject` opens the caption, and `band` names the shading of their limit, if it is wanted."""
    unit, panels = unit_of(marks[0].check), grouped(marks, attrgetter("panel"))
    limits = {mark.panel: (-mark.check.limit, mark.check.limit) for mark in marks if mark.check.limit}
    drawn = (mark for mark in marks if mark.check.signed.value is not None)
    summary = "Every difference is undefined."
    if widest := max(drawn, key=lambda mark: abs(mark.check.signed.value or 0), default=None):
        where = f"{widest.row}, under “{widest.panel}”" if widest.panel else widest.row
        summary = f"Furthest from zero is {where}, at {unit.text(widest.check.signed.value, signed=True)} {unit.name}."
    return forest_plot(
        {title: [ForestRow(one.row, *one.check.signed, one.kind) for one in own] for title, own in panels.items()},
        axis=f"{axis}, in {unit.name}",
        caption=f"{subject}, with {view.confidence} intervals.{remark}",
        alt=f"Forest plot. {subject}. {summary}",
        band=limits if band else None,
        band_label=band or "",
        hollow=hollow,
        scale=unit.scale,
    )


def paired_forest(view: AuditView, checks: Sequence[Check[object]], subject: str, total: int) -> Figure | None:
    """Raw differences, over their adjusted ones where there are any. The tables have `total` comparisons."""

    def mark(check: Check[object]) -> Mark:
        name = pair_name(check, checks)
        row, kind = (f"{name} \u00b7 adjusted", "Adjusted") if check.subject.adjusted else (name, "Raw")
        return Mark(check, metric_title(check), row, kind)

    if not (shown := len(by_pair(checks))):
        return None
    cut = f" These are the {shown} most pressing of the tables' {total:,} comparisons." if shown < total else ""
    hollow = ["Raw"] if about(checks, adjusted=True) else []
    return check_forest(view, list(map(mark, checks)), subject, cut, hollow=hollow)


def by_pair(checks: Iterable[Check[R]]) -> list[list[Check[R]]]:
    """Those of each decider and group together."""
    return list(grouped(checks, attrgetter("subject.decider", "subject.attribute", "subject.group")).values())


def without_baselines(view: AuditView, checks: list[Check[R]]) -> list[Check[R]]:
    """Those of members and votes are left out, unless there are no others."""
    return [check for check in checks if _role(view, check) in ("system", "other")] or checks


def pair_name(check: Check[object], among: Sequence[Check[object]]) -> str:
    """The group, with its attribute, its reference and its decider where these tell it from the others."""
    decider, attribute, group = check.subject[:3]
    is_shared = any(one.subject.attribute != attribute for one in about(among, group=group))
    name = f"{group} ({attribute})" if is_shared else str(group)
    if len({one.subject.reference for one in about(among, attribute=attribute, group=group)}) > 1:
        name += f" less {check.subject.reference}"
    return name if all(one.subject.decider == decider for one in among) else f"{decider}: {name}"


def panel_forests(view: AuditView) -> list[Block]:
    """Every panel gets a plot of the group that gives most concern. Other attributes follow while there is room."""
    panels = grouped(view.design.systems, lambda name: view.design.systems[name].members)
    plots = []
    for attribute in view.attributes:
        gaps = _signed(view, attribute)
        emergence = [test for test in about(view.checks.of(EMERGENCE), attribute=attribute) if test.is_primary]
        for members, systems in panels.items():
            panel = listed(list(dict.fromkeys(f"“{DeciderName.parse(name).system}”" for name in systems)), 4)
            own = (test for test in emergence if test.subject.decider in systems)
            if tests := max(grouped(own, lambda test: test.subject.group).values(), key=concern, default=None):
                names = [*sorted(systems, key=lambda name: view.design.systems[name].is_vote), *members]
                rows = [gap for gap in about(gaps, group=tests[0].subject.group) if gap.subject.decider in names]
                rows.sort(key=lambda gap: names.index(gap.subject.decider))
                plots.append(_Plot(f"The systems of {panel} and their members", rows, tests, _READING))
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
        lines = by_pair(gap for gap in _signed(view, attribute) if _role(view, gap) == "other")
        if rows := [gap for line in most_pressing(lines, MOST_ROWS, list) for gap in line]:
            cut = f" These are the {MOST_ROWS} most pressing of {len(lines):,} rows." if len(lines) > MOST_ROWS else ""
            plots.append(_Plot("Differences", rows, rows, cut))
    return _figures(view, plots)


def _role(view: AuditView, check: Check[object]) -> str:
    return view.deciders[check.subject.decider]["role"]


def _signed(view: AuditView, attribute: str) -> list[Check[Gap]]:
    metrics = view.signed_metrics
    return [gap for gap in about(view.checks.of(GAPS), attribute=attribute) if gap.subject.metric in metrics]


def _figures(view: AuditView, plots: Sequence[_Plot]) -> list[Block]:
    kept = most_pressing(plots, MOST_FIGURES, attrgetter("evidence"))
    opened = most_pressing(kept, MOST_OPEN_FIGURES, attrgetter("evidence"))
    blocks: list[Block] = [_forest(view, plot) for plot in opened]
    if rest := [_forest(view, plot) for plot in kept if plot not in opened]:
        blocks.append(Details(counted(len(rest), "more forest plot"), rest))
    return blocks


def _forest(view: AuditView, plot: _Plot) -> Figure:
    first = plot.gaps[0].record
    one_group = all(gap.subject.group == first["group"] for gap in plot.gaps)
    one_decider = all(gap.subject.decider == first["decider"] for gap in plot.gaps)

    def mark(gap: Check[Gap]) -> Mark:
        row = gap.subject.decider if one_group and not one_decider else pair_name(gap, plot.gaps)
        return Mark(gap, metric_title(gap), row, first["decider"] if one_decider else _KINDS[_role(view, gap)])

    group = first["group"] if one_group else "each group"
    return check_forest(
        view,
        list(map(mark, plot.gaps)),
        f"{plot.subject}, by {first['attribute']}",
        f" A mark left of zero means a lower rate for {group} than for {first['reference']}.{plot.remark}",
        axis=f"{shortened(group, 70)} minus {shortened(first['reference'], 70)}",
        hollow=[_KINDS["member"]],
    )
