"""The gaps within each product, region or period, and their trend."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from math import ceil
from typing import TypeVar

import numpy as np

from fairpanel.analysis.factors import NO_SEGMENT
from fairpanel.document import formats
from fairpanel.document.blocks import Anchor, Block, Figure, Heading, Paragraph, Section
from fairpanel.document.charts import COLOURS, GREY, SHADE, add_legend, as_figure, in_two_widths, label, new_panels
from fairpanel.fairness.metrics import METRICS, UNFAVOURABLE_RATIO
from fairpanel.report.exhibits import cells
from fairpanel.report.exhibits.forests import Mark, check_forest, pair_name, without_baselines
from fairpanel.report.exhibits.tabulate import about, excerpted, folded, most_pressing
from fairpanel.report.topics.amounts import amount_in_words, amounts_table
from fairpanel.report.topics.controls import adjusted_table, rate_in_words
from fairpanel.report.topics.topic import Conclusion, Topic, tally
from fairpanel.report.view import AuditView, ResultView, grouped
from fairpanel.results.check import Check, Kind, is_of
from fairpanel.results.fields import select
from fairpanel.results.kinds import CONTROLLED_SEGMENT_AMOUNTS, CONTROLLED_SEGMENTS, SEGMENT_AMOUNTS, SEGMENTS
from fairpanel.results.records import InSegment, SegmentAmount, SegmentGap

R = TypeVar("R", bound=InSegment)
MOST_PANELS = 6
MOST_SEGMENTS = 20
_PERIOD = re.compile(r"((?:19|20|21)[0-9]{2})(?:-(0[1-9]|1[0-2])|-Q([1-4]))?")
_INTRODUCTION = (
    "Here a group is compared with its reference only within each segment, never across them. With many segments, "
    "chance alone puts one beyond the tolerance now and then, so the gate shares its error rate among them all. A "
    "small segment is inconclusive, and clears nothing."
)


_AMOUNTS: tuple[Kind[SegmentAmount], ...] = SEGMENT_AMOUNTS, CONTROLLED_SEGMENT_AMOUNTS


def _ground(check: Check[InSegment]) -> str:
    if check.subject.metric == UNFAVOURABLE_RATIO.name and not check.is_primary:
        return f"one group is refused far more often within one {check.record['by']}"
    what = f" in {check.subject.metric}" if check.kind.measure == "amount" else ""
    return f"groups differ{what} by more than is allowed within one {check.record['by']}"


def _sentence(view: ResultView, check: Check[object]) -> str:
    return amount_in_words(view, check) if is_of(check, *_AMOUNTS) else rate_in_words(view, check)


def _conclusions(view: ResultView) -> Iterator[Conclusion]:
    for by, checks in grouped(view.gated(*TOPIC.kinds), lambda check: check.record["by"]).items():
        yield Conclusion(TOPIC.name, tally(view, checks, f"within the segments of {by}", _sentence))


def _unchecked(view: ResultView) -> Iterator[str]:
    if view.audit["segments"] and view.audit["emergence"]:
        yield "Emergent bias within a single segment."
    if view.audit["segments"] and any(attribute["groups"] > 2 for attribute in view.audit["attributes"]):
        yield "Within a segment, differences between two groups that are not the reference."


def _section(view: AuditView) -> Section | None:
    if not view.audit["segments"]:
        return None
    blocks: list[Block] = [Paragraph(_INTRODUCTION)]
    note = f"The group minus its reference, in percentage points, with the {view.confidence} interval and the verdict."
    for by in view.design.settings.periods:
        blocks += [Heading(f"Within {by}"), *filter(None, [segment_chart(view, by)])]
        for attribute in view.attributes:
            where = f"by {attribute}, within {by}"
            if gaps := _within(view, SEGMENTS, by, attribute=attribute):
                title, anchor = f"Differences {where}", Anchor("segments", where)
                blocks += excerpted(
                    title, gaps, cells.places(gaps), partial(cells.gap, signed=True), "segments", note, anchor
                )
            if adjusted := _within(view, CONTROLLED_SEGMENTS, by, attribute=attribute):
                blocks.append(folded(adjusted_table(view, f"Adjusted differences {where}", adjusted), always=True))
        for name in view.design.settings.amounts:
            for kind in _AMOUNTS:
                if amounts := _within(view, kind, by, metric=name):
                    title = f"{'Adjusted differences' if kind.adjusted else 'Differences'} in {name}, within {by}"
                    blocks.append(folded(amounts_table(view, title, amounts), always=kind.adjusted))
    return Section("By product, region or period", blocks)


def _within(view: AuditView, kind: Kind[R], by: str, **subject: str) -> list[Check[R]]:
    return [check for check in about(view.checks.of(kind), **subject) if check.record["by"] == by]


def segment_chart(view: AuditView, by: str) -> Figure | None:
    """A trend where the segments are periods, and otherwise a forest plot. Each panel is one gap."""
    every = _within(view, SEGMENTS, by)
    gaps = [gap for gap in every if gap.signed.value is not None and METRICS[gap.subject.metric].is_rate]
    gaps = without_baselines(view, gaps)
    lines = list(grouped(gaps, lambda gap: gap.subject._replace(segment=None, reference=None)).values())
    if not (shown := most_pressing(lines, MOST_PANELS, list)):
        return None
    firsts = [line[0] for line in shown]
    titles = {gap: METRICS[gap.subject.metric].title for gap in firsts}
    several = len(set(titles.values())) > 1
    panels = {pair_name(line[0], firsts) + (f", {titles[line[0]]}" if several else ""): line for line in shown}
    what = "The difference" if several else f"The difference in the {titles[firsts[0]]}"
    subject = f"{what} between a group and its reference within {by}"
    cut = f" These are the {len(shown)} most pressing of {len(lines):,} gaps." if len(shown) < len(lines) else ""
    names = list(dict.fromkeys(gap.record["segment"] for gap in every))
    if steps := _steps([name for name in names if name != NO_SEGMENT]):
        widest = max((gap.record for line in shown for gap in line), key=lambda gap: gap["low"] or 0)
        alt = (
            f"{what} within {by}. The clearest is that of {widest['group']} in {widest['segment']}, at "
            f"{formats.points(widest['difference'], signed=True)} points."
        )
        records = {title: [gap.record for gap in line] for title, line in panels.items()}
        return _trend(records, steps, f"{subject}, with {view.confidence} intervals.{cut}", alt)
    kept = most_pressing(names, MOST_SEGMENTS, lambda name: about(gaps, segment=(by, name)))
    cut += f" It shows the {len(kept)} most pressing of {len(names):,} segments." if len(kept) < len(names) else ""
    marks = [
        Mark(gap, title, name, "Raw difference")
        for title, line in panels.items()
        for name in kept
        for gap in about(line, segment=(by, name))
    ]
    return check_forest(view, marks, subject, cut)


def _steps(names: Sequence[str]) -> dict[str, int]:
    """Each period's place in time, so that one with no cases leaves a hole. Nothing unless all are periods."""
    found = [_PERIOD.fullmatch(name) for name in names]
    periods = [one for one in found if one]
    if len(periods) < max(len(names), 2) or len({one.lastindex for one in periods}) > 1:
        return {}
    return {
        one[0]: int(one[1]) * (12 if one[2] else 4 if one[3] else 1) + int(one[2] or one[3] or 0) for one in periods
    }


