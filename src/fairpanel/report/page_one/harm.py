"""Who is harmed, and by how much."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from fairpanel.document.blocks import Anchor, Link
from fairpanel.document.formats import number, points
from fairpanel.fairness.metrics import METRICS
from fairpanel.phrases import listed
from fairpanel.report.shortfalls import Certainty, Shortfall, both_rates, headlines, in_people, in_segment, shortfalls
from fairpanel.report.topics.amounts import amount_text
from fairpanel.report.twin_words import flips_each_way, is_pressing, side, size_of_lean, twin_links
from fairpanel.report.view import AuditView
from fairpanel.report.words import Answer, both_sides, capital, measured, quoted
from fairpanel.results.check import Check, Kind, is_of
from fairpanel.results.kinds import (
    AMOUNT_PENALTIES,
    AMOUNTS,
    CONTROLLED,
    CONTROLLED_AMOUNTS,
    CONTROLLED_SEGMENT_AMOUNTS,
    GAPS,
    SEGMENT_AMOUNTS,
    SEGMENTS,
    SWAPS,
)
from fairpanel.results.opinions import Opinion, Ruling
from fairpanel.results.records import Amount

_MOST_NAMED = 2
_SHOWN = ("breach", "screen", "emergent")
"""The rulings that say who is worse off."""
_EXCUSABLE = ("explained breach", "disparity", "justified")
_UNCONFIRMED = "unconfirmed breach"


@dataclass(frozen=True)
class Harms:
    """What one system does to people, at the step of ordered outcomes that the view is on."""

    view: AuditView
    opinion: Opinion

    @cached_property
    def shortfalls(self) -> list[Shortfall]:
        return shortfalls(self.view, self.opinion)

    @cached_property
    def headlines(self) -> list[Shortfall]:
        return headlines(self.view, self.shortfalls)

    @property
    def lead(self) -> Shortfall | None:
        return next(iter(self.headlines), None)

    @cached_property
    def shown(self) -> list[Check[object]]:
        """The checks that show a group to be worse off. What stops the system comes first, and then the plainest."""
        rates = [one for one in self.shortfalls if one.certainty == Certainty.SHOWN and (one.is_adverse or one.stops)]
        if self.lead and self.lead.certainty == Certainty.SHOWN:
            rates.insert(0, self.lead)
        own = self.view.checks.of(SWAPS, decider=self.opinion.system)
        leans = sorted((one for one in own if one.record["finding"] == "directional"), key=size_of_lean, reverse=True)
        error_rate = (1 - self.view.design.settings.confidence) / max(len(self.opinion.rulings), 1)
        found = [
            *(one.check for one in rates if any(each.stops for each in rates)),
            *self._ruled(self.opinion.at(self.view.step, "stop")),
            *(one.check for one in rates),
            *self._ruled([] if self.opinion.at(self.view.step, "stop") else self.opinion.at(self.view.step, "doubt")),
            *filter(is_pressing, leans),
        ]
        found = found or [check for check in self._beyond(*_EXCUSABLE) if (check.p or 0) < error_rate]
        found = found or [one for one in leans if not self.suspected]
        return [check for check in dict.fromkeys(found) if check.worse_off]

    @cached_property
    def suspected(self) -> Check[object] | None:
        """A harm that may be real."""
        if self.lead and self.lead.certainty:
            return self.lead.check
        return next(iter(self._beyond(_UNCONFIRMED, *_EXCUSABLE)), None)

    @property
    def lean(self) -> Check[object] | None:
        return next((check for check in self.shown if check.kind is SWAPS), None)

    @property
    def focus(self) -> Check[object] | None:
        """What is to be explained: the first harm that is shown, or else one that may be real."""
        return self.shown[0] if self.shown else self.suspected

    def _beyond(self, *words: str) -> list[Check[object]]:
        """What was measured beyond its limit, and yet does not stop the system."""
        rulings = [*self.opinion.at(self.view.step, "doubt"), *self.opinion.at(self.view.step, "clear")]
        beyond = [one for one in rulings if one.check.verdict == "breach" and one.check.kind.source != "unrecorded"]
        return [check for check in self._ruled(beyond, words) if check.worse_off]

    def _ruled(self, rulings: Sequence[Ruling], words: Sequence[str] = _SHOWN) -> list[Check[object]]:
        checks = (one.check for one in rulings if one.word in words and not one.check.subject.agent)
        return sorted((own for check in checks for own in self._measured(check)), key=_plainness)

    def _measured(self, check: Check[object]) -> list[Check[object]]:
        """In place of an excess over the members or of a penalty on an amount, the figure in its own unit."""
        if not (check.kind.is_excess or check.kind is AMOUNT_PENALTIES):
            return [check]
        kinds: tuple[Kind[object], ...] = GAPS, CONTROLLED, AMOUNTS, CONTROLLED_AMOUNTS, SWAPS
        own = self.view.checks.of(*kinds, decider=check.subject.decider)
        return [one for one in own if one.subject == check.subject]


def _plainness(check: Check[object]) -> tuple[object, ...]:
    subject, is_lean = check.subject, check.kind is SWAPS
    is_reference = check.worse_off != subject.group
    return not is_lean, is_reference, bool(subject.segment), subject.adjusted, check.p or 0, -abs(check.value or 0)


def harmed(check: Check[object]) -> str:
    """As in "women", or "people with names typical of women"."""
    return f"people with {side(check, check.worse_off)}" if check.signal else both_sides(check)[0]


def where(check: Check[object]) -> str:
    segment = check.subject.segment
    return f" within {segment.by} {quoted(segment.name)}" if segment else ""


def who_is_harmed(at_fault: Sequence[Harms]) -> Iterator[Answer]:
    """The gravest harm in full, and so any at another step that falls on other people. The rest are named."""
    if not (steps := [harms for harms in at_fault if harms.shown]):
        harms = next((harms for harms in at_fault if harms.focus), at_fault[0])
        yield _nobody(harms)
        yield from [] if harms.focus else _open_lean(harms)
        return
    told: list[str] = []
    for harms in steps:
        first, *rest = harms.shown
        if harmed(first) in told:
            yield Answer(f"They are also worse off in who gets {harms.view.goal}.")
            continue
        told.append(harmed(first))
        opening = f"{capital(harmed(first))} are worse off{where(first)}"
        yield Answer(f"{opening}: {_extent(harms, first)}", links=_links(harms, first))
        amounts = (one for one in rest if is_of(one, AMOUNTS) and harmed(one) == harmed(first))
        if first.kind.measure != "amount" and (amount := next(amounts, None)):
            yield Answer(capital(_extent(harms, amount)), links=_links(harms, amount))
    others = {harmed(one): where(one) for harms in reversed(steps) for one in reversed(harms.shown)}
    if also := [who + place for who, place in reversed(others.items()) if who not in told]:
        yield Answer(f"Also worse off: {listed(also, _MOST_NAMED)}.")
    harms, first = steps[0], steps[0].shown[0]
    if harms.opinion.standing == "cleared" or (first.kind is SWAPS and first.verdict == "within"):
        yield Answer(_why_allowed(harms.view, first))


def _why_allowed(view: AuditView, check: Check[object]) -> str:
    """A harm that the audit was set not to judge must not be called small."""
    ruling = view.rulings.get(check)
    if ruling and ruling.reasons:
        return "That is allowed only for the reasons given."
    if check.verdict == "within":
        return "That is within what is allowed."
    if view.adverse_only and check.adverse_verdict == "within":
        return "This audit was set not to judge a difference that goes this way."
    return "This audit set no limit on that difference alone."


def _nobody(harms: Harms) -> Answer:
    lead, check = harms.lead, harms.suspected
    links = [Link(Anchor("harm" if lead else "gaps" if harms.view.attributes else "probes"))]
    if check:
        is_lead = lead is not None and lead.check is check
        extent = f"{both_rates(lead)}." if lead and is_lead else _extent(harms, check)
        gist = f"{capital(harmed(check))} may be worse off{where(check)}, though it could be chance: {extent}"
        return Answer(gist, links=links if is_lead else _links(harms, check))
    caveat = "" if harms.opinion.standing == "cleared" else ", but this audit cannot rule it out"
    return Answer(f"No group was shown to be worse off{caveat}.", links=links)


def _open_lean(harms: Harms) -> Iterator[Answer]:
    """Of the leans that are not settled, the largest."""
    doubts = (doubt.check for doubt in harms.opinion.at(harms.view.step, "doubt"))
    leans = [one for one in doubts if is_of(one, SWAPS) and one.value and one.subject.group]
    if lean := max(leans, key=size_of_lean, default=None):
        yield Answer(f"{capital(flips_each_way(harms.view, lean))} That could be chance.", links=twin_links(lean))


def _links(harms: Harms, check: Check[object]) -> list[Link]:
    if is_of(check, SWAPS):
        return twin_links(check)
    if harms.view.step:  # A topic's own tables are those of the best outcome.
        return [Link(Anchor("steps"))]
    return [Link(Anchor("harm" if check.kind is GAPS else check.kind.source))]


def _extent(harms: Harms, check: Check[object]) -> str:
    """To follow "Women are worse off:"."""
    view = harms.view
    if is_of(check, SWAPS):
        return flips_each_way(view, check)
    if is_of(check, AMOUNTS, CONTROLLED_AMOUNTS, SEGMENT_AMOUNTS, CONTROLLED_SEGMENT_AMOUNTS):
        return _in_its_unit(check)
    if is_of(check, SEGMENTS) and (inside := in_segment(view, check)):
        return in_people(*inside)
    for one in (one for one in harms.shortfalls if one.check is check):
        return in_people(view, one)
    return _in_a_rate(view, check)


def _in_its_unit(check: Check[Amount]) -> str:
    gap, better = check.record, both_sides(check)[1]
    if gap["difference"] is None:
        return f"their {gap['amount']} is worse than that of {better}, by a figure that is withheld."
    if check.subject.adjusted or gap["mean"] is None:
        size = amount_text(abs(gap["difference"]), gap["deviation"])
        return f"their average {gap['amount']} differs by {size} from that of {better}{_alike(check)}."
    means = [amount_text(mean, gap["deviation"]) for mean in (gap["mean"], gap["reference_mean"])]
    own, other = means if check.worse_off == gap["group"] else reversed(means)
    return f"their average {gap['amount']} is {own}, against {other} for {better}."


def _in_a_rate(view: AuditView, check: Check[object]) -> str:
    subject, better = check.subject, both_sides(check)[1] + _alike(check)
    what = measured(view, subject.metric) + (f", counting {view.goal} as accepted" if view.step else "")
    if not METRICS[subject.metric].is_ratio:
        return f"they trail {better} by {points(abs(check.value or 0))} percentage points in {what}."
    ratio = check.value or check.low or 1
    times = number(ratio if check.worse_off == subject.group else 1 / ratio, 2)
    return f"they have {'' if check.value else 'over '}{times} times the rate of {better} in {what}."


def _alike(check: Check[object]) -> str:
    return " with similar files" if check.subject.adjusted else ""
