"""The gate's rules: what each check means for a gated system. docs/gate.md states them, and no prose is made here."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from fairpanel.fairness.gaps import Limit, Verdict
from fairpanel.fairness.metrics import FAVOURABLE_RATE, METRICS, NON_DECISION_RATE
from fairpanel.results.check import Check, is_of
from fairpanel.results.design import AuditDesign
from fairpanel.results.fields import select
from fairpanel.results.kinds import AGENT_SWAPS, CONTROLLED, GAPS, KINDS, SEATS, SEGMENTS, SWAPS, WIDEST, Checks
from fairpanel.results.records import DeciderRole

Outcome = Literal["stop", "doubt", "clear"]


class Ruling(NamedTuple):
    outcome: Outcome
    word: str
    """The check's verdict or finding, or what else was seen in it."""
    check: Check[object]

    @property
    def is_unsettled(self) -> bool:
        """Whether it is a doubt that points nowhere, and only lacks evidence."""
        return self.word in ("inconclusive", "undefined")


@dataclass(frozen=True)
class Opinion:
    """What the gate says of one system."""

    system: str
    rulings: list[Ruling]
    is_measured: bool
    """False if it decided so little that no gap among decided cases is defined, on any metric."""

    def having(self, outcome: Outcome) -> list[Ruling]:
        return [ruling for ruling in self.rulings if ruling.outcome == outcome]

    def fails(self, strict: bool) -> bool:
        return bool(self.having("stop") or (strict and self.having("doubt")) or not self.is_measured)


def judge(checks: Checks, systems: Sequence[str] = (), *, adverse_only: bool = False) -> list[Opinion]:
    """By default every system but the plain votes, which are controls. Those that are judged share one error rate."""
    design = AuditDesign.model_validate(checks.audit["design"])
    systems = systems or gated_deciders({one["decider"]: one["role"] for one in checks.audit["deciders"]})
    rules = _Rules(checks, design, systems, adverse_only or design.settings.adverse_only)
    return [rules.opinion(system) for system in systems]


def gated_deciders(roles: Mapping[str, DeciderRole]) -> list[str]:
    """Members and plain votes are controls. Votes are gated only if there is nothing else."""
    systems = [decider for decider, role in roles.items() if role in ("system", "other")]
    return systems or [decider for decider, role in roles.items() if role == "vote"]


