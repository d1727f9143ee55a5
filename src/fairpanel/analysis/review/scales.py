"""One decider's amounts on the scales that a gap is judged on."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd

from fairpanel.fairness.contrasts import Outcome
from fairpanel.fairness.intervals import Floats
from fairpanel.fairness.outcomes import FAVOURABLE, Codes, Integers

_TAILS = (1, 99)
_MOST_INFLATION = 1.5


class GivenAmounts(NamedTuple):
    """In standard deviations from the mean, both of the two groups compared. No other case can stretch them."""

    outcome: Outcome
    ranks: Outcome
    """No few amounts can stretch these."""
    granted: Outcome
    """Those of the favourable decisions alone, which no amount beside a refusal can dilute."""
    mean: float
    deviation: float
    caution: str | None


def standardised(values: Floats, decisions: Codes, rows: Integers, weights: Floats | None) -> GivenAmounts:
    own = np.full(len(values), np.nan)
    own[rows] = values[rows]
    outcome, mean, deviation = _scaled(own, weights)
    if not deviation:
        return GivenAmounts(outcome, outcome, outcome, mean, deviation, None)
    caution = None
    if deviation > _MOST_INFLATION * _scaled(own.clip(*np.nanpercentile(own, _TAILS)), weights)[2]:
        caution = "A few extreme amounts inflate the standard deviation, which makes any gap look small. Check them."
    ranks, granted = np.asarray(pd.Series(own).rank(), dtype=np.float64), np.where(decisions == FAVOURABLE, own, np.nan)
    return GivenAmounts(outcome, _scaled(ranks, weights)[0], _scaled(granted, weights)[0], mean, deviation, caution)


def _scaled(values: Floats, weights: Floats | None) -> tuple[Outcome, float, float]:
    """With the mean and the standard deviation, which is 0 unless there are two different values."""
    is_given = ~np.isnan(values)
    known, weights = values[is_given], None if weights is None else weights[is_given]
    outcome = Outcome(np.zeros(len(values)), is_given.astype(np.int8), 1.0)
    if not len(known) or known.min() == known.max():
        return outcome, float(known[0]) if len(known) else math.nan, 0.0
    mean = float(np.average(known, weights=weights))
    deviation = math.sqrt(np.average((known - mean) ** 2, weights=weights))
    outcome.value[is_given] = (known - mean) / deviation
    return outcome, mean, deviation
