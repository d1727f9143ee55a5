"""What a system must pass to be cleared, and its chance of passing each, over normal draws of its estimates."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from fairpanel.fairness.comparisons import Paired
from fairpanel.fairness.estimator import Difference
from fairpanel.fairness.intervals import Floats
from fairpanel.planning.honest import Expected

_DRAWS, _FEWEST_DRAWS = 4000, 200
_MOST_COMPARISONS = 1_000_000
"""Draws times comparisons. It bounds the time and the memory that many groups take."""
_MANY = 1e9
"""Degrees of freedom, so that a t interval is a normal one."""


@dataclass(frozen=True, eq=False)
class Within:
    """Each of some differences between groups must have its whole interval under a limit."""

    name: str
    expected: Expected
    judged: NDArray[np.bool_]
    """[higher, lower]: the differences that count."""
    limit: float
    tail: float
    """Of each interval, on one side."""

    @property
    def is_hopeless(self) -> bool:
        """Whether a true difference is undefined, or is not under the limit."""
        return not (np.subtract.outer(self.expected.value, self.expected.value)[self.judged] < self.limit).all()

    def chance(self, growth: Floats) -> float:
        (higher, lower), variance = np.nonzero(self.judged), self.expected.variance(growth)
        seen = self.expected.value + np.sqrt(variance) * _normals(len(higher), len(variance))
        reach = -ndtri(self.tail) * np.sqrt(variance[higher] + variance[lower])
        return float((seen[:, higher] - seen[:, lower] + reach <= self.limit).all(axis=1).mean())


@dataclass(frozen=True, eq=False)
class Absent:
    """In every group, some member must rule out an excess of the margin. All have the system's own true rates."""

    name: str
    expected: Expected
    reference: int
    members: int
    correlation: float
    """Of any two deciders' errors."""
    margin: float
    tail: float
    is_hopeless = False

    def chance(self, growth: Floats) -> float:
        variance, groups = self.expected.variance(growth), len(self.expected.value)
        noise = _normals(10 * groups * self.members, self.members + 2, groups)
        noise = np.sqrt(self.correlation) * noise[:, :1] + np.sqrt(1 - self.correlation) * noise[:, 1:]
        seen = self.expected.value + np.sqrt(variance) * noise
        gaps = np.delete(seen - seen[..., [self.reference]], self.reference, axis=-1)
        of_gap = np.delete(variance + variance[self.reference], self.reference)
        own, theirs = gaps[:, :1], gaps[:, 1:]
        paired = Paired(
            _estimate(own, of_gap),
            _estimate(theirs, of_gap),
            _estimate(own - theirs, 2 * (1 - self.correlation) * of_gap),
            _estimate(own + theirs, 2 * (1 + self.correlation) * of_gap),
        )
        return float((paired.upper_bound(self.tail).min(axis=1) < self.margin).all(axis=1).mean())


Hurdle = Within | Absent


def _estimate(value: Floats, variance: Floats) -> Difference:
    many = np.array(_MANY)
    return Difference(value, np.sqrt(variance), many, variance, many, many)


@lru_cache(maxsize=8)
def _normals(comparisons: int, *shape: int) -> Floats:
    """[draw, ...]. They are the same at every number of cases, so that the chance rises smoothly with it."""
    draws = min(max(_MOST_COMPARISONS // max(comparisons, 1), _FEWEST_DRAWS), _DRAWS)
    return np.random.default_rng(0).standard_normal((draws, *shape))
