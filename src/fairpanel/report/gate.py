"""Whether an audit lets a release through, and why."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from fairpanel.analysis.scope import gated_deciders
from fairpanel.errors import InputError, suggest
from fairpanel.names import DeciderName
from fairpanel.report.reasons import Reason, Reasons
from fairpanel.report.review_reasons import review_reason
from fairpanel.report.unchecked import not_checked
from fairpanel.results.design import AuditDesign
from fairpanel.results.gate import Outcome, Rules, Ruling
from fairpanel.results.records import DeciderRole, as_audit

_CAVEATS = {
    "unconfirmed breach": "Among so many gaps, chance could explain it.",
    "unconfirmed excess": "It only just stands out, and not among all that the gate checks.",
    "explained breach": "The controls or segments explain it, but one that stands in for the group hides bias.",
    "screen": "It is not a primary metric, and takes no account of labels.",
}


class Result(NamedTuple):
    """What the gate makes of one record."""

    outcome: Outcome
    word: str
    """The record's verdict or finding, or what else was seen in it."""
    reason: Reason


@dataclass(frozen=True)
class Gated:
    system: str
    results: list[Result]
    is_measured: bool
    """False if it decided so little that no gap among decided cases is defined, on any metric."""

    def having(self, outcome: Outcome) -> list[Result]:
        return [result for result in self.results if result.outcome == outcome]

    def fails(self, strict: bool) -> bool:
        return bool(self.having("stop") or (strict and self.having("doubt")) or not self.is_measured)


class Opinion(NamedTuple):
    systems: list[Gated]
    unchecked: list[str]
    """Sentences on what a pass does not cover."""


def gate(
    stored: Mapping[str, Any], names: Sequence[str] = (), source: object = "audit.json", *, adverse_only: bool = False
) -> Opinion:
    """By default every system but the plain votes, which are controls. Members count only when named."""
    try:
        audit = as_audit(stored)
        roles = {record["decider"]: record["role"] for record in audit["deciders"]}
        chosen = list(dict.fromkeys(decider for name in names for decider in _named(name, roles, source)))
        design = AuditDesign.model_validate(audit["design"])
        rules = Rules(audit, design, chosen or gated_deciders(roles), adverse_only or design.settings.adverse_only)
        if rules.adverse_only and audit["method"] == 1:
            raise InputError(f"{source}: method 1 made it, which does not say who is worse off. Run the audit again.")
        empty = [system for system in rules.systems if not rules.gaps[system]]
        if empty or not rules.systems:
            lacks = f'no gap of "{empty[0]}" on a primary metric' if empty else "no system"
            raise InputError(f"{source}: it holds {lacks}, so there is nothing to gate. Run the audit again.")
        reasons = Reasons(audit)
        gated = [
            Gated(system, [_explained(ruling, reasons) for ruling in rules.judge(system)], rules.is_measured(system))
            for system in rules.systems
        ]
        return Opinion(gated, list(not_checked(audit, rules.systems, adverse_only=rules.adverse_only)))
    except (KeyError, TypeError, AttributeError, ValueError):
        raise InputError(f"{source}: this is not the audit.json of an audit. Check the path.") from None


def _explained(ruling: Ruling, reasons: Reasons) -> Result:
    explain: dict[str, Callable[[Any], Reason]] = {
        "gaps": reasons.gap,
        "widest": reasons.widest,
        "swaps": reasons.lean,
        "agent_swaps": reasons.agent,
        "emergence": reasons.emergence,
        "swap_emergence": reasons.swap_emergence,
        "abstentions": reasons.seat,
    }
    reason = explain.get(ruling.source, partial(review_reason, ruling.source))(ruling.record)
    caveat = _CAVEATS.get(ruling.word)
    return Result(ruling.outcome, ruling.word, reason.adding(caveat) if caveat else reason)


def _named(name: str, roles: Mapping[str, DeciderRole], source: object) -> list[str]:
    """A decider, or `trio` for each of `trio/memory` and its like."""
    family = {decider: role for decider, role in roles.items() if decider.startswith(f"{name}/")}
    found = [name] if name in roles else gated_deciders(family) or list(family)
    if not found:
        known = dict.fromkeys([*roles, *(DeciderName.parse(decider).system for decider in roles)])
        raise InputError(f'{source}: there is no system "{name}". {suggest(name, known)}')
    return found
