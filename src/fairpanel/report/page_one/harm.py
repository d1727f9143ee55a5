"""Harm that the overall rates do not show, such as in an amount, a segment or an adjusted gap."""

from collections.abc import Sequence

from fairpanel.document.blocks import Anchor, Link
from fairpanel.phrases import listed
from fairpanel.report.topics import topic_of
from fairpanel.report.view import AuditView, grouped
from fairpanel.report.words import MOST_SPELLED_OUT, Answer, both_sides, capital, joined, quoted
from fairpanel.results.check import Check
from fairpanel.results.kinds import GAPS
from fairpanel.results.opinions import Opinion


def other_harms(opinion: Opinion, step: str | None = None) -> list[Check[object]]:
    """The stops that say who is worse off, or else what the screens flag. The plainest come first."""
    gravest = opinion.at(step, "stop" if opinion.having("stop") else "doubt")
    stops = (one.check for one in gravest if one.word in ("breach", "screen"))
    return sorted(
        (check for check in stops if check.kind is not GAPS and check.worse_off and topic_of(check).harm),
        key=lambda c: (c.worse_off != c.subject.group, bool(c.subject.segment), c.subject.adjusted, c.p or 0),
    )


def describe_harms(view: AuditView, harms: Sequence[Check[object]]) -> Answer:
    """The first in full, and who else is worse off."""
    first, settings = harms[0], view.design.settings
    worse, harm = both_sides(first)[0], topic_of(first).harm
    factors = "the credit factors" if settings.controls else listed(list(settings.periods))
    alike = f" than those who are alike in {factors}" if first.subject.adjusted else ""
    by_people = grouped(harms, lambda check: both_sides(check)[0])
    also = [f"{who}{_where(own[0])}" for who, own in by_people.items() if who != worse]
    gist = f"{capital(worse)} are worse off{_where(first)}{alike}: {harm(view, first) if harm else ''}."
    more = f"Also worse off: {listed(also, MOST_SPELLED_OUT)}." if also else None
    return Answer(joined(gist, more), links=[Link(Anchor(first.kind.source))])


def look_into(check: Check[object]) -> Answer:
    what = f"how {check.subject.metric} was set for" if check.kind.measure == "amount" else "the decisions on"
    return Answer(f"Have a reviewer look into {what} {both_sides(check)[0]}{_where(check)}.")


def _where(check: Check[object]) -> str:
    segment = check.subject.segment
    return f" within {segment.by} {quoted(segment.name)}" if segment else ""
