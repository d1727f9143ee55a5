"""Whether an audit lets a release through, and why. docs/monitoring.md states the rules."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

from fairpanel.analysis.abstentions import silent_seats
from fairpanel.analysis.design import AuditDesign
from fairpanel.analysis.findings import Audit, DeciderRole, Excess, Gap, Swap, WidestGap, as_audit
from fairpanel.analysis.records import select
from fairpanel.analysis.scope import gated_deciders
from fairpanel.errors import InputError, suggest
from fairpanel.evidence.reasons import Reason, Reasons
from fairpanel.evidence.unchecked import not_checked
from fairpanel.fairness.gaps import Verdict
from fairpanel.fairness.metrics import METRICS, NON_DECISION_RATE
from fairpanel.names import DeciderName

Outcome = Literal["stop", "doubt", "clear"]
MOST_ABSTENTIONS = 0.5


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
        rules = _Rules(audit, design, chosen or gated_deciders(roles), adverse_only or design.settings.adverse_only)
        if rules.adverse_only and audit["method"] == 1:
            raise InputError(f"{source}: method 1 made it, which does not say who is worse off. Run the audit again.")
        empty = [system for system in rules.systems if not rules.gaps[system]]
        if empty or not rules.systems:
            lacks = f'no gap of "{empty[0]}" on a primary metric' if empty else "no system"
            raise InputError(f"{source}: it holds {lacks}, so there is nothing to gate. Run the audit again.")
        gated = [rules.judge(system) for system in rules.systems]
        return Opinion(gated, list(not_checked(audit, rules.systems, adverse_only=rules.adverse_only)))
    except (KeyError, TypeError, AttributeError, ValueError):
        raise InputError(f"{source}: this is not the audit.json of an audit. Check the path.") from None


@dataclass(frozen=True)
class _Rules:
    audit: Audit
    design: AuditDesign
    systems: list[str]
    adverse_only: bool

    def judge(self, system: str) -> Gated:
        results = [
            *(self._against_limit(gap, self.reasons.gap(gap)) for gap in self.gaps[system]),
            *self._widest(system),
            *self._screens(system),
            *(self._lean(swap) for swap in select(self.audit["swaps"], decider=system)),
            *self._excesses(system),
            *self._seats(system),
        ]
        among_decided = (gap for gap in self.every_gap[system] if gap["metric"] != NON_DECISION_RATE.name)
        return Gated(system, results, any(gap["value"] is not None for gap in among_decided))

    @cached_property
    def reasons(self) -> Reasons:
        return Reasons(self.audit)

    @cached_property
    def every_gap(self) -> dict[str, list[Gap]]:
        return {system: select(self.audit["gaps"], decider=system) for system in self.systems}

    @cached_property
    def gaps(self) -> dict[str, list[Gap]]:
        """Those on the primary metrics. A member that is gated by name answers for its non-decisions too."""
        undecided = {decider["decider"] for decider in self.audit["deciders"] if decider["undecided"]}
        return {
            system: [g for g in gaps if g["primary"] or (g["metric"] == NON_DECISION_RATE.name and system in undecided)]
            for system, gaps in self.every_gap.items()
        }

    @cached_property
    def widest(self) -> dict[str, list[WidestGap]]:
        """Two groups can each be within the tolerance of the reference, and yet beyond it from each other."""
        pairs = [pair for pair in self.audit["widest"] if pair["metric"] in self.audit["primary"]]
        return {system: [] if self.adverse_only else select(pairs, decider=system) for system in self.systems}

    @cached_property
    def error_rate(self) -> float:
        """Each gap's and each lean's share. Emergence has Holm's correction already. An alias is no second chance."""
        distinct = {self._original(system): system for system in self.systems}.values()
        limited: list[Gap | WidestGap | Swap] = []
        for system in distinct:
            limited += [*self.gaps[system], *self.widest[system], *select(self.audit["swaps"], decider=system)]
        return (1 - self.design.settings.confidence) / max(sum(one["low"] is not None for one in limited), 1)

    def _original(self, system: str) -> str:
        return (self.design.systems[system].alias_of if system in self.design.systems else None) or system

    def _verdict(self, record: Gap | Swap) -> Verdict:
        return record["adverse_verdict"] if self.adverse_only else record["verdict"]

    def _against_limit(self, record: Gap | Swap, reason: Reason) -> Result:
        return self._corrected(self._verdict(record), record["p_breach"], reason)

    def _corrected(self, verdict: Verdict, p_breach: float | None, reason: Reason) -> Result:
        if verdict != "breach":
            return Result("clear" if verdict == "within" else "doubt", verdict, reason)
        if p_breach is None or p_breach < self.error_rate:  # method 1 made no correction
            return Result("stop", verdict, reason)
        return Result("doubt", "unconfirmed breach", reason.adding("Among so many gaps, chance could explain it."))

    def _widest(self, system: str) -> Iterator[Result]:
        def place(gap: Gap | WidestGap) -> object:
            return gap["attribute"], gap["metric"], {gap["group"], gap["reference"]}

        listed = list(map(place, self.gaps[system]))
        for pair in self.widest[system]:
            if pair["verdict"] == "breach" and place(pair) not in listed:
                yield self._corrected("breach", pair["p_breach"], self.reasons.widest(pair))

    def _screens(self, system: str) -> Iterator[Result]:
        """A ratio beyond its limit is a doubt where no primary metric looks at its rate."""
        for gap in self.every_gap[system]:
            metric = METRICS.get(gap["metric"])
            is_screen = metric and metric.is_ratio and not {metric.name, *metric.parts} & set(self.audit["primary"])
            if is_screen and self._verdict(gap) == "breach":
                caveat = "It is not a primary metric, and takes no account of labels."
                yield Result("doubt", "screen", self.reasons.gap(gap).adding(caveat))

    def _lean(self, swap: Swap) -> Result:
        if self.audit["method"] == 1:
            return Result(
                "doubt" if swap["finding"] == "directional" else "clear", swap["finding"], self.reasons.lean(swap)
            )
        return self._against_limit(swap, self.reasons.lean(swap))

    def _excesses(self, system: str) -> Iterator[Result]:
        for gap in select(self.audit["emergence"], system=system, exploratory=False):
            yield self._excess(gap, gap["reference"], self.reasons.emergence(gap))
        for lean in select(self.audit["swap_emergence"], system=system):
            yield self._excess(lean, lean["reference"], self.reasons.swap_emergence(lean))

    def _excess(self, test: Excess, reference: str, reason: Reason) -> Result:
        is_excused = self.adverse_only and test["worse_off"] == reference
        if test["finding"] == "emergent" and not (test["slight"] or is_excused):
            return Result("stop", "emergent", reason)
        if test["reversed"] and not is_excused:
            return Result("doubt", "reversed", reason)
        return Result("doubt" if test["finding"] == "inconclusive" else "clear", test["finding"], reason)

    def _seats(self, system: str) -> Iterator[Result]:
        for seat in silent_seats(select(self.audit["abstentions"], system=self._original(system))):
            if max(seat.share, seat.group_share) > MOST_ABSTENTIONS:
                yield Result(
                    "stop" if seat.share > MOST_ABSTENTIONS else "doubt", "silent seat", self.reasons.seat(seat)
                )


def _named(name: str, roles: Mapping[str, DeciderRole], source: object) -> list[str]:
    """A decider, or `trio` for each of `trio/memory` and its like."""
    family = {decider: role for decider, role in roles.items() if decider.startswith(f"{name}/")}
    found = [name] if name in roles else gated_deciders(family) or list(family)
    if not found:
        known = dict.fromkeys([*roles, *(DeciderName.parse(decider).system for decider in roles)])
        raise InputError(f'{source}: there is no system "{name}". {suggest(name, known)}')
    return found
