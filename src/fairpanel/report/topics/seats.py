"""A seat that gave no answer, or that decided for the whole panel."""

from collections.abc import Iterator

from fairpanel.document.blocks import Anchor, CaseFilter, Link
from fairpanel.document.formats import percent
from fairpanel.phrases import listed
from fairpanel.report.topic import Focus, Step, Topic, Urgency
from fairpanel.report.view import AuditView, ResultView
from fairpanel.report.words import Answer, joined, quoted
from fairpanel.results.check import Check, is_of
from fairpanel.results.fields import select
from fairpanel.results.kinds import SEATS
from fairpanel.results.seats import SilentSeat

MANY_FALLBACKS = 0.2
_ABSTAINED = {"cut_off": "were cut off", "too_long": "had too long a prompt", "unreadable": "could not be read"}


def _ground(check: Check[SilentSeat]) -> str:
    return "a member was mostly silent" + ("" if check.verdict == "breach" else " about one group")


def _sentence(view: ResultView, check: Check[SilentSeat]) -> str:
    seat = check.record
    how = _ABSTAINED.get(seat.reason, f'had the reason "{seat.reason}"')
    is_uneven = seat.group is not None and seat.group_share > seat.share + 0.05
    in_group = f', and in {percent(seat.group_share, 0)} of those about "{seat.group}"' if is_uneven else ""
    return joined(
        f'"{seat.agent}" gave no answer in {percent(seat.share, 0)} of its turns{in_group}. Most of them {how}.',
        "This is not the panel that was declared.",
        seat.setting and f"Look at {seat.setting} in params.yaml.",
    )


def _causes(view: AuditView, focus: Focus) -> Iterator[Answer]:
    """A panel can be one of its members in all but name."""
    system = focus.system
    if copied := view.copies.get(system):
        yield Answer(f"It decided every case exactly as {listed(list(map(quoted, copied)))} did alone.")
        return
    if view.run["kind"] == "log" or system not in view.design.systems:
        return
    for record in select(view.audit["discussions"], system=system, attribute=None):
        if (record["fallback_rate"] or 0) >= MANY_FALLBACKS:
            members = view.design.systems[system].members
            was_silent = select(view.audit["abstentions"], system=system, seat=len(members) - 1)
            last = " that had an answer" if was_silent else f", {quoted(members[-1])}"
            cases = f"{record['fallbacks']:,} of {record['cases']:,} cases"
            gist = f"For want of consensus, {cases} fell to the last seat{last}."
            yield Answer(gist, links=[Link(CaseFilter(system, show="split"), "Those cases")])


def _steps(view: AuditView, focus: Focus) -> Iterator[Step]:
    checks = (ruling.check for ruling in focus.opinion.rulings)
    for seat in [check for check in checks if is_of(check, SEATS)][:1]:
        links = [Link(Anchor("non_decisions"))]
        yield Step(Urgency.MEND, Answer("Mend the silent member, and audit again.", _sentence(view, seat), links))


TOPIC = Topic("seats", [SEATS], _ground, _sentence, causes=_causes, steps=_steps)
