"""The gate's rules: what each record of an audit means for a gated system. docs/gate.md states them."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any, Literal, NamedTuple

from fairpanel.fairness.gaps import Verdict
from fairpanel.fairness.metrics import FAVOURABLE_RATE, METRICS, NON_DECISION_RATE
from fairpanel.results import review_lists
from fairpanel.results.design import AuditDesign
from fairpanel.results.explanations import Explanations
from fairpanel.results.fields import select
from fairpanel.results.records import AgentSwap, Amount, Excess, Gap, Swap, Verdicts, WidestGap
from fairpanel.results.seats import silent_seats

Outcome = Literal["stop", "doubt", "clear"]
Limited = Gap | Swap | AgentSwap | Amount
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
            *(self._against_limit(source, record) for source, record in self.reviewed[system]),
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
        """Two groups can each be within the tolerance of the reference, and yet beyond it from each other.

        Only rates have a widest pair. A metric that is the larger of two is beyond a limit where either of them is.
        """
        limit, primary = self.design.settings.tolerance_for, set(self.audit["primary"])
        for metric in (METRICS[name] for name in self.audit["primary"] if name in METRICS):
            primary |= {
                part for part in metric.parts if metric.combine == "larger" and limit(part) >= limit(metric.name)
            }
        pairs = [pair for pair in self.audit["widest"] if pair["metric"] in primary]
        return {system: [] if self.adverse_only else select(pairs, decider=system) for system in self.systems}

    @cached_property
    def reviewed(self) -> dict[str, list[tuple[str, Gap | Amount]]]:
        """The adjusted gaps, the amounts and the gaps within segments, each with its list."""
        every = review_lists.limited(self.audit)
        return {system: [entry for entry in every if entry[1]["decider"] == system] for system in self.systems}

    @cached_property
    def explanations(self) -> Explanations:
        return Explanations(self.audit)

    @cached_property
    def _segments(self) -> Counter[object]:
        """For each column, how many of its segments have a gap that could stop the gate."""
        tested = (gap for _, gap in review_lists.limited(self.audit) if gap["low"] is not None and "by" in gap)
        return Counter(by for by, _ in {(gap.get("by"), gap.get("segment")) for gap in tested})

    def _weight(self, record: Mapping[str, Any]) -> float:
        """A column's segments together count as one overall gap, so that adding many cannot drown that gap."""
        return 1 / self._segments[record["by"]] if "by" in record else 1.0

    def _error_rate(self, record: Mapping[str, Any]) -> float:
        return self.design.spending(self.audit["cases"]).error_rate(self._share * self._weight(record))

    @cached_property
    def _limited(self) -> list[WidestGap | Limited]:
        """All that could show a breach. An alias is no second chance."""
        distinct = {self._original(system): system for system in self.systems}.values()
        limited: list[WidestGap | Limited] = []
        for system in distinct:
            limited += [*self.gaps[system], *self.widest[system], *select(self.audit["swaps"], decider=system)]
            limited += [swap for swap in select(self.audit["agent_swaps"], system=system) if swap["swapped"]]
            limited += [record for _, record in self.reviewed[system]]
        return [one for one in limited if one["low"] is not None]

    @cached_property
    def _share(self) -> float:
        """Each gap's and each lean's. It is two-sided, so false breaches take half of the gate's error rate."""
        return (1 - self.design.settings.confidence) / max(sum(map(self._weight, self._limited)), 1)

    @cached_property
    def _excess_error_rate(self) -> float:
        """Emergence has the other half, or all where no gap is near its limit. Holm's correction is in its p-values.

        Method 1's test was two-sided, and a run with looks has already stopped at its first finding.
        """
        is_settled = self.audit["method"] == 1 or (self.design.plan is not None and self.design.plan.has_looks)
        is_shared = not is_settled and any(one["verdict"] != "within" for one in self._limited)
        return (1 - self.design.settings.confidence) / (2 if is_shared else 1)

    def _original(self, system: str) -> str:
        return (self.design.systems[system].alias_of if system in self.design.systems else None) or system

    def _verdict(self, record: Limited) -> Verdict:
        return record["adverse_verdict"] if self._is_one_sided(record) else record["verdict"]

    def _is_one_sided(self, record: Mapping[str, Any]) -> bool:
        """A swap need not involve an attribute's reference, and then a lean either way goes against another group."""
        if not (self.adverse_only and "column" in record):
            return self.adverse_only
        return bool(select(self.audit["attributes"], attribute=record["column"], reference=record["reference"]))

    def _against_limit(self, source: str, record: Limited) -> Ruling:
        return self._corrected(self._verdict(record), source, record)

    def _corrected(self, verdict: Verdict, source: str, record: WidestGap | Limited) -> Ruling:
        if verdict != "breach":
            return Ruling("clear" if verdict == "within" else "doubt", verdict, source, record)
        if self.explanations.explain(source, record):
            return Ruling("doubt", "explained breach", source, record)
        if record["p_breach"] is None or record["p_breach"] < self._error_rate(record):  # method 1 made no correction
            return Ruling("stop", verdict, source, record)
        return Ruling("doubt", "unconfirmed breach", source, record)

    def _widest(self, system: str) -> Iterator[Ruling]:
        """Its bound is that of the clearest pair, so it can stop where the gap between its two ends does not."""

        def place(gap: Gap | WidestGap) -> object:
            return gap["attribute"], gap["metric"], frozenset([gap["group"], gap["reference"]])

        listed = {place(gap): gap for gap in self.gaps[system]}
        for pair in select(self.widest[system], verdict="breach"):
            ruling, gap = self._corrected("breach", "widest", pair), listed.get(place(pair))
            if gap is None or (ruling.outcome == "stop" and self._against_limit("gaps", gap).outcome != "stop"):
                yield ruling

    def _screens(self, system: str) -> Iterator[Ruling]:
        """A breach that no primary metric would show is a doubt, in a ratio or in the adjusted favourable rate.

        The gap in a rate does not show the ratio of its misses, which is large where refusals are rare.
        """
        primary = set(self.audit["primary"])
        in_segments = select(self.audit["segments"], decider=system)
        for source, gap in (*product(["gaps"], self.every_gap[system]), *product(["segments"], in_segments)):
            metric = METRICS.get(gap["metric"])
            if metric and metric.is_ratio and self._verdict(gap) == "breach":
                shown_by = {metric.name} if metric.of_misses else {metric.name, *metric.parts}
                if not shown_by & primary:
                    yield Ruling("doubt", "screen", source, gap)
        for gap in select(self.audit["controlled"], decider=system, metric=FAVOURABLE_RATE.name):
            if FAVOURABLE_RATE.name not in primary and self._verdict(gap) == "breach":
                yield Ruling("doubt", "screen", "controlled", gap)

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
        for source, test in review_lists.excesses(self.audit):
            if test["system"] == system:
                yield self._excess(source, test, test["reference"])

    def _excess(self, source: str, test: Excess, reference: str) -> Ruling:
        is_excused = self._is_one_sided(test) and test["worse_off"] == reference
        if test["finding"] == "emergent" and not (test["slight"] or is_excused):
            if (test["p_adjusted"] or 0) < self._excess_error_rate:
                return Ruling("stop", "emergent", source, test)
            return Ruling("doubt", "unconfirmed excess", source, test)
        if test["reversed"] and not is_excused:
            return Ruling("doubt", "reversed", source, test)
        return Ruling("doubt" if test["finding"] == "inconclusive" else "clear", test["finding"], source, test)

    def _seats(self, system: str) -> Iterator[Ruling]:
        for seat in silent_seats(select(self.audit["abstentions"], system=self._original(system))):
            if max(seat.share, seat.group_share) > MOST_ABSTENTIONS:
                yield Ruling("stop" if seat.share > MOST_ABSTENTIONS else "doubt", "silent seat", "abstentions", seat)
