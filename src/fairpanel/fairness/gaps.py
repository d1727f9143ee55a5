"""Gaps between groups, and the verdict on each."""

import math
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fairpanel.fairness.intervals import Bounds, Floats, divide, fold
from fairpanel.fairness.metrics import Metric
from fairpanel.fairness.outcomes import Integers
from fairpanel.fairness.rates import SMALL, Between, Rate, Rates

Verdict = Literal["within", "breach", "inconclusive", "undefined"]
LEFT_UNDECIDED = "The non-decisions could put it on either side of the limit. Fewer of them would settle it."
FOUR_FIFTHS = 0.8
LEAST_P = 1e-12
_HALVINGS = 32


class Gaps(NamedTuple):
    value: Floats
    low: Floats
    high: Floats
    filled_low: Floats
    filled_high: Floats
    """The range of the value, had the non-decisions been decided in the best and the worst way."""


class Limit(NamedTuple):
    """A tolerance. An interval that ends on it is within it."""

    value: float
    is_floor: bool = False

    def is_beyond(self, low: Floats, high: Floats) -> NDArray[np.bool_]:
        return np.asarray(np.round(high, 12) < self.value if self.is_floor else np.round(low, 12) > self.value)

    def judge(self, value: float, low: float, high: float) -> Verdict:
        if math.isnan(value):  # a ratio to a rate of 0 has no value, and yet it has a lower bound
            return "breach" if not self.is_floor and round(low, 12) > self.value else "undefined"
        low, high = round(low, 12), round(high, 12)
        if self.is_floor:
            return "within" if low >= self.value else "breach" if high < self.value else "inconclusive"
        return "within" if high <= self.value else "breach" if low > self.value else "inconclusive"

    def p_value(self, bounds: Callable[[Floats], Bounds], count: int) -> Floats:
        """For each of so many gaps, the least error rate at which its interval lies wholly beyond the limit.

        `bounds` gives their intervals, each at its own confidence. Most have no test in closed form, so this searches.
        """
        low, high = np.full(count, math.log(LEAST_P)), np.zeros(count)
        for _ in range(_HALVINGS if count else 0):
            middle = (low + high) / 2
            is_beyond = self.is_beyond(*bounds(1 - np.exp(middle))[1:])
            low, high = np.where(is_beyond, low, middle), np.where(is_beyond, middle, high)
        return np.exp(high)


def combine(metric: Metric, widths: ArrayLike) -> Floats:
    """A metric's gap, from those of its rates along the first axis."""
    return np.asarray(np.sum(widths, axis=0) if metric.combine == "sum" else np.max(widths, axis=0))


def gap_bounds(
    metric: Metric, parts: Sequence[Between], confidence: ArrayLike, harms: Sequence[int] | None = None
) -> Bounds:
    """The rates that a metric combines share its error rate. With `harms`, only a gap against the group counts."""
    if metric.is_ratio:
        return (parts[0].of_misses() if metric.of_misses else parts[0]).ratio(confidence)
    each = 1 - np.subtract(1, confidence) / len(parts)
    return _widths(metric, [part.difference(each) for part in parts], harms)


def absolute_gaps(
    metric: Metric, parts: Sequence[Between], confidence: float, harms: Sequence[int] | None = None
) -> Gaps:
    _, filled_low, filled_high = _widths(metric, [part.filled for part in parts], harms)
    return Gaps(*gap_bounds(metric, parts, confidence, harms), filled_low, filled_high)


def against_group(signed: Bounds, harm: int) -> Bounds:
    """How far a signed difference goes against the group: 0 where it is in the group's favour."""
    value, low, high = signed if harm > 0 else (-signed.value, -signed.high, -signed.low)
    return Bounds(np.maximum(value, 0), np.maximum(low, 0), np.maximum(high, 0))


def may_be_highest(rate: Rate, least_cases: int = SMALL) -> NDArray[np.bool_]:
    """[decider, group]: the groups that are large enough to be a ratio's reference. If none is, all are."""
    is_large = rate.worth >= least_cases
    return np.asarray(is_large | ~is_large.any(axis=1, keepdims=True))


