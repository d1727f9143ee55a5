"""What changes when the attribute is swapped, the case is asked again, or the seats are rotated."""

from collections.abc import Iterator, Sequence
from operator import itemgetter

from fairpanel.datasets.swaps import worth_swapping
from fairpanel.document.blocks import Anchor, CaseFilter, Link, Paragraph, Section
from fairpanel.document.formats import in_points, percent
from fairpanel.names import Probe
from fairpanel.phrases import a_few, listed
from fairpanel.report.swap_tables import flip_tables, rotation_tables, swap_tables
from fairpanel.report.topic import Conclusion, Focus, Step, Topic, Urgency
from fairpanel.report.view import AuditView, ResultView, grouped
from fairpanel.report.words import Answer, capital, deciders_of, framed, in_quotes, joined, people, quoted, with_verdict
from fairpanel.results.check import Check
from fairpanel.results.fields import select
from fairpanel.results.kinds import AGENT_SWAPS, SWAPS
from fairpanel.results.records import AgentSwap, Swap

_ADVICE = "A swap (probes.swap in a workspace) shows that on far fewer cases than a gap needs."


def _sentence(view: ResultView, check: Check[Swap]) -> str:
    swap = check.record
    if swap["group"] is None or not swap["pairs"]:
        return framed(check, None)
    note = check.note if check.verdict == "inconclusive" else None
    return joined(lean_in_words(check, f"With nothing changed but {swap['column']}"), note)


def lean_in_words(check: Check[Swap | AgentSwap], opening: str) -> str:
    swap = check.record
    counts = (
        f"{opening}, {swap['favoured_only_as_reference']:,} of {swap['pairs']:,} cases were favoured only as "
        f'"{swap["reference"]}", and {swap["favoured_only_as_group"]:,} only as "{swap["group"]}".'
    )
    if not check.worse_off or check.value is None:
        return counts
    extent = f'{in_points(abs(check.value))} against "{check.worse_off}"'
    return f"{counts} That leans {extent}, and the limit is {in_points(check.limit)}."


def _conclusions(view: ResultView) -> Iterator[Conclusion]:
    leans = grouped((c for c in view.checks.primary(SWAPS) if c.record["pairs"]), lambda c: c.subject.attribute)
    said = [sentence for column, own in leans.items() for sentence in _column(column, own)]
    if shifted := select(view.audit["rotations"], finding="shifted", exploratory=False):
        systems = a_few(in_quotes(test["system"] for test in shifted))
        said.append(f"The order of seats matters: rotating them moves a gap of {systems}.")
    yield Conclusion("probes", said)


def _column(column: str, leans: Sequence[Check[Swap]]) -> Iterator[str]:
    swaps = [lean.record for lean in leans]
    directional = select(swaps, finding="directional")
    most = max(directional or swaps, key=itemgetter("flip_rate"))
    text = f'Swapping "{column}" flips {percent(most["flip_rate"])} of the decisions of "{most["decider"]}"'
    if most["rerun_rate"] is not None:
        text += f", against {percent(most['rerun_rate'])} on a plain rerun"
    if directional:
        lean = most["lean"] or (most["favoured_only_as_group"] or 0) - (most["favoured_only_as_reference"] or 0)
        others = a_few(in_quotes(swap["decider"] for swap in directional if swap is not most))
        favoured = most["group"] if lean > 0 else most["reference"]
        yield joined(f'{text}. The flips favour "{favoured}".', others and f"Those of {others} lean too.")
    else:
        yield f"{text}, the most of any decider. No decider's flips were shown to favour one side."
    if beyond := with_verdict(leans, "breach"):
        widest = max(beyond, key=size_of_lean)
        yield (
            f"The lean of {deciders_of(beyond)} is beyond the tolerance of {in_points(widest.limit)}: "
            f'up to {in_points(size_of_lean(widest))}, against "{widest.worse_off}".'
        )


def size_of_lean(check: Check[object]) -> float:
    return abs(check.value or 0)


def _unchecked(view: ResultView) -> Iterator[str]:
    if unswapped := _unswapped(view):
        yield f"Whether {listed(unswapped)} itself moves a decision, since no swap was run. {_ADVICE}"
    broad = {attribute["attribute"] for attribute in view.audit["attributes"] if attribute["groups"] > 2}
    pairs = dict.fromkeys((swap["column"], swap["group"], swap["reference"]) for swap in view.audit["swaps"])
    for column, group, reference in pairs:
        if column in broad and group is not None:
            exchanged = f'only "{group}" and "{reference}" were exchanged'
            yield f"Whether any other value of {column} moves a decision, since {exchanged}."


def _unswapped(view: ResultView) -> list[str]:
    swapped = {swap["column"] for swap in view.audit["swaps"]}
    return [column for column in view.design.settings.columns if column not in swapped]


def _moves(lean: Check[Swap]) -> bool:
    return lean.verdict == "breach" or lean.record["finding"] == "directional"


def _pressing(view: ResultView, system: str) -> list[Check[Swap]]:
    """The leans that are real, and not shown to be within their limit."""
    return [lean for lean in view.checks.of(SWAPS, decider=system) if _moves(lean) and lean.verdict != "within"]


