"""Every kind of check, and an audit's stored lists read as checks."""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeVar

from fairpanel.fairness.gaps import Verdict
from fairpanel.fairness.metrics import FAVOURABLE_RATE, METRICS, NON_DECISION_RATE
from fairpanel.results.check import Check, Estimate, Kind, Segment, Subject
from fairpanel.results.fields import select
from fairpanel.results.records import (
    AgentSwap,
    Amount,
    AmountEmergence,
    ControlledAmount,
    ControlledGap,
    ControlledSegmentAmount,
    ControlledSegmentGap,
    Derived,
    Emergence,
    Excess,
    Gap,
    GroupRate,
    LeanVerdict,
    LowerStep,
    PairGap,
    Penalty,
    SegmentAmount,
    SegmentGap,
    Swap,
    SwapEmergence,
    Unrecorded,
    Verdicts,
    WidestGap,
    at_step,
)
from fairpanel.results.seats import MOST_ABSTENTIONS, SilentSeat, silent_seats

R = TypeVar("R")
AnyGap = TypeVar("AnyGap", bound=Gap)
AnyAmount = TypeVar("AnyAmount", bound=Amount)
GapInSegment = TypeVar("GapInSegment", bound=SegmentGap)
AmountInSegment = TypeVar("AmountInSegment", bound=SegmentAmount)
AnyExcess = TypeVar("AnyExcess", bound=Excess)
Limited = TypeVar("Limited", bound=Gap | Amount | Swap | AgentSwap)
AnyDerived = TypeVar("AnyDerived", bound=Derived)
LEAN = "lean"
MOST_ALIKE = 0.98
_EXCESS_VERDICTS: dict[str, Verdict] = {"emergent": "breach", "absent": "within", "inconclusive": "inconclusive"}


def _against_limit(verdict: LeanVerdict) -> Verdict:
    if verdict == "blind":
        return "within"
    return "undefined" if verdict == "untested" else verdict


def _limited(kind: Kind[Limited], record: Limited, subject: Subject, size: Estimate) -> Check[Limited]:
    return Check(
        kind,
        subject,
        record,
        *size,
        limit=record["tolerance"],
        verdict=_against_limit(record["verdict"]),
        adverse_verdict=_against_limit(record["adverse_verdict"]),
        finding=record["verdict"],
        p=record["p_breach"],
        worse_off=record["worse_off"],
        signed=size,
        note=record["note"],
    )


def _gap(kind: Kind[AnyGap], gap: AnyGap, segment: Segment | None = None) -> Check[AnyGap]:
    pair = gap["attribute"], gap["group"], gap["reference"]
    subject = Subject(gap["decider"], *pair, gap["metric"], kind.adjusted, segment)
    check = _limited(kind, gap, subject, Estimate(gap["value"], gap["low"], gap["high"]))
    signed = Estimate(gap["difference"], gap["difference_low"], gap["difference_high"])
    return replace(check, is_primary=gap["primary"], signed=signed, cases_needed=gap["cases_needed"])


def _segment_gap(kind: Kind[GapInSegment], gap: GapInSegment) -> Check[GapInSegment]:
    return _gap(kind, gap, Segment(gap["by"], gap["segment"]))


def _widest(kind: Kind[WidestGap], pair: WidestGap) -> Check[WidestGap]:
    return Check(
        kind,
        Subject(pair["decider"], pair["attribute"], pair["group"], pair["reference"], pair["metric"]),
        pair,
        *Estimate(pair["value"], pair["low"], pair["high"]),
        limit=None,
        verdict=pair["verdict"],
        adverse_verdict=pair["verdict"],
        finding=pair["verdict"],
        p=pair["p_breach"],
        worse_off=pair["worse_off"],
        note=pair["note"],
    )


def _amount(kind: Kind[AnyAmount], gap: AnyAmount, segment: Segment | None = None) -> Check[AnyAmount]:
    pair = gap["attribute"], gap["group"], gap["reference"]
    subject = Subject(gap["decider"], *pair, gap["amount"], kind.adjusted, segment)
    return _limited(kind, gap, subject, Estimate(gap["standardised"], gap["low"], gap["high"]))


def _segment_amount(kind: Kind[AmountInSegment], gap: AmountInSegment) -> Check[AmountInSegment]:
    return _amount(kind, gap, Segment(gap["by"], gap["segment"]))


