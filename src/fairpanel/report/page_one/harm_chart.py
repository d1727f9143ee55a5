"""The chart of page one where the harm lies in an amount, a segment or an adjusted gap."""

from fairpanel.document.blocks import Figure
from fairpanel.fairness.metrics import METRICS
from fairpanel.report.exhibits.forests import Mark, check_forest
from fairpanel.report.exhibits.tabulate import metric_title, most_pressing
from fairpanel.report.view import AuditView
from fairpanel.report.words import capital, people
from fairpanel.results.check import Check, Segment


def harm_chart(view: AuditView, stop: Check[object], most_rows: int) -> Figure | None:
    """The gap that is told, among those like it in the other segments or groups."""
    if (told := _with_a_sign(view, stop)) is None:
        return None
    subject, segment = told.subject, told.subject.segment
    gaps = [gap for gap in view.checks.of(told.kind, decider=subject.decider) if _chart_of(gap) == _chart_of(told)]
    marks = [
        Mark(gap, "", gap.subject.segment.name if gap.subject.segment else str(gap.subject.group), "Gap")
        for gap in most_pressing(gaps, most_rows, lambda gap: [gap])
    ]
    who = people(subject.attribute, subject.group) if segment or len(gaps) == 1 else "each group"
    caption = f"{capital(metric_title(told))}: {who} less {people(subject.attribute, subject.reference)}"
    caption += f", within each {segment.by}" if segment else ""
    caption += ", between like cases" if subject.adjusted else ""
    return check_forest(view, marks, caption, axis="The gap", band="Limit" if told.is_primary else None)


def _chart_of(check: Check[object]) -> object:
    """What the gaps of one chart have in common: all but the segment or, where there is none, all but the group."""
    subject = check.subject
    return (
        subject._replace(segment=Segment(subject.segment.by, "")) if subject.segment else subject._replace(group=None)
    )


def _with_a_sign(view: AuditView, told: Check[object]) -> Check[object] | None:
    """In place of a ratio or a pair of rates in a segment, the widest rate behind it, against the usual reference."""
    if told.kind.measure != "rate" or (metric := METRICS[told.subject.metric]).is_rate:
        return told
    parts = [
        gap
        for gap in view.checks.of(told.kind, decider=told.subject.decider)
        if (gap.subject.segment, gap.subject.attribute) == (told.subject.segment, told.subject.attribute)
        if METRICS[gap.subject.metric] in metric.rates and gap.subject.group in told.sides and gap.value is not None
    ]
    return max(parts, key=lambda gap: gap.value or 0, default=None)
