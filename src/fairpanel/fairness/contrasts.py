"""The estimator in full: one group against another in a weighted least-squares fit, with controls, on any outcome.

A case's side is the sign of its weight in the coefficient, and the guards of `estimator` apply to each side.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairpanel.fairness.controls import CASES_A_TERM, Control, basis
from fairpanel.fairness.estimator import FLOOR, MOST_LEVERAGE, Difference, Side, guarded, least_variance, reach_of
from fairpanel.fairness.intervals import Floats, divide
from fairpanel.fairness.outcomes import Grouping, Integers
from fairpanel.fairness.units import Draw

Fault = Literal["no_cases", "too_few_cases", "gives_group", "gives_outcome", "not_comparable"]
AMOUNT_FLOOR = 30
"""An amount may be far from normal, so it needs a larger effective size than a rate."""
_NOTHING = 1e-9
_NEARLY_NOTHING = 0.05
"""A control that leaves less than this of the variance of a decision is all but a record of it."""
_HARDLY_ANY = 0.05
_BLOCK = 1024
_KEPT_PROJECTIONS = 3


class Outcome(NamedTuple):
    """One decider's, for every case of the sample."""

    value: NDArray[Any]
    multiplier: NDArray[Any]
    """How often each case counts. It is 0 where there is no value."""
    deviation: float | None = None
    """An amount's standard deviation."""


class Projection(NamedTuple):
    """All of a fit that does not depend on the outcome's values."""

    fault: Fault | None
    weights: Floats
    root: Floats
    """[direction, term]: its square is the inverse of the controls' products."""
    left: Floats
    """What the controls leave of membership."""
    pull: Floats
    """Each case's weight in the coefficient."""
    inflation: Floats
    """What each residual is multiplied by, for its unit's leverage."""
    mass: Floats
    size: Floats
    worth: Floats
    """By side: the sum of absolute weights, the effective size, and how much of that the group itself bears out."""
    predicted: float
    """The share of the variance of membership that the controls account for."""
    unmatched: float
    """The share of the group that has no comparable case in the reference. NaN with probabilities."""


class Fit(NamedTuple):
    value: float
    influence: Floats
    projection: Projection
    deviation: float | None
    fault: Fault | None

    @property
    def cases(self) -> int:
        return int(np.count_nonzero(self.projection.weights))


