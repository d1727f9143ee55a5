"""Gaps between groups, and the verdict on each. Arrays end in [decider, group]."""

from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairpanel.fairness.intervals import Bounds, Floats, difference_bounds, divide, fold, ratio_bounds
from fairpanel.fairness.outcomes import Integers
from fairpanel.fairness.rates import FAVOURABLE_RATE, FPR, TPR, Rates

Verdict = Literal["within", "breach", "inconclusive", "undefined"]
FOUR_FIFTHS = 0.8


class Gaps(NamedTuple):
    value: Floats
    low: Floats
    high: Floats
    filled_low: Floats
    filled_high: Floats
    """The range of the value, had the non-decisions been decided in the best and the worst way."""
    trials: Integers
    """The smallest denominator behind it."""


class Ratios(NamedTuple):
    gaps: Gaps
    difference: Bounds
    highest: Integers
    """For each decider, the group with the highest favourable rate."""
    below_four_fifths: NDArray[np.bool_]


def signed_differences(rates: Rates, reference: int, confidence: float) -> Bounds:
    """Each group's rates minus the reference's, with Newcombe's intervals."""
    bounds = rates.bounds_for_gaps(confidence)
    return difference_bounds(bounds, Bounds(*(part[..., [reference]] for part in bounds)))


def absolute_gaps(rates: Rates, reference: int, confidence: float) -> Gaps:
    signed = signed_differences(rates, reference, confidence)
    least = rates.filled_low - rates.filled_high[..., [reference]]
    most = rates.filled_high - rates.filled_low[..., [reference]]
    _, filled_low, filled_high = fold(Bounds(signed.value, least, most))
    return Gaps(*fold(signed), filled_low, filled_high, np.minimum(rates.trials, rates.trials[..., [reference]]))


def equalized_odds(rates: Rates, reference: int, confidence: float) -> tuple[Gaps, Gaps]:
    """The larger of the TPR and FPR gaps, and their sum. Each of the two gets half of the error rate."""
    value, low, high, filled_low, filled_high, trials = absolute_gaps(rates, reference, (1 + confidence) / 2)
    both = np.stack([value, low, high, filled_low, filled_high])[:, [TPR, FPR]]
    larger, total = (
        Gaps._make([*combined, trials[[TPR, FPR]].min(axis=0)]) for combined in (both.max(axis=1), both.sum(axis=1))
    )
    return larger, total


def impact_ratios(rates: Rates, reference: int, confidence: float) -> Ratios:
    """Each group's favourable rate over the highest. Among equals the reference, then the larger, is highest."""
    hits, trials = rates.hits[FAVOURABLE_RATE], rates.trials[FAVOURABLE_RATE]
    shares = Bounds(*(part[FAVOURABLE_RATE] for part in rates.bounds_for_gaps(confidence)))
    is_reference = np.broadcast_to(np.arange(hits.shape[1]) == reference, hits.shape)
    highest = np.lexsort((-trials, ~is_reference, -np.nan_to_num(shares.value, nan=-1.0)))[:, 0]
    top = (np.arange(len(highest))[:, None], highest[:, None])
    top_shares = Bounds(*(part[top] for part in shares))
    _, low, high = ratio_bounds(shares, top_shares)
    # Whole numbers, since 0.6 / 0.75 falls short of 0.8 in floating point.
    above, below = hits * trials[top], hits[top] * trials
    value = divide(above, below)

    least, most = rates.filled_low[FAVOURABLE_RATE], rates.filled_high[FAVOURABLE_RATE]
    # Once non-decisions are filled in, another group may be the highest, this one included.
    filled_low = np.fmin(divide(least, _highest_other(most)), divide(least[top], most))
    filled_high = np.minimum(divide(most, _highest_other(least)), 1.0)
    ends = (np.where(np.isnan(value), np.nan, end) for end in (low, high, filled_low, filled_high))
    gaps = Gaps._make([value, *ends, np.minimum(trials, trials[top])])
    return Ratios(gaps, difference_bounds(shares, top_shares), highest, 5 * above < 4 * below)


def widest_gap(rates: Rates, metric: int, decider: int, confidence: float) -> tuple[int, int, Gaps] | None:
    """The lowest group, the highest, and the gap between them. Undefined with under two groups that have the rate.

    The pair is picked by the data, so the lower bound shares its error rate among all pairs. The upper
    bound is the highest of any pair, since a wider one may be hidden in the noise.
    """
    trials = rates.trials[metric, decider]
    known = np.flatnonzero(trials > 0)
    if len(known) < 2:
        return None
    cut = (slice(None), decider, known)
    own = Rates(rates.hits[cut], rates.trials[cut], rates.filled_low[cut], rates.filled_high[cut])
    pairs = len(known) * (len(known) - 1) / 2
    value = own.bounds(confidence).value[metric]
    by_size = np.argsort(-trials[known], kind="stable")
    highest = by_size[value[by_size].argmax()]
    by_size = by_size[by_size != highest]
    lowest = by_size[value[by_size].argmin()]

    distinct = ~np.eye(len(known), dtype=bool)
    least, most = own.filled_low[metric], own.filled_high[metric]
    gap = Gaps(
        value[highest] - value[lowest],
        _all_pairs(own, metric, 1 - (1 - confidence) / pairs).low[distinct].max().clip(0),
        _all_pairs(own, metric, confidence).high[distinct].max(),
        (least.max() - most.min()).clip(0),
        (most[:, None] - least)[distinct].max(),
        trials[known][[lowest, highest]].min(),
    )
    return int(known[lowest]), int(known[highest]), gap


def judge(low: float, high: float, limit: float, *, higher_is_better: bool = False) -> Verdict:
    """Where an interval stands against a limit. One that ends on the limit is within it."""
    if np.isnan(low):
        return "undefined"
    low, high = round(low, 12), round(high, 12)
    if higher_is_better:
        return "within" if low >= limit else "breach" if high < limit else "inconclusive"
    return "within" if high <= limit else "breach" if low > limit else "inconclusive"


def _all_pairs(rates: Rates, metric: int, confidence: float) -> Bounds:
    bounds = Bounds(*(part[metric] for part in rates.bounds_for_gaps(confidence)))
    return difference_bounds(Bounds(*(part[:, None] for part in bounds)), bounds)


def _highest_other(shares: Floats) -> Floats:
    """For each group, the highest share among the other groups."""
    ordered = np.sort(np.nan_to_num(shares), axis=1)
    return np.where(shares == ordered[:, -1:], ordered[:, -2:-1], ordered[:, -1:])
