"""What a reader must know before trusting adjusted gaps, amounts, segments or probabilities."""

from collections.abc import Iterator

from fairpanel.analysis.factors import Filler
from fairpanel.analysis.review.adjusting import MOST_UNMATCHED
from fairpanel.analysis.review.giveaways import partly_recorded
from fairpanel.analysis.scope import Scope
from fairpanel.datasets.groups import segment_advice
from fairpanel.phrases import a_few
from fairpanel.results.fields import select
from fairpanel.results.records import Audit, ControlledAmount, ControlledGap


def filler_warning(filler: Filler) -> str:
    return (
        f'"{filler.decider}" has a {filler.amount} of {filler.value:g} in {filler.cases:,} cases that it did not '
        "favour. That was read as no amount."
    )


def review_warnings(scope: Scope, audit: Audit) -> Iterator[str]:
    yield from filter(None, map(segment_advice, scope.design.settings.groups))
    every: list[ControlledGap | ControlledAmount] = [*audit["controlled"], *audit["controlled_amounts"]]
    adjusted = [record for record in every if record["decider"] in scope.gated]
    causes: dict[str, dict[str, None]] = {}
    for record in (record for record in adjusted if record["fault"]):
        causes.setdefault(str(record["note"]).removeprefix("Undefined: "), {})[_group(record)] = None
    for cause, groups in causes.items():
        yield f"An adjusted gap of {a_few(list(groups))} is undefined: {cause}"
    for decider in scope.gated:
        if not select(audit["controlled"], decider=decider, fault="gives_outcome"):
            yield from _recorded(scope, decider)
    yield from map(filler_warning, scope.factors.fillers)
    if apart := [one for one in adjusted if not one["fault"] and (one["unmatched"] or 0) > MOST_UNMATCHED]:
        yield (
            f"Over {MOST_UNMATCHED:.0%} of {a_few(list(dict.fromkeys(map(_group, apart))))} have no comparable case in "
            "the reference group. An adjusted gap says nothing of those, and clears nothing."
        )
    for name in scope.design.settings.probabilities:
        yield (
            f'The groups of "{name}" are known only by their probabilities. The gaps hold if those are calibrated, and '
            "if what they rest on, such as name and place, affects the outcome only through the group and the controls."
        )


def _recorded(scope: Scope, decider: str) -> Iterator[str]:
    for control in scope.factors.controls:
        if found := partly_recorded(control, scope.outcomes.decisions[decider]):
            yield (
                f'The control "{control.name}" may record the decision: {found[1]:.0%} of the {found[0]} decisions of '
                f'"{decider}" have a value of it that no other decision has. If it is filled in after the decision, '
                "it will seem to explain a gap, so remove it."
            )


def _group(record: ControlledGap | ControlledAmount) -> str:
    return f'"{record["group"]}" ({record["attribute"]})'
