"""What could excuse a raw gap, once a person has given a reason for it. Data alone excuse nothing."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from fairpanel.fairness.gaps import Limit, Verdict, combine
from fairpanel.fairness.metrics import METRICS, PARITY
from fairpanel.results.check import Check, is_of
from fairpanel.results.kinds import ADJUSTED, GAPS, PAIRS, WIDEST, Checks
from fairpanel.results.records import ControlledAmount, ControlledGap
from fairpanel.settings.audit import LABEL

LEAST_LABELLED = 0.95
"""Of every group. Labels say nothing of the cases that have none."""
_NEARLY_NONE = 1e-12
_ERROR_RATES = ("tpr", "fpr")
Judge = Callable[[Check[object]], Verdict]


class Excuse(NamedTuple):
    names: tuple[str, ...]
    """Each needs a reason in `justify`."""
    leaves_nothing: bool
    """Whether what is left of the gap is shown to be within the limit."""


def by_controls(checks: Checks, controls: tuple[str, ...], gap: Check[object], verdict: Judge) -> Excuse | None:
    """The controls explain a gap if what they leave is within its limit or could be 0, or if they give the outcome."""
    if is_of(gap, *ADJUSTED.values()):
        return _by_threshold(gap.record)
    if gap.verdict == "undefined" or not (adjusted := checks.adjusted(gap)):
        return None
    if threshold := _by_threshold(adjusted[0].record):
        return threshold
    if not all(one.record["explains"] for one in adjusted):
        return None
    is_within = all(verdict(one) == "within" for one in adjusted) and _is_inside(gap, adjusted)
    could_be_none = all((one.signed.low or 0) <= 0 <= (one.signed.high or 0) for one in adjusted)
    is_a_difference = gap.kind.measure == "amount" or METRICS[gap.subject.metric].is_rate
    return Excuse(controls, is_within) if is_within or could_be_none or is_a_difference else None


def _by_threshold(adjusted: ControlledGap | ControlledAmount) -> Excuse | None:
    return Excuse(tuple(adjusted["given_by"]), adjusted["departures"] == 0) if adjusted["given_by"] else None


def _is_inside(raw: Check[object], adjusted: Sequence[Check[ControlledGap | ControlledAmount]]) -> bool:
    """Whether a ratio or a sum that is made of these is within its limit.

    A small difference can be a large ratio. What is left is taken off the reference's rate, and also given back to the
    group's, since like cases may be approved as seldom as either.
    """
    if raw.kind.measure != "rate" or (metric := METRICS[raw.subject.metric]).is_rate:
        return True
    ends = combine(metric, [one.high or 0 for one in adjusted])
    if metric.is_ratio:
        before = adjusted[0].record["raw_difference"]
        if raw.value is None or not before:
            return False
        left = (raw.value - 1) * np.array(adjusted[0].signed[1:], dtype=float) / before
        ends = np.append(1 + left, raw.value / np.maximum(raw.value - left, _NEARLY_NONE))
    return not Limit(raw.limit or 0, metric.has_floor).is_beyond(ends, ends).any()


def by_label(checks: Checks, gap: Check[object], verdict: Judge) -> Excuse | None:
    """The label explains a raw disparity where nearly every case has one, and no error rate is shown to differ."""
    subject = gap.subject
    if gap.kind.measure != "rate" or subject.metric not in PARITY or gap.verdict == "undefined":
        return None
    if any(group["labelled"] < LEAST_LABELLED * group["cases"] for group in checks.audit["groups"]):
        return None
    kinds = (GAPS, WIDEST) if gap.kind in (GAPS, PAIRS) else (gap.kind,)
    left = {
        verdict(one)
        for one in checks.of(*kinds, decider=subject.decider)
        if one.subject.metric in _ERROR_RATES
        if (one.subject.attribute, one.subject.segment) == (subject.attribute, subject.segment)
    }
    return Excuse((LABEL,), left == {"within"}) if left and "breach" not in left else None
