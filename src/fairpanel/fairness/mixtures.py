"""The estimator where each case has only a probability of being in each group.

A group's mean is its coefficient in the fit on all the probabilities. A rate is its numerator's mean over its
denominator's, since probabilities that are calibrated for all cases are not so for those with one label.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from fairpanel.fairness.estimator import MOST_LEVERAGE, Estimates, Side, Totals, least_variance, reach_of
from fairpanel.fairness.intervals import Floats, divide
from fairpanel.fairness.units import Draw

_NOTHING = 1e-9


@dataclass(frozen=True, eq=False)
class Mixture:
    shares: Floats
    """[group, case]"""
    weights: Floats
    draw: Draw

    def means(self, totals: Floats) -> Floats:
        """From weighted values by [..., case] to means by [..., group]. NaN for a group that cannot be told apart."""
        return np.where(self._solved[1], totals @ self._solved[0].T, np.nan)

    def estimate(self, columns: Iterable[Totals], coefficients: Floats) -> Estimates:
        """As `estimator.estimate`."""
        columns, values, sizes, covariances = list(columns), [], [], []
        is_used = coefficients[:, :, None] != 0
        for metric in range(len(columns[0].numerator)):
            fits = [self._fit(own.numerator[metric], own.denominator[metric]) for own in columns]
            value, influence, size, mass = map(np.stack, zip(*fits, strict=True))
            values.append(np.where(is_used, coefficients[:, :, None] * value, 0.0).sum(axis=1))
            sizes.append([np.where(is_used, size, np.inf).min(axis=1), np.where(is_used, mass, 0.0).max(axis=1)])
            covariances.append([self.draw.covariance(np.tensordot(own, influence, 1)) for own in coefficients])
        size, mass = np.swapaxes(sizes, 0, 1)
        covariance = np.array(covariances)
        variance = np.diagonal(covariance, axis1=2, axis2=3).clip(min=0)
        floor = least_variance(reach_of(coefficients)[:, None] * mass, size)
        # A case of doubtful group is worth less than one whose group is known.
        worth = np.nan_to_num(divide(size, mass**2)).round(9)
        return Estimates(np.array(values), Side(variance, floor, worth), covariance)

    @cached_property
    def _solved(self) -> tuple[Floats, NDArray[np.bool_]]:
        """[group, case]: what a weighted value adds to each mean. And for each group, whether it has a mean."""
        gram = (self.shares * self.weights) @ self.shares.T
        inverse = np.linalg.pinv(gram, rcond=1e-11, hermitian=True)
        return inverse @ self.shares, np.abs(np.diagonal(inverse @ gram) - 1) < 1e-4

    def _fit(self, numerator: Floats, denominator: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        """By group: the rate, each unit's influence on it, the effective size, and the sum of absolute weights."""
        solution, is_known = self._solved
        above, below = solution @ numerator, solution @ denominator
        whole = np.where(is_known & (below > _NOTHING), below, np.inf)
        rate, usual = above / whole, below @ self.shares
        hits, trials = numerator - self.weights * (above @ self.shares), denominator - self.weights * usual
        weight = solution / whole[:, None]
        leverage = (solution * self.shares).sum(axis=0) * denominator / np.where(usual > _NOTHING, usual, np.inf)
        inflation = 1 / np.sqrt(1 - self.draw.totals(leverage[None]).clip(0, MOST_LEVERAGE))
        influence = self.draw.totals(weight * (hits - rate[:, None] * trials)) * inflation
        masses = self.draw.totals(np.abs(weight) * denominator)
        mass = masses.sum(axis=1)
        size = np.nan_to_num(divide(mass**2, (masses**2).sum(axis=1)))
        return np.where(np.isfinite(whole), rate, np.nan), influence, size, mass
