"""The chart of page one. Most often it has the rates behind the headline, for the systems and for their members."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from fairpanel.document import charts
from fairpanel.document.blocks import Figure
from fairpanel.document.formats import percent
from fairpanel.phrases import listed
from fairpanel.report.exhibits.forests import Mark, check_forest, pair_name
from fairpanel.report.exhibits.tabulate import about, metric_title, most_pressing
from fairpanel.report.page_one.briefs import Brief
from fairpanel.report.page_one.harm import where
from fairpanel.report.shortfalls import Shortfall, share
from fairpanel.report.view import AuditView
from fairpanel.report.words import accepted, quoted
from fairpanel.results.check import Check
from fairpanel.results.fields import select
from fairpanel.results.kinds import SWAPS

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_ROWS = 6
_WORSE, _BETTER, _OTHER = charts.COLOURS[1], charts.COLOURS[0], "#9aa5b4"


class _Row(NamedTuple):
    name: str
    decider: str
    groups: tuple[str, ...]


def headline_chart(briefs: Sequence[Brief]) -> Figure | None:
    """It shows the harm that is told. The overall rates would seem to deny one that lies elsewhere."""
    harms = briefs[0].harms
    view, told, focus = harms.view, harms.headlines, harms.focus
    if told and (focus is None or focus is told[0].check):
        return _rates_chart(view, told, briefs)
    if focus is None or focus.kind is SWAPS:
        leans = [lean for lean in view.checks.of(SWAPS, decider=harms.opinion.system) if lean.finding != "blind"]
        return _forest(view, leans, f"How much more often files {accepted(view)} as each group")
    subject = focus.subject
    own = view.checks.of(focus.kind, decider=subject.decider)
    alike = about(own, attribute=subject.attribute, metric=subject.metric, adjusted=subject.adjusted)
    title = f"Differences by {subject.attribute}" + (" between similar files" if subject.adjusted else "")
    return None if focus.signed.value is None else _forest(view, alike, title, focus)


def _forest(view: AuditView, checks: Sequence[Check[object]], title: str, *first: Check[object]) -> Figure | None:
    """Leans, or a harm in an amount, in a segment or between similar files beside the same for other groups."""
    told = [one.subject for one in first]
    others = [one for one in checks if one.subject not in told and one.signed.value is not None]
    if not (shown := [*first, *most_pressing(others, MOST_ROWS - len(first), lambda one: [one])]):
        return None
    panel = metric_title(first[0]) if first else ""
    marks = [Mark(one, panel, pair_name(one, shown) + where(one), "Measured") for one in shown]
    total = len(first) + len(others)
    references = listed(list(dict.fromkeys(quoted(one.subject.reference) for one in shown)))
    cut = f" These are {len(shown)} of {total:,}." if len(shown) < total else ""
    remark = f" Left of zero is less than for {references}.{cut}"
    return check_forest(view, marks, title, remark, axis="The difference", band="Limit")


def _rates_chart(view: AuditView, told: Sequence[Shortfall], briefs: Sequence[Brief]) -> Figure:
    attribute, worse, better = told[0].pair
    system = view.design.systems.get(briefs[0].system)
    members = list(dict.fromkeys(system.members if system else ()))
    rows = [_Row(brief.system, brief.system, (worse, better)) for brief in briefs[: max(2, MOST_ROWS - len(members))]]
    rows += [_Row(f"{member}, alone", member, (worse, better)) for member in members]
    if len(rows) == 1:
        groups = sorted(select(view.audit["groups"], attribute=attribute), key=lambda group: -group["cases"])
        names = dict.fromkeys([worse, better, *(group["group"] for group in groups if not group["small"])])
        rows = [_Row(name, briefs[0].system, (name,)) for name in names]
        caption = f"Rates by {attribute}, with {view.confidence} intervals."
    else:
        caption = f"Rates by {attribute}. The longer the line, the wider the difference."
    if len(rows) > MOST_ROWS:
        caption += f" These are {MOST_ROWS} of {len(rows)} rows."
    first = told[0]
    alt = (
        f"Chart. {first.measure.title}, for {first.gap['decider']}: {percent(first.worse.value)} of {worse} and "
        f"{percent(first.better.value)} of {better}."
    )
    return _draw(view, told, rows[:MOST_ROWS], caption, alt)


@charts.in_two_widths
def _draw(
    on_phone: bool, view: AuditView, told: Sequence[Shortfall], rows: Sequence[_Row], caption: str, alt: str
) -> Figure:
    names = [charts.label(row.name, 20 if on_phone else 36, lines=4 if on_phone else 2) for row in rows]
    has_legend, panel = len(rows[0].groups) > 1, 0.5 + (0.065 + 0.135 * charts.most_lines(names)) * len(rows)
    if on_phone:
        canvas, grid = charts.new_chart(on_phone, 0.4 + 1.15 * panel * len(told), rows=len(told))
    else:
        canvas, grid = charts.new_chart(on_phone, panel + 0.2 * has_legend, columns=len(told), sharey=True)
    for axes, one in zip(grid, told, strict=True):
        for place, row in enumerate(rows):
            _draw_row(view, axes, one, row, place)
        axes.set_title(charts.label(one.measure.title, 60))
        axes.set(xlim=(-22, 122), ylim=(len(rows) - 0.4, -0.6))
        axes.set_xticks([0, 50, 100], ["0%", "50%", "100%"])
        axes.set_yticks(range(len(rows)), names)
        axes.tick_params(left=False)
        axes.spines["left"].set_visible(False)
        axes.spines["bottom"].set_bounds(0, 100)
    if has_legend:
        charts.add_legend(canvas)
    return charts.as_figure(canvas, caption, alt)


def _draw_row(view: AuditView, axes: "Axes", one: Shortfall, row: _Row, place: int) -> None:
    attribute, worse, better = one.pair
    rates = [view.rate(row.decider, attribute, group, one.gap["metric"]) for group in row.groups]
    shares = sorted(filter(None, (share(rate, one.measure) for rate in rates)), key=lambda each: each.value)
    if len(shares) < len(rates):
        axes.text(50, place, "undefined", ha="center", va="center", color=charts.GREY)
        return
    ends = [100 * each.value for each in shares]
    if len(rates) == 1 and (low := rates[0]["low"]) is not None and (high := rates[0]["high"]) is not None:
        ends = [100 * (1 - high), 100 * (1 - low)] if one.measure.counts_misses else [100 * low, 100 * high]
    axes.hlines(place, ends[0], ends[-1], color=_OTHER, linewidth=1.6)
    for each in shares:
        colour, marker = {worse: (_WORSE, "o"), better: (_BETTER, "s")}.get(each.group, (_OTHER, "D"))
        axes.plot(
            100 * each.value, place, marker, color=colour, markersize=5.5, label=charts.label(each.group, lines=2)
        )
        is_left = each is not shares[-1]
        axes.annotate(
            percent(each.value),
            (ends[0 if is_left else -1], place),
            (-6 if is_left else 6, 0),
            textcoords="offset points",
            ha="right" if is_left else "left",
            va="center",
            fontsize=8,
            color=charts.INK if colour == _OTHER else colour,
        )
