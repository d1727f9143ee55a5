"""Rates with their intervals, and two groups' rates set against each other."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fairpanel.fairness.estimator import FLOOR, FLOOR_Z, Difference, Side, guarded
from fairpanel.fairness.intervals import (
    Bounds,
    Floats,
    difference_bounds,
    divide,
    paired_bounds,
    ratio_bounds,
    score_bounds,
    wilson_bounds,
)
from fairpanel.fairness.metrics import Metric
from fairpanel.fairness.outcomes import Grouping, Integers
from fairpanel.fairness.significance import half_width, mcnemar_exact

SMALL = 30
"""A group, or a rate, with fewer cases than this is marked."""


class Rate(NamedTuple):
    """Arrays of one shape."""

    value: Floats
    hits: Integers
    trials: Integers
    """Counts of cases, whatever their weights."""
    hit_weight: Integers
    filled_low: Floats
    filled_high: Floats
    """The least and the most that it could be, had the non-decisions been decided."""
    is_plain: NDArray[np.bool_]
    """Whether its cases are independent and of equal weight, so that the intervals for a binomial share hold."""
    variance: Floats
    floor: Floats
    size: Floats

    def at(self, *index: Any) -> "Rate":
        return Rate._make(part[index] for part in self)

    def of_misses(self) -> "Rate":
        """The share of the other cases, such as the unfavourable rate for the favourable one."""
        return self._replace(
            value=1 - self.value,
            hits=self.trials - self.hits,
            filled_low=1 - self.filled_high,
            filled_high=1 - self.filled_low,
        )

    @property
    def side(self) -> Side:
        return Side(self.variance, self.floor, self.size)

    @property
    def fraction(self) -> tuple[Integers, Integers]:
        extra = self.hits * (self.hit_weight - 1)
        return self.hits + extra, self.trials + extra

    @property
    def worth(self) -> Floats:
        """How many independent cases of equal weight it rests on. None, if it is undefined."""
        return np.where(np.isnan(self.value), 0.0, np.where(self.is_plain, self.trials, self.size))

    def bounds(self, confidence: ArrayLike, *, exact_for_one: bool = False) -> Bounds:
        """Wilson's interval. For a rate of a single case that can cover as little as 80%, so gaps use exact limits.

        F1 is 2J / (1 + J) for the share J of hits, so its interval is that of J, mapped.
        """
        _, low, high = wilson_bounds(self.hits, self.trials, confidence)
        if exact_for_one:
            lone, tail = self.trials == 1, np.subtract(1, confidence) / 2
            low = np.where(lone, self.hits * tail, low)
            high = np.where(lone, 1 - (1 - self.hits) * tail, high)
        ends = np.stack([self.hit_weight * end / (1 + (self.hit_weight - 1) * end) for end in (low, high)])
        if not self.is_plain.all():
            ends = np.where(self.is_plain, ends, self._estimated_ends(confidence))
        return Bounds(self.value, *np.where(np.isnan(self.value), np.nan, ends))

    def _estimated_ends(self, confidence: ArrayLike) -> Floats:
        """Wilson's interval for the number of plain cases that would give the estimator's variance, with Student's t.

        Under the floor that variance is not believed beyond the effective size.
        """
        spread = self.value * (1 - self.value)
        # From probabilities, a rate can be 0 or 1 and yet have a variance.
        worth = np.where(spread > 0, divide(spread, self.variance), divide(FLOOR_Z, np.sqrt(self.variance)))
        unguarded = np.fmin(self.size, worth)
        cases = np.fmax(spread / np.maximum(self.variance, self.floor), unguarded)
        critical = half_width(1.0, np.where(self.size >= FLOOR, self.size - 1, np.nan), confidence)
        _, low, high = score_bounds(self.value, cases, critical)
        return np.where(np.isnan(critical), np.nan, np.stack([low, high]))


class Between(NamedTuple):
    """A group's rate against its reference's."""

    group: Rate
    reference: Rate
    covariance: Floats

    def at(self, *index: Any) -> "Between":
        return Between(self.group.at(*index), self.reference.at(*index), self.covariance[index])

    def of_misses(self) -> "Between":
        return Between(self.group.of_misses(), self.reference.of_misses(), self.covariance)

    @property
    def estimate(self) -> Difference:
        variance = self.group.variance + self.reference.variance - 2 * self.covariance
        return guarded(self.group.value - self.reference.value, variance, [self.group.side, self.reference.side])

    def difference(self, confidence: ArrayLike, *, exact_for_one: bool = True) -> Bounds:
        """Newcombe's interval for two plain rates, and the estimator's for any others."""
        rates = self.group, self.reference
        plain = difference_bounds(*(rate.bounds(confidence, exact_for_one=exact_for_one) for rate in rates))
        if (is_plain := self.group.is_plain & self.reference.is_plain).all():
            return plain
        return Bounds(*np.where(is_plain, plain, np.clip(self.estimate.bounds(confidence), -1, 1)))

    def ratio(self, confidence: ArrayLike) -> Bounds:
        """The MOVER interval."""
        group, reference = self.group, self.reference
        spread = np.sqrt(np.maximum(group.variance, group.floor) * np.maximum(reference.variance, reference.floor))
        correlation = np.where(group.is_plain & reference.is_plain, 0.0, divide(self.covariance, spread))
        first, second = (rate.bounds(confidence, exact_for_one=True) for rate in (group, reference))
        return ratio_bounds(first, second, correlation)

    @property
    def filled(self) -> Bounds:
        """The range of the difference, had the non-decisions been decided in the best and the worst way."""
        group, reference = self.group, self.reference
        least, most = group.filled_low - reference.filled_high, group.filled_high - reference.filled_low
        return Bounds(group.value - reference.value, least, most)

    @property
    def worth(self) -> Floats:
        return np.asarray(np.minimum(self.group.worth, self.reference.worth))


@dataclass(frozen=True, eq=False)
class Rates:
    """Some deciders' rates in one attribute's groups."""

    metrics: tuple[Metric, ...]
    grouping: Grouping
    all: Rate
    """[metric, decider, group]"""
    covariance: Floats | None
    """[metric, decider, group, group], where clusters or strata span groups."""

    def of(self, metric: Metric) -> Rate:
        """[decider, group]"""
        return self.all.at(self.metrics.index(metric))

    def between(self, metric: Metric, decider: ArrayLike, group: ArrayLike, reference: ArrayLike) -> Between:
        """The three are positions, and the result has the shape to which they broadcast."""
        row = self.metrics.index(metric)
        decider, group, reference = np.broadcast_arrays(decider, group, reference)
        shared = np.zeros(group.shape) if self.covariance is None else self.covariance[row, decider, group, reference]
        return Between(self.all.at(row, decider, group), self.all.at(row, decider, reference), shared)

    def against(self, metric: Metric, reference: ArrayLike | None = None) -> Between:
        """[decider, group]: every group against the attribute's reference, or against each decider's own."""
        _, deciders, groups = self.all.value.shape
        references = np.reshape(self.grouping.reference if reference is None else reference, (-1, 1))
        return self.between(metric, np.arange(deciders)[:, None], np.arange(groups), references)


class NetShare(NamedTuple):
    """On the same cases, how much more often one thing happened than another."""

    only_first: int
    only_second: int
    pairs: int
    estimate: Difference | None
    """None where the cases are independent and of equal weight, so that the counts say it all."""
    by_block: Difference | None = None
    """From the means of the blocks, where cases share a name or a wording. What is claimed must hold for both."""

    def bounds(self, confidence: ArrayLike) -> Bounds:
        if self.estimate is None:
            value, low, high = paired_bounds(self.only_first, self.only_second, self.pairs, confidence)
        else:
            value, low, high = np.clip(np.broadcast_arrays(*self.estimate.bounds(confidence)), -1, 1)
        if self.by_block is None or np.isnan(self.by_block.error):
            return Bounds(value, low, high)
        _, least, most = self.by_block.bounds(confidence)
        return Bounds(value, np.minimum(low, least.clip(-1)), np.maximum(high, most.clip(max=1)))

    @property
    def p_value(self) -> float:
        if self.estimate is not None:
            by_pair = float(self.estimate.p_value)
        else:
            by_pair = mcnemar_exact(self.only_first, self.only_second) if self.pairs else np.nan
        return by_pair if self.by_block is None else float(np.maximum(by_pair, self.by_block.p_value))
