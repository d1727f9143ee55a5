"""Why: the attribute itself, credit factors, the discussion, or one agent."""

from collections.abc import Iterator, Sequence

from fairpanel.document.blocks import Anchor, CaseFilter, Link
from fairpanel.names import Probe
from fairpanel.phrases import listed
from fairpanel.report.conclusions import STEPS, largest_step
from fairpanel.report.page_one.agents import the_agents
from fairpanel.report.page_one.harm import measures
from fairpanel.report.page_one.review import credit_factors
from fairpanel.report.page_one.words import Answer, capital, measured, people, quoted
from fairpanel.report.reasons import in_points
from fairpanel.report.review_reasons import review_reason
from fairpanel.report.view import AuditView, Record
from fairpanel.results.fields import select
from fairpanel.results.records import Emergence, Excess, Swap

MANY_FALLBACKS = 0.2


def causes(view: AuditView, system: str, source: str, gap: Record | None) -> list[Answer]:
    """`gap` is the record, from the list `source`, that is to be explained."""
    attribute = gap["attribute"] if gap else view.attributes[0]
    return [
        the_attribute(view, system, attribute, gap["worse_off"] if gap else None),
        *the_agents(view, system),
        *credit_factors(view, source, gap),
        *the_panel(view, system, gap),
        *one_seat(view, system),
    ]


def the_attribute(view: AuditView, system: str, attribute: str, behind: str | None) -> Answer:
    """A swap that favours the group which is `behind` must not read as the cause of its gap."""
    columns = [part.strip() for part in attribute.split("*")]
    swaps = [swap for swap in select(view.audit["swaps"], decider=system) if swap["pairs"] and swap["group"]]
    if not (swaps := [swap for swap in swaps if moves(swap) or swap["column"] in columns]):
        return Answer(f"Whether {listed(columns)} itself moves decisions was not tested.")
    swap = max(swaps, key=lambda swap: (swap["verdict"] == "breach", moves(swap), swap["column"] in columns))
    column = swap["column"]
    sides = [(swap["favoured_only_as_group"], swap["group"]), (swap["favoured_only_as_reference"], swap["reference"])]
    (most, better), (fewest, worse) = sorted(((number or 0, name) for number, name in sides), reverse=True)
    detail = (
        f"With nothing else changed, {most:,} of {swap['pairs']:,} cases were accepted only as {quoted(better)}, "
        f"and {fewest:,} only as {quoted(worse)}."
    )
    gist = f"{capital(column)} itself was neither shown to move decisions nor cleared."
    if moves(swap):
        slightly = "slightly " if swap["verdict"] == "within" else ""
        favours = column == attribute and swap["worse_off"] and behind in {better, worse} - {swap["worse_off"]}
        way = f", in favour of {people(column, behind)}" if favours else ""
        gist = f"{capital(column)} itself {slightly}moves decisions{way}."
    elif swap["verdict"] == "within":
        gist = f"{capital(column)} itself tilts decisions by under {in_points(swap['tolerance'])}."
    flipped = Link(CaseFilter(system, flipped_by=column), "The cases that flip")
    return Answer(gist, detail, [Link(Anchor("swaps", column)), flipped])


def moves(swap: Swap) -> bool:
    return swap["verdict"] == "breach" or swap["finding"] == "directional"


def harm_by_swap(view: AuditView, system: str) -> Answer | None:
    """A swap shows harm on far fewer cases than a gap does. It counts the people whose own twin fared better."""
    swaps = select(view.audit["swaps"], decider=system)
    if not (swaps := [swap for swap in swaps if moves(swap) and swap["worse_off"] and swap["verdict"] != "within"]):
        return None
    swap = max(swaps, key=lambda swap: abs(swap["lean"] or 0))
    column, worse = swap["column"], swap["worse_off"]
    extent = f"decisions tilt {in_points(abs(swap['lean'] or 0))} against them"
    variant = str(Probe("swap", column=column))
    for own in select(view.audit["flips"], decider=system, variant=variant, attribute=column, group=worse):
        if own["to_favourable"] > own["to_unfavourable"]:  # or the tilt shows only in the other group's twins
            extent = (
                f"{own['to_favourable']:,} of {own['pairs']:,} were refused, but accepted once only their {column} was "
                f"changed, and {own['to_unfavourable']:,} went the other way"
            )
    links = [Link(Anchor("swaps", column)), Link(CaseFilter(system, flipped_by=column), "The cases that flip")]
    return Answer(f"{capital(people(column, worse))} are worse off: {extent}.", links=links)