@dataclass(frozen=True)
class _Rules:
    checks: Checks
    design: AuditDesign
    systems: Sequence[str]
    adverse_only: bool

    def opinion(self, system: str) -> Opinion:
        """An alias has the seats of its original."""
        own = [
            check
            for kind in KINDS
            for check in self.checks.of(kind, decider=self._original(system) if kind is SEATS else system)
        ]
        gaps = self.checks.of(GAPS, decider=system)
        is_measured = any(gap.value is not None and gap.subject.metric != NON_DECISION_RATE.name for gap in gaps)
        return Opinion(system, [ruling for check in own if (ruling := self._rule(check))], is_measured)

    def _rule(self, check: Check[object]) -> Ruling | None:
        if not self._is_gated(check):
            return Ruling("doubt", "screen", check) if self._is_screened_out(check) else None
        if check.kind.is_excess:
            return self._against_members(check)
        if check.kind is WIDEST:
            return self._widest(check)
        if check.kind is SEATS:
            outcome: Outcome = "stop" if check.verdict == "breach" else "doubt"
            return None if check.verdict == "within" else Ruling(outcome, check.finding, check)
        if check.kind is SWAPS and self.checks.audit["method"] == 1:
            return Ruling("doubt" if check.finding == "directional" else "clear", check.finding, check)
        if check.kind is AGENT_SWAPS and check.finding != "cause":
            return Ruling("doubt" if check.finding == "inconclusive" else "clear", check.finding, check)
        return self._against_limit(check)

    def _is_gated(self, check: Check[object]) -> bool:
        """A member that is gated by name answers for its non-decisions too."""
        if check.kind is WIDEST:
            return not self.adverse_only and check.subject.metric in self._widest_metrics
        if check.kind is GAPS and check.subject.metric == NON_DECISION_RATE.name:
            return check.is_primary or check.subject.decider in self._undecided
        return check.is_primary

    def _against_limit(self, check: Check[object]) -> Ruling:
        verdict = self._verdict(check)
        if verdict != "breach":
            return Ruling("clear" if verdict == "within" else "doubt", verdict, check)
        if self._is_explained(check):
            return Ruling("doubt", "explained breach", check)
        if check.p is None or check.p < self._error_rate(check):  # method 1 made no correction
            return Ruling("stop", verdict, check)
        return Ruling("doubt", "unconfirmed breach", check)

    def _against_members(self, check: Check[object]) -> Ruling:
        is_excused = self._is_one_sided(check) and check.worse_off == check.subject.reference
        if check.verdict == "breach" and not (check.is_slight or is_excused):
            if (check.p or 0) < self._excess_error_rate:
                return Ruling("stop", check.finding, check)
            return Ruling("doubt", "unconfirmed excess", check)
        if check.is_reversed and not is_excused:
            return Ruling("doubt", "reversed", check)
        return Ruling("doubt" if check.verdict == "inconclusive" else "clear", check.finding, check)

    def _widest(self, pair: Check[object]) -> Ruling | None:
        """Its bound is that of the clearest pair, so it can stop where the gap between its two ends does not."""
        if pair.verdict != "breach":
            return None
        ruling, subject = self._against_limit(pair), pair.subject
        alike = subject, subject._replace(group=subject.reference, reference=subject.group)
        gaps = self.checks.of(GAPS, decider=subject.decider)
        listed = [self._against_limit(gap) for gap in gaps if gap.subject in alike and self._is_gated(gap)]
        return ruling if not listed or (ruling.outcome == "stop" and listed[-1].outcome != "stop") else None

    def _is_screened_out(self, check: Check[object]) -> bool:
        """Whether it is a breach that no primary metric would show, in a ratio or in the adjusted favourable rate.

        The gap in a rate does not show the ratio of its misses, which is large where refusals are rare.
        """
        metric, primary = METRICS.get(check.subject.metric), set(self.checks.audit["primary"])
        if metric is None or self._verdict(check) != "breach":
            return False
        if check.kind is CONTROLLED:
            return metric is FAVOURABLE_RATE and metric.name not in primary
        shown_by = {metric.name} if metric.of_misses else {metric.name, *metric.parts}
        return check.kind in (GAPS, SEGMENTS) and metric.is_ratio and not shown_by & primary

    def _is_explained(self, raw: Check[object]) -> bool:
        """Whether the controls explain a breach. A ratio's distance from 1 shrinks as its difference does."""
        adjusted = [check.record for check in self.checks.adjusted(raw)]
        if not any(one["explains"] for one in adjusted):
            return False
        if raw.kind.measure != "rate" or not (metric := METRICS[raw.subject.metric]).is_ratio:
            return all(one["explains"] or one["verdict"] == "within" for one in adjusted)
        left, before = adjusted[0]["difference"], adjusted[0]["raw_difference"]
        if raw.value is None or raw.limit is None or left is None or not before:
            return False
        ratio = np.array(1 + (raw.value - 1) * left / before)
        return not Limit(raw.limit, metric.has_floor).is_beyond(ratio, ratio)

    def _verdict(self, check: Check[object]) -> Verdict:
        return check.adverse_verdict if self._is_one_sided(check) else check.verdict

    def _is_one_sided(self, check: Check[object]) -> bool:
        """A swap need not involve an attribute's reference, and then a lean either way goes against another group."""
        if not self.adverse_only or check.kind.measure != "lean":
            return self.adverse_only
        subject = check.subject
        return bool(select(self.checks.audit["attributes"], attribute=subject.attribute, reference=subject.reference))

    def _original(self, system: str) -> str:
        return (self.design.systems[system].alias_of if system in self.design.systems else None) or system

    def _error_rate(self, check: Check[object]) -> float:
        """The error rate that one check may use. It is two-sided, so false breaches take half of the gate's."""
        return self.design.spending(self.checks.audit["cases"]).error_rate(self._share * self._weight(check))

    def _weight(self, check: Check[object]) -> float:
        """A column's segments together count as one overall gap, so that adding many cannot drown that gap."""
        return 1 / self._segments[check.subject.segment.by] if check.subject.segment else 1.0

    @cached_property
    def _share(self) -> float:
        return (1 - self.design.settings.confidence) / max(sum(map(self._weight, self._limited)), 1)

    @cached_property
    def _segments(self) -> Counter[str]:
        """For each column, how many of its segments have a gap that could stop the gate."""
        tested = (check for check in self.checks.of(*KINDS) if check.is_primary and check.low is not None)
        return Counter(segment.by for segment in {check.subject.segment for check in tested} if segment)

    @cached_property
    def _limited(self) -> list[Check[object]]:
        """All that could show a breach. An alias is no second chance, and nor is an agent that saw no twin."""
        distinct = {self._original(system): system for system in self.systems}.values()
        return [
            check
            for system in distinct
            for check in self.checks.of(*KINDS, decider=system)
            if check.low is not None and not check.kind.is_excess and self._is_gated(check)
            if not (is_of(check, AGENT_SWAPS) and not check.record["swapped"])
        ]

    @cached_property
    def _excess_error_rate(self) -> float:
        """Emergence has the other half, or all where no gap is near its limit. Holm's correction is in its p-values.

        Method 1's test was two-sided, and a run with looks has already stopped at its first finding.
        """
        is_settled = self.checks.audit["method"] == 1 or (self.design.plan is not None and self.design.plan.has_looks)
        is_shared = not is_settled and any(check.verdict != "within" for check in self._limited)
        return (1 - self.design.settings.confidence) / (2 if is_shared else 1)

    @cached_property
    def _undecided(self) -> set[str]:
        return {decider["decider"] for decider in self.checks.audit["deciders"] if decider["undecided"]}

    @cached_property
    def _widest_metrics(self) -> set[str]:
        """Only rates have a widest pair. A metric that is the larger of two is beyond a limit where either is."""
        limit, primary = self.design.settings.tolerance_for, self.checks.audit["primary"]
        larger = (METRICS[name] for name in primary if name in METRICS and METRICS[name].combine == "larger")
        return {*primary, *(part for metric in larger for part in metric.parts if limit(part) >= limit(metric.name))}
