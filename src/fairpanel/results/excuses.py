"""What could excuse a raw gap, once a person has given a reason for it. Data alone excuse nothing."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fairpanel.fairness.gaps import Limit, Verdict, combine
from fairpanel.fairness.metrics import METRICS, NON_DECISION_RATE, PARITY
from fairpanel.results.check import Check, Estimate, is_of
from fairpanel.results.fields import Figure
from fairpanel.results.kinds import (
    ADJUSTED,
    CONTROLLED,
    CONTROLLED_CROSSED,
    CONTROLLED_SEGMENTS,
    GAPS,
    PAIRS,
    WIDEST,
    Checks,
)
from fairpanel.results.records import ControlledAmount, ControlledGap, Unrecorded
from fairpanel.settings.audit import LABEL, UNRECORDED

LEAST_LABELLED = 0.95
"""Of every group. Labels say nothing of the cases that have none."""
_NEARLY_NONE = 1e-12
_ERROR_RATES = ("tpr", "fpr")
Judge = Callable[[Check[object]], Verdict]
Adjusted = Check[ControlledGap | ControlledAmount]


class Excuse(NamedTuple):
    names: tuple[str, ...]
    """Each needs a reason in `justify`."""
    leaves_nothing: bool
    """Whether what is left of the gap is shown to be within the limit."""
    left: Figure = None
    """What is left of the group's rate less its reference's, where that is an estimate."""
    is_threshold: bool = False

    def survives(self, gap: Check[object], moved: Unrecorded) -> bool:
        """Whether what is left stays within the limit, however the cases with no group are assigned."""
        if self.left is None:
            return True
        shifts = np.array([moved["difference_low"], moved["difference_high"]], dtype=float) - (moved["difference"] or 0)
        return _is_inside(gap, list(self.left + shifts * (1 if moved["group"] == gap.subject.group else -1)))


def by_controls(checks: Checks, controls: tuple[str, ...], gap: Check[object], verdict: Judge) -> Excuse | None:
    """The controls explain a gap if what they leave is within its limit or could be 0, or if they give the outcome."""
    if is_of(gap, *ADJUSTED.values()):
        return _by_threshold(gap, gap)
    if gap.verdict == "undefined" or not (adjusted := checks.adjusted(gap)):
        return None
    if threshold := _by_threshold(gap, first := adjusted[0]):
        return threshold
    if not all(one.record["explains"] for one in adjusted):
        return None
    names, is_within = _with_the_missing(controls, first), all(verdict(one) == "within" for one in adjusted)
    if gap.kind.measure == "amount" or (metric := METRICS[gap.subject.metric]).is_rate:
        return Excuse(names, is_within)
    could_be_none = all(_could_be_none(one.signed) for one in adjusted)
    if not metric.is_ratio:
        is_within &= bool(combine(metric, [one.high or 0 for one in adjusted]) <= (gap.limit or 0))
        return Excuse(names, is_within) if is_within or could_be_none else None
    left, *ends = _as_in(gap, first, first.signed)
    is_within &= _is_inside(gap, ends)
    # A referral of those who would be approved leaves no gap among the decided.
    undecided = checks.adjusted(replace(gap, subject=gap.subject._replace(metric=NON_DECISION_RATE.name)))
    as_refusals = [left - more for one in undecided for more in _as_in(gap, one, [one.signed.value])]
    is_whole = is_within and _is_inside(gap, [*_if_decided(gap, first), *as_refusals])
    return Excuse(names, is_whole, left) if is_within or could_be_none else None


def _by_threshold(gap: Check[object], adjusted: Adjusted) -> Excuse | None:
    if not (given_by := adjusted.record["given_by"]):
        return None
    is_whole = adjusted.record["departures"] == 0 and _is_inside(gap, _if_decided(gap, adjusted))
    return Excuse(_with_the_missing(given_by, adjusted), is_whole, is_threshold=True)


def _with_the_missing(controls: Sequence[str], adjusted: Adjusted) -> tuple[str, ...]:
    """A reason for a control is none for leaving it off one group's cases."""
    return (*controls, *(UNRECORDED.format(name) for name in adjusted.record["uneven"] or () if name in controls))


