"""The estimator in full: one group against another in a weighted least-squares fit, with controls, on any outcome.

`subsets` does the algebra, `influences` gives the errors, and the guards of `estimator` apply to each side of those.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairpanel.fairness.controls import CASES_A_TERM, Control, basis
from fairpanel.fairness.estimator import FLOOR, Difference, Side, guarded, least_variance, reach_of
from fairpanel.fairness.influences import Sizes, Solution, errors
from fairpanel.fairness.intervals import Floats, divide
from fairpanel.fairness.outcomes import Codes, Grouping, Integers
from fairpanel.fairness.overlap import own_mix_shifts, unmatched_shares
from fairpanel.fairness.subsets import Subsets
from fairpanel.fairness.units import Draw

Fault = Literal["no_cases", "too_few_cases", "gives_group", "gives_outcome", "not_comparable"]
AMOUNT_FLOOR = 30
"""An amount may be far from normal, so it needs a larger effective size than a rate."""
_ROUNDING = 1e-12
_NOTHING = 1e-9
_NEARLY_NOTHING = 0.05
"""A control that leaves less than this of the variance of a decision is all but a record of it."""
_HARDLY_ANY = 0.05
_LEAST_LEFT = 0.01
"""Of the variance of a probability. Known groups have the check for comparable cases instead."""


class Outcome(NamedTuple):
    """One decider's, for every case of the sample."""

    value: NDArray[Any]
    multiplier: NDArray[np.int8]
    """How often each case counts. It is 0 where there is no value."""
    deviation: float | None = None
    """An amount's standard deviation."""


class Projection(NamedTuple):
    """Membership on the controls: the part of a fit that depends only on which cases count."""

    fault: Fault | None
    cases: int
    left: Floats
    """[term]: the coefficients that give what the controls leave of membership."""
    unexplained: float = np.inf
    """The weighted sum of squares of that."""
    predicted: float = np.nan
    """The share of the variance of membership that the controls account for."""
    unmatched: float = np.nan
    """The share of the group that has no comparable case in the reference. NaN with probabilities."""


class OwnMix(NamedTuple):
    """The difference with each of the group's cases counted alike. NaN with probabilities, or with no controls."""

    value: float
    noise: float
    """How far chance moves it from the fit's own difference, in standard errors of that."""


class Fit(NamedTuple):
    value: float
    fault: Fault | None
    deviation: float | None
    projection: Projection
    sizes: Sizes
    place: int
    """Among the fits that were made together."""
    covariance: Floats
    """[place, own side, its side]"""
    own_mix: OwnMix
    residual: float
    """The standard deviation of what the fit leaves of the outcome."""

    @property
    def difference(self) -> Difference:
        return sums([self], np.ones((1, 1))).at(0)


def sums(fits: Sequence[Fit], coefficients: Floats) -> Difference:
    """[sum]: weighted sums of the differences of fits that were made together, as `Sample.sums` has them."""
    is_used = coefficients[:, :, None] != 0
    between = np.array([fit.covariance[[other.place for other in fits]] for fit in fits])
    covariance = np.einsum("si,sj,ijab->sab", coefficients, coefficients, between)
    value = np.where(coefficients != 0, coefficients * [fit.value for fit in fits], 0).sum(axis=1)
    mass, effective, worth = np.stack([fit.sizes for fit in fits], axis=1)
    span = np.array([[1.0 if fit.deviation is None else 2 * fit.deviation] for fit in fits])
    reach = reach_of(coefficients)[:, None] * (is_used * span).max(axis=1) * (is_used * mass).max(axis=1)
    floor = least_variance(reach, np.where(is_used, effective, np.inf).min(axis=1))
    size = np.where(is_used, worth, np.inf).min(axis=1)
    sides = [Side(covariance[:, side, side].clip(min=0), floor[:, side], size[:, side]) for side in (0, 1)]
    return guarded(value, covariance.sum(axis=(1, 2)), sides, FLOOR if fits[0].deviation is None else AMOUNT_FLOOR)


