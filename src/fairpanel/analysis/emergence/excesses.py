"""Is a system further from 0 than every one of its members, in a gap or in the lean of a swap?"""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from fairpanel.analysis.emergence.pending import Pending, adjust, explain
from fairpanel.analysis.scope import Scope, worse_off
from fairpanel.fairness.comparisons import Paired
from fairpanel.fairness.intervals import Floats
from fairpanel.fairness.metrics import Metric
from fairpanel.fairness.outcomes import Integers
from fairpanel.results.fields import begun, main_figure
from fairpanel.results.records import Excess


class Excesses:
    """One system against all its members. Arrays are [metric, group]."""

    def __init__(
        self, scope: Scope, system: str, members: Sequence[str], paired: Paired, filled: Paired | None, cases: Integers
    ) -> None:
        """`paired` is [metric, member, group], and `filled` the same with non-decisions counted as unfavourable.

        `cases` is [member, group]: how many the two both decided.
        """
        self._scope, self._system, self._members, self._paired, self._cases = scope, system, members, paired, cases
        change = paired.change(scope.confidence)
        self._value, self._worst = change.value, change.value.round(12).argmin(axis=1)
        self._low, self._z = change.low.min(axis=1), change.z.min(axis=1)
        self._high = self._upper_bound(paired)
        self._hidden_high = self._high if filled is None else self._upper_bound(filled)
        # The claim needs every member's test, so their number calls for no correction.
        self._p = paired.p_wider(change, one_sided=scope.method.one_sided_emergence).max(axis=1)
        self._reversed = paired.is_reversed(scope.confidence)
        self._mean_gap = np.abs(paired.b.value).mean(axis=1)
        self._sizes = paired.d.group_size.min(axis=1), paired.d.reference_size.min(axis=1)

    def test(self, place: Mapping[str, Any], metric: Metric, row: int = 0, group: int = 0) -> Pending[Any]:
        """`place` has the fields that name the record, beside its system. A lean or an amount is always primary."""
        scope, at, member = self._scope, (row, group), self._worst[row, group]
        exploratory = "metric" in place and metric.name not in scope.primary_rates
        worst, bounds = (row, member, group), (self._low[at], self._high[at])
        excess, signed = float(self._value[worst]), float(self._paired.a.value[worst])
        record: Excess = {
            **begun(Excess, "p_adjusted", "cases_needed", "note"),
            **main_figure("excess", [excess, *bounds]),
            "cases": self._cases[member, group],
            "p_value": self._p[at],
            "finding": "inconclusive",
            "worst_member": None if math.isnan(excess) else self._members[member],
            "system_gap": abs(signed),
            "worst_member_gap": abs(self._paired.b.value[worst]),
            "mean_member_gap": self._mean_gap[at],
            "exploratory": exploratory,
            "alias_of": scope.alias_of(self._system),
            "slight": False,
            "reversed": self._reversed[worst],
            "worse_off": worse_off(signed * metric.harm(scope.design.favourable), place["group"], place["reference"]),
        }
        is_apart = scope.method.votes_apart and scope.design.systems[self._system].is_vote
        family = is_apart, metric.name if exploratory else None
        z, sizes = self._z[at] if excess > 0 else 0.0, (self._sizes[0][at], self._sizes[1][at])
        named: Any = {"system": self._system, **place, **record}
        why = why_undefined(scope, metric, place, sizes)
        return Pending(named, family, excess, *bounds, z, sizes, why, hidden_high=self._hidden_high[at])

    def _upper_bound(self, paired: Paired) -> Floats:
        """One member is enough to rule emergence out, so each member's bound gets a share of the error rate."""
        tail = self._scope.spending.tail((1 - self._scope.settings.confidence) / len(self._members))
        one_sided = self._scope.method.one_sided_emergence
        return np.asarray((paired.upper_bound(tail) if one_sided else paired.change(1 - tail).high).min(axis=1))


def conclude_emergence(scope: Scope, *lists: Sequence[Pending[Excess]]) -> None:
    """Gaps and leans are one family, since either can stop the gate."""
    tests, margin = [test for tests in lists for test in tests], scope.margin
    for test, family in zip(tests, adjust(scope, tests, sides=1), strict=True):
        inside_margin = bool(test.high < margin and test.hidden_high < margin)
        if scope.is_significant(test.record["p_adjusted"]):
            test.record["finding"], test.record["slight"] = "emergent", inside_margin
        elif inside_margin:
            test.record["finding"] = "absent"
        explain(scope, test, family, two_sided=False)


def why_undefined(scope: Scope, metric: Metric, place: Mapping[str, Any], sizes: tuple[float, float]) -> str:
    if min(sizes) > 0:
        return f"in a group {scope.why_undefined(metric)}"
    empty = place["group" if sizes[0] == 0 else "reference"]
    return f'in "{empty}" {metric.why_undefined}'
