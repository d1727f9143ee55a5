"""Where a harm comes from: one agent, the agents together, the attribute itself, or the credit factors."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from fairpanel.document.blocks import Anchor, Link
from fairpanel.document.formats import points
from fairpanel.phrases import listed
from fairpanel.report.page_one.harm import Harms
from fairpanel.report.rulings import behind
from fairpanel.report.topics.agents import sharers, widening, with_finding
from fairpanel.report.topics.controls import credit_factors
from fairpanel.report.twin_words import flips_each_way, is_beyond_chance, moves, size_of_lean, twin_links, what_differs
from fairpanel.report.view import grouped
from fairpanel.report.words import MOST_SPELLED_OUT, Answer, capital, people, quoted, with_verdict
from fairpanel.results.check import Check
from fairpanel.results.fields import select
from fairpanel.results.kinds import AGENT_SWAPS, EXCESSES, SWAPS
from fairpanel.results.records import Excess, Swap
from fairpanel.settings.audit import columns_of

UNKNOWN = "not known"


class Source(NamedTuple):
    """Where in a system its bias lies."""

    in_short: str
    answer: Answer


def sources(at_fault: Sequence[Harms]) -> list[Source]:
    """Where the steps of ordered outcomes have different sources, each says which step it is of."""
    found = [(harms, source) for harms in at_fault for source in (_agent(harms), _members(harms)) if source]
    if known := [(harms, source) for harms, source in found if source.in_short != UNKNOWN]:
        found = [one for one in found if one in known or one[0] is at_fault[0]]
    told = []
    for (harms, source), *others in grouped(found, lambda one: one[1].answer.gist).values():
        if len(others) + 1 < len(at_fault):
            gist = f"In who gets {harms.view.goal}, {source.answer.gist[0].lower()}{source.answer.gist[1:]}"
            source = source._replace(answer=source.answer._replace(gist=gist))
        told.append(source)
    return told


def what_causes_it(at_fault: Sequence[Harms], found: Sequence[Source]) -> list[Answer]:
    """What is known comes before what is not."""
    known = [source.answer for source in found if source.in_short != UNKNOWN]
    unknown = [source.answer for source in found if source.in_short == UNKNOWN]
    first, twinned = at_fault[0], next((harms for harms in at_fault if harms.lean), None)
    if first.focus is None:
        return [*(known or [Answer("No harm was shown, so no cause is named.")]), *unknown]
    factors = [] if twinned and not first.view.design.settings.controls else credit_factors(first.view, first.focus)
    told = [*known, *_twins(twinned or first, is_located=bool(known)), *factors, *unknown]
    told += [] if found else [Answer("No agent was tested alone, so none can be named.")]
    return sorted(told, key=lambda answer: not answer.links)


def _agent(harms: Harms) -> Source | None:
    """A swap can name a cause. Without one, the most that can be said is where a gap widens."""
    view, system = harms.view, harms.opinion.system
    trials = view.checks.of(AGENT_SWAPS, decider=system)
    if causes := with_finding(trials, "cause"):
        names = list(dict.fromkeys(str(cause.subject.agent) for cause in causes))
        changed = listed(list(dict.fromkeys(map(what_differs, causes))))
        verb, whom = ("are causes", "one of them") if names[1:] else ("is a cause", "that agent")
        gist = f"The {_agents(names)} {verb}: changing {changed} for {whom} alone changes the final decision."
        return Source(_agents(names), Answer(gist, links=twin_links(causes[0])))
    for first in with_finding(trials, "shared")[:1]:
        who = _agents(sharers(first))
        how = f"{quoted(first.subject.agent)} passes {what_differs(first)} on in its own words"
        return Source(who, Answer(f"The cause is shared between the {who}: {how}.", links=twin_links(first)))
    if harms.focus is None:
        return None
    if trials:
        return Source(UNKNOWN, Answer("No one agent was shown to be a cause.", links=[Link(Anchor("agent_leans"))]))
    for gap in widening(select(view.audit["agent_gaps"], system=system))[:1]:
        agent, verb = quoted(gap["agent"]), "widens" if gap["widest_heard"] else "starts"
        gist = f"The difference {verb} at the agent {agent}, which is no proof of cause."
        return Source(f"perhaps agent {agent}", Answer(gist, links=[Link(Anchor("agent_graph", gap["attribute"]))]))
    return None


def _agents(names: Sequence[str]) -> str:
    return f"agent{'s' if names[1:] else ''} {listed(list(map(quoted, names)), MOST_SPELLED_OUT)}"


def _members(harms: Harms) -> Source | None:
    """Whether the system adds to its members' bias. A slight excess, or one on another attribute, comes last."""
    view, focus = harms.view, harms.focus
    tests = [test for test in view.checks.of(*EXCESSES, decider=harms.opinion.system) if test.is_primary]
    if not tests:
        return None

    def gravity(test: Check[Excess]) -> tuple[object, ...]:
        told = focus or test
        is_alike = test.subject.attribute == told.subject.attribute, test.kind.measure == told.kind.measure
        is_told = test.subject == told.subject
        return test.verdict == "breach", not test.is_slight, *is_alike, is_told, test.record["system_gap"] or 0

    test = max(tests, key=gravity)
    links = [Link(behind(test))]
    if test.verdict == "breach":
        return Source("its agents together", Answer(_worse_together(harms, test), links=links))
    if tests != with_verdict(tests, "within"):
        gist = "Whether the system is worse than its agents are alone is not settled."
        return Source(UNKNOWN, Answer(gist, links=links))
    if focus and (names := _carriers(harms, test)):
        gist = f"The {_agents(names)} already {'show' if names[1:] else 'shows'} this bias alone"
        return Source(_agents(names), Answer(f"{gist}, and the system adds little or nothing to it.", links=links))
    return Source(UNKNOWN, Answer("The system is little or no worse than its worst agent is alone.", links=links))


