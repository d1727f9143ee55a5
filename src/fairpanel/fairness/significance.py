"""Tests, and corrections for making many of them."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import bdtr, stdtr, stdtrit

from fairpanel.fairness.intervals import Floats


def two_sided_p(statistic: ArrayLike, freedom: ArrayLike = np.inf) -> Floats:
    """The p-value of an estimate that is so many standard errors from 0: Student's, and normal by default."""
    return np.asarray(2 * stdtr(freedom, -np.abs(statistic)), dtype=float)


def half_width(error: ArrayLike, freedom: ArrayLike, confidence: float) -> Floats:
    """How far the interval that agrees with `two_sided_p` reaches on each side."""
    return np.asarray(stdtrit(freedom, 0.5 + confidence / 2) * error, dtype=float)


def mcnemar_exact(one_way: int, other_way: int) -> float:
    """The two-sided p-value that pairs which disagree do so equally often in each direction."""
    if one_way == other_way:
        return 1.0
    return min(1.0, 2 * float(bdtr(min(one_way, other_way), one_way + other_way, 0.5)))


def holm(p_values: Sequence[float | None]) -> list[float | None]:
    """Holm's adjusted p-values, in the order given. A test that was not made (None) is not counted."""
    made = sorted((p, place) for place, p in enumerate(p_values) if p is not None)
    adjusted: list[float | None] = [None] * len(p_values)
    floor = 0.0
    for rank, (p, place) in enumerate(made):
        floor = max(floor, min(1.0, p * (len(made) - rank)))
        adjusted[place] = floor
    return adjusted


def holm_with_repeats(p_values: Sequence[float | None], counted: Sequence[bool]) -> list[float | None]:
    """Holm's adjustment where some tests only repeat others. Those are not counted, and share their result."""
    family = [p for p, counts in zip(p_values, counted, strict=True) if counts and p is not None]
    adjusted = dict(zip(family, holm(family), strict=True))
    return [None if p is None else adjusted.get(p, min(1.0, p * (len(family) + 1))) for p in p_values]
