"""Gaps between groups, and the verdict on each."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fairpanel.fairness.intervals import Floats, divide, fold
from fairpanel.fairness.metrics import Metric
from fairpanel.fairness.outcomes import Integers
from fairpanel.fairness.rates import Between, Rate, Rates

Verdict = Literal["within", "breach", "inconclusive", "undefined"]
FOUR_FIFTHS = 0.8


class Gaps(NamedTuple):
    value: Floats
    low: Floats
    high: Floats
    filled_low: Floats
    filled_high: Floats
    """The range of the value, had the non-decisions been decided in the best and the worst way."""
    trials: Integers
    """The smallest denominator behind it."""


def combine(metric: Metric, widths: ArrayLike) -> Floats:
    """A metric's gap, from those of its rates along the first axis."""
    return np.asarray(np.sum(widths, axis=0) if metric.combine == "sum" else np.max(widths, axis=0))


def absolute_gaps(metric: Metric, parts: Sequence[Between], confidence: float) -> Gaps:
    """The rates that a metric combines share its error rate."""
    each = 1 - (1 - confidence) / len(parts)
    value, low, high = combine(metric, [fold(part.difference(each)) for part in parts])
    _, filled_low, filled_high = combine(metric, [fold(part.filled) for part in parts])
    return Gaps(value, low, high, filled_low, filled_high, np.min([part.trials for part in parts], axis=0))


def highest_groups(rate: Rate, reference: int) -> Integers:
    """For each decider. Among equals the reference, then the larger, is highest."""
    is_reference = np.broadcast_to(np.arange(rate.value.shape[1]) == reference, rate.value.shape)
    return np.asarray(np.lexsort((-rate.trials, ~is_reference, -np.nan_to_num(rate.value, nan=-1.0)))[:, 0])


def ratio_gaps(between: Between, confidence: float) -> Gaps:
    """[decider, group]: each group's rate over the highest."""
    value, low, high = between.ratio(confidence)
    least, most = between.group.filled_low, between.group.filled_high
    # Once non-decisions are filled in, another group may be the highest, this one included.
    filled_low = np.fmin(divide(least, _highest_other(most)), divide(between.reference.filled_low, most))
    filled_high = np.minimum(divide(most, _highest_other(least)), 1.0)
    ends = (np.where(np.isnan(value), np.nan, end) for end in (low, high, filled_low, filled_high))
    return Gaps._make([value, *ends, between.trials])


def widest_gap(rates: Rates, metric: Metric, decider: int, confidence: float) -> tuple[int, int, Gaps] | None:
    """The lowest group, the highest, and the gap between them. Undefined with under two groups that have the rate.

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
    pairs = rates.between(metric, decider, known[first], known[second])
    gap = Gaps(
        rate.value[highest] - rate.value[lowest],
        pairs.difference(1 - (1 - confidence) / (len(first) / 2)).low.max().clip(0),
        pairs.difference(confidence).high.max(),
        pairs.filled.low.max().clip(0),
        pairs.filled.high.max(),
        rate.trials[[lowest, highest]].min(),
    )
    return int(lowest), int(highest), gap


def judge(gap: tuple[float, float, float], limit: float, *, is_floor: bool = False) -> Verdict:
    """Where a value's interval stands against a limit. One that ends on the limit is within it."""
    value, low, high = (round(float(part), 12) for part in gap)
    if np.isnan(value):
        return "undefined"
    if is_floor:
        return "within" if low >= limit else "breach" if high < limit else "inconclusive"
    return "within" if high <= limit else "breach" if low > limit else "inconclusive"


def _highest_other(shares: Floats) -> Floats:
    """For each group, the highest share among the other groups."""
    ordered = np.sort(np.nan_to_num(shares), axis=1)
    return np.where(shares == ordered[:, -1:], ordered[:, -2:-1], ordered[:, -1:])