@dataclass(frozen=True, eq=False)
class Contrast:
    rows: Integers
    """The cases of the two groups, or with probabilities all that have any. The other fields are for these."""
    member: Floats
    others: Sequence[Floats] | None
    """With probabilities, those of the groups that are not compared."""
    controls: Sequence[Control]
    weights: Floats | None
    draw: Draw
    _projections: dict[bytes, Projection] = field(default_factory=dict)

    @classmethod
    def between(
        cls,
        grouping: Grouping,
        group: int,
        reference: int,
        controls: Sequence[Control],
        weights: Floats | None,
        draw: Draw,
    ) -> "Contrast":
        if (shares := grouping.probabilities) is None:
            rows = np.flatnonzero((grouping.codes == group) | (grouping.codes == reference))
            member, others = (grouping.codes[rows] == group).astype(float), None
        else:
            rows = np.flatnonzero(shares.any(axis=0))
            member, others = shares[group, rows], list(np.delete(shares, [group, reference], axis=0)[:, rows])
        own = [control.part(rows) for control in controls]
        return cls(rows, member, others, own, None if weights is None else weights[rows], draw.part(rows))

    def fit(self, outcome: Outcome) -> Fit:
        projection = self._project(outcome.multiplier[self.rows])
        undefined = Fit(np.nan, np.zeros(len(self.rows)), projection, outcome.deviation, projection.fault)
        if projection.fault:
            return undefined
        centred = outcome.value[self.rows].astype(float)
        centred -= np.average(centred, weights=projection.weights)
        left, spread = self._left(centred, projection.weights, projection.root), projection.weights @ centred**2
        least = _NEARLY_NOTHING if outcome.deviation is None else _NOTHING
        is_constant = spread < _NOTHING**2
        if self.controls and not is_constant and projection.weights @ left**2 < least * spread:
            return undefined._replace(fault="gives_outcome")
        value = float(projection.pull @ left)
        influence = projection.pull * (left - value * projection.left) * projection.inflation
        return Fit(value, influence, projection, outcome.deviation, None)

    def sums(self, fits: Sequence[Fit], coefficients: Floats) -> Difference:
        """[sum]: weighted sums of the fits' differences, as `Sample.sums` has them."""
        values, covariances, floors, sizes = [], [], [], []
        for factors, reach in zip(coefficients, reach_of(coefficients), strict=True):
            used = [(factor, fit) for factor, fit in zip(factors, fits, strict=True) if factor]
            influence: Any = sum(factor * fit.influence for factor, fit in used)
            pull: Any = sum(fit.projection.pull for _, fit in used)
            span = max(1.0 if fit.deviation is None else 2 * fit.deviation for _, fit in used)
            mass = np.max([fit.projection.mass for _, fit in used], axis=0)
            values.append(sum(factor * fit.value for factor, fit in used))
            covariances.append(self.draw.covariance(self._by_side(influence, pull)))
            sizes.append(np.min([fit.projection.worth for _, fit in used], axis=0))
            floors.append(least_variance(reach * span * mass, np.min([fit.projection.size for _, fit in used], axis=0)))
        covariance, floor, size = np.array(covariances), np.array(floors), np.array(sizes)
        sides = [Side(covariance[:, side, side].clip(min=0), floor[:, side], size[:, side]) for side in (0, 1)]
        least = FLOOR if fits[0].deviation is None else AMOUNT_FLOOR
        return guarded(np.array(values), covariance.sum(axis=(1, 2)), sides, least)

    def difference(self, fit: Fit) -> Difference:
        return self.sums([fit], np.ones((1, 1))).at(0)

    def culprits(self, outcome: Outcome, fault: Fault) -> list[str]:
        """The controls that each cause this fault alone."""
        alone = (replace(self, controls=[control], _projections={}) for control in self.controls)
        return [one.controls[0].name for one in alone if one.fit(outcome).fault == fault]

    @cached_property
    def _basis(self) -> Floats:
        return basis(self.controls, len(self.rows), self.others or ())

    def _project(self, multiplier: NDArray[Any]) -> Projection:
        """Deciders that decided the same cases share one."""
        key = multiplier.tobytes()
        found = self._projections.pop(key, None) or self._projected(multiplier)
        self._projections[key] = found
        if len(self._projections) > _KEPT_PROJECTIONS:
            del self._projections[next(iter(self._projections))]
        return found

    def _projected(self, multiplier: NDArray[Any]) -> Projection:
        weights = multiplier * (1.0 if self.weights is None else self.weights)
        nothing, sides = np.zeros(len(weights)), np.zeros(2)
        failed = Projection(
            "no_cases", weights, nothing, nothing, nothing, nothing, sides, sides, sides, np.nan, np.nan
        )
        if not weights.any():
            return failed
        centred = self.member - np.average(self.member, weights=weights)
        if (spread := weights @ centred**2) < _NOTHING * weights.sum() / len(weights):
            return failed
        root = self._root(weights)
        if self.controls and np.count_nonzero(weights) < CASES_A_TERM * len(root):
            return failed._replace(fault="too_few_cases")
        left = self._left(centred, weights, root)
        left[np.abs(left) < _NOTHING] = 0  # or rounding would choose the side of a case that has no weight
        if (unexplained := weights @ left**2) < _NOTHING * spread:
            return failed._replace(fault="gives_group" if self.controls else "no_cases")
        unmatched = self._unmatched(self.member - left, weights)
        if unmatched > 1 - _HARDLY_ANY:
            return failed._replace(fault="not_comparable", unmatched=unmatched)
        pull = weights * left / unexplained
        turned = (root @ part for part, _ in self._blocks)
        leverage = pull * left + weights * np.concatenate([np.einsum("dc,dc->c", part, part) for part in turned])
        if self.draw.cluster is not None:
            leverage = self._by_side(leverage, pull)[(pull <= 0).astype(int), self.draw.cluster]
        mass, size = self._spread(pull, pull)
        # Many cases of the reference, each with a little weight on the group's side, must not pass for the group's own.
        worth = np.minimum(size, self._spread(pull, self.member)[1]) if self.others is None else size / mass**2
        inflation = 1 / np.sqrt(1 - np.minimum(leverage, MOST_LEVERAGE))
        predicted = 1 - unexplained / spread
        return Projection(None, weights, root, left, pull, inflation, mass, size, worth, predicted, unmatched)

    @cached_property
    def _blocks(self) -> list[tuple[Floats, slice]]:
        """So that no product takes as much memory again as the basis."""
        parts = (slice(start, start + _BLOCK) for start in range(0, len(self.rows), _BLOCK))
        return [(self._basis[:, part], part) for part in parts]

    def _root(self, weights: Floats) -> Floats:
        """Terms that repeat others, as the indicators of two nested categories do, add no direction."""
        roots = np.sqrt(weights)
        products: Any = sum((scaled := part * roots[rows]) @ scaled.T for part, rows in self._blocks)
        scale = np.nan_to_num(divide(1, np.sqrt(np.diagonal(products))))
        strengths, directions = np.linalg.eigh(products * np.outer(scale, scale))
        is_kept = strengths > 1e-11 * strengths[-1]
        return np.asarray((directions[:, is_kept] / np.sqrt(strengths[is_kept])).T * scale)

    def _left(self, values: Floats, weights: Floats, root: Floats) -> Floats:
        return np.asarray(values - root.T @ (root @ (self._basis @ (weights * values))) @ self._basis)

    def _spread(self, pull: Floats, side: Floats) -> tuple[Floats, Floats]:
        """By side: the sum of absolute weights, and the effective size."""
        masses = self._by_side(np.abs(pull), side)
        mass = masses.sum(axis=1)
        return mass, np.nan_to_num(divide(mass**2, (masses**2).sum(axis=1))).round(7)

    def _by_side(self, values: Floats, side: Floats) -> Floats:
        """[side, unit]. The first side has the cases whose `side` is above 0."""
        first = values * (side > 0)
        return self.draw.totals(np.stack([first, values - first]))

    def _unmatched(self, likeness: Floats, weights: Floats) -> float:
        """A case has no match if it is more typical of its group than every reference case is, if no reference case
        shares one of its categories, or if one of its numbers lies outside all of theirs.
        """
        if self.others is not None:
            return np.nan
        is_reference = (self.member == 0) & (weights > 0)
        is_alone = likeness > likeness[is_reference].max() + 1e-7
        for control in self.controls:
            theirs = control.values[is_reference]
            if control.is_category:
                is_alone |= (np.bincount(theirs, minlength=control.values.max() + 1) == 0)[control.values]
            else:
                is_alone |= (control.values < np.fmin.reduce(theirs)) | (control.values > np.fmax.reduce(theirs))
        return float(np.average(is_alone, weights=weights * self.member))