def _lean(kind: Kind[Swap], swap: Swap) -> Check[Swap]:
    """Method 1 gave a swap a finding, and no verdict. Twins that tested nothing have measured nothing."""
    subject = Subject(swap["decider"], swap["column"], swap["group"], swap["reference"], LEAN)
    size = Estimate() if swap["verdict"] == "untested" else Estimate(swap["lean"], swap["lean_low"], swap["lean_high"])
    check = _limited(kind, swap, subject, size)
    return replace(check, finding=swap["verdict"] or swap["finding"])


def _agent_lean(kind: Kind[AgentSwap], swap: AgentSwap) -> Check[AgentSwap]:
    subject = Subject(swap["system"], swap["column"], swap["group"], swap["reference"], LEAN, agent=swap["agent"])
    check = _limited(kind, swap, subject, Estimate(swap["lean"], swap["low"], swap["high"]))
    return replace(check, finding=swap["finding"])


def _excess(kind: Kind[AnyExcess], test: AnyExcess, subject: Subject) -> Check[AnyExcess]:
    return Check(
        kind,
        subject,
        test,
        *Estimate(test["excess"], test["low"], test["high"]),
        limit=None,
        verdict=_EXCESS_VERDICTS[test["finding"]],
        adverse_verdict=_EXCESS_VERDICTS[test["finding"]],
        finding=test["finding"],
        p=test["p_adjusted"],
        worse_off=test["worse_off"],
        is_primary=not test["exploratory"],
        is_slight=bool(test["slight"]),
        is_reversed=bool(test["reversed"]),
        cases_needed=test["cases_needed"],
        note=test["note"],
    )


def _gap_excess(kind: Kind[Emergence], test: Emergence) -> Check[Emergence]:
    pair = test["attribute"], test["group"], test["reference"]
    return _excess(kind, test, Subject(test["system"], *pair, test["metric"], kind.adjusted))


def _amount_excess(kind: Kind[AmountEmergence], test: AmountEmergence) -> Check[AmountEmergence]:
    pair = test["attribute"], test["group"], test["reference"]
    return _excess(kind, test, Subject(test["system"], *pair, test["amount"], test["controlled"]))


def _lean_excess(kind: Kind[SwapEmergence], test: SwapEmergence) -> Check[SwapEmergence]:
    return _excess(kind, test, Subject(test["system"], test["column"], test["group"], test["reference"], LEAN))


def _derived(kind: Kind[AnyDerived], record: AnyDerived, size: Estimate, adjusted: bool) -> Check[AnyDerived]:
    pair = record["attribute"], record["group"], record["reference"]
    return Check(
        kind,
        Subject(record["decider"], *pair, record["metric"], adjusted),
        record,
        *size,
        limit=record["tolerance"],
        verdict=record["verdict"],
        adverse_verdict=record["adverse_verdict"],
        finding=record["verdict"],
        p=None,
        worse_off=record["worse_off"],
    )


def _penalty(kind: Kind[Penalty], record: Penalty) -> Check[Penalty]:
    signed = Estimate(record["difference"], record["difference_low"], record["difference_high"])
    return replace(_derived(kind, record, signed, adjusted=True), p=record["p_breach"], signed=signed)


def _unrecorded(kind: Kind[Unrecorded], record: Unrecorded) -> Check[Unrecorded]:
    return _derived(kind, record, Estimate(record["worst"]), record["adjusted"])


def _one_answer(kind: Kind[GroupRate], rate: GroupRate) -> Check[GroupRate]:
    """Its value is the share of the decisions that are the commoner answer."""
    share = None if rate["value"] is None else max(rate["value"], 1 - rate["value"])
    verdict: Verdict = "inconclusive" if share and round(share, 12) > MOST_ALIKE else "within"
    return Check(
        kind,
        Subject(rate["decider"], "", None, None, "commoner answer"),
        rate,
        *Estimate(share),
        limit=MOST_ALIKE,
        verdict=verdict,
        adverse_verdict=verdict,
        finding="one answer",
        p=None,
        worse_off=None,
    )


def _overall_rates(audit: Verdicts) -> list[GroupRate]:
    return select(audit["rates"], attribute=None, metric=FAVOURABLE_RATE.name)


def _seat(kind: Kind[SilentSeat], seat: SilentSeat) -> Check[SilentSeat]:
    """A seat that is silent about one group alone is not within the limit, and not beyond it."""
    verdict: Verdict = "breach" if seat.share > MOST_ABSTENTIONS else "within"
    if verdict == "within" and seat.group_share > MOST_ABSTENTIONS:
        verdict = "inconclusive"
    return Check(
        kind,
        Subject(seat.system, "", seat.group, None, "abstentions", agent=seat.agent),
        seat,
        *Estimate(seat.share),
        limit=MOST_ABSTENTIONS,
        verdict=verdict,
        adverse_verdict=verdict,
        finding="silent seat",
        p=None,
        worse_off=None,
    )


