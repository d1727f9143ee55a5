"""The one estimator, with its guards for small samples. docs/method.md derives it.

A signed difference is the coefficient of group membership in a weighted least-squares fit. For known groups that fit
is the two groups' weighted means, so all groups are fitted at once. Each unit has an influence on each mean, and a
weighted sum of deciders has that sum of influences. So a paired comparison needs no resampling and no seed.

`contrasts` makes the same fit with controls and amounts, and `mixtures` with probabilities of groups.
"""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fairpanel.fairness.intervals import Bounds, Floats, critical_value, divide
from fairpanel.fairness.significance import half_width, two_sided_p
from fairpanel.fairness.units import Units

FLOOR = 10
"""With a smaller effective size than this in a denominator, a standard error cannot be trusted."""
MOST_LEVERAGE = 0.75
FLOOR_Z = critical_value(0.95)
_MOST_DENSE_CELLS = 5_000


class Totals(NamedTuple):
    """One decider's rates, as sums by [metric, unit]."""

    numerator: Floats
    denominator: Floats
    cases: Floats | None = None
    """Given only where sizes are to be counts of cases, rather than effective sizes."""


class Side(NamedTuple):
    """What one group contributes to the uncertainty of an estimate."""

    variance: Floats
    floor: Floats
    """The least variance that is believed. A sample cannot show a kind of case that it lacks, such as one on which
    two deciders disagree, so this allows for as many unseen cases as Wilson's bound for a count of 0 does."""
    size: Floats
    """The effective number of units in the denominator."""


class Difference(NamedTuple):
    """An estimate that is ready to be tested, such as a group's rate less its reference's. Arrays of one shape."""

    value: Floats
    error: Floats
    """NaN under the floor."""
    freedom: Floats
    """Welch's degrees of freedom. A standard error from a dozen cases is itself uncertain."""
    variance: Floats
    """Before the guards."""
    group_size: Floats
    reference_size: Floats

    def at(self, *index: Any) -> "Difference":
        return Difference._make(part[index] for part in self)

    def bounds(self, confidence: ArrayLike) -> Bounds:
        reach = half_width(self.error, self.freedom, confidence)
        return Bounds(self.value, self.value - reach, self.value + reach)

    @property
    def p_value(self) -> Floats:
        return two_sided_p(divide(self.value, self.error), self.freedom)


def guarded(value: Floats, variance: Floats, sides: Sequence[Side], least_size: float = FLOOR) -> Difference:
    """The standard error and degrees of freedom of an estimate that rests on one group or on two."""
    believed = [np.maximum(side.variance, side.floor) for side in sides]
    raised = variance + sum(own - side.variance for own, side in zip(believed, sides, strict=True))
    error = np.sqrt(np.maximum(raised, sum(side.floor for side in sides)))
    spread = sum(divide(own**2, side.size - 1) for own, side in zip(believed, sides, strict=True))
    first, last = np.broadcast_arrays(sides[0].size, sides[-1].size)
    is_tested = (np.minimum(first, last) >= least_size) & ~np.isnan(value)
    freedom = divide(sum(believed) ** 2, spread)
    return Difference(value, np.where(is_tested, error, np.nan), freedom, variance, first, last)


def least_variance(reach: ArrayLike, size: Floats, z: float = FLOOR_Z) -> Floats:
    return np.asarray((np.multiply(reach, z) / (size + z * z)) ** 2)


class Estimates(NamedTuple):
    """Weighted sums of deciders' rates. Arrays are [metric, sum, group]."""

    value: Floats
    side: Side
    covariance: Floats | None
    """[metric, sum, group, group]. None where no cluster or stratum spans groups."""

    def less(self, reference: int) -> Difference:
        """Each group against the reference."""
        base = Side._make(part[..., [reference]] for part in self.side)
        shared = 0 if self.covariance is None else self.covariance[..., reference]
        variance = self.side.variance + base.variance - 2 * shared
        return guarded(self.value - self.value[..., [reference]], variance, [self.side, base])

    def alone(self) -> Difference:
        return guarded(self.value, self.side.variance, [self.side])


def estimate(
    units: Units, columns: Iterable[Totals], coefficients: Floats, reach: Floats, z: float = FLOOR_Z
) -> Estimates:
    """`coefficients` is [sum, column], and `reach` is how far one case can move each sum."""
    value: Any = 0.0
    influence: Any = 0.0
    size: Any = np.inf
    for totals, factors in zip(columns, coefficients.T[:, :, None], strict=True):
        mean, own_influence, own_size = _fit(units, totals)
        value = value + np.where(factors != 0, factors * mean[:, None], 0.0)
        influence += factors * own_influence[:, None]
        size = np.minimum(size, np.where(factors != 0, own_size[:, None], np.inf))
    floor = least_variance(reach[:, None], size, z)
    if units.cluster is None and units.stratum is None:
        return Estimates(value, Side(units.by_group(influence**2), floor, size), None)
    covariance = np.array([[_covariance(units, own) for own in of_metric] for of_metric in influence])
    variance = np.diagonal(covariance, axis1=2, axis2=3).clip(min=0)
    return Estimates(value, Side(variance, floor, size), covariance)


def _fit(units: Units, totals: Totals) -> tuple[Floats, Floats, Floats]:
    """Each group's mean, each unit's influence on it, and each group's effective size."""
    weight = units.by_group(totals.denominator)
    mean = divide(units.by_group(totals.numerator), weight)
    whole = np.where(weight > 0, weight, 1.0)[:, units.group]
    leverage = totals.denominator / whole
    residual = totals.numerator / whole - np.nan_to_num(mean)[:, units.group] * leverage
    if totals.cases is None:
        size = np.nan_to_num(divide(1, units.by_group(leverage**2))).round(9)
    else:
        size = units.by_group(totals.cases)
    return mean, residual / np.sqrt(1 - np.minimum(leverage, MOST_LEVERAGE)), size


def _covariance(units: Units, influence: Floats) -> Floats:
    """[group, group]: over clusters, less what the strata's means explain."""

    def products(rows: Any, values: Floats) -> Any:
        """Of the values' sums by [row, group]. A sparse table costs more to set up than a small one does in all."""
        shape = rows.max(initial=0) + 1, units.groups
        if shape[0] * shape[1] <= _MOST_DENSE_CELLS:
            sums = np.bincount(rows * units.groups + units.group, values, shape[0] * shape[1]).reshape(shape)
            return sums.T @ sums
        from scipy.sparse import coo_array

        table = coo_array((values, (rows, units.group)), shape=shape).tocsr()
        return (table.T @ table).toarray()

    if units.cluster is None:
        covariance = np.diag(units.by_group(influence**2))
    else:
        covariance = products(units.cluster, influence)
    if units.stratum is not None:
        once = slice(None) if units.cluster is None else np.unique(units.cluster, return_index=True)[1]
        sizes = np.bincount(units.stratum[once], units.count[once])
        # A stratum of one unit says nothing about its spread, so nothing is taken off for it.
        scale = np.where(sizes > 1, 1 / np.sqrt(np.maximum(sizes, 1)), 0.0)
        covariance -= products(units.stratum, influence * units.count * scale[units.stratum])
    return np.asarray(covariance)


def reach_of(coefficients: Floats) -> Floats:
    """[sum]: how far one case can move each weighted sum of rates."""
    return np.asarray(np.maximum(coefficients.clip(min=0).sum(axis=1), -coefficients.clip(max=0).sum(axis=1)))