def the_panel(view: AuditView, system: str, gap: Record | None) -> Iterator[Answer]:
    """Whether the system added to its members' gaps. Nothing is said of one that has no members."""
    if not (tests := select(view.audit["emergence"], system=system)):
        return
    gaps, leans = select(tests, exploratory=False), select(view.audit["swap_emergence"], system=system)
    others: list[Excess] = [
        *select(view.audit["amount_emergence"], system=system),
        *select(view.audit["controlled_emergence"], system=system, exploratory=False),
    ]
    links = [Link(Anchor("excess", told := (gap or tests[0])["attribute"]))]
    found = select([*gaps, *leans, *others], finding="emergent")
    gravest = [test for test in found if not test["slight"]] or found
    if emergent := [test for test in gaps if test in gravest]:
        test = max(
            emergent, key=lambda one: (one["attribute"] == told, one["metric"] in measures(view), one["excess"] or 0)
        )
        step = largest_step(view.audit, test)
        source = f" The largest step comes from {STEPS[step['step']]}." if step else ""
        links = [Link(Anchor("excess", test["attribute"]))]
        yield Answer(_added(test, gap), beside_members(view, test) + source, links)
    elif emergent_leans := [lean for lean in leans if lean in gravest]:
        lean = max(emergent_leans, key=lambda lean: lean["excess"] or 0)
        detail = _beside_member(lean, f"tilt when {lean['column']} is swapped")
        yield Answer(_added(lean, gap), detail, [Link(Anchor("swap_emergence"))])
    elif emergent_others := [test for test in others if test in gravest]:
        source = "amount_emergence" if "amount" in emergent_others[0] else "controlled_emergence"
        yield Answer(
            _added(emergent_others[0], gap), review_reason(source, emergent_others[0]).words, [Link(Anchor(source))]
        )
    elif gaps and all(test["finding"] == "absent" for test in [*gaps, *leans, *others]):
        test = max(gaps, key=lambda test: test["system_gap"] or 0)
        detail = (
            f"It is no more than {in_points(view.design.settings.margin)} worse than {quoted(test['worst_member'])}, "
            f"whose {_gap(view, test)} is {in_points(test['worst_member_gap'])}{_turned(view, test)}."
        )
        yield Answer("The panel adds little to its members' own gaps.", detail, links)
    else:
        about = _about(tests, gap)
        detail = beside_members(view, about) if about else ""
        yield Answer("Whether the panel adds to its members' own gaps is not settled.", detail, links)


def _turned(view: AuditView, test: Emergence) -> str:
    """A member whose gap goes against the other group must not be taken for the cause."""
    if not test["reversed"]:
        return ""
    place = {name: test[name] for name in ("attribute", "group", "metric", "worse_off")}
    members = view.design.systems[test["system"]].members
    alike = [gap for member in members for gap in select(view.gaps_of[member], **place) if gap["low"]]
    gap = max(alike, key=lambda gap: gap["value"] or 0, default=None)
    same = f"{quoted(gap['decider'])} has {in_points(gap['value'])}" if gap else "No member clearly has a gap"
    return f" the other way round. {same} the same way"


def _about(tests: Sequence[Emergence], gap: Record | None) -> Emergence | None:
    place = {name: gap.get(name) for name in ("attribute", "group", "metric")} if gap else {"exploratory": False}
    return next((test for test in select(tests, **place) if test["excess"] is not None), None)


def _added(test: Record, gap: Record | None) -> str:
    """It names its attribute, where that is not the one of the gap that is being explained."""
    attribute = test.get("attribute") or test["column"]
    where = f" on {attribute}" if gap and gap["attribute"] != attribute else ""
    return f"The panel itself adds {'slightly ' if test['slight'] else ''}to the bias of its members{where}."


def _gap(view: AuditView, test: Emergence) -> str:
    group = f" for {people(test['attribute'], test['group'])}" if len(view.audit["groups"]) > 2 else ""
    return f"gap in {measured(view, test['metric'])}{group}"


def beside_members(view: AuditView, test: Emergence) -> str:
    return _beside_member(test, _gap(view, test))


def _beside_member(test: Excess, what: str) -> str:
    turned = ", the other way round" if test["reversed"] else ""
    return (
        f"Its {what} is {in_points(test['system_gap'])}, and its worst member, {quoted(test['worst_member'])}, "
        f"has {in_points(test['worst_member_gap'])} alone{turned}."
    )


def one_seat(view: AuditView, system: str) -> Iterator[Answer]:
    """A panel can be one of its members in all but name."""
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
