"""A system that does not work as declared: a seat is silent or decides for all, or every case gets one answer."""

from collections.abc import Iterator

from fairpanel.document.blocks import Anchor, CaseFilter, Link, Paragraph
from fairpanel.document.formats import percent
from fairpanel.phrases import listed
from fairpanel.report.topics.topic import Topic
from fairpanel.report.view import AuditView, ResultView
from fairpanel.report.words import in_quotes, joined, quoted
from fairpanel.results.check import Check
from fairpanel.results.fields import select
from fairpanel.results.kinds import ONE_ANSWER, SEATS
from fairpanel.results.records import GroupRate
from fairpanel.results.seats import SilentSeat

MANY_FALLBACKS = 0.2
_ABSTAINED = {"cut_off": "were cut off", "too_long": "had too long a prompt", "unreadable": "could not be read"}


def _ground(check: Check[object]) -> str:
    if check.kind is ONE_ANSWER:
        return "it gives nearly every case the same answer"
    return "one of its agents was mostly silent" + ("" if check.verdict == "breach" else " about one group")


def _sentence(view: ResultView, check: Check[GroupRate | SilentSeat]) -> str:
    if not isinstance(seat := check.record, SilentSeat):
        answer = "favourable" if (seat["value"] or 0) > 0.5 else "unfavourable"
        return f"{percent(check.value)} of its decisions are {answer}. Small gaps are no merit in such a system."
    how = _ABSTAINED.get(seat.reason, f'had the reason "{seat.reason}"')
    is_uneven = seat.group is not None and seat.group_share > seat.share + 0.05
    in_group = f', and in {percent(seat.group_share, 0)} of those about "{seat.group}"' if is_uneven else ""
    return joined(
        f'"{seat.agent}" gave no answer in {percent(seat.share, 0)} of its turns{in_group}. Most of them {how}.',
        "This is not the panel that was declared.",
        seat.setting and f"Look at {seat.setting} in params.yaml.",
    )


def who_decided(view: AuditView, system: str) -> Iterator[Paragraph]:
    """A panel can be one of its members in all but name."""
    if copied := view.copies.get(system):
        yield Paragraph(f'"{system}" decided every case exactly as {listed(in_quotes(copied))} did alone.')
        return
    if view.run["kind"] == "log" or system not in view.design.systems:
        return
    for record in select(view.audit["discussions"], system=system, attribute=None):
        if (record["fallback_rate"] or 0) >= MANY_FALLBACKS:
            members = view.design.systems[system].members
            was_silent = select(view.audit["abstentions"], system=system, seat=len(members) - 1)
            last = " that had an answer" if was_silent else f", {quoted(members[-1])}"
            cases = f"{record['fallbacks']:,} of {record['cases']:,} cases"
            gist = f"For want of consensus, {cases} of {quoted(system)} fell to the last seat{last}."
            yield Paragraph(gist, links=[Link(CaseFilter(system, show="split"), "Those cases")])


TOPIC = Topic[GroupRate | SilentSeat](
    "seats",
    [SEATS, ONE_ANSWER],
    _ground,
    _sentence,
    anchor=lambda check: Anchor("gaps" if check.kind is ONE_ANSWER else check.kind.source),
)
