"""Did any other check move between two audits: an adjusted gap, an amount, a segment, a lean or an excess?

Each audit's own interval gives its standard error, and the two are taken as independent. Where they share cases that
overstates the noise, so a move that is found is real, and a small one may be left inconclusive.
"""

import math
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

from fairpanel.analysis.scope import Scope
from fairpanel.compare.matching import Named, matched, named
from fairpanel.fairness.intervals import critical_value, divide
from fairpanel.fairness.metrics import METRICS, PARITY
from fairpanel.fairness.significance import two_sided_p
from fairpanel.results.check import Check, Estimate
from fairpanel.results.fields import ExactPValue, begun, finish, main_figure
from fairpanel.results.kinds import AMOUNT_PENALTIES, GAPS, RATE_PENALTIES, Checks


class CheckMove(Named):
    unit: Literal["share", "amount", "deviations"]
    old: float
    new: float
    shift: float
    low: float
    high: float
    p_value: ExactPValue
    p_adjusted: ExactPValue
    moved: bool
    finding: Literal["amplified", "reduced", "reversed", "equivalent", "inconclusive"]


class _Measured(NamedTuple):
    value: float
    error: float
    margin: float
    """The smallest change that matters, in the same unit."""


def compare_checks(
    old: Checks, new: Checks, deciders: Mapping[str, str], scope: Scope, old_confidence: float
) -> list[CheckMove]:
    """`scope` is the new audit's. Raw gaps in the best outcome have a sharper test, on the cases themselves."""
    moves, (old_critical, new_critical) = [], map(critical_value, (old_confidence, scope.confidence))
    for (kind, _), (then, now) in matched(old, new, deciders):
        if not (then and now and _is_tested(now)):
            continue
        before, after = _measured(then, old_critical, scope.margin), _measured(now, new_critical, scope.margin)
        if before and after:
            if then.subject.group != now.subject.group and not kind.is_excess:
                before = before._replace(value=-before.value)
            moves.append(_move(now, before, after, scope.confidence))
    scope.adjust(moves)
    for move in (move for move in moves if scope.is_significant(move["p_adjusted"])):
        move["moved"], move["finding"] = True, _direction(move)
    return [finish(CheckMove, move) for move in moves]


def _is_tested(check: Check[object]) -> bool:
    """A ratio is tested through its rate, and a penalty through its adjusted gap."""
    if check.kind in (RATE_PENALTIES, AMOUNT_PENALTIES) or (check.kind is GAPS and check.subject.step is None):
        return False
    is_judged = check.is_primary or (check.subject.metric in PARITY and not check.kind.is_excess)
    return is_judged and (check.kind.measure != "rate" or METRICS[check.subject.metric].is_rate)


def _measured(check: Check[Any], critical: float, margin: float) -> _Measured | None:
    """An amount is taken in its own unit, so that a wider spread cannot hide a move. None without an interval."""
    value, low, high = Estimate(check.value, check.low, check.high) if check.kind.is_excess else check.signed
    if value is None or low is None or high is None:
        return None
    record = check.record
    unit, spread = record.get("deviation", 1.0) or 0, record.get("residual_deviation")
    if check.kind.measure == "amount":
        margin *= 2
    if check.kind.measure == "lean" and check.limit:
        margin = min(margin, check.limit)
    return _Measured(value * unit, max(high - value, value - low) * unit / critical, margin * (spread or unit))


def _move(check: Check[object], old: _Measured, new: _Measured, confidence: float) -> CheckMove:
    shift, error = new.value - old.value, math.hypot(old.error, new.error)
    low, high = (shift + side * critical_value(confidence) * error for side in (-1, 1))
    is_inside = -new.margin < low and high < new.margin
    return {
        **begun(CheckMove, "p_adjusted"),
        **named(check.kind, check.subject),
        "unit": "share" if check.kind.measure != "amount" else "deviations" if check.kind.is_excess else "amount",
        "old": old.value,
        "new": new.value,
        **main_figure("shift", [shift, low, high]),
        "p_value": float(two_sided_p(divide(shift, error))),
        "moved": False,
        "finding": "equivalent" if is_inside or old == new else "inconclusive",
    }


def _direction(move: CheckMove) -> Literal["amplified", "reduced", "reversed"]:
    """An excess has no side: the higher, the worse."""
    if move["list"].endswith("emergence"):
        return "amplified" if move["shift"] > 0 else "reduced"
    is_clear = min(abs(move["old"]), abs(move["new"])) > move["high"] - move["shift"]
    if move["old"] * move["new"] < 0 and is_clear:
        return "reversed"
    return "amplified" if abs(move["new"]) > abs(move["old"]) else "reduced"