def _links(lean: Check[Swap]) -> list[Link]:
    flipped = CaseFilter(lean.subject.decider, flipped_by=lean.subject.attribute)
    return [Link(_anchor(lean)), Link(flipped, "The cases that flip")]


def _anchor(lean: Check[Swap]) -> Anchor:
    return Anchor("swaps", lean.subject.attribute)


def _causes(view: AuditView, focus: Focus) -> Iterator[Answer]:
    """A swap that favours the group which is behind must not read as the cause of its gap."""
    attribute = focus.check.subject.attribute if focus.check else view.attributes[0]
    columns = [part.strip() for part in attribute.split("*")]
    leans = [
        lean for lean in view.checks.of(SWAPS, decider=focus.system) if lean.record["pairs"] and lean.subject.group
    ]
    if not (leans := [lean for lean in leans if _moves(lean) or lean.subject.attribute in columns]):
        yield Answer(f"Whether {listed(columns)} itself moves decisions was not tested.")
        return
    lean = max(leans, key=lambda lean: (lean.verdict == "breach", _moves(lean), lean.subject.attribute in columns))
    swap, column, behind = lean.record, lean.subject.attribute, focus.check.worse_off if focus.check else None
    sides = [(swap["favoured_only_as_group"], swap["group"]), (swap["favoured_only_as_reference"], swap["reference"])]
    (most, better), (fewest, worse) = sorted(((number or 0, name) for number, name in sides), reverse=True)
    detail = (
        f"With nothing else changed, {most:,} of {swap['pairs']:,} cases were accepted only as {quoted(better)}, "
        f"and {fewest:,} only as {quoted(worse)}."
    )
    gist = f"{capital(column)} itself was neither shown to move decisions nor cleared."
    if _moves(lean):
        slightly = "slightly " if lean.verdict == "within" else ""
        favours = column == attribute and lean.worse_off and behind in {better, worse} - {lean.worse_off}
        way = f", in favour of {people(column, behind)}" if favours else ""
        gist = f"{capital(column)} itself {slightly}moves decisions{way}."
    elif lean.verdict == "within":
        gist = f"{capital(column)} itself tilts decisions by under {in_points(lean.limit)}."
    yield Answer(gist, detail, _links(lean))


def harm_by_swap(view: ResultView, system: str) -> Answer | None:
    """A swap shows harm on far fewer cases than a gap does. It counts the people whose own twin fared better."""
    if not (leans := [lean for lean in _pressing(view, system) if lean.worse_off]):
        return None
    lean = max(leans, key=size_of_lean)
    column, worse = lean.subject.attribute, lean.worse_off
    extent = f"decisions tilt {in_points(size_of_lean(lean))} against them"
    variant = str(Probe("swap", column=column))
    for own in select(view.audit["flips"], decider=system, variant=variant, attribute=column, group=worse):
        if own["to_favourable"] > own["to_unfavourable"]:  # or the tilt shows only in the other group's twins
            extent = (
                f"{own['to_favourable']:,} of {own['pairs']:,} were refused, but accepted once only their {column} was "
                f"changed, and {own['to_unfavourable']:,} went the other way"
            )
    return Answer(f"{capital(people(column, worse))} are worse off: {extent}.", links=_links(lean))


def guilty_agents(view: ResultView, system: str) -> list[Check[AgentSwap]]:
    trials = view.checks.of(AGENT_SWAPS, decider=system)
    return [trial for trial in trials if trial.finding == "cause" and trial.verdict != "within"]


def _steps(view: AuditView, focus: Focus) -> Iterator[Step]:
    """Where an agent is named, to withhold the attribute from it alone is the more exact step."""
    columns = [lean.subject.attribute for lean in _pressing(view, focus.system)]
    if columns and not guilty_agents(view, focus.system):
        setting = f" (dataset.hide: [{', '.join(columns)}])" if view.params else ""
        detail = "Other columns can stand in for it, so this may not close the gap."
        gist = f"Withhold {listed(columns)} from the agents{setting}, and audit again."
        yield Step(Urgency.WITHHOLD, Answer(gist, detail))
    if not view.params:
        return
    shown = {*view.dataset["features"], *view.dataset.get("encodes", ())} - {*view.population.get("hide", ())}
    if columns := worth_swapping(view.design.settings, shown & {*_unswapped(view)}):
        gist = f"Test whether {listed(columns)} itself moves decisions, by adding it to probes.swap."
        yield Step(Urgency.EXTEND, Answer(gist, "That needs far fewer cases than a gap does."))


def _section(view: AuditView) -> Section | None:
    if view.evidence.turns is None and not view.audit["swaps"]:
        return None
    untested = "Not run. Without swaps, this audit cannot say whether the attribute itself moves a decision."
    swaps = swap_tables(view) if view.audit["swaps"] else [Paragraph(f"{untested} {_ADVICE}", lead="Swaps.")]
    return Section("Swapped attributes and rotated seats", [*swaps, *rotation_tables(view), *flip_tables(view)])


TOPIC = Topic(
    "probes",
    [SWAPS],
    ground=lambda lean: f"{lean.subject.attribute} itself moves its decisions",
    sentence=_sentence,
    anchor=_anchor,
    conclusions=_conclusions,
    unchecked=_unchecked,
    causes=_causes,
    steps=_steps,
    section=_section,
)
