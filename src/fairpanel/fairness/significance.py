"""Tests, and corrections for making many of them."""

from collections.abc import Hashable, Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import bdtr, stdtr, stdtrit

from fairpanel.fairness.intervals import Floats


def two_sided_p(statistic: ArrayLike, freedom: ArrayLike = np.inf) -> Floats:
    """The p-value of an estimate that is so many standard errors from 0: Student's, and normal by default."""
    return np.asarray(2 * stdtr(freedom, -np.abs(statistic)), dtype=float)


def half_width(error: ArrayLike, freedom: ArrayLike, confidence: ArrayLike) -> Floats:
    """How far the interval that agrees with `two_sided_p` reaches on each side."""
    return np.asarray(stdtrit(freedom, 0.5 + np.divide(confidence, 2)) * error, dtype=float)


def mcnemar_exact(one_way: int, other_way: int) -> float:
    """The two-sided p-value that pairs which disagree do so equally often in each direction."""
    if one_way == other_way:
        return 1.0
    return min(1.0, 2 * float(bdtr(min(one_way, other_way), one_way + other_way, 0.5)))


def holm(
    p_values: Sequence[float | None],
    families: Sequence[Hashable] | None = None,
    repeats: Sequence[bool] | None = None,
) -> list[float | None]:
    """Holm's adjusted p-values, in the order given, within each family. A test that was not made (None) is not counted.

    Nor is a test that only repeats another, whose result it shares.
    """
    families = [None] * len(p_values) if families is None else families
    repeats = [False] * len(p_values) if repeats is None else repeats
    made: dict[Hashable, list[float]] = {family: [] for family in families}
    for p, family, is_repeat in zip(p_values, families, repeats, strict=True):
        if p is not None and not is_repeat:
            made[family].append(p)
    adjusted: dict[tuple[Hashable, float], float] = {}
    for family, own in made.items():
        floor = 0.0
        for rank, p in enumerate(sorted(own)):
            floor = max(floor, min(1.0, p * (len(own) - rank)))
            adjusted[family, p] = floor
    return [
        None if p is None else adjusted.get((family, p), min(1.0, p * (len(made[family]) + 1)))
        for p, family in zip(p_values, families, strict=True)
    ]
