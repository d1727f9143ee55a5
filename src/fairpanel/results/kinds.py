"""Every kind of check, and an audit's stored lists read as checks."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, TypeVar, cast

from fairpanel.fairness.gaps import Verdict
from fairpanel.fairness.metrics import FAVOURABLE_RATE, METRICS, NON_DECISION_RATE
from fairpanel.results import records
from fairpanel.results.check import Check, Estimate, Kind, Segment, Subject
from fairpanel.results.fields import select
from fairpanel.results.records import LISTS, ControlledAmount, ControlledGap, GroupRate, LowerStep, Verdicts
from fairpanel.results.seats import MOST_ABSTENTIONS, SilentSeat, silent_seats

R = TypeVar("R")
AnyRecord = TypeVar("AnyRecord", bound=Mapping[str, Any])
LEAN = "lean"
MOST_ALIKE = 0.98
_VERDICTS: dict[str, Verdict] = {"blind": "within", "untested": "undefined", "emergent": "breach", "absent": "within"}
"""For each finding that is not itself a verdict."""
_AT_EVERY_STEP = ("deciders", "attributes", "groups", "non_decisions")


def _check(kind: Kind[AnyRecord], record: AnyRecord, size: Estimate) -> Check[AnyRecord]:
    """This is the one place that knows what each list calls the parts of a check, and which parts it lacks."""
    subject = Subject(
        decider=record.get("decider") or record["system"],
        attribute=record.get("attribute") or record["column"],
        group=record["group"],
        reference=record["reference"],
        metric=record.get("metric") or record.get("amount", LEAN),
        adjusted=record.get("adjusted", record.get("controlled", kind.adjusted)),
        segment=Segment(record["by"], record["segment"]) if "by" in record else None,
        agent=record.get("agent"),
    )
    word = record["finding" if kind.is_excess else "verdict"]
    adverse = record.get("adverse_verdict", word)
    return Check(
        kind,
        subject,
        record,
        *size,
        limit=record.get("tolerance"),
        verdict=_VERDICTS.get(word, word),
        adverse_verdict=_VERDICTS.get(adverse, adverse),
        finding=word,
        p=record.get("p_adjusted" if kind.is_excess else "p_breach"),
        worse_off=record["worse_off"],
        is_primary=record.get("primary", not record.get("exploratory")),
        cases_needed=record.get("cases_needed"),
        note=record.get("note"),
    )


def _size(record: Mapping[str, Any], name: str, ends: str = "") -> Estimate:
    return Estimate(record[name], record[f"{ends}low"], record[f"{ends}high"])


def _widest(kind: Kind[AnyRecord], pair: AnyRecord) -> Check[AnyRecord]:
    return _check(kind, pair, _size(pair, "value"))


def _gap(kind: Kind[AnyRecord], gap: AnyRecord) -> Check[AnyRecord]:
    return replace(_check(kind, gap, _size(gap, "value")), signed=_size(gap, "difference", "difference_"))


def _amount(kind: Kind[AnyRecord], gap: AnyRecord) -> Check[AnyRecord]:
    size = _size(gap, "standardised")
    return replace(_check(kind, gap, size), signed=size)


def _lean(kind: Kind[AnyRecord], swap: AnyRecord) -> Check[AnyRecord]:
    """Method 1 gave a swap a finding, and no verdict. Twins that tested nothing have measured nothing."""
    size = Estimate() if swap["verdict"] == "untested" else _size(swap, "lean", "lean_")
    return replace(_check(kind, swap, size), signed=size, finding=swap["verdict"] or swap["finding"])


def _agent_lean(kind: Kind[AnyRecord], swap: AnyRecord) -> Check[AnyRecord]:
    size = _size(swap, "lean")
    return replace(_check(kind, swap, size), signed=size, finding=swap["finding"])


def _excess(kind: Kind[AnyRecord], test: AnyRecord) -> Check[AnyRecord]:
    check = _check(kind, test, _size(test, "excess"))
    return replace(check, is_slight=bool(test["slight"]), is_reversed=bool(test["reversed"]))


def _penalty(kind: Kind[AnyRecord], record: AnyRecord) -> Check[AnyRecord]:
    check = _check(kind, record, size := _size(record, "difference", "difference_"))
    return replace(check, signed=size, subject=check.subject._replace(adjusted=True))


def _unrecorded(kind: Kind[AnyRecord], record: AnyRecord) -> Check[AnyRecord]:
    return _check(kind, record, Estimate(record["worst"]))


def _one_answer(kind: Kind[GroupRate], rate: GroupRate) -> Check[GroupRate]:
    """Its value is the share of the decisions that are the commoner answer."""
    share = None if rate["value"] is None else max(rate["value"], 1 - rate["value"])
    verdict: Verdict = "inconclusive" if share and round(share, 12) > MOST_ALIKE else "within"
    subject = Subject(rate["decider"], "", None, None, "commoner answer")
    return Check(kind, subject, rate, *Estimate(share), MOST_ALIKE, verdict, verdict, "one answer")


def _seat(kind: Kind[SilentSeat], seat: SilentSeat) -> Check[SilentSeat]:
    """A seat that is silent about one group alone is not within the limit, and not beyond it."""
    verdict: Verdict = "breach" if seat.share > MOST_ABSTENTIONS else "within"
    if verdict == "within" and seat.group_share > MOST_ABSTENTIONS:
        verdict = "inconclusive"
    subject = Subject(seat.system, "", seat.group, None, "abstentions", agent=seat.agent)
    return Check(kind, subject, seat, *Estimate(seat.share), MOST_ABSTENTIONS, verdict, verdict, "silent seat")


_of_rates, _of_amounts = partial(select, measure="rate"), partial(select, measure="amount")
_overall_rates = partial(select, attribute=None, metric=FAVOURABLE_RATE.name)

GAPS = Kind[records.Gap]("gaps", "rate", _gap)
WIDEST = Kind[records.WidestGap]("widest", "rate", _widest)
PAIRS = Kind[records.PairGap]("pairs", "rate", _gap)
CONTROLLED = Kind[ControlledGap]("controlled", "rate", _gap, adjusted=True)
AMOUNTS = Kind[records.Amount]("amounts", "amount", _amount)
CONTROLLED_AMOUNTS = Kind[ControlledAmount]("controlled_amounts", "amount", _amount, adjusted=True)
SEGMENTS = Kind[records.SegmentGap]("segments", "rate", _gap)
CONTROLLED_SEGMENTS = Kind[records.ControlledSegmentGap]("controlled_segments", "rate", _gap, adjusted=True)
SEGMENT_AMOUNTS = Kind[records.SegmentAmount]("segment_amounts", "amount", _amount)
CONTROLLED_SEGMENT_AMOUNTS = Kind[records.ControlledSegmentAmount](
    "controlled_segment_amounts", "amount", _amount, adjusted=True
)
SWAPS = Kind[records.Swap]("swaps", "lean", _lean)
AGENT_SWAPS = Kind[records.AgentSwap]("agent_swaps", "lean", _agent_lean)
EMERGENCE = Kind[records.Emergence]("emergence", "rate", _excess, is_excess=True)
SWAP_EMERGENCE = Kind[records.SwapEmergence]("swap_emergence", "lean", _excess, is_excess=True)
CONTROLLED_EMERGENCE = Kind[records.Emergence]("controlled_emergence", "rate", _excess, adjusted=True, is_excess=True)
AMOUNT_EMERGENCE = Kind[records.AmountEmergence]("amount_emergence", "amount", _excess, is_excess=True)
SEATS = Kind("abstentions", "share", _seat, pick=silent_seats)
ONE_ANSWER = Kind[GroupRate]("rates", "share", _one_answer, pick=_overall_rates)
UNRECORDED_RATES = Kind[records.Unrecorded]("unrecorded", "rate", _unrecorded, pick=_of_rates)
UNRECORDED_AMOUNTS = Kind[records.Unrecorded]("unrecorded", "amount", _unrecorded, pick=_of_amounts)
RATE_PENALTIES = Kind[records.Penalty]("penalties", "rate", _penalty, use="screen", pick=_of_rates)
AMOUNT_PENALTIES = Kind[records.Penalty]("penalties", "amount", _penalty, use="screen", pick=_of_amounts)
CROSSED = Kind[records.Gap]("crossed", "rate", _gap, use="screen")
CONTROLLED_CROSSED = Kind[ControlledGap]("controlled_crossed", "rate", _gap, adjusted=True, use="support")

KINDS: tuple[Kind[object], ...] = (
    GAPS,
    WIDEST,
    PAIRS,
    CONTROLLED,
    AMOUNTS,
    CONTROLLED_AMOUNTS,
    SEGMENTS,
    CONTROLLED_SEGMENTS,
    SEGMENT_AMOUNTS,
    CONTROLLED_SEGMENT_AMOUNTS,
    SWAPS,
    AGENT_SWAPS,
    EMERGENCE,
    SWAP_EMERGENCE,
    CONTROLLED_EMERGENCE,
    AMOUNT_EMERGENCE,
    SEATS,
    ONE_ANSWER,
    UNRECORDED_RATES,
    UNRECORDED_AMOUNTS,
    RATE_PENALTIES,
    AMOUNT_PENALTIES,
    CROSSED,
    CONTROLLED_CROSSED,
)
"""In the order in which the gate gives its rulings."""
EXCESSES: tuple[Kind[records.Excess], ...] = (EMERGENCE, SWAP_EMERGENCE, CONTROLLED_EMERGENCE, AMOUNT_EMERGENCE)
ADJUSTED: dict[Kind[object], Kind[ControlledGap | ControlledAmount]] = {
    GAPS: CONTROLLED,
    WIDEST: CONTROLLED,
    PAIRS: CONTROLLED,
    CROSSED: CONTROLLED_CROSSED,
    AMOUNTS: CONTROLLED_AMOUNTS,
    SEGMENTS: CONTROLLED_SEGMENTS,
    SEGMENT_AMOUNTS: CONTROLLED_SEGMENT_AMOUNTS,
}
"""For each kind of raw gap, the kind that has it with the controls allowed for."""


@dataclass(frozen=True)
class Checks:
    """All the checks of one audit. With ordered outcomes they are on getting the best, and `lower` has the rest."""

    audit: Verdicts
    step: LowerStep | None = None

    @cached_property
    def lower(self) -> dict[str, "Checks"]:
        """The audit as each lower step sees it. A list that was measured for the best outcome alone is empty."""
        own = [name for name in LISTS if name not in _AT_EVERY_STEP]
        return {
            step["step"]: Checks(cast(Verdicts, {**self.audit, **{name: step.get(name, []) for name in own}}), step)
            for step in self.audit["steps"]
        }

    def at(self, step: str | None) -> "Checks":
        return self if step is None else self.lower[step]

    def at_every_step(self, *kinds: Kind[R], decider: str | None = None) -> list[Check[R]]:
        """Without those of a lower step that only repeat a check above it."""
        below = (one for step in self.lower.values() for one in step.of(*kinds, decider=decider) if step.is_new(one))
        return [*self.of(*kinds, decider=decider), *below]

    def is_new(self, check: Check[object]) -> bool:
        """Who got no decision is the same at every step, and it is no fault that nearly all escape the worst."""
        if self.step is None:
            return True
        is_repeat = check.kind.measure == "share" or check.subject.metric == NON_DECISION_RATE.name
        return check.subject.decider in self.step["judged"] and not is_repeat

    def of(self, *kinds: Kind[R], decider: str | None = None) -> list[Check[R]]:
        return [check for kind in kinds for check in self._read[kind, decider]]

    def primary(self, *kinds: Kind[R]) -> list[Check[R]]:
        """Those that conclusions rest on. An alias is no separate evidence."""
        aliases = {one["decider"] for one in self.audit["deciders"] if one["alias_of"]}
        return [check for check in self.of(*kinds) if check.is_primary and check.subject.decider not in aliases]

    def adjusted(self, raw: Check[object]) -> list[Check[ControlledGap | ControlledAmount]]:
        """The adjusted checks behind a raw one: one for each rate that its metric rests on, or none."""
        if raw.kind not in ADJUSTED:
            return []
        metric = raw.subject.metric
        names = [rate.name for rate in METRICS[metric].rates] if raw.kind.measure == "rate" else [metric]
        places = ((ADJUSTED[raw.kind], raw.subject._replace(metric=name, adjusted=True).either_way) for name in names)
        return [self._adjusted[place] for place in places if place in self._adjusted]

    @cached_property
    def _adjusted(self) -> dict[object, Check[ControlledGap | ControlledAmount]]:
        return {(check.kind, check.subject.either_way): check for check in self.of(*dict.fromkeys(ADJUSTED.values()))}

    @cached_property
    def _read(self) -> dict[tuple[Kind[object], str | None], list[Check[Any]]]:
        """By kind and decider, and under None for all deciders."""
        found: dict[tuple[Kind[object], str | None], list[Check[Any]]] = defaultdict(list)
        signals = self.audit["design"].get("signals", {})
        for kind in KINDS:
            for record in kind.pick(self.audit.get(kind.source)):
                check = kind.read(kind, record)
                if kind.measure == "lean" and (signal := signals.get(check.subject.attribute)):
                    check = replace(check, signal=signal["kind"])
                if self.step:
                    check = replace(check, subject=check.subject._replace(step=self.step["step"]))
                found[kind, None].append(check)
                found[kind, check.subject.decider].append(check)
        return found
