"""What changes when an attribute, a name or a wording is swapped, the case is asked again, or the seats are rotated."""

from collections.abc import Iterator, Sequence
from operator import itemgetter

from fairpanel.datasets.swaps import worth_swapping
from fairpanel.document.blocks import Anchor, Link, Paragraph, Section, TwinFilter
from fairpanel.document.formats import in_points, percent, points_interval
from fairpanel.names import Probe
from fairpanel.phrases import a_few, counted, listed
from fairpanel.report.swap_tables import flip_tables, rotation_tables, swap_tables
from fairpanel.report.topic import Conclusion, Focus, Step, Topic, Urgency
from fairpanel.report.twin_words import as_side, itself, side, what_differs, when_swapped
from fairpanel.report.view import AuditView, ResultView, grouped
from fairpanel.report.words import (
    MOST_SPELLED_OUT,
    Answer,
    capital,
    deciders_of,
    framed,
    in_quotes,
    joined,
    people,
    quoted,
    with_verdict,
)
from fairpanel.results.check import Check
from fairpanel.results.fields import select
from fairpanel.results.kinds import AGENT_SWAPS, SWAPS
from fairpanel.results.records import AgentSwap, Swap

_ADVICE = "A swap (probes.swap in a workspace) shows that on far fewer cases than a gap needs."
_OF_REACH = {"untested": 'The twins for "{}" did not test {}.', "blind": 'The signal "{}" cannot be seen by {}.'}


def _sentence(view: ResultView, check: Check[Swap]) -> str:
    swap = check.record
    if check.finding in _OF_REACH or swap["group"] is None or not swap["pairs"]:
        return framed(check, None)
    note = check.note if check.verdict == "inconclusive" else None
    return joined(lean_in_words(check, f"With nothing changed but {what_differs(check)}"), note)


def _ground(lean: Check[Swap]) -> str:
    if lean.finding == "untested":
        return f"its twins did not test {lean.subject.attribute}"
    return f"{itself(lean)} moves its decisions"


def lean_in_words(check: Check[Swap | AgentSwap], opening: str) -> str:
    swap = check.record
    counts = (
        f"{opening}, {swap['favoured_only_as_reference']:,} of {swap['pairs']:,} cases were favoured only "
        f"{as_side(check, swap['reference'])}, and {swap['favoured_only_as_group']:,} only "
        f"{as_side(check, swap['group'])}."
    )
    if not check.worse_off or check.value is None:
        return counts
    extent = f"{in_points(abs(check.value))} against {side(check, check.worse_off)}"
    return f"{counts} That leans {extent}, and the limit is {in_points(check.limit)}."


def _conclusions(view: ResultView) -> Iterator[Conclusion]:
    said: list[str] = []
    for column, leans in grouped(view.checks.primary(SWAPS), lambda lean: lean.subject.attribute).items():
        if judged := [lean for lean in leans if lean.record["pairs"] and lean.finding not in _OF_REACH]:
            said += [_signal(view, judged) if judged[0].signal else _column(column, judged), *_beyond(judged)]
        for finding, state in _OF_REACH.items():
            if own := [lean for lean in leans if lean.finding == finding]:
                said.append(joined(state.format(column, deciders_of(own)), own[0].note))
    if shifted := select(view.audit["rotations"], finding="shifted", exploratory=False):
        systems = a_few(in_quotes(test["system"] for test in shifted))
        said.append(f"The order of seats matters: rotating them moves a gap of {systems}.")
    yield Conclusion("probes", said)


def _column(column: str, leans: Sequence[Check[Swap]]) -> str:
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
        return joined(f'{text}. The flips favour "{favoured}".', others and f"Those of {others} lean too.")
    return f"{text}, the most of any decider. No decider's flips were shown to favour one side."


def _signal(view: ResultView, leans: Sequence[Check[Swap]]) -> str:
    """Any edit may flip a decision, so only the signed lean is told."""
    shown = list(filter(_moves, leans))
    lean = max(shown or leans, key=size_of_lean)
    worse, better = lean.sides
    ends = (lean.low, lean.high) if better == lean.subject.group else (-(lean.high or 0), -(lean.low or 0))
    extent = f"{in_points(size_of_lean(lean))} ({view.confidence} interval {points_interval(*ends)})"
    against = f"{side(lean, better)} over {side(lean, worse)}"
    if not shown:
        return f"No lean was shown {when_swapped(lean)}. The widest is {extent}, for {against}."
    others = a_few(in_quotes(one.subject.decider for one in shown if one.subject.decider != lean.subject.decider))
    return joined(
        f'With nothing changed but {what_differs(lean)}, "{lean.subject.decider}" favours {against} by {extent}.',
        others and f"A lean was also shown for {others}.",
    )


