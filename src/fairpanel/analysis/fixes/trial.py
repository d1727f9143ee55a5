"""A system before and after a fix, on the same cases: all that the checks are made on."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairpanel.analysis.fixes.answers import Answers, Measure
from fairpanel.analysis.fixes.measures import compare_answers, compare_gaps
from fairpanel.analysis.scope import Scope
from fairpanel.fairness.comparisons import Change, Paired
from fairpanel.fairness.estimator import Difference
from fairpanel.fairness.intervals import Bounds, divide
from fairpanel.fairness.metrics import FAVOURABLE_RATE, METRICS
from fairpanel.fairness.outcomes import ABSENT, CODES, FAVOURABLE, UNKNOWN, Codes, Grouping, as_unfavourable
from fairpanel.fairness.rates import NetShare
from fairpanel.fairness.sample import Sample

LEAST_AGREEMENT = 0.5
"""With no labels, Cohen's kappa with the system stands in for accuracy: a coin has no gap either."""


class Shift(NamedTuple):
    """One column of answers, before a fix and after it."""

    before: Codes
    after: Codes

    def among(self, cases: NDArray[np.bool_]) -> "Shift":
        return Shift(*(np.where(cases, column, np.int8(ABSENT)) for column in self))

    @property
    def filled(self) -> "Shift":
        return Shift(*map(as_unfavourable, self))

    @property
    def decided(self) -> "Shift":
        """Favourable where there was a decision."""
        return Shift(*(np.where(column == ABSENT, column, column < UNKNOWN).astype(np.int8) for column in self))

    def right(self, labels: Codes) -> "Shift":
        """Favourable where the decision matches the label, among the labelled cases that both decided."""
        judged = (labels != UNKNOWN) & (np.maximum(*self) < UNKNOWN)
        return Shift(*((column == labels).astype(np.int8) for column in self)).among(judged)

    def gain(self, sample: Sample) -> NetShare:
        return sample.net_share(self.after, self.before)

    def rates(self, sample: Sample) -> tuple[float, float]:
        """The favourable rates on the cases that both decided, so that they differ by the gain."""
        weights = (np.maximum(*self) < UNKNOWN) * (1.0 if sample.weights is None else sample.weights)
        before, after = (float(divide(weights[column == FAVOURABLE].sum(), weights.sum())) for column in self)
        return before, after

    def agreement(self, sample: Sample) -> float:
        """Cohen's kappa on the cases that both decided, and 0 where chance explains everything."""
        table = np.bincount(self.before * np.int8(CODES) + self.after, sample.weights, CODES**2).reshape(CODES, CODES)
        both = table[:UNKNOWN, :UNKNOWN].astype(float)
        by_chance = both.sum(axis=1) @ both.sum(axis=0)[::-1]
        return float(1 - (both[0, 1] + both[1, 0]) * both.sum() / by_chance) if by_chance else 0.0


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
        return float(np.maximum(p, tail if self.regained(self.recorded).value > 0 else 1 - tail))

    @property
    def left(self) -> Difference:
        """The size of what is left. Of a column's lean, that is at least what its real cases did not regain."""
        left = self.paired.a._replace(value=np.abs(self.paired.a.value))
        if self.recorded is None:
            return left
        unmet = abs(self.paired.b.value) - self.regained(self.recorded).value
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
        if (grouping := twinned.recorded if twinned else self.grouping) is None:
            return None
        return Approvals(own, *(own.among(grouping.codes == grouping.names.index(side)) for side in self.sides))

    def regained(self, recorded: Paired) -> Bounds:
        """How far the recorded gap moved towards the group that the lean went against."""
        sign = 1 if self.sides[0] == self.target.group else -1
        return recorded.d._replace(value=sign * recorded.d.value).bounds(self.scope.confidence)

    @property
    def _difference_before(self) -> float:
        """A gap is measured by itself, so that a rival can be ruled out before all its gaps are compared."""
        sample, target = self.scope.sample, self.target
        if twinned := self.before.twinned(target):
            return float(sample.net_share(*twinned.filled).bounds(self.scope.confidence).value)
        metric, names = METRICS[target.metric], self.grouping.names
        rates = sample.measuring(metric).rates([self.before.at(target.step)], self.grouping).of(metric).value[0]
        return float(rates[names.index(target.group)] - rates[names.index(target.reference)])

    @property
    def grouping(self) -> Grouping:
        return next(one for one in self.scope.groupings if one.attribute == self.target.attribute)

    @property
    def steps(self) -> int:
        return max(len(self.before.steps), len(self.after.steps))