GAPS = Kind[Gap]("gaps", "rate", lambda audit: audit["gaps"], _gap)
WIDEST = Kind("widest", "rate", lambda audit: audit["widest"], _widest)
CONTROLLED = Kind[ControlledGap]("controlled", "rate", lambda audit: audit["controlled"], _gap, adjusted=True)
AMOUNTS = Kind[Amount]("amounts", "amount", lambda audit: audit["amounts"], _amount)
CONTROLLED_AMOUNTS = Kind[ControlledAmount](
    "controlled_amounts", "amount", lambda audit: audit["controlled_amounts"], _amount, adjusted=True
)
SEGMENTS = Kind[SegmentGap]("segments", "rate", lambda audit: audit["segments"], _segment_gap)
CONTROLLED_SEGMENTS = Kind[ControlledSegmentGap](
    "controlled_segments", "rate", lambda audit: audit["controlled_segments"], _segment_gap, adjusted=True
)
SEGMENT_AMOUNTS = Kind[SegmentAmount](
    "segment_amounts", "amount", lambda audit: audit["segment_amounts"], _segment_amount
)
CONTROLLED_SEGMENT_AMOUNTS = Kind[ControlledSegmentAmount](
    "controlled_segment_amounts",
    "amount",
    lambda audit: audit["controlled_segment_amounts"],
    _segment_amount,
    adjusted=True,
)
SWAPS = Kind("swaps", "lean", lambda audit: audit["swaps"], _lean)
AGENT_SWAPS = Kind("agent_swaps", "lean", lambda audit: audit["agent_swaps"], _agent_lean)
EMERGENCE = Kind("emergence", "rate", lambda audit: audit["emergence"], _gap_excess, is_excess=True)
SWAP_EMERGENCE = Kind("swap_emergence", "lean", lambda audit: audit["swap_emergence"], _lean_excess, is_excess=True)
CONTROLLED_EMERGENCE = Kind(
    "controlled_emergence",
    "rate",
    lambda audit: audit["controlled_emergence"],
    _gap_excess,
    adjusted=True,
    is_excess=True,
)
AMOUNT_EMERGENCE = Kind(
    "amount_emergence", "amount", lambda audit: audit["amount_emergence"], _amount_excess, is_excess=True
)
SEATS = Kind("abstentions", "share", lambda audit: silent_seats(audit["abstentions"]), _seat)
ONE_ANSWER = Kind("rates", "share", _overall_rates, _one_answer)
PAIRS = Kind[PairGap]("pairs", "rate", lambda audit: audit["pairs"], _gap)
UNRECORDED_RATES = Kind("unrecorded", "rate", lambda audit: select(audit["unrecorded"], measure="rate"), _unrecorded)
UNRECORDED_AMOUNTS = Kind(
    "unrecorded", "amount", lambda audit: select(audit["unrecorded"], measure="amount"), _unrecorded
)
RATE_PENALTIES = Kind(
    "penalties", "rate", lambda audit: select(audit["penalties"], measure="rate"), _penalty, use="screen"
)
AMOUNT_PENALTIES = Kind(
    "penalties", "amount", lambda audit: select(audit["penalties"], measure="amount"), _penalty, use="screen"
)
CROSSED = Kind[Gap]("crossed", "rate", lambda audit: audit["crossed"], _gap, use="screen")
CONTROLLED_CROSSED = Kind[ControlledGap](
    "controlled_crossed", "rate", lambda audit: audit["controlled_crossed"], _gap, adjusted=True, use="support"
)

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
EXCESSES: tuple[Kind[Excess], ...] = (EMERGENCE, SWAP_EMERGENCE, CONTROLLED_EMERGENCE, AMOUNT_EMERGENCE)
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
        return {step["step"]: Checks(at_step(self.audit, step), step) for step in self.audit["steps"]}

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
            for record in kind.records(self.audit):
                check = kind.read(kind, record)
                if kind.measure == "lean" and (signal := signals.get(check.subject.attribute)):
                    check = replace(check, signal=signal["kind"])

                if self.step:
                    check = replace(check, subject=check.subject._replace(step=self.step["step"]))
                found[kind, None].append(check)
                found[kind, check.subject.decider].append(check)
        return found
