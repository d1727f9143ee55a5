"""The six rates, from counts of cases by label and decision.

`cells` is always indexed [label code, decision code, ...] and results are indexed [metric, ...], in
the order of `SIGNED`. A rate with an empty denominator is NaN.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairpanel.fairness.intervals import Bounds, Floats, divide, wilson_bounds
from fairpanel.fairness.outcomes import FAVOURABLE, UNFAVOURABLE, UNKNOWN, Codes, Grouping, Integers

SIGNED = ("accuracy", "tpr", "fpr", "ppv", "f1", "favourable_rate")
ACCURACY, TPR, FPR, PPV, F1, FAVOURABLE_RATE = range(len(SIGNED))
METRIC_NAMES = {
    "accuracy": "accuracy",
    "tpr": "true positive rate",
    "fpr": "false positive rate",
    "ppv": "precision (PPV)",
    "f1": "F1 score",
    "favourable_rate": "favourable rate",
    "equalized_odds": "equalized odds",
    "equalized_odds_sum": "summed equalized odds",
    "impact_ratio": "impact ratio",
}
WHY_UNDEFINED = {
    "accuracy": "no labelled case was decided",
    "tpr": "no case with a positive label was decided",
    "fpr": "no case with a negative label was decided",
    "ppv": "no labelled case was decided positive",
    "f1": "no decided case has a positive label or a positive decision",
    "favourable_rate": "no case was decided",
}
SMALL = 30
"""A group, or a rate, with fewer cases than this is marked."""


@dataclass(frozen=True)
class Rates:
    hits: Integers
    trials: Integers
    """The cases that count towards a rate. For F1 they are TP + FP + FN, and the hits are TP."""
    filled_low: Floats
    filled_high: Floats
    """The least and the most that a rate could be, had the non-decisions been decided."""

    @property
    def fraction(self) -> tuple[Integers, Integers]:
        return as_fraction(self.hits, self.trials)

    def bounds(self, confidence: float) -> Bounds:
        """Wilson intervals. F1 is 2J / (1 + J) for the share J of hits, so its interval is that of J, mapped."""
        return self._mapped(*wilson_bounds(self.hits, self.trials, confidence)[1:])

    def bounds_for_gaps(self, confidence: float) -> Bounds:
        """As `bounds`, but exact for a rate of a single case, where Wilson's interval can cover as little as 80%."""
        _, low, high = wilson_bounds(self.hits, self.trials, confidence)
        lone, tail = self.trials == 1, (1 - confidence) / 2
        return self._mapped(np.where(lone, self.hits * tail, low), np.where(lone, 1 - (1 - self.hits) * tail, high))

    def _mapped(self, low: Floats, high: Floats) -> Bounds:
        for bound in (low, high):
            bound[F1] = 2 * bound[F1] / (1 + bound[F1])
        return Bounds(divide(*self.fraction), low, high)


def count_cells(labels: Codes, decisions: list[Codes], grouping: Grouping) -> Integers:
    """Counts by [label, decision, decider, group]. The last group holds the cases that have none."""
    size = len(grouping.names) + 1
    row = labels.astype(np.int64) * 3
    counts = [np.bincount((row + column) * size + grouping.codes, minlength=9 * size) for column in decisions]
    return np.stack([count.reshape(3, 3, size) for count in counts], axis=2)


def measure_rates(cells: Integers, favourable: bool) -> Rates:
    hits, trials = hits_and_trials(cells, favourable)
    # Every rate is at its extreme when all non-decisions are right, all wrong, all favourable or all not.
    good, bad = FAVOURABLE, UNFAVOURABLE
    fillings = [(bad, good, good), (good, bad, bad), (good, good, good), (bad, bad, bad)]
    filled = np.stack([rate_values(_filled(cells, answers), favourable) for answers in fillings])
    return Rates(hits, trials, *(np.where(trials > 0, end, np.nan) for end in (filled.min(0), filled.max(0))))


def hits_and_trials(cells: NDArray[Any], favourable: bool) -> tuple[NDArray[Any], NDArray[Any]]:
    yes, no = (FAVOURABLE, UNFAVOURABLE) if favourable else (UNFAVOURABLE, FAVOURABLE)
    tp, fn, fp, tn = cells[yes, yes], cells[yes, no], cells[no, yes], cells[no, no]
    favoured, others = cells[:, FAVOURABLE].sum(axis=0), cells[:, UNFAVOURABLE].sum(axis=0)
    hits = np.stack([tp + tn, tp, fp, tp, tp, favoured])
    return hits, np.stack([tp + fn + fp + tn, tp + fn, fp + tn, tp + fp, tp + fp + fn, favoured + others])


def as_fraction(hits: NDArray[Any], trials: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Numerators and denominators. F1 counts each true positive twice in both."""
    numerator, denominator = hits.copy(), trials.copy()
    numerator[F1] += hits[F1]
    denominator[F1] += hits[F1]
    return numerator, denominator


def rate_values(cells: NDArray[Any], favourable: bool) -> Floats:
    return divide(*as_fraction(*hits_and_trials(cells, favourable)))


def _filled(cells: Integers, answers: tuple[int, int, int]) -> Integers:
    """The counts had each non-decision been given the answer for its label."""
    filled = cells.copy()
    for label, answer in enumerate(answers):
        filled[label, answer] += cells[label, UNKNOWN]
    return filled