def highest_groups(rate: Rate, candidates: NDArray[np.bool_], reference: int) -> Integers:
    """For each decider. Among equals the reference, then the larger, is highest."""
    is_reference = np.broadcast_to(np.arange(rate.value.shape[1]) == reference, rate.value.shape)
    values = np.nan_to_num(rate.value.round(14), nan=-1.0)
    return np.asarray(np.lexsort((-rate.trials, ~is_reference, -values, ~candidates))[:, 0])


def ratios_to_reference(between: Between, confidence: float) -> Gaps:
    group, reference = between.group, between.reference
    filled = divide(group.filled_low, reference.filled_high), divide(group.filled_high, reference.filled_low)
    return _where_defined(Gaps(*between.ratio(confidence), *filled))


def ratios_to_highest(between: Between, candidates: NDArray[np.bool_], confidence: float, pairs: int) -> Gaps:
    """[decider, group]. The data pick the highest group, so the upper bound shares its error rate among `pairs`."""
    value, low, _ = between.ratio(confidence)
    high = between.ratio(1 - (1 - confidence) / pairs).high
    least, most = between.group.filled_low, between.group.filled_high
    # Once non-decisions are filled in, another group may be the highest, this one included.
    overtaken = np.where(candidates, divide(between.reference.filled_low, most), np.nan)
    filled_low = np.fmin(divide(least, _highest_other(most, candidates)), overtaken)
    filled_high = divide(most, _highest_other(least, candidates))
    filled_high = np.where(candidates, np.minimum(filled_high, 1.0), filled_high)
    return _where_defined(Gaps(value, low, high, filled_low, filled_high))


def ratios_of_misses(between: Between, confidence: float, pairs: int) -> Gaps:
    """Where the data picked the reference, the lower bound shares its error rate among `pairs`."""
    misses = between.of_misses()
    return ratios_to_reference(misses, confidence)._replace(low=misses.ratio(1 - (1 - confidence) / pairs).low)


class Widest(NamedTuple):
    lowest: int
    highest: int
    gap: Gaps
    p_breach: float


def widest_gap(rates: Rates, metric: Metric, decider: int, limit: Limit, confidence: float) -> Widest | None:
    """The gap from the lowest group to the highest. Undefined with under two groups that have the rate.

    The pair is picked by the data, so the lower bound shares its error rate among all pairs. The upper
    bound is the highest of any pair, since a wider one may be hidden in the noise.
    """
    rate = rates.of(metric).at(decider)
    known = np.flatnonzero(~np.isnan(rate.value))
    if len(known) < 2:
        return None
    by_size = known[np.argsort(-rate.trials[known], kind="stable")]
    highest = by_size[rate.value[by_size].argmax()]
    by_size = by_size[by_size != highest]
    lowest = by_size[rate.value[by_size].argmin()]

    first, second = np.nonzero(~np.eye(len(known), dtype=bool))
    pairs, count = rates.between(metric, decider, known[first], known[second]), len(first) // 2
    low = pairs.difference(1 - (1 - confidence) / count).low
    _, least, most = pairs.filled
    gap = Gaps(
        rate.value[highest] - rate.value[lowest],
        np.fmax.reduce(low).clip(0),
        pairs.difference(confidence).high.max(),
        least.max().clip(0),
        most.max(),
    )
    beyond = pairs.at(limit.is_beyond(low, low))
    p_values = limit.p_value(beyond.difference, len(beyond.covariance))
    return Widest(int(lowest), int(highest), gap, count * p_values.min() if len(p_values) else math.nan)


def _widths(metric: Metric, signed: Sequence[Bounds], harms: Sequence[int] | None) -> Bounds:
    widths = map(fold, signed) if harms is None else map(against_group, signed, harms)
    return Bounds(*combine(metric, list(widths)))


def _where_defined(gaps: Gaps) -> Gaps:
    return Gaps._make(np.where(np.isnan(gaps.value), np.nan, gaps))


def _highest_other(shares: Floats, candidates: NDArray[np.bool_]) -> Floats:
    """For each group, the highest share among the other candidates."""
    ordered = np.sort(np.nan_to_num(np.where(candidates, shares, 0.0)), axis=1)
    return np.where(candidates & (shares == ordered[:, -1:]), ordered[:, -2:-1], ordered[:, -1:])
