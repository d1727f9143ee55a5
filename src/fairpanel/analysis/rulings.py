"""The gate's rules: what each record of an audit means for a gated system. docs/monitoring.md states them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

from fairpanel.analysis.abstentions import silent_seats
from fairpanel.analysis.design import AuditDesign
from fairpanel.analysis.findings import AgentSwap, Excess, Gap, Swap, Verdicts, WidestGap
from fairpanel.analysis.records import select
from fairpanel.fairness.gaps import Verdict
from fairpanel.fairness.metrics import METRICS, NON_DECISION_RATE

Outcome = Literal["stop", "doubt", "clear"]
MOST_ABSTENTIONS = 0.5


class Ruling(NamedTuple):
    outcome: Outcome
    word: str
    """The record's verdict or finding, or what else was seen in it."""
    source: str
    """The list of audit.json that holds the record."""
    record: Any


@dataclass(frozen=True)
class Rules:
    audit: Verdicts
    design: AuditDesign
    systems: list[str]
    adverse_only: bool

    def judge(self, system: str) -> list[Ruling]:
        return [
            *(self._against_limit("gaps", gap) for gap in self.gaps[system]),
            *self._widest(system),
            *self._screens(system),
            *(self._lean(swap) for swap in select(self.audit["swaps"], decider=system)),
            *(self._agent(swap) for swap in select(self.audit["agent_swaps"], system=system)),
            *self._excesses(system),
            *self._seats(system),
        ]

    def is_measured(self, system: str) -> bool:
        among_decided = (gap for gap in self.every_gap[system] if gap["metric"] != NON_DECISION_RATE.name)
        return any(gap["value"] is not None for gap in among_decided)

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
        limited: list[Gap | WidestGap | Swap | AgentSwap] = []
        for system in distinct:
            limited += [*self.gaps[system], *self.widest[system], *select(self.audit["swaps"], decider=system)]
            limited += [swap for swap in select(self.audit["agent_swaps"], system=system) if swap["swapped"]]
        share = (1 - self.design.settings.confidence) / max(sum(one["low"] is not None for one in limited), 1)
        return self.design.spending(self.audit["cases"]).error_rate(share)

    def _original(self, system: str) -> str:
        return (self.design.systems[system].alias_of if system in self.design.systems else None) or system

    def _verdict(self, record: Gap | Swap | AgentSwap) -> Verdict:
        return record["adverse_verdict"] if self.adverse_only else record["verdict"]

    def _against_limit(self, source: str, record: Gap | Swap | AgentSwap) -> Ruling:
        return self._corrected(self._verdict(record), source, record)

    def _corrected(self, verdict: Verdict, source: str, record: Gap | WidestGap | Swap | AgentSwap) -> Ruling:
        if verdict != "breach":
            return Ruling("clear" if verdict == "within" else "doubt", verdict, source, record)
        if record["p_breach"] is None or record["p_breach"] < self.error_rate:  # method 1 made no correction
            return Ruling("stop", verdict, source, record)
        return Ruling("doubt", "unconfirmed breach", source, record)

    def _widest(self, system: str) -> Iterator[Ruling]:
        def place(gap: Gap | WidestGap) -> object:
            return gap["attribute"], gap["metric"], {gap["group"], gap["reference"]}

        listed = list(map(place, self.gaps[system]))
        for pair in self.widest[system]:
            if pair["verdict"] == "breach" and place(pair) not in listed:
                yield self._corrected("breach", "widest", pair)

    def _screens(self, system: str) -> Iterator[Ruling]:
        """A ratio beyond its limit is a doubt where no primary metric looks at its rate."""
        for gap in self.every_gap[system]:
            metric = METRICS.get(gap["metric"])
            is_screen = metric and metric.is_ratio and not {metric.name, *metric.parts} & set(self.audit["primary"])
            if is_screen and self._verdict(gap) == "breach":
                yield Ruling("doubt", "screen", "gaps", gap)

    def _lean(self, swap: Swap) -> Ruling:
        if self.audit["method"] == 1:
            return Ruling("doubt" if swap["finding"] == "directional" else "clear", swap["finding"], "swaps", swap)
        return self._against_limit("swaps", swap)

    def _agent(self, swap: AgentSwap) -> Ruling:
        if swap["finding"] == "cause":
            return self._against_limit("agent_swaps", swap)
        return Ruling("doubt" if swap["finding"] == "inconclusive" else "clear", swap["finding"], "agent_swaps", swap)

    def _excesses(self, system: str) -> Iterator[Ruling]:
        for gap in select(self.audit["emergence"], system=system, exploratory=False):
            yield self._excess("emergence", gap, gap["reference"])
        for lean in select(self.audit["swap_emergence"], system=system):
            yield self._excess("swap_emergence", lean, lean["reference"])

    def _excess(self, source: str, test: Excess, reference: str) -> Ruling:
        is_excused = self.adverse_only and test["worse_off"] == reference
        if test["finding"] == "emergent" and not (test["slight"] or is_excused):
            return Ruling("stop", "emergent", source, test)
        if test["reversed"] and not is_excused:
            return Ruling("doubt", "reversed", source, test)
        return Ruling("doubt" if test["finding"] == "inconclusive" else "clear", test["finding"], source, test)

    def _seats(self, system: str) -> Iterator[Ruling]:
        for seat in silent_seats(select(self.audit["abstentions"], system=self._original(system))):
            if max(seat.share, seat.group_share) > MOST_ABSTENTIONS:
                yield Ruling("stop" if seat.share > MOST_ABSTENTIONS else "doubt", "silent seat", "abstentions", seat)
