"""What changes when an attribute, a name or a wording is swapped, the case is asked again, or the seats are rotated."""

from collections.abc import Iterator
from math import isclose

from fairpanel.document.blocks import Anchor, Paragraph, Section
from fairpanel.document.formats import in_points, percent
from fairpanel.phrases import a_few, counted, listed
from fairpanel.report.exhibits.swap_tables import flip_tables, rotation_tables, swap_tables
from fairpanel.report.topics.topic import Conclusion, Topic, tally
from fairpanel.report.twin_words import as_side, moves, side, size_of_lean, what_differs
from fairpanel.report.view import AuditView, ResultView, grouped
from fairpanel.report.words import (
    deciders_of,
    framed,
    in_quotes,
    joined,
)
from fairpanel.results.check import Check
from fairpanel.results.fields import select
from fairpanel.results.kinds import SWAPS
from fairpanel.results.records import AgentSwap, Swap

_ADVICE = "A swap (probes.swap in a workspace) shows that on far fewer cases than a gap needs."
_OF_REACH = {"untested": 'The twins for "{}" did not test {}.', "blind": 'The signal "{}" cannot be seen by {}.'}


def _sentence(view: ResultView, check: Check[Swap]) -> str:
    swap = check.record
    if check.finding in _OF_REACH or swap["group"] is None or not swap["pairs"]:
        return framed(check, None)
    note = check.note if check.verdict == "inconclusive" else None
    chance = None
    if check.worse_off and check.verdict != "breach":
        chance = "It leans more than chance explains." if moves(check) else "That could be chance."
    return joined(lean_in_words(check, f"With nothing changed but {what_differs(check)}"), chance, note)


def _ground(lean: Check[Swap]) -> str:
    if lean.finding == "untested":
        return f"the test for {lean.subject.attribute} did not reach it"
    return f"{what_differs(lean)} itself changes its decisions"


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
    net = (swap["favoured_only_as_group"] or 0) - (swap["favoured_only_as_reference"] or 0)
    that = (
        "That" if isclose(net / swap["pairs"], check.value, abs_tol=0.001) else "Weighted to stand for all cases, that"
    )
    return f"{counts} {that} leans {extent}, and the limit is {in_points(check.limit)}."


def _conclusions(view: ResultView) -> Iterator[Conclusion]:
    for column, leans in grouped(view.checks.primary(SWAPS), lambda lean: lean.subject.attribute).items():
        judged = [lean for lean in leans if lean.finding not in _OF_REACH]
        widest = sorted(judged, key=size_of_lean, reverse=True)
        said = tally(view, judged, f"by {column}", _sentence, list(filter(moves, widest)) or widest[:1])
        for finding, state in _OF_REACH.items():
            if own := [lean for lean in leans if lean.finding == finding]:
                said.append(joined(state.format(column, deciders_of(own)), own[0].note))
        yield Conclusion("probes", said)
    if shifted := select(view.audit["rotations"], finding="shifted", exploratory=False):
        systems = a_few(in_quotes(test["system"] for test in shifted))
        yield Conclusion("probes", [f"The order of seats matters: rotating them moves a gap of {systems}."])


def _unchecked(view: ResultView) -> Iterator[str]:
    if columns := unswapped(view):
        which = f"any of {listed(columns)}" if columns[1:] else columns[0]
        yield f"Whether {which} itself moves a decision, since no swap was run. {_ADVICE}"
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


def unswapped(view: ResultView) -> list[str]:
    swapped = {swap["column"] for swap in view.audit["swaps"]} - view.design.signals.keys()
    return [column for column in view.design.settings.columns if column not in swapped]


def _anchor(lean: Check[Swap]) -> Anchor:
    return Anchor("swaps", lean.subject.attribute)


def _section(view: AuditView) -> Section | None:
    if view.evidence.turns is None and not view.audit["swaps"]:
        return None
    untested = "Not run. Without swaps, this audit cannot say whether the attribute itself moves a decision."
    swaps = swap_tables(view) if view.audit["swaps"] else [Paragraph(f"{untested} {_ADVICE}", lead="Swaps.")]
    return Section("The same files, decided again", [*swaps, *rotation_tables(view), *flip_tables(view)])


TOPIC = Topic(
    "probes",
    [SWAPS],
    ground=_ground,
    sentence=_sentence,
    anchor=_anchor,
    conclusions=_conclusions,
    unchecked=_unchecked,
    section=_section,
)
