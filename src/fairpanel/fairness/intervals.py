"""Confidence intervals for shares, their differences and ratios, and means. None has zero width.

The `*_bounds` functions work on arrays, with NaN where a denominator is empty. The others take
plain numbers and give None.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtri

Floats = NDArray[np.float64]


class Interval(NamedTuple):
    low: float
    high: float


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


class Bounds(NamedTuple):
    """Estimates and their intervals, as arrays of one shape."""

    value: Floats
    low: Floats
    high: Floats

    def at(self, *index: Any) -> "Bounds":
        return Bounds._make(part[index] for part in self)


def critical_value(confidence: float) -> float:
    """The number of standard errors on each side of a two-sided normal interval."""
    return float(ndtri(0.5 + confidence / 2))


def divide(numerator: ArrayLike, denominator: ArrayLike) -> Floats:
    """A quotient that is NaN, silently, where the denominator is 0."""
    return np.asarray(np.divide(numerator, np.where(np.equal(denominator, 0), np.nan, denominator)), dtype=float)


def wilson_bounds(hits: ArrayLike, trials: ArrayLike, confidence: ArrayLike) -> Bounds:
    """Wilson's score interval, with no continuity correction."""
    return score_bounds(divide(hits, trials), trials, ndtri(0.5 + np.divide(confidence, 2)))


def score_bounds(share: Floats, trials: ArrayLike, critical: ArrayLike) -> Bounds:
    """The shares from which this one is no more than `critical` standard errors away."""
    pull = divide(np.square(critical), trials)
    centre = (share + pull / 2) / (1 + pull)
    reach = np.sqrt(pull * share * (1 - share) + pull * pull / 4) / (1 + pull)
    return Bounds(share, np.where(share == 0, 0.0, centre - reach), np.where(share == 1, 1.0, centre + reach))


def difference_bounds(first: Bounds, second: Bounds) -> Bounds:
    """Newcombe's interval for first minus second, from those of two independent estimates."""
    value = first.value - second.value
    below = np.hypot(first.value - first.low, second.high - second.value)
    above = np.hypot(first.high - first.value, second.value - second.low)
    return Bounds(value, value - below, value + above)


def ratio_bounds(first: Bounds, second: Bounds, correlation: ArrayLike = 0.0) -> Bounds:
    """The MOVER interval for one share over another (Donner and Zou)."""
    product = first.value * second.value
    below = product - np.multiply(correlation, (first.value - first.low) * (second.high - second.value))
    above = product - np.multiply(correlation, (first.high - first.value) * (second.value - second.low))
    lower = first.low * (2 * first.value - first.low)
    upper = first.high * (2 * first.value - first.high)
    under = second.low * (2 * second.value - second.low)
    over = second.high * (2 * second.value - second.high)
    # The lower root is in its conjugate form, which stays finite where `over` passes through 0.
    low = divide(lower, below + np.sqrt(np.maximum(below**2 - lower * over, 0)))
    high = divide(above + np.sqrt(np.maximum(above**2 - upper * under, 0)), under)
    value = divide(first.value, second.value)
    return Bounds(value, np.where((value == 0) & ~np.isnan(high), 0.0, low), high)


def paired_bounds(only_first: int, only_second: int, pairs: int, confidence: ArrayLike) -> Bounds:
    """The MOVER interval for one share less another on the same cases, as two parts of one multinomial."""
    won, lost = wilson_bounds(only_first, pairs, confidence), wilson_bounds(only_second, pairs, confidence)
    spread = won.value * (1 - won.value) * lost.value * (1 - lost.value)
    link = 2 * won.value * lost.value / np.sqrt(spread) if spread > 0 else 0.0

    def reach(first: Floats, second: Floats) -> Floats:
        return np.asarray(np.sqrt(first**2 + second**2 + link * first * second))

    value = won.value - lost.value
    below = reach(won.value - won.low, lost.high - lost.value)
    above = reach(won.high - won.value, lost.value - lost.low)
    return Bounds(value, value - below, value + above)


def fold(signed: Bounds) -> Bounds:
    """The interval of an absolute value, from that of the signed one."""
    low = np.maximum(np.maximum(signed.low, -signed.high), 0.0)
    return Bounds(np.abs(signed.value), low, np.maximum(-signed.low, signed.high))


