"""What a fix may cost, case by case: approvals, accuracy and decisions."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairpanel.analysis.emergence.excesses import as_unfavourable
from fairpanel.fairness.intervals import divide
from fairpanel.fairness.outcomes import ABSENT, CODES, FAVOURABLE, UNKNOWN, Codes
from fairpanel.fairness.rates import NetShare
from fairpanel.fairness.sample import Sample

LEAST_AGREEMENT = 0.5
"""With no labels, Cohen's kappa with the system stands in for accuracy: a coin has no gap either."""


class Shift(NamedTuple):
    """One column of answers, before a fix and after it."""

    before: Codes
    after: Codes

    def among(self, cases: NDArray[np.bool_]) -> "Shift":
        return Shift(*(np.where(cases, column, np.int8(ABSENT)) for column in self))

    @property
    def filled(self) -> "Shift":
        return Shift(*map(as_unfavourable, self))

    @property
    def decided(self) -> "Shift":
        """Favourable where there was a decision."""
        return Shift(*(np.where(column == ABSENT, column, column < UNKNOWN).astype(np.int8) for column in self))

    def right(self, labels: Codes) -> "Shift":
        """Favourable where the decision matches the label, among the labelled cases that both decided."""
        judged = (labels != UNKNOWN) & (np.maximum(*self) < UNKNOWN)
        return Shift(*((column == labels).astype(np.int8) for column in self)).among(judged)

    def gain(self, sample: Sample) -> NetShare:
        return sample.net_share(self.after, self.before)

    def rates(self, sample: Sample) -> tuple[float, float]:
        """The favourable rates on the cases that both decided, so that they differ by the gain."""
        weights = (np.maximum(*self) < UNKNOWN) * (1.0 if sample.weights is None else sample.weights)
        before, after = (float(divide(weights[column == FAVOURABLE].sum(), weights.sum())) for column in self)
        return before, after

    def agreement(self, sample: Sample) -> float:
        """Cohen's kappa on the cases that both decided, and 0 where chance explains everything."""
        table = np.bincount(self.before * np.int8(CODES) + self.after, sample.weights, CODES**2).reshape(CODES, CODES)
        both = table[:UNKNOWN, :UNKNOWN].astype(float)
        by_chance = both.sum(axis=1) @ both.sum(axis=0)[::-1]
        return float(1 - (both[0, 1] + both[1, 0]) * both.sum() / by_chance) if by_chance else 0.0