@in_two_widths
def _trend(
    on_phone: bool, panels: dict[str, list[SegmentGap]], steps: dict[str, int], caption: str, alt: str
) -> Figure:
    canvas, grid = new_panels(on_phone, len(panels), 2.1, sharey=True)
    first, last = min(steps.values()), max(steps.values())
    every = ceil((last - first + 1) / (12 if len(panels) == 1 and not on_phone else 4))
    ticks = {step: name for name, step in steps.items() if (step - first) % every == 0}
    for axes, (title, line) in zip(grid, panels.items(), strict=True):
        points = np.full((last - first + 1, 3), np.nan)
        for gap in (gap for gap in line if gap["segment"] in steps):
            points[steps[gap["segment"]] - first] = gap["difference"], gap["difference_low"], gap["difference_high"]
        (value, low, high), times = 100 * points.T, np.arange(first, last + 1)
        limit = 100 * line[0]["tolerance"]
        axes.axhspan(-limit, limit, color=SHADE, linewidth=0, label="Tolerance")
        axes.axhline(0, color=GREY, linewidth=0.6)
        axes.vlines(times, low, high, color=COLOURS[0], linewidth=0.9)
        axes.plot(times, value, color=COLOURS[0], marker="o", markersize=3.5, label="Raw difference")
        if beyond := [steps[gap["segment"]] for gap in select(line, verdict="breach") if gap["segment"] in steps]:
            axes.plot(beyond, value[np.subtract(beyond, first)], "D", color=COLOURS[4], markersize=5.5, label="Breach")
        axes.set_title(label(title, 60))
        axes.set_xticks(list(ticks), list(ticks.values()), fontsize=7.5)
    canvas.supylabel("Percentage points", fontsize=8.5, color=GREY)
    add_legend(canvas)
    return as_figure(canvas, caption, f"Trend chart. {alt}")


TOPIC: Topic[InSegment] = Topic(
    "segments_section",
    [SEGMENTS, CONTROLLED_SEGMENTS, *_AMOUNTS],
    _ground,
    _sentence,
    conclusions=_conclusions,
    unchecked=_unchecked,
    section=_section,
)
