"""Whether one gap is wider than another.

With signed differences a and b the change is |a| - |b|, which has a corner wherever either is 0, so a standard error
of its own misleads just where it matters. It equals sign(d * s) * min(|d|, |s|) for d = a - b and s = a + b, which
are smooth, and all inference is done on those two.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairpanel.fairness.estimator import Difference
from fairpanel.fairness.intervals import Floats, divide
from fairpanel.fairness.significance import half_width, two_sided_p

_ROUNDING = 1e-12
_LOPSIDED = 0.8
"""Where d and s are correlated beyond this, a one-sided test errs on both sides of 0, and its p-value is doubled."""
_NOISIER_SHARE = 0.1


class Change(NamedTuple):
    value: Floats
    low: Floats
    high: Floats
    z: Floats
    """The distance from 0, in standard errors, of whichever of d and s is nearer to it."""
    p: Floats
    """Two-sided."""


@dataclass(frozen=True)
class Paired:
    """Two deciders' signed differences, and the difference and the sum of those."""

    SUMS: ClassVar[Floats] = np.array([[1.0, 0.0], [0.0, 1.0], [1.0, -1.0], [1.0, 1.0]])

    a: Difference
    b: Difference
    d: Difference
    s: Difference
    widest: float = 1.0
    """The widest that a gap can be."""

    @classmethod
    def stack(cls, pairs: Sequence[Difference], widest: float = 1.0) -> "Paired":
        """From each pair's four `SUMS`, as [metric, sum, group], to [metric, pair, group]."""
        stacked = np.stack(pairs, axis=2)
        a, b, d, s = (Difference._make(stacked[:, :, :, row]) for row in range(len(cls.SUMS)))
        return cls(a, b, d, s, widest)

    def at(self, *index: Any) -> "Paired":
        return Paired(self.a.at(*index), self.b.at(*index), self.d.at(*index), self.s.at(*index), self.widest)

    def change(self, confidence: float) -> Change:
        """|a| - |b|. Where there is no standard error, it has no interval and no p-value."""
        d, s = _exact(self.d.value), _exact(self.s.value)
        corners = self._corners(confidence, confidence)
        nearest = np.minimum(divide(np.abs(d), self.d.error), divide(np.abs(s), self.s.error))
        p = two_sided_p(nearest, self._freedom)
        return Change(_change(d, s), corners.min(axis=0), corners.max(axis=0), nearest, p)

    def upper_bound(self, tail: float) -> Floats:
        """One-sided. Where b is 0 either d or s can fail it, so the noisier of them gets only a tenth of the tail."""
        usual, strict = 1 - 2 * tail, 1 - 2 * tail * _NOISIER_SHARE
        d_is_noisier = self.d.error > self.s.error
        corners = self._corners(np.where(d_is_noisier, strict, usual), np.where(d_is_noisier, usual, strict))
        return np.asarray(corners.max(axis=0))

    def p_wider(self, change: Change, *, one_sided: bool = True) -> Floats:
        """The p-value that |a| exceeds |b|, which is 1 where it does not in the sample."""
        correlation = divide(self.a.variance - self.b.variance, self.d.error * self.s.error)
        p = np.where(correlation > _LOPSIDED, change.p, change.p / 2) if one_sided else change.p
        return np.where((change.value > 0) | np.isnan(p), p, 1.0)

    def is_reversed(self, confidence: float) -> NDArray[np.bool_]:
        """Whether the two intervals leave out 0 on opposite sides."""
        a, b = self.a.bounds(confidence), self.b.bounds(confidence)
        return np.asarray(((a.low > 0) & (b.high < 0)) | ((a.high < 0) & (b.low > 0)))

    @property
    def _freedom(self) -> Floats:
        return np.asarray(np.minimum(self.d.freedom, self.s.freedom))

    def _corners(self, d_confidence: Any, s_confidence: Any) -> Floats:
        """The change at each corner of the box that the intervals of d and s make. Its extremes are among them."""
        d, s = _exact(self.d.value), _exact(self.s.value)
        d_reach = half_width(self.d.error, self._freedom, d_confidence)
        s_reach = half_width(self.s.error, self._freedom, s_confidence)
        corners = np.stack([_change(d + i * d_reach, s + j * s_reach) for i in (-1, 1) for j in (-1, 1)])
        return corners.clip(-self.widest, self.widest)


def _change(d: Floats, s: Floats) -> Floats:
    return np.asarray(np.sign(d * s) * np.minimum(np.abs(d), np.abs(s)))


def _exact(values: Floats) -> Floats:
    """Two equal gaps from different counts may differ in the last bit."""
    return np.where(np.abs(values) < _ROUNDING, 0.0, values)