def _if_decided(gap: Check[object], adjusted: Check[object]) -> list[float]:
    """The least and the most that the non-decisions could leave."""
    if not is_of(adjusted, CONTROLLED, CONTROLLED_SEGMENTS, CONTROLLED_CROSSED):
        return []
    return _as_in(gap, adjusted, [adjusted.record["left_low"], adjusted.record["left_high"]])


def _as_in(gap: Check[object], adjusted: Check[object], differences: Sequence[Figure]) -> list[float]:
    """The two may have their groups the other way round."""
    return [(one or 0) * (1 if adjusted.subject.group == gap.subject.group else -1) for one in differences]


def _could_be_none(left: Estimate) -> bool:
    return (left.low or 0) <= 0 <= (left.high or 0)


def _is_inside(raw: Check[object], left: Sequence[Figure]) -> bool:
    """Whether a gap would be within its limit, if each of these were what is left of its difference.

    A small difference can be a large ratio. What is left is taken off the reference's rate, and also given back to the
    group's, since like cases may be approved as seldom as either.
    """
    if not any(left):
        return True
    metric, ends = METRICS[raw.subject.metric], np.array(left, dtype=float)
    if metric.is_ratio:
        if raw.value is None or not raw.signed.value:
            return False
        ends *= (raw.value - 1) / raw.signed.value
        ends = np.append(1 + ends, raw.value / np.maximum(raw.value - ends, _NEARLY_NONE))
    sizes = ends if metric.is_ratio else np.abs(ends)
    return not Limit(raw.limit or 0, metric.has_floor).is_beyond(sizes, sizes).any()


def by_label(checks: Checks, gap: Check[object], verdict: Judge) -> Excuse | None:
    """The label explains a raw disparity where nearly every case has one, and no error rate is shown to differ."""
    subject = gap.subject
    if gap.kind.measure != "rate" or subject.metric not in PARITY or gap.verdict == "undefined":
        return None
    if any(group["labelled"] < LEAST_LABELLED * group["cases"] for group in checks.audit["groups"]):
        return None
    kinds = (GAPS, WIDEST) if gap.kind in (GAPS, PAIRS) else (gap.kind,)
    errors = [
        one
        for one in checks.of(*kinds, decider=subject.decider)
        if one.subject.metric in _ERROR_RATES
        if (one.subject.attribute, one.subject.segment) == (subject.attribute, subject.segment)
    ]
    if not (verdicts := set(map(verdict, errors))) or "breach" in verdicts:
        return None
    if not METRICS[subject.metric].is_ratio:
        return Excuse((LABEL,), verdicts == {"within"})
    left = _left_by_label(checks, gap, [one for one in errors if one.kind is not WIDEST])
    is_inside = _is_inside(gap, left[1:])
    is_whole = is_inside and verdicts == {"within"}
    return Excuse((LABEL,), is_whole, left.value) if is_inside or _could_be_none(left) else None


def _left_by_label(checks: Checks, gap: Check[object], errors: Sequence[Check[object]]) -> Estimate:
    """The difference in the favourable rate that the error rates would make, if both groups had the book's labels."""
    groups, way = checks.audit["groups"], 1 if checks.audit["design"]["favourable"] else -1
    positive = sum(group["positives"] for group in groups) / sum(group["labelled"] for group in groups)
    shares, sides = {"tpr": positive, "fpr": 1 - positive}, {gap.subject.group: way, gap.subject.reference: -way}
    parts = [(sides.get(one.subject.group, 0) * shares[one.subject.metric], one.signed) for one in errors]
    value = sum(weight * (part.value or 0) for weight, part in parts)
    margin = math.hypot(*(weight * ((part.high or 0) - (part.low or 0)) / 2 for weight, part in parts))
    return Estimate(value, value - margin, value + margin)