def wilson(hits: int, trials: int, confidence: float = 0.95) -> Interval | None:
    """The interval of a share. Undefined when there are no trials."""
    if trials == 0:
        return None
    _, low, high = wilson_bounds(hits, trials, confidence)
    return Interval(float(low), float(high))


def newcombe(hits: int, trials: int, other_hits: int, other_trials: int, confidence: float = 0.95) -> Interval | None:
    """The interval of one share minus another, in independent samples. Undefined if either is empty."""
    if trials == 0 or other_trials == 0:
        return None
    first, second = wilson_bounds(hits, trials, confidence), wilson_bounds(other_hits, other_trials, confidence)
    _, low, high = difference_bounds(first, second)
    return Interval(float(low), float(high))


def paired_difference(only_first: int, only_second: int, pairs: int, confidence: float = 0.95) -> Interval | None:
    """Bonett and Price's interval of one share minus another, on the same cases. Undefined with no pairs."""
    if pairs == 0:
        return None
    first, second = (only_first + 1) / (pairs + 2), (only_second + 1) / (pairs + 2)
    reach = critical_value(confidence) * ((first + second - (first - second) ** 2) / (pairs + 2)) ** 0.5
    return Interval(max(first - second - reach, -1.0), min(first - second + reach, 1.0))


def resample_means(
    values: ArrayLike, units: ArrayLike | None = None, *, seed: int = 0, resamples: int = 2000
) -> Floats:
    """Bootstrap draws of the mean of each column of `values`: [resamples] or [resamples, columns].

    Rows with the same unit (a case, a question) are drawn together, and all columns share the draws.
    NaN values are left out of a mean; a draw with nothing left is NaN. Row order changes nothing.
    """
    table = np.asarray(values, dtype=float)
    rows = table.reshape(len(table), -1)
    unit = np.arange(len(rows)) if units is None else np.unique(np.asarray(units), return_inverse=True)[1]
    totals = np.zeros((unit.max() + 1, 2 * rows.shape[1]))
    np.add.at(totals, unit, np.hstack([np.nan_to_num(rows), ~np.isnan(rows)]))
    patterns, counts = np.unique(totals.round(10), axis=0, return_counts=True)
    sums, sizes = np.hsplit(resample_totals(patterns, counts, np.random.default_rng(seed), resamples), 2)
    return divide(sums, sizes).reshape(resamples, *table.shape[1:])


def resample_totals(patterns: Floats, counts: NDArray[np.int64], rng: np.random.Generator, resamples: int) -> Floats:
    """Column totals of bootstrap draws from a table that holds each row of `patterns` `counts` times."""
    size, block = int(counts.sum()), max(1, 2_000_000 // len(counts))
    return np.vstack(
        [
            rng.multinomial(size, counts / size, size=min(block, resamples - start)) @ patterns
            for start in range(0, resamples, block)
        ]
    )


def bootstrap_mean(
    values: ArrayLike,
    units: ArrayLike | None = None,
    *,
    seed: int = 0,
    resamples: int = 2000,
    confidence: float = 0.95,
    limits: tuple[float, float] = (-1.0, 1.0),
) -> Estimate | None:
    """A mean with its percentile interval, keeping each unit's rows together. Undefined with no values.

    For a paired difference, pass each row's difference. `limits` are the least and greatest possible
    value: where every draw agrees, the interval allows for a Wilson share of unseen units at those limits.
    """
    column = np.asarray(values, dtype=float)
    known = ~np.isnan(column)
    if not known.any():
        return None
    unit = np.flatnonzero(known) if units is None else np.asarray(units)[known]
    mean = float(np.sort(column[known]).mean())
    draws = resample_means(column[known], unit, seed=seed, resamples=resamples)
    low, high = np.quantile(draws, [0.5 - confidence / 2, 0.5 + confidence / 2])
    if high - low < 1e-9:
        unseen = float(wilson_bounds(0, len(np.unique(unit)), confidence).high)
        low, high = mean + unseen * min(limits[0] - mean, 0), mean + unseen * max(limits[1] - mean, 0)
    return Estimate(mean, float(low), float(high))
