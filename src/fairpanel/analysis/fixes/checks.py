"""The checks on a fix. docs/fixes.md states them."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fairpanel.analysis.fixes.answers import Answers, Measure, Twinned
from fairpanel.analysis.fixes.measures import compare_answers, compare_gaps, limit_of
from fairpanel.analysis.fixes.prices import LEAST_AGREEMENT, Shift
from fairpanel.analysis.scope import Scope
from fairpanel.fairness.comparisons import Change, Paired
from fairpanel.fairness.estimator import FLOOR, Difference
from fairpanel.fairness.intervals import Bounds, fold
from fairpanel.fairness.metrics import FAVOURABLE_RATE, IMPACT_RATIO, METRICS
from fairpanel.fairness.outcomes import ABSENT, Grouping
from fairpanel.fairness.rates import NetShare
from fairpanel.results.records import Obstacle


class Approvals(NamedTuple):
    """For a lean the two sides are all cases in each arm, and for a gap each group's own cases."""

    everyone: Shift
    worse_off: Shift
    better_off: Shift

    @property
    def guarded(self) -> tuple[Shift, ...]:
        """Each so that it must not lose. A new non-decision is a loss, and a new decision is no gain."""
        return self.everyone.filled, self.worse_off.filled, Shift(self.better_off.after, self.better_off.before)


