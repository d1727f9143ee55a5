"""Weighted least squares on several subsets of the same cases, such as those that each pair of deciders decided.

The subsets of a large log differ in few cases, so what they share is worked out once. Cases are taken a block at a
time, which stays in the processor's cache and needs no second copy of the columns.
"""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

from fairpanel.fairness.intervals import Floats, divide
from fairpanel.fairness.outcomes import Integers

_BLOCK = 512
_CLOSE_ENOUGH = 1e-5
"""A leverage that is sure to be right to within this moves a standard error by half as much of itself at most."""


def on_one_thread() -> AbstractContextManager[object]:
    """The products of a block are too small to share out, so other threads would only spin."""
    return cast(AbstractContextManager[object], _libraries().limit(limits=1, user_api="blas"))


@cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController()


def blocks(is_wanted: NDArray[Any]) -> Iterator[slice]:
    """The stretches of cases that hold any which are wanted."""
    stretches = (slice(start, start + _BLOCK) for start in range(0, len(is_wanted), _BLOCK))
    return (rows for rows in stretches if is_wanted[rows].any())


@dataclass(frozen=True, eq=False)
class Subsets:
    columns: Floats
    """[term, case]: the intercept, the controls, and last the column whose coefficient is wanted."""
    weights: Floats
    multipliers: NDArray[np.int8]
    """[subset, case]: how often each case counts."""

    @cached_property
    def most(self) -> NDArray[np.int8]:
        """[case]: above 0 for the cases that are in any subset."""
        return np.asarray(self.multipliers.max(axis=0))

    @cached_property
    def least(self) -> NDArray[np.int8]:
        """[case]: above 0 for the cases that are in every subset."""
        return np.asarray(self.multipliers.min(axis=0))

    @property
    def products(self) -> Floats:
        """[subset, term, term]"""
        return self._products[:-1]

    @cached_property
    def roots(self) -> list[Floats]:
        """For each subset, [direction, term]: its square is the inverse of the controls' products."""
        return [_root(own) for own in self.products]

    def block(self, rows: slice) -> tuple[Floats, Floats]:
        """These cases' columns, and their weights by [subset, case]."""
        return self.columns[:, rows], self.multipliers[:, rows] * self.weights[rows]

    def moments(self, values: NDArray[Any], subset: Integers) -> tuple[Floats, Floats]:
        """For values by [outcome, case], each on its own subset: their products with each term, and with themselves."""
        crossed, squares = np.zeros((len(values), len(self.columns))), np.zeros(len(values))
        for rows in blocks(self.most):
            (columns, weights), own = self.block(rows), values[:, rows].astype(float)
            weighted = weights[subset]
            weighted *= own
            crossed += weighted @ columns.T
            squares += np.vecdot(weighted, own)
        return crossed, squares

    def leverage(self, columns: Floats, weights: Floats) -> Floats:
        """[subset, case]: the leverage of a `block` in the fit on the controls alone.

        It lies between two multiples of the leverage among all the subsets' cases, and is worked out anew only for the
        cases where those two are too far apart.
        """
        root, middle, doubt = self._bounds
        whole = _squared_length(root @ columns)
        leverage, heaviest = weights * whole * middle[:, None], whole * weights.max(axis=0)
        for subset in np.flatnonzero(doubt * heaviest.max() > _CLOSE_ENOUGH):
            cases = np.flatnonzero(doubt[subset] * heaviest > _CLOSE_ENOUGH)
            leverage[subset, cases] = weights[subset, cases] * _squared_length(self.roots[subset] @ columns[:, cases])
        return np.asarray(leverage)

    @cached_property
    def _bounds(self) -> tuple[Floats, Floats, Floats]:
        """The root for all the cases. And by subset, the likeliest multiple and how far from it the true one can be."""
        root = _root(self._products[-1])
        kept = np.linalg.eigvalsh(root @ self.products @ root.T).clip(min=1e-12)
        return root, 1 / kept.mean(axis=1), 1 / kept[:, 0] - 1 / kept[:, -1]

    @cached_property
    def _products(self) -> Floats:
        """Those of each subset, and last of all their cases: what all share, and what each has beyond that."""
        shared = sum(
            (_square(self.columns[:, rows], self.least[rows] * self.weights[rows]) for rows in blocks(self.least)),
            np.zeros((len(self.columns),) * 2),
        )
        products, uneven = np.tile(shared, (len(self.multipliers) + 1, 1, 1)), np.flatnonzero(self.most > self.least)
        for rows in np.split(uneven, range(_BLOCK, len(uneven), _BLOCK)) if len(uneven) else ():
            columns, more = self.columns[:, rows], np.vstack([self.multipliers[:, rows], self.most[rows]])
            products += [_square(columns, own) for own in (more - self.least[rows]) * self.weights[rows]]
        return products


def _square(columns: Floats, weights: Floats) -> Floats:
    scaled = columns if (weights == 1).all() else columns * np.sqrt(weights)
    return scaled @ scaled.T


def _root(products: Floats) -> Floats:
    """Terms that repeat others, as the indicators of two nested categories do, add no direction. Nor does the last."""
    scale = np.nan_to_num(divide(1, np.sqrt(np.diagonal(products))))
    scale[-1] = 0
    strengths, directions = np.linalg.eigh(products * np.outer(scale, scale))
    is_kept = strengths > 1e-11 * strengths[-1]
    return np.asarray((directions[:, is_kept] / np.sqrt(strengths[is_kept])).T * scale)


def _squared_length(columns: Floats) -> Floats:
    return np.asarray(np.einsum("dc,dc->c", columns, columns))
