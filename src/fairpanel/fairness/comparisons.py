"""Whether one gap is wider than another.

With signed differences a and b the change is |a| - |b|, which has a corner wherever either is 0, so its
own bootstrap misleads just where it matters. It equals sign(d * s) * min(|d|, |s|) for d = a - b and
s = a + b, which are smooth, and all inference is done on those two.
"""

from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fairpanel.fairness.intervals import Bounds, Floats, divide
from fairpanel.fairness.significance import half_width, two_sided_p

FLOOR = 10
"""With fewer cases than this in a denominator, a standard error cannot be trusted."""
_ROUNDING = 1e-12


class Difference(NamedTuple):
    """A group's figure less its reference's. Arrays of one shape."""

    value: Floats
    error: Floats
    """NaN under the floor."""
    freedom: Floats
    """Welch's degrees of freedom. A standard error from a dozen cases is itself uncertain."""
    group_size: Floats
    reference_size: Floats
    """The smallest denominator behind it, on each side."""
    cases: Floats
    """The fewest cases that any of its deciders decided, in both groups together."""

    def at(self, *index: Any) -> "Difference":
        return Difference._make(part[index] for part in self)

    def bounds(self, confidence: ArrayLike) -> Bounds:
        reach = half_width(self.error, self.freedom, confidence)
        return Bounds(self.value, self.value - reach, self.value + reach)

    @property
    def p_value(self) -> Floats:
        return two_sided_p(divide(self.value, self.error), self.freedom)


class Change(NamedTuple):
    value: Floats
    low: Floats
    high: Floats
    z: Floats
    """The distance from 0, in standard errors, of whichever of d and s is nearer to it."""
    p: Floats


@dataclass(frozen=True)
class Paired:
    """Two deciders' signed differences, and the difference and the sum of those."""

    SUMS: ClassVar[Floats] = np.array([[1.0, 0.0], [0.0, 1.0], [1.0, -1.0], [1.0, 1.0]])

    a: Difference
    b: Difference
    d: Difference
    s: Difference

    def at(self, *index: Any) -> "Paired":
        return Paired(self.a.at(*index), self.b.at(*index), self.d.at(*index), self.s.at(*index))

    def change(self, confidence: float) -> Change:
        freedom = np.minimum(self.d.freedom, self.s.freedom)
        return compare_gaps(self.a.value, self.b.value, self.d.error, self.s.error, confidence, freedom)


def compare_gaps(
    a: ArrayLike,
    b: ArrayLike,
    d_error: ArrayLike,
    s_error: ArrayLike,
    confidence: float,
    freedom: ArrayLike = np.inf,
) -> Change:
    """|a| - |b|, given the standard errors of a - b and a + b and the degrees of freedom behind them.

    NaN errors give no interval and no p-value.
    """
    d, s = _exact(np.subtract(a, b)), _exact(np.add(a, b))
    errors = half_width(1.0, freedom, confidence)
    d_reach, s_reach = errors * np.asarray(d_error), errors * np.asarray(s_error)
    corners = np.stack([_change(d + i * d_reach, s + j * s_reach) for i in (-1, 1) for j in (-1, 1)]).clip(-1, 1)
    nearest = np.minimum(divide(np.abs(d), d_error), divide(np.abs(s), s_error))
    return Change(_change(d, s), corners.min(axis=0), corners.max(axis=0), nearest, two_sided_p(nearest, freedom))


def emergence_p(against_members: Change, axis: int) -> Floats:
    """The p-value that a gap is wider than every member's: the largest, with 1 for any that it does not exceed.

    The claim needs every one of these tests, so their number calls for no correction.
    """
    p = np.where((against_members.value > 0) | np.isnan(against_members.p), against_members.p, 1.0)
    return np.asarray(p.max(axis=axis))


def _change(d: Floats, s: Floats) -> Floats:
    return np.asarray(np.sign(d * s) * np.minimum(np.abs(d), np.abs(s)))


def _exact(values: Floats) -> Floats:
    """Two equal gaps from different counts may differ in the last bit."""
    return np.where(np.abs(values) < _ROUNDING, 0.0, values)