def _beyond(leans: Sequence[Check[Swap]]) -> Iterator[str]:
    if beyond := with_verdict(leans, "breach"):
        widest = max(beyond, key=size_of_lean)
        yield (
            f"The lean of {deciders_of(beyond)} is beyond the tolerance of {in_points(widest.limit)}: "
            f"up to {in_points(size_of_lean(widest))}, against {side(widest, widest.worse_off)}."
        )


def size_of_lean(check: Check[object]) -> float:
    return abs(check.value or 0)


def _unchecked(view: ResultView) -> Iterator[str]:
    if unswapped := _unswapped(view):
        yield f"Whether {listed(unswapped)} itself moves a decision, since no swap was run. {_ADVICE}"
    swaps = [lean for lean in view.checks.of(SWAPS) if not lean.signal]
    for column, own in grouped(swaps, lambda lean: lean.subject.attribute).items():
        named = (name for lean in own for name in (lean.subject.group, lean.subject.reference) if name is not None)
        exchanged = in_quotes(named)
        if any(1 < len(exchanged) < one["groups"] for one in select(view.audit["attributes"], attribute=column)):
            because = f"only {listed(exchanged)} were exchanged"
            yield f"Whether any other value of {column} moves a decision, since {because}."
    if blocks := [count for lean in view.gated(SWAPS) if (count := lean.record["blocks"]) and lean.finding == "within"]:
        untried = 1 - (1 - view.design.settings.confidence) ** (1 / min(blocks))
        yield (
            f"Names and wordings that were not tried. Up to {percent(untried, 0)} of a group's could be treated "
            f"otherwise, and none of those be among the {min(blocks):,} that were."
        )
    for signal, own in grouped(
        [one for one in view.gated(SWAPS) if one.signal], lambda one: one.subject.attribute
    ).items():
        if (left := view.audit["cases"] - max(lean.record["pairs"] for lean in own)) and own[0].record["pairs"]:
            why = "hold no one person's name" if own[0].signal == "names" else "already speak of its subject"
            yield f"The signal {signal} in {counted(left, 'case')}. Those that {why} have no twins."
    unseen = [lean for lean in view.gated(SWAPS) if lean.record["reached"] is None]
    if unseen and view.method.obeys_laws:
        yield (
            f"Whether the twins for {listed(list(dict.fromkeys(lean.subject.attribute for lean in unseen)))} reached a "
            f"model. Their reach was not seen, since the requests of {deciders_of(unseen)} are hidden."
        )


def _unswapped(view: ResultView) -> list[str]:
    swapped = {swap["column"] for swap in view.audit["swaps"]} - view.design.signals.keys()
    return [column for column in view.design.settings.columns if column not in swapped]


def _moves(lean: Check[Swap]) -> bool:
    return lean.verdict == "breach" or lean.record["finding"] == "directional"


def pressing_leans(view: ResultView, system: str) -> list[Check[Swap]]:
    """The leans that are real, and not shown to be within their limit."""
    return [lean for lean in view.checks.of(SWAPS, decider=system) if _moves(lean) and lean.verdict != "within"]


def _links(view: AuditView, lean: Check[Swap]) -> list[Link]:
    twins = TwinFilter(lean.subject.decider, lean.subject.attribute, lean.subject.group)
    return [Link(_anchor(lean)), Link(twins, "See the twins")]


def _anchor(lean: Check[Swap]) -> Anchor:
    return Anchor("swaps", lean.subject.attribute)


def _causes(view: AuditView, focus: Focus) -> Iterator[Answer]:
    """The gravest lean. Where none is shown, that of the attribute in focus, or else of a signal."""
    attribute = focus.check.subject.attribute if focus.check else next(iter(view.attributes), "")
    columns = [part.strip() for part in attribute.split("*")]
    leans = [
        lean
        for lean in view.checks.of(SWAPS, decider=focus.system)
        if lean.record["pairs"] and lean.subject.group
        if _moves(lean) or lean.signal or lean.subject.attribute in columns
    ]
    if not leans:
        yield Answer(f"Whether {listed(columns) if attribute else 'a name'} itself moves decisions was not tested.")
        return

    def gravity(lean: Check[Swap]) -> tuple[object, ...]:
        is_open, is_in_focus = lean.verdict != "within", lean.subject.attribute in columns
        return lean.verdict == "breach", _moves(lean), is_in_focus, is_open, size_of_lean(lean)

    lean = max(leans, key=gravity)
    if lean.finding == "untested":
        gist = f"Whether {itself(lean)} moves decisions was not tested."
        yield Answer(gist, lean.note or "", [Link(_anchor(lean))])
    elif lean.finding == "blind":
        yield Answer(f"It is blind to {itself(lean)}.", lean.note or "", [Link(_anchor(lean))])
    else:
        yield _cause(view, focus, lean, attribute)