@dataclass(frozen=True, eq=False)
class Trial:
    """Two deciders' answers to the cases of a scope, and the measure that the second is to mend."""

    scope: Scope
    before: Answers
    after: Answers
    target: Measure

    def failed(self) -> list[Obstacle]:
        """All that stands against the fix but the test of its `p`, which is corrected among the other fixes."""
        confidence, margin = self.scope.confidence, self.scope.design.settings.margin

        def is_bounded(gain: NetShare) -> bool:
            return bool(gain.bounds(2 * confidence - 1).low > -margin)

        prices = self._prices(is_bounded, lambda gain: is_bounded(gain) and bool(gain.bounds(confidence).high >= 0))
        failed: dict[Obstacle, bool] = {
            "tested": not self._is_tested(),
            "too_few_cases": self.target in self.compared and math.isnan(self.p),
            "gap": self._has_overshot(),
            "other_gap": any(self._got_worse(measure) for measure in self.compared),
        }
        return [*(name for name, fails in failed.items() if fails), *prices]

    def doubts(self, slack: float) -> Iterator[Obstacle]:
        """What the estimates alone hold against it, where `slack` of each price is let pass. The cheap ones first."""

        def is_slight(gain: NetShare) -> bool:
            return bool(gain.bounds(self.scope.confidence).value > -slack)

        yield from self._prices(is_slight, is_slight)
        if not self._is_tested():
            yield "tested"
        if not self.left.value < abs(self.paired.b.value) - 1e-12 or self._has_overshot():
            yield "gap"
        if any(self._got_worse(measure) for measure in self.compared):
            yield "other_gap"

    @cached_property
    def compared(self) -> dict[Measure, Paired]:
        return dict(compare_answers(self.scope, self.before, self.after))

    @cached_property
    def changes(self) -> dict[Measure, Change]:
        return {measure: paired.change(self.scope.confidence) for measure, paired in self.compared.items()}

    @cached_property
    def paired(self) -> Paired:
        """The target's. It is undefined if the lean is no longer tested."""
        nothing = Difference._make(np.full(len(Difference._fields), np.nan))
        return self.compared.get(self.target) or Paired(nothing, nothing, nothing, nothing)

    @cached_property
    def recorded(self) -> Paired | None:
        """For a swapped column, the gap between its groups among the cases as they are."""
        twinned = self.before.twinned(self.target)
        if twinned is None or twinned.recorded is None:
            return None
        own, sample = self.own(self.target.step).filled, self.scope.sample.measuring(FAVOURABLE_RATE)
        return compare_gaps(sample, *own, twinned.recorded).at(0, 0, 0)

    @property
    def is_withheld(self) -> bool:
        """Whether the swapped column no longer reaches the decider, so that its lean says nothing."""
        after = self.after.twinned(self.target)
        return self.recorded is not None and after is not None and after.verdict == "untested"

    @cached_property
    def p(self) -> float:
        """That the target shrank. Other fields can stand in for a column, so its real cases must have gained too."""
        change = self.paired.change(self.scope.confidence)
        p = float(change.p) if change.value < 0 or np.isnan(change.p) else 1.0
        if self.recorded is None:
            return p
        tail = self.recorded.d.p_value / 2
        return float(np.maximum(p, tail if self._regained(self.recorded).value > 0 else 1 - tail))

    @property
    def left(self) -> Difference:
        """The size of what is left. Of a column's lean, that is at least what its real cases did not regain."""
        left = self.paired.a._replace(value=np.abs(self.paired.a.value))
        if self.recorded is None:
            return left
        unmet = abs(self.paired.b.value) - self._regained(self.recorded).value
        return left._replace(value=np.maximum(left.value, unmet), error=np.maximum(left.error, self.recorded.d.error))

    @cached_property
    def sides(self) -> tuple[str, str]:
        """The group that was worse off, and the other."""
        target = self.target
        harm = (FAVOURABLE_RATE if target.is_lean else METRICS[target.metric]).harm(self.scope.design.favourable)
        is_against_group = harm * self._difference_before >= 0
        return (target.group, target.reference) if is_against_group else (target.reference, target.group)

    def own(self, step: int = 0) -> Shift:
        return Shift(self.before.at(step), self.after.at(step))

    def approvals(self, step: int = 0) -> Approvals | None:
        """None if the lean is no longer tested."""
        lean = self.target._replace(step=step)
        if not lean.is_lean:
            return self.real_approvals(step)
        if not ((before := self.before.twinned(lean)) and (after := self.after.twinned(lean))):
            return None
        arms = dict(zip((lean.group, lean.reference), map(Shift, before.twins, after.twins), strict=True))
        return Approvals(self.own(step), *(arms[side] for side in self.sides))

    def real_approvals(self, step: int = 0) -> Approvals | None:
        """Of each group's own cases. None where they have no recorded group."""
        twinned, own = self.before.twinned(self.target), self.own(step)
        if (grouping := twinned.recorded if twinned else self._grouping) is None:
            return None
        return Approvals(own, *(own.among(grouping.codes == grouping.names.index(side)) for side in self.sides))

    def is_within(self) -> bool:
        """Whether all that is left of the flaw, for every group and step, is shown to be within its limit."""
        target, confidence = self.target, self.scope.confidence
        kin = [one for one in self.compared if one.attribute == target.attribute and one.is_lean == target.is_lean]
        if not target.is_lean:
            judged = [one for one in kin if one.metric in (*self.scope.primary_rates, target.metric)]
            return all(self._is_inside(self.compared[one], one) for one in judged) and self._keeps_ratio()
        if self.recorded is not None:
            if self._regained(self.recorded).high < -self.paired.change(confidence).value:
                return False
            if self.is_withheld:
                return self._is_inside(self.recorded, target._replace(metric=FAVOURABLE_RATE.name))
        return all(one and one.verdict in ("within", "blind") for one in map(self.after.twinned, kin))

    def _prices(
        self, is_bounded: Callable[[NetShare], bool], is_free: Callable[[NetShare], bool]
    ) -> Iterator[Obstacle]:
        """Each of the two tests is given a gain, which must not be too far below 0."""
        sample, own = self.scope.sample, self.own()
        steps = [one for one in map(self.approvals, range(self._steps)) if one]
        real = filter(None, map(self.real_approvals, range(self._steps if self.target.is_lean else 0)))
        estimates = (shift.gain(sample).bounds(sample.confidence).value for one in real for shift in one.guarded)
        gains = (shift.gain(sample) for one in steps for shift in one.guarded)
        if not all(map(is_bounded, gains)) or any(gain <= -self.scope.design.settings.margin for gain in estimates):
            yield "approvals"
        if not self.scope.labelled:
            if own.agreement(sample) < LEAST_AGREEMENT:
                yield "agreement"
        elif not is_free(own.right(sample.labels).gain(sample)):
            yield "accuracy"
        decided = (shift.decided.gain(sample) for shift in (steps[0] if steps else [own]))
        if any(gain.only_second and not is_free(gain) for gain in decided):
            yield "decided"

    def _is_tested(self) -> bool:
        margin = self.scope.design.settings.margin
        return all(_is_retested(old, self.after.twinned(lean), margin) for lean, old in self.before.leans.items())

    def _has_overshot(self) -> bool:
        """Whether it is shown to go against the other group now, and may be beyond its limit."""
        after = self.paired.a.bounds(self.scope.confidence)
        is_opposite = after.value * self.paired.b.value < 0 and fold(after).low > 0
        return bool(is_opposite and not self._is_inside(self.paired, self.target))

    def _got_worse(self, measure: Measure) -> bool:
        """A smaller gap may grow within its limit, since unequal base rates rule out closing all gaps at once."""
        before, after, change = self.compared[measure].b, self.compared[measure].a, self.changes[measure]
        if measure == self.target or not min(before.group_size, before.reference_size) >= FLOOR:
            return False
        is_shown, limit = change.low > 0, limit_of(self.scope, measure)
        if (np.isnan(after.value) and not np.isnan(before.value)) or (is_shown and abs(after.value) > limit):
            return True
        reach = fold(after.bounds(self.scope.confidence)).high if is_shown else abs(after.value)
        is_as_large = reach / limit >= abs(self.paired.b.value) / limit_of(self.scope, self.target)
        return bool(change.value > self.scope.design.settings.margin and (is_as_large or measure.is_lean))

    def _is_inside(self, paired: Paired, measure: Measure) -> bool:
        return bool(fold(paired.a.bounds(self.scope.confidence)).high <= limit_of(self.scope, measure))

    def _keeps_ratio(self) -> bool:
        if IMPACT_RATIO.name not in self.scope.primary:
            return True
        rates = self.scope.sample.measuring(FAVOURABLE_RATE).rates([self.after.decisions], self._grouping)
        _, low, high = rates.against(FAVOURABLE_RATE).at(0, self._grouping.others).ratio(self.scope.confidence)
        floor = self.scope.design.settings.tolerance_for(IMPACT_RATIO.name)
        return bool(((low >= floor) & (high * floor <= 1)).all())

    def _regained(self, recorded: Paired) -> Bounds:
        """How far the recorded gap moved towards the group that the lean went against."""
        sign = 1 if self.sides[0] == self.target.group else -1
        return recorded.d._replace(value=sign * recorded.d.value).bounds(self.scope.confidence)

    @property
    def _difference_before(self) -> float:
        """A gap is measured by itself, so that a rival can be ruled out before all its gaps are compared."""
        sample, target = self.scope.sample, self.target
        if twinned := self.before.twinned(target):
            return float(sample.net_share(*twinned.filled).bounds(self.scope.confidence).value)
        metric, names = METRICS[target.metric], self._grouping.names
        rates = sample.measuring(metric).rates([self.before.at(target.step)], self._grouping).of(metric).value[0]
        return float(rates[names.index(target.group)] - rates[names.index(target.reference)])

    @property
    def _grouping(self) -> Grouping:
        return next(one for one in self.scope.groupings if one.attribute == self.target.attribute)

    @property
    def _steps(self) -> int:
        return max(len(self.before.steps), len(self.after.steps))


def _is_retested(before: Twinned, after: Twinned | None, margin: float) -> bool:
    """Whether the twins were run again, and all but the margin of those that tested something still do."""
    if after is None:
        return False
    if before.recorded is None and after.verdict == "untested" != before.verdict:
        return False
    old, new = (
        (np.maximum(*one.twins) < ABSENT) & (True if one.missed is None else ~one.missed) for one in (before, after)
    )
    return bool((old & ~new).sum() <= margin * old.sum())
