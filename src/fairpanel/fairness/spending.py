"""Error rates that hold although the data are looked at several times (Lan and DeMets, 1983).

A claim of one-sided level L has spent L * t by the fraction t of the cases. docs/plan.md has the rules.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri

from fairpanel.fairness.intervals import Floats

_NODES = 96
_DEEPEST = 7.0
"""A path that is this many standard deviations below its mean never crosses."""
_HALVINGS = 48
_LEVELS = np.exp(-np.geomspace(30, 0.1, 48))
"""From 1e-13 to 0.9."""


@dataclass(frozen=True)
class Spending:
    """The error that a claim may risk at the last of these looks. With one look at all cases it changes nothing."""

    fractions: tuple[float, ...] = (1.0,)
    """Of the cap, at each look so far."""

    def tail(self, level: float) -> float:
        """What replaces a one-sided level."""
        return level if self.fractions == (1.0,) else _tails((level,), self.fractions)[0]

    def error_rate(self, level: float) -> float:
        """What replaces a two-sided level."""
        return 2 * self.tail(level / 2)

    def confidence(self, confidence: float) -> float:
        """At this confidence, the intervals of all looks hold together with the given one."""
        return confidence if self.fractions == (1.0,) else 1 - self.error_rate(1 - confidence)

    def repeated(self, p: float, sides: int) -> float:
        """The least level at which a test with this p-value would cross its boundary."""
        if self.fractions == (1.0,) or not p > 0:
            return p
        tails = np.array(_tails(tuple(_LEVELS), self.fractions))
        return min(p * float(np.interp(math.log(p / sides), np.log(tails), _LEVELS / tails)), 1.0)


def boundaries(levels: ArrayLike, fractions: Sequence[float]) -> Floats:
    """[look, level]: the z beyond which a claim is made."""
    levels = np.atleast_1d(levels)
    paths, found = _Paths.starting(len(levels)), []
    for fraction in fractions:
        due = levels * (fraction - paths.fraction)
        low, high = -ndtri(levels * fraction), -ndtri(due)
        for _ in range(_HALVINGS):
            middle = (low + high) / 2
            is_low = paths.crossing(fraction, middle) > due
            low, high = np.where(is_low, middle, low), np.where(is_low, high, middle)
        found.append(high)
        paths = paths.under(fraction, high)
    return np.array(found)


def first_crossings(level: float, fractions: Sequence[float], drifts: Floats) -> Floats:
    """[look, drift]: the chance that a claim is first made there, if its z has this mean at the cap."""

    def chances() -> Iterator[Floats]:
        paths = _Paths.starting(len(drifts))
        for fraction, z in zip(fractions, boundaries(level, fractions), strict=True):
            centred = z - drifts * math.sqrt(fraction)
            yield paths.crossing(fraction, centred)
            paths = paths.under(fraction, centred)

    return np.array(list(chances()))


@lru_cache(maxsize=512)
def _tails(levels: tuple[float, ...], fractions: tuple[float, ...]) -> list[float]:
    tails: list[float] = ndtr(-boundaries(levels, fractions)[-1]).tolist()
    return tails


@dataclass(frozen=True, eq=False)
class _Paths:
    """The Brownian paths that have not crossed yet, as chances at the nodes of a quadrature, by [boundary, node]."""

    fraction: float
    places: Floats
    chances: Floats

    @classmethod
    def starting(cls, count: int) -> "_Paths":
        return cls(0.0, np.zeros((count, 1)), np.ones((count, 1)))

    def crossing(self, fraction: float, z: Floats) -> Floats:
        distance = self.places - z[:, None] * math.sqrt(fraction)
        return np.asarray((self.chances * ndtr(distance / math.sqrt(fraction - self.fraction))).sum(axis=1))

    def under(self, fraction: float, z: Floats) -> "_Paths":
        nodes, weights = _quadrature()
        half = (z[:, None] + _DEEPEST).clip(min=0) * math.sqrt(fraction) / 2
        places, step = half * (nodes + 1) - _DEEPEST * math.sqrt(fraction), math.sqrt(fraction - self.fraction)
        moves = np.exp(-(((places[:, :, None] - self.places[:, None]) / step) ** 2) / 2)
        density = np.einsum("bij,bj->bi", moves, self.chances) / (step * math.sqrt(2 * math.pi))
        return _Paths(fraction, places, density * half * weights)


@lru_cache(maxsize=1)
def _quadrature() -> tuple[Floats, Floats]:
    return np.polynomial.legendre.leggauss(_NODES)
