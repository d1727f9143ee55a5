"""The relative change from a member's gap to its system's, and its quantiles over all such pairs."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fairpanel.fairness.intervals import Floats, divide

LEVELS = (0.5, 0.95, 0.99)


class Changes(NamedTuple):
    pairs: int
    zero_baseline_pairs: int
    median: float
    p95: float
    p99: float
    max: float
    p99_over_abs_median: float


def relative_change(system_gap: ArrayLike, member_gap: ArrayLike) -> Floats:
    """NaN where the member has no gap."""
    return divide(np.subtract(system_gap, member_gap), member_gap)


def describe_changes(system_gaps: ArrayLike, member_gaps: ArrayLike) -> Changes:
    """The quantiles of the relative change over pairs of gaps. Pairs for which it is undefined are left out."""
    changes = relative_change(system_gaps, member_gaps)
    median, p95, p99, largest = quantiles(changes, [*LEVELS, 1.0]).tolist()
    pairs, without_gap = int((~np.isnan(changes)).sum()), int(np.equal(member_gaps, 0).sum())
    return Changes(pairs, without_gap, median, p95, p99, largest, abs(float(divide(p99, round(median, 12)))))


def quantiles(values: Floats, levels: Sequence[float]) -> Floats:
    """Linear quantiles along the first axis, leaving out NaN: numpy.nanquantile, without its loop over columns."""
    ordered = np.sort(values, axis=0)
    last = np.maximum((~np.isnan(values)).sum(axis=0) - 1, 0)
    position = np.multiply.outer(levels, last)
    below, above = (np.take_along_axis(ordered, end(position).astype(int), axis=0) for end in (np.floor, np.ceil))
    return np.asarray(below + (above - below) * (position % 1))