@dataclass(frozen=True, eq=False)
class Contrast:
    rows: Integers
    """The cases of the two groups, or with probabilities all that have any. The other fields are for these."""
    member: Floats
    others: Sequence[Floats] | None
    """With probabilities, those of the groups that are not compared."""
    controls: Sequence[Control]
    weights: Floats
    draw: Draw

    @classmethod
    def between(
        cls,
        grouping: Grouping,
        group: int,
        reference: int,
        controls: Sequence[Control],
        weights: Floats | None,
        draw: Draw,
        labels: Codes,
    ) -> "Contrast":
        """A cluster's cases are put together. Or else those of one label and group are, which a fit can then skip."""
        shares, codes = grouping.probabilities, grouping.codes
        rows = np.flatnonzero((codes == group) | (codes == reference) if shares is None else shares.any(axis=0))
        kind = labels * np.int8(2) + (codes == group) if draw.cluster is None else draw.cluster
        rows = rows[np.argsort(kind[rows], kind="stable")]
        if shares is None:
            member, others = (codes[rows] == group).astype(float), None
        else:
            member, others = shares[group, rows], list(np.delete(shares, [group, reference], axis=0)[:, rows])
        own = [control.part(rows) for control in controls]
        return cls(rows, member, others, own, np.ones(len(rows)) if weights is None else weights[rows], draw.part(rows))

    def fit(self, outcomes: Sequence[Outcome]) -> list[Fit]:
        """Outcomes that are to be compared must be fitted together. That is far quicker too."""
        keys = [one.multiplier.tobytes() for one in outcomes]
        distinct = list(dict.fromkeys(keys))
        subset = np.array([distinct.index(key) for key in keys])
        multipliers = np.stack([np.frombuffer(key, np.int8)[self.rows] for key in distinct])
        subsets = Subsets(self._columns, self.weights, multipliers)
        projections, values = self._project(subsets), np.stack([one.value[self.rows] for one in outcomes])
        moments = subsets.moments(values, subset)
        found = [
            self._solve(outcome, projections[own], subsets.roots[own], subsets.products[own, 0, 0], crossed, squares)
            for outcome, own, crossed, squares in zip(outcomes, subset, *moments, strict=True)
        ]
        left, unexplained = np.stack([one.left for one in projections]), [[one.unexplained] for one in projections]
        solution = Solution(subsets, left, np.array(unexplained), subset, values, np.stack([own for _, own in found]))
        sizes, covariance = errors(solution, self.member > 0 if self.others is None else None, self.draw)
        gaps = [np.nan if fault else float(own[-1]) for fault, own in found]
        shifts, noise = np.full((2, len(gaps)), np.nan)
        if self.others is None and self.controls:
            shifts, noise = own_mix_shifts(solution, self.member > 0)
        mixed = map(OwnMix, (gaps + shifts).tolist(), noise.tolist())
        unfitted = (moments[1] - np.vecdot(moments[0], solution.coefficients)).clip(min=0)
        residuals = np.sqrt(divide(unfitted, subsets.products[subset, 0, 0])).tolist()
        each = zip(outcomes, subset, covariance, mixed, residuals, strict=True)
        return [
            Fit(gaps[place], found[place][0], one.deviation, projections[at], sizes[at], place, between, mix, residual)
            for place, (one, at, between, mix, residual) in enumerate(each)
        ]

    def culprits(self, outcome: Outcome, fault: Fault) -> list[str]:
        """The controls that each cause this fault alone."""
        return [one.name for one in self.controls if replace(self, controls=[one]).fit([outcome])[0].fault == fault]

    @cached_property
    def _columns(self) -> Floats:
        centred = self.member - self.member.sum() / max(len(self.rows), 1)
        return basis(self.controls, len(self.rows), [*(self.others or ()), centred])

    def _project(self, subsets: Subsets) -> list[Projection]:
        cases = np.count_nonzero(subsets.multipliers, axis=1).tolist()
        found = list(map(self._projected, subsets.products, subsets.roots, cases))
        if self.others is not None or all(one.fault for one in found):
            return found
        shares = unmatched_shares(subsets, self.member > 0, self.controls, np.stack([one.left for one in found]))
        for place, (one, share) in enumerate(zip(found, shares.tolist(), strict=True)):
            if share > 1 - _HARDLY_ANY and not one.fault:
                found[place] = Projection("not_comparable", one.cases, 0 * one.left, unmatched=share)
            elif not one.fault:
                found[place] = one._replace(unmatched=share)
        return found

    def _projected(self, products: Floats, root: Floats, cases: int) -> Projection:
        failed, whole = partial(Projection, cases=cases, left=np.zeros(len(products))), products[0, 0]
        if not cases or (spread := products[-1, -1] - products[0, -1] ** 2 / whole) < _ROUNDING * whole:
            return failed("no_cases")
        if self.controls and cases < CASES_A_TERM * len(root):
            return failed("too_few_cases")
        explained = root @ products[-1]
        least = _LEAST_LEFT if self.controls and self.others is not None else _NOTHING
        if (unexplained := products[-1, -1] - explained @ explained) < least * spread + _ROUNDING * whole:
            return failed("gives_group" if self.controls else "no_cases")
        left = -explained @ root
        left[-1] = 1
        return Projection(None, cases, left, unexplained, 1 - unexplained / spread)

    def _solve(
        self, outcome: Outcome, projection: Projection, root: Floats, whole: float, crossed: Floats, squares: float
    ) -> tuple[Fault | None, Floats]:
        """The coefficients, from the outcome's products with the terms and with itself. The last is the group's."""
        if projection.fault:
            return projection.fault, projection.left
        if (spread := squares - crossed[0] ** 2 / whole) <= _ROUNDING * squares:
            return None, np.eye(1, len(crossed))[0] * crossed[0] / whole
        explained, least = root @ crossed, _NEARLY_NOTHING if outcome.deviation is None else _NOTHING
        is_given = self.controls and squares - explained @ explained < least * spread
        value = projection.left @ crossed / projection.unexplained
        return "gives_outcome" if is_given else None, explained @ root + value * projection.left
