"""Whether one gap is wider than another.

With signed differences a and b the change is |a| - |b|, which has a corner wherever either is 0, so its
own bootstrap misleads just where it matters. It equals sign(d * s) * min(|d|, |s|) for d = a - b and
s = a + b, which are smooth, and all inference is done on those two.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fairpanel.fairness.intervals import Floats, divide
from fairpanel.fairness.significance import half_width, two_sided_p

_ROUNDING = 1e-12


class Change(NamedTuple):
    value: Floats
    low: Floats
    high: Floats
    z: Floats
    """The distance from 0, in standard errors, of whichever of d and s is nearer to it."""
    p: Floats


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