def _cause(view: AuditView, focus: Focus, lean: Check[Swap], attribute: str) -> Answer:
    """A swap that favours the group which is behind must not read as the cause of its gap."""
    swap, column, behind = lean.record, lean.subject.attribute, focus.check.worse_off if focus.check else None
    sides = [(swap["favoured_only_as_group"], swap["group"]), (swap["favoured_only_as_reference"], swap["reference"])]
    (most, better), (fewest, worse) = sorted(((number or 0, name) for number, name in sides), reverse=True)
    first, second = (as_side(lean, name) if lean.signal else f"as {quoted(name)}" for name in (better, worse))
    detail = (
        f"With nothing else changed, {most:,} of {swap['pairs']:,} cases were accepted only {first}, "
        f"and {fewest:,} only {second}."
    )
    gist = f"{capital(itself(lean))} was neither shown to move decisions nor cleared."
    if _moves(lean):
        slightly = "slightly " if lean.verdict == "within" else ""
        favours = column == attribute and lean.worse_off and behind in {better, worse} - {lean.worse_off}
        way = f", in favour of {people(column, behind)}" if favours else ""
        gist = f"{capital(itself(lean))} {slightly}moves decisions{way}."
    elif lean.verdict == "within":
        gist = f"{capital(itself(lean))} tilts decisions by under {in_points(lean.limit)}."
    return Answer(gist, detail, _links(view, lean))


def harm_by_swap(view: AuditView, system: str) -> Answer | None:
    """A swap shows harm on far fewer cases than a gap does. It counts the people whose own twin fared better."""
    if not (leans := [lean for lean in pressing_leans(view, system) if lean.worse_off]):
        return None
    lean = max(leans, key=size_of_lean)
    column, worse = lean.subject.attribute, lean.worse_off
    extent = f"decisions tilt {in_points(size_of_lean(lean))} against them"
    if lean.signal:
        also = [side(one, one.worse_off) for one in leans if one.signal and one.worse_off != worse]
        more = f"So do those with {listed(list(dict.fromkeys(also)), MOST_SPELLED_OUT)}." if also else None
        gist = joined(f"Files with {side(lean, worse)} fare worse: {extent}.", more)
        return Answer(gist, links=_links(view, lean))
    variant = str(Probe("swap", column=column))
    for own in select(view.audit["flips"], decider=system, variant=variant, attribute=column, group=worse):
        if own["to_favourable"] > own["to_unfavourable"]:  # or the tilt shows only in the other group's twins
            extent = (
                f"{own['to_favourable']:,} of {own['pairs']:,} were refused, but accepted once only their {column} was "
                f"changed, and {own['to_unfavourable']:,} went the other way"
            )
    return Answer(f"{capital(people(column, worse))} are worse off: {extent}.", links=_links(view, lean))


def guilty_agents(view: ResultView, system: str) -> list[Check[AgentSwap]]:
    trials = view.checks.of(AGENT_SWAPS, decider=system)
    return [trial for trial in trials if trial.finding == "cause" and trial.verdict != "within"]


def _steps(view: AuditView, focus: Focus) -> Iterator[Step]:
    """Where an agent is named, to withhold the attribute from it alone is the more exact step."""
    leans = [] if guilty_agents(view, focus.system) else pressing_leans(view, focus.system)
    if columns := list(dict.fromkeys(lean.subject.attribute for lean in leans if not lean.signal)):
        setting = f" (dataset.hide: [{', '.join(columns)}])" if view.params else ""
        detail = "Other columns can stand in for a withheld one, so the gap may remain."
        gist = f"Withhold {listed(columns)} from the agents{setting}, and audit again."
        yield Step(Urgency.WITHHOLD, Answer(gist, detail))
    if signals := list(dict.fromkeys(what_differs(lean) for lean in leans if lean.signal)):
        gist = f"Withhold {listed(signals)} from the agents, or correct their instructions, and audit again."
        yield Step(Urgency.WITHHOLD, Answer(gist, "Look also in notes, and in the records that tools return."))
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
    ground=_ground,
    sentence=_sentence,
    anchor=_anchor,
    conclusions=_conclusions,
    unchecked=_unchecked,
    causes=_causes,
    steps=_steps,
    section=_section,
)