def _carriers(harms: Harms, test: Check[Excess]) -> list[str]:
    """A member whose bias is on something else, or goes the other way, must not be taken for the cause."""
    record, is_told = test.record, harms.focus and test.subject == harms.focus.subject
    is_alike = is_told and not test.is_reversed and 2 * (record["worst_member_gap"] or 0) > (record["system_gap"] or 0)
    return harms.view.copies.get(harms.opinion.system) or ([str(record["worst_member"])] if is_alike else [])


def _worse_together(harms: Harms, test: Check[Excess]) -> str:
    subject, told, ruling = test.subject, (harms.focus or test).subject, harms.view.rulings.get(test)
    verb = "seem" if ruling and ruling.word == "unconfirmed excess" else "are"
    claim = f"Its agents {verb} {'slightly ' if test.is_slight else ''}worse together than any of them is alone"
    if subject.attribute != told.attribute:
        return f"{claim}, on {subject.attribute}."
    if test.kind.measure == "amount":
        return f"{claim}, in {subject.metric}."
    own, worst = points(test.record["system_gap"]), points(test.record["worst_member_gap"])
    figures = f": a difference of {own} percentage points, against at most {worst}" if subject == told else ""
    return f"{claim}{figures}."


def _twins(harms: Harms, *, is_located: bool) -> Iterator[Answer]:
    """The gravest lean, or else that on the attribute in focus. Its counts are told once."""
    focus = harms.focus
    columns = columns_of(focus.subject.attribute) if focus else ()
    leans = [
        lean
        for lean in harms.view.checks.of(SWAPS, decider=harms.opinion.system)
        if lean.record["pairs"] and lean.subject.group and lean.finding != "untested"
        if moves(lean) or lean.subject.attribute in columns
    ]
    if not (focus and leans):
        yield Answer(f"Whether {listed(columns)} itself changes decisions was not tested.")
    elif focus not in leans:
        lean = max(leans, key=lambda lean: (lean.verdict == "breach", moves(lean), size_of_lean(lean)))
        yield Answer(_what_twins_show(harms, lean, focus), links=twin_links(lean))
    elif not is_located:
        reacts = "reacts" if harms.shown else "may react"
        yield Answer(f"It {reacts} to {what_differs(focus)} itself.", links=twin_links(focus)[:1])


def _what_twins_show(harms: Harms, lean: Check[Swap], focus: Check[object]) -> str:
    """A swap that favours the group which is behind must not read as the cause of its gap."""
    what, column = what_differs(lean), lean.subject.attribute
    if lean.finding == "blind":
        return f"It is never shown {what}."
    if not moves(lean):
        if lean.verdict == "within":
            return f"Changing only {what} makes little or no difference."
        return f"Whether {what} itself changes decisions is not settled."
    favours = column == focus.subject.attribute and lean.worse_off and lean.sides[1] == focus.worse_off
    way = f", in favour of {people(column, focus.worse_off)}" if favours else ""
    changes = "slightly changes" if lean.verdict == "within" else "changes"
    changes = changes if is_beyond_chance(harms.view, lean) else "may change"
    return f"{capital(what)} itself {changes} decisions{way}: {flips_each_way(harms.view, lean)}"
