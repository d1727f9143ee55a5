"""The errors of a fit with controls, from each unit's influence on the group's coefficient.

A case's side is the sign of its weight in that coefficient. Without controls, the sides are the two groups.
"""

from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairpanel.fairness.estimator import MOST_LEVERAGE
from fairpanel.fairness.intervals import Floats, divide
from fairpanel.fairness.outcomes import Integers
from fairpanel.fairness.subsets import Subsets, blocks
from fairpanel.fairness.units import Block, Draw

_NOTHING = 1e-9
_SIGNS = np.array([[1, -1], [-1, 1]])
"""Influences are worked out from absolute weights, and the two sides pull in opposite directions."""


class Solution(NamedTuple):
    """Some outcomes' fits, each on one of the subsets."""

    subsets: Subsets
    left: Floats
    """[subset, term]: the coefficients that give what the controls leave of membership."""
    unexplained: Floats
    """[subset, 1]: the weighted sum of squares of that."""
    subset: Integers
    values: NDArray[Any]
    """[outcome, case]"""
    coefficients: Floats
    """[outcome, term]"""


class Sizes(NamedTuple):
    """Each by side."""

    mass: Floats
    """The sum of absolute weights."""
    effective: Floats
    worth: Floats
    """How much of the effective size the group itself bears out."""


def errors(solution: Solution, is_member: NDArray[np.bool_] | None, draw: Draw) -> tuple[list[Sizes], Floats]:
    """Each subset's sizes, and the covariances by [outcome, outcome, side, side]. No one `is_member` by probability."""
    outcomes, kinds = len(solution.subset), 2 if is_member is None else 4
    mass, squares = np.zeros((2, len(solution.left), kinds))
    products, by_stratum = np.zeros((2 * outcomes,) * 2), draw.by_stratum(np.zeros((2 * outcomes, 0)), slice(0))
    measure = _by_case if draw.cluster is None else partial(_by_cluster, draw)
    for units, (masses, sided) in measure(solution, is_member) if solution.left.any() else ():
        mass += masses.sum(axis=-1)
        squares += np.vecdot(masses, masses)
        influence = sided.reshape(2 * outcomes, sided.shape[-1])
        products += influence @ influence.T
        by_stratum += draw.by_stratum(influence, units)
    covariance = (products - draw.between_strata(by_stratum)).reshape(outcomes, 2, outcomes, 2).swapaxes(1, 2)
    size = np.nan_to_num(divide(mass**2, squares)).round(7)
    # A case of doubtful group is worth less than one whose group is known. And many cases of the reference, each with
    # a little weight on the group's side, must not pass for the group's own.
    worth = np.nan_to_num(divide(size, mass**2)) if is_member is None else np.minimum(size[:, :2], size[:, 2:])
    return list(map(Sizes, mass[:, :2], size[:, :2], worth)), covariance * _SIGNS


def _by_case(solution: Solution, is_member: NDArray[np.bool_] | None) -> Iterator[Block]:
    """Absolute weights by [subset, side and then group, case], and influences by [outcome, side, case]."""
    for rows in blocks(solution.subsets.most):
        _, masses, leverage, residual = _measure(solution, is_member, rows)
        influence = (masses[:, :2] * _inflation(leverage)[:, None])[solution.subset]
        influence *= residual[:, None]
        yield rows, [masses, influence]


def _by_cluster(draw: Draw, solution: Solution, is_member: NDArray[np.bool_] | None) -> Iterator[Block]:
    """As `_by_case`. A cluster's leverage on a side is the sum of its cases' there."""

    def measure(rows: slice) -> Block:
        left, masses, leverage, residual = _measure(solution, is_member, rows)
        is_first = left > _NOTHING  # or rounding would choose the side of a case that has no weight
        sided = np.stack([leverage * is_first, leverage * ~is_first], axis=1)
        return rows, [masses, sided, masses[solution.subset, :2] * residual[:, None]]

    for units, (masses, leverage, pulled) in draw.whole_units(map(measure, blocks(solution.subsets.most))):
        yield units, [masses, pulled * _inflation(leverage)[solution.subset]]


def _measure(solution: Solution, is_member: NDArray[np.bool_] | None, rows: slice) -> tuple[Floats, ...]:
    """Of each case: what the controls leave of its membership, its absolute weights, its leverage and its residual."""
    columns, weights = solution.subsets.block(rows)
    left = solution.left @ columns
    pull = weights * left
    pull *= 1 / solution.unexplained
    masses = np.empty((len(pull), 2 if is_member is None else 4, pull.shape[1]))
    np.subtract(np.maximum(pull, 0, out=masses[:, 0]), pull, out=masses[:, 1])
    if is_member is not None:
        absolute = np.abs(pull)
        np.subtract(absolute, np.multiply(absolute, is_member[rows].astype(float), out=masses[:, 2]), out=masses[:, 3])
    leverage = solution.subsets.leverage(columns, weights) + pull * left
    return left, masses, leverage, solution.values[:, rows] - solution.coefficients @ columns


def _inflation(leverage: Floats) -> Floats:
    return np.asarray(1 / np.sqrt(1 - np.minimum(leverage, MOST_LEVERAGE)))
