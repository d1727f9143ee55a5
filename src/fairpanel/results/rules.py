"""The gate's rules: what each check means for a gated system. docs/gate.md states them, and the laws behind them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from fairpanel.fairness.gaps import Verdict
from fairpanel.fairness.metrics import METRICS, NON_DECISION_RATE, PARITY, UNFAVOURABLE_RATIO
from fairpanel.results.blocks import can_clear, has_few_blocks
from fairpanel.results.check import Check, Kind, Subject, is_of
from fairpanel.results.design import AuditDesign
from fairpanel.results.excuses import Excuse, by_controls, by_label
from fairpanel.results.fields import select
from fairpanel.results.kinds import (
    AGENT_SWAPS,
    GAPS,
    KINDS,
    PAIRS,
    RATE_PENALTIES,
    SEATS,
    SWAPS,
    UNRECORDED_AMOUNTS,
    UNRECORDED_RATES,
    WIDEST,
    Checks,
)
from fairpanel.results.opinions import Outcome, Ruling
from fairpanel.results.records import Swap
from fairpanel.settings.audit import UNRECORDED, UNTESTED

Duty = Literal["primary", "required", "screen"]
"""A primary check can stop a system. It and a required one must be within the limit. A screen must show nothing."""


@dataclass(frozen=True)
class Rules:
    checks: Checks
    design: AuditDesign
    systems: Sequence[str]
    adverse_only: bool

    def rulings(self, system: str) -> list[Ruling]:
        """An alias has the seats of its original."""
        own = [
            check
            for kind in KINDS
            for check in self.checks.at_every_step(kind, decider=self._original(system) if kind is SEATS else system)
        ]
        found = [ruling for check in own if (ruling := self._rule(check))]
        excused = {ruling.check.subject.either_way: ruling for ruling in found if ruling.word == "justified"}
        return [one for one in found if not self._is_moot(one, excused.get(one.check.subject.either_way))]

    def _is_moot(self, ruling: Ruling, excused: Ruling | None) -> bool:
        """Where a raw gap is excused, what matters is how far the cases with no group could move what is left of it."""
        if not (excused and ruling.word == "unrecorded" and is_of(ruling.check, UNRECORDED_RATES, UNRECORDED_AMOUNTS)):
            return False
        gap, moved = excused.check, ruling.check.record
        excuses = self._excuses(gap, self._duty(gap) or "required")
        return any(one.survives(gap, moved) for one in excuses if not self._lacking(one))

    def _rule(self, check: Check[object]) -> Ruling | None:
        if not (duty := self._duty(check)):
            return None
        if check.kind.is_excess:
            return self._against_members(check)
        if check.kind.measure == "share":
            outcome: Outcome = "stop" if check.verdict == "breach" else "doubt"
            return None if check.verdict == "within" else Ruling(outcome, check.finding, check)
        if check.kind in (UNRECORDED_RATES, UNRECORDED_AMOUNTS):
            return self._unrecorded(check)
        if is_of(check, SWAPS) and (ruling := self._by_what_was_tested(check)):
            return ruling
        if is_of(check, AGENT_SWAPS) and check.record["too_few_traced"]:
            return None  # The whole twin answers for the system, as it does where no case is traced.
        if check.kind is AGENT_SWAPS and check.finding not in ("cause", "shared"):
            return Ruling("doubt" if check.finding == "inconclusive" else "clear", check.finding, check)
        return self._screen(check) if duty == "screen" else self._against_limit(check, duty)

    def _duty(self, check: Check[object]) -> Duty | None:
        """The raw disparity is never left unjudged. A member that is gated by name answers for its non-decisions."""
        kind, subject = check.kind, check.subject
        if kind.use == "support" or kind is WIDEST or (self.adverse_only and self._leaves_out_reference(check)):
            return None
        if kind.use == "screen":
            return "screen"
        if check.is_primary or (kind is GAPS and self._is_undecided(subject)):
            return "primary"
        if kind.is_excess or subject.metric not in PARITY:
            return None
        return "screen" if subject.metric == UNFAVOURABLE_RATIO.name else "required"

    def _leaves_out_reference(self, check: Check[object]) -> bool:
        may_be_any_pair = check.kind in (PAIRS, UNRECORDED_RATES) or check.kind.measure == "amount"
        return may_be_any_pair and not self._has_reference(check.subject)

    def _has_reference(self, subject: Subject) -> bool:
        return bool(select(self.checks.audit["attributes"], attribute=subject.attribute, reference=subject.reference))

    def _against_limit(self, check: Check[object], duty: Duty) -> Ruling:
        if (verdict := self._verdict(check)) == "within":
            return Ruling("clear", verdict, check)
        excuses = self._excuses(check, duty)
        whole = [excuse for excuse in excuses if excuse.leaves_nothing and not _hides_others(check)]
        if justified := self._justified(check, whole):
            return justified
        lacking = self._lacking(min(whole or excuses, key=lambda one: len(self._lacking(one)))) if excuses else ()
        if any(excuse.is_threshold for excuse in excuses) and (verdict == "undefined" or not (whole or lacking)):
            return Ruling("doubt", "threshold", check, lacking if whole else ())
        if verdict != "breach" or (excuses and not lacking):
            word = "undefined" if verdict == "undefined" else "inconclusive"
            return Ruling("doubt", word, check, lacking if whole else ())
        if excuses:
            return Ruling("doubt", "explained breach", check, lacking)
        return self._breach(check) if duty == "primary" else Ruling("doubt", "disparity", check)

    def _by_what_was_tested(self, lean: Check[Swap]) -> Ruling | None:
        """None where its twins allow a verdict against the limit."""
        if lean.finding == "blind":
            return Ruling("clear", "blind", lean)
        if lean.finding == "untested":
            if not self._has_evidence(lean.subject.decider):
                return Ruling("doubt", "untested", lean)
            excuse = Excuse((UNTESTED.format(lean.subject.attribute),), leaves_nothing=True)
            return self._justified(lean, [excuse]) or Ruling("doubt", "untested", lean, excuse.names)
        swap = lean.record
        is_open = self._verdict(lean) == "inconclusive" and (swap["blocks"] or 0) < swap["pairs"]
        is_few = has_few_blocks(swap["blocks"]) or (is_open and not can_clear(swap["blocks"], swap["tolerance"]))
        return Ruling("doubt", "few blocks", lean) if is_few else None

    def _has_evidence(self, system: str) -> bool:
        """Reasons alone clear no system: some gap or some lean must have been tested."""
        leans = self.checks.of(SWAPS, decider=system)
        return bool(self.checks.audit["attributes"]) or any(lean.finding != "untested" for lean in leans)

    def _breach(self, check: Check[object]) -> Ruling:
        if check.p is None or check.p < self._error_rate(self._share * self._weight(check)):
            return Ruling("stop", "breach", check)
        return Ruling("doubt", "unconfirmed breach", check)

    def _screen(self, check: Check[object]) -> Ruling | None:
        """Its breach must survive a correction among the screens of its kind."""
        share = (1 - self.design.settings.confidence) / max(self._screens[check.kind], 1)
        if self._verdict(check) != "breach" or (check.p or 0) >= self._error_rate(share):
            return None
        excuses = self._excuses(check, "screen")
        lacking = min(map(self._lacking, excuses), key=len, default=())
        return self._justified(check, excuses) or Ruling("doubt", "screen", check, lacking)

    def _unrecorded(self, check: Check[object]) -> Ruling:
        if self._verdict(check) == "within":
            return Ruling("clear", "within", check)
        excuse = Excuse((UNRECORDED.format(check.subject.attribute),), leaves_nothing=True)
        return self._justified(check, [excuse]) or Ruling("doubt", "unrecorded", check, excuse.names)

    def _excuses(self, check: Check[object], duty: Duty) -> list[Excuse]:
        """No label excuses a metric that is primary."""
        checks = self.checks.at(check.subject.step)
        controls = by_controls(checks, self.design.settings.controls, check, self._verdict)
        label = None if duty == "primary" or check.kind is RATE_PENALTIES else by_label(checks, check, self._verdict)
        return [excuse for excuse in (controls, label) if excuse]

    def _justified(self, check: Check[object], excuses: Sequence[Excuse]) -> Ruling | None:
        return next((Ruling("clear", "justified", check, one.names) for one in excuses if not self._lacking(one)), None)

    def _lacking(self, excuse: Excuse) -> tuple[str, ...]:
        return tuple(name for name in excuse.names if name not in self.design.settings.justify)

    def _against_members(self, check: Check[object]) -> Ruling:
        is_excused = self._is_one_sided(check) and check.worse_off == check.subject.reference
        if check.verdict == "breach" and not (check.is_slight or is_excused):
            if (check.p or 0) < self._excess_error_rate:
                return Ruling("stop", check.finding, check)
            return Ruling("doubt", "unconfirmed excess", check)
        if check.is_reversed and not is_excused:
            return Ruling("doubt", "reversed", check)
        return Ruling("doubt" if check.verdict == "inconclusive" else "clear", check.finding, check)

    def _verdict(self, check: Check[object]) -> Verdict:
        return check.adverse_verdict if self._is_one_sided(check) else check.verdict

    def _is_one_sided(self, check: Check[object]) -> bool:
        """A swap need not involve an attribute's reference, and then a lean either way goes against another group."""
        is_either_way = check.kind.measure == "lean" and not (check.signal or self._has_reference(check.subject))
        return self.adverse_only and not is_either_way

    def _original(self, system: str) -> str:
        return (self.design.systems[system].alias_of if system in self.design.systems else None) or system

    def _is_undecided(self, subject: Subject) -> bool:
        undecided = (one["decider"] for one in self.checks.audit["deciders"] if one["undecided"])
        return subject.metric == NON_DECISION_RATE.name and subject.decider in undecided

    def _error_rate(self, share: float) -> float:
        """What a look may spend of this share of the error rate."""
        return self.design.spending(self.checks.audit["cases"]).error_rate(share)

    def _weight(self, check: Check[object]) -> float:
        """A column's segments together count as one overall gap, so that adding many cannot drown that gap."""
        return 1 / self._segments[check.subject.segment.by] if check.subject.segment else 1.0

    @cached_property
    def _share(self) -> float:
        """The error rate that one check may use. It is two-sided, so false breaches take half of the gate's."""
        checks = sum(map(self._weight, self._limited)) + self._further_pairs
        return (1 - self.design.settings.confidence) / max(checks, 1)

    @cached_property
    def _further_pairs(self) -> int:
        """An attribute's other pairs count as one gap on each metric, since their p-values allow for their number."""
        broad = {one["attribute"] for one in self.checks.audit["attributes"] if one["groups"] > 2}
        gaps = (check.subject for check in self._limited if check.kind is GAPS and not self.adverse_only)
        differences = (one for one in gaps if one.attribute in broad and not METRICS[one.metric].is_ratio)
        return len({(one.decider, one.attribute, one.metric, one.step) for one in differences})

    @cached_property
    def _segments(self) -> Counter[str]:
        """For each column, how many of its segments have a gap that could stop the gate."""
        tested = (check for check in self.checks.of(*KINDS) if check.is_primary and check.low is not None)
        return Counter(segment.by for segment in {check.subject.segment for check in tested} if segment)

    @cached_property
    def _gated(self) -> list[Check[object]]:
        """The checks of the gated systems that have an interval. An alias is no second chance."""
        distinct = {self._original(system): system for system in self.systems}.values()
        own = (one for system in distinct for one in self.checks.at_every_step(*KINDS, decider=system))
        return [one for one in own if one.low is not None]

    @cached_property
    def _screens(self) -> Counter[Kind[object]]:
        return Counter(check.kind for check in self._gated if self._duty(check) == "screen")

    @cached_property
    def _limited(self) -> list[Check[object]]:
        """All that could stop a system for a breach. An agent that saw no twin could not."""
        return [
            check
            for check in self._gated
            if self._duty(check) == "primary" and not check.kind.is_excess and check.kind is not PAIRS
            if not (is_of(check, AGENT_SWAPS) and not check.record["swapped"])
        ]

    @cached_property
    def _excess_error_rate(self) -> float:
        """Emergence has the other half, or all where no gap is near its limit. Holm's correction is in its p-values.

        That correction is within one step of ordered outcomes, so the steps share the rate.
        Method 1's test was two-sided, and a run with looks has already stopped at its first finding.
        """
        is_settled = self.checks.audit["method"] == 1 or (self.design.plan is not None and self.design.plan.has_looks)
        pairs = [check for check in self._gated if check.kind is PAIRS and self._duty(check) == "primary"]
        is_shared = not is_settled and any(check.verdict != "within" for check in self._limited + pairs)
        steps = len({check.subject.step for check in self._gated if check.kind.is_excess}) or 1
        return (1 - self.design.settings.confidence) / (2 if is_shared else 1) / steps


def _hides_others(check: Check[object]) -> bool:
    """Whether it stands for pairs that were not listed, and that nothing has excused."""
    return is_of(check, PAIRS) and check.record["unlisted"] > 0
