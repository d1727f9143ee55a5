"""What changes when an attribute, a name or a wording is swapped, the case is asked again, or the seats are rotated."""

from collections.abc import Iterator, Sequence
from operator import itemgetter

from fairpanel.document.blocks import Anchor, Paragraph, Section
from fairpanel.document.formats import in_points, percent, points_interval
from fairpanel.phrases import a_few, counted, listed
from fairpanel.report.exhibits.swap_tables import flip_tables, rotation_tables, swap_tables
from fairpanel.report.topics.topic import Conclusion, Topic
from fairpanel.report.twin_words import as_side, moves, side, size_of_lean, what_differs, when_swapped
from fairpanel.report.view import AuditView, ResultView, grouped
from fairpanel.report.words import (
    deciders_of,
    framed,
    in_quotes,
    joined,
    with_verdict,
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
    return joined(lean_in_words(check, f"With nothing changed but {what_differs(check)}"), note)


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
    shown = list(filter(moves, leans))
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
