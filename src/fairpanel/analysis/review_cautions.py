"""What a reader must know before trusting adjusted gaps, amounts, segments or probabilities."""

from collections.abc import Iterator

import numpy as np

from fairpanel.analysis.adjusting import MOST_UNMATCHED
from fairpanel.analysis.findings import Audit, ControlledAmount, ControlledGap
from fairpanel.analysis.records import select
from fairpanel.analysis.scope import Scope
from fairpanel.datasets.groups import segment_advice
from fairpanel.fairness.controls import Control
from fairpanel.fairness.outcomes import FAVOURABLE, UNFAVOURABLE
from fairpanel.phrases import a_few

_LEAST_EXPECTED = 10
"""A value that never comes with some decision is notable only if chance would have given it this many."""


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
            yield from filter(None, (_records_decision(scope, one, decider) for one in scope.factors.controls))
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


def _records_decision(scope: Scope, control: Control, decider: str) -> str | None:
    """Values that are filled in only after one decision leave no case with the other. So does a hard rule of policy."""
    kinds = control.values if control.is_category else np.isnan(control.values).astype(np.int8)
    decisions = scope.outcomes.decisions[decider]
    counts = {
        word: np.bincount(kinds, decisions == code)
        for word, code in (("favourable", FAVOURABLE), ("unfavourable", UNFAVOURABLE))
    }
    for (word, own), other in zip(counts.items(), reversed(counts.values()), strict=True):
        is_certain = (other == 0) & (own * other.sum() >= _LEAST_EXPECTED * (own + other).sum())
        if 2 * (certain := own[is_certain].sum()) > own.sum():
            return (
                f'The control "{control.name}" may record the decision: {certain / own.sum():.0%} of the {word} '
                f'decisions of "{decider}" have a value of it that no other decision has. If it is filled in after the '
                "decision, it will seem to explain a gap, so remove it."
            )
    return None


def _group(record: ControlledGap | ControlledAmount) -> str:
    return f'"{record["group"]}" ({record["attribute"]})'
