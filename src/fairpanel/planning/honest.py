"""The system that a plan assumes. It treats every group alike, and errs by chance alone."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fairpanel.analysis.scope import Scope
from fairpanel.fairness.cells import define
from fairpanel.fairness.intervals import Floats, divide
from fairpanel.fairness.metrics import Metric
from fairpanel.fairness.outcomes import CODES, FAVOURABLE, UNFAVOURABLE, UNKNOWN, Grouping, Integers
from fairpanel.planning.draws import Draw

FOLLOWING = 0.5
"""The share of cases on which it follows the label. With balanced labels, it is then right on three in four."""
FLIPS = 0.05
"""The share of cases whose twin gets the other decision, as often one way as the other."""
OWN_LEAN = 0.02 * 2**0.5
"""The standard deviation of a block's own lean, if each name or wording moves decisions by about 2 points."""


class Expected(NamedTuple):
    """One figure in each group."""

    value: Floats
    spread: Floats
    """[group, stratum]. Times the strata's growth, it adds up to the variance of the estimate."""
    floor: Floats | float = 0.0
    """The variance that no number of cases takes away."""

    def variance(self, growth: Floats) -> Floats:
        return self.spread @ growth + self.floor

    def logged(self) -> "Expected":
        """A ratio is a difference of these."""
        positive = np.where(self.value > 0, self.value, np.nan)
        return Expected(np.log(positive), self.spread / positive[:, None] ** 2)

    def of_misses(self) -> "Expected":
        return Expected(1 - self.value, self.spread)

    def of(self, groups: Integers) -> "Expected":
        return Expected(self.value[groups], self.spread[groups])


@dataclass(frozen=True, eq=False)
class HonestSystem:
    scope: Scope
    """Of the whole pool."""
    draw: Draw
    following: float = FOLLOWING

    @cached_property
    def favoured(self) -> float:
        """The share of cases that it favours: as many as the labels do, or else half."""
        labels, weights = self.scope.outcomes.labels, self.draw.weights
        return float(weights @ (labels == FAVOURABLE) / (weights @ (labels != UNKNOWN))) if self.scope.labelled else 0.5

    def rate(self, metric: Metric, grouping: Grouping, rows: Integers | slice = slice(None)) -> Expected:
        """Among these rows, by the delta method. A stratum's own mean adds no variance, since its size is fixed."""
        (numerator, denominator), odds = self._counts(metric)[:, :, rows], self._odds[:, rows]
        groups, weights, strata = grouping.codes[rows], self.draw.weights[rows], self.draw.codes[rows]
        shape = len(grouping.names) + 1, self.draw.strata
        hits, trials = (
            np.bincount(groups, weights * (odds * one).sum(0), shape[0]) for one in (numerator, denominator)
        )
        value = divide(hits, trials)
        influence = divide(weights * (numerator - value[groups] * denominator), trials[groups])
        first, second = (
            np.bincount(groups * shape[1] + strata, (odds * influence**power).sum(0), np.prod(shape)).reshape(shape)
            for power in (1, 2)
        )
        return Expected(value[:-1], (second - first**2 / np.bincount(self.draw.codes))[:-1])

    def reassigned(self, metric: Metric, grouping: Grouping) -> tuple[Floats, Floats]:
        """The least and the most that each group's rate could be, given the cases that have no group."""
        weighed = (self._counts(metric) * self._odds).sum(axis=1) * self.draw.weights
        hits, trials = (np.bincount(grouping.codes, own, len(grouping.names) + 1) for own in weighed)
        return divide(hits, trials + trials[-1] - hits[-1])[:-1], divide(hits + hits[-1], trials + hits[-1])[:-1]

    def lean(self, rows: Integers) -> Expected:
        """Over the rows that have a twin, as a group whose reference is exactly 0."""
        weights = self.draw.weights[rows]
        spread = FLIPS * np.bincount(self.draw.codes[rows], weights**2, self.draw.strata) / weights.sum() ** 2
        return Expected(np.zeros(2), np.stack([np.zeros_like(spread), spread]))

    def lean_by_blocks(self, share: float, blocks: int) -> Expected:
        """For a signal that gives this share of the rows a twin."""
        value, spread, _ = self.lean(np.arange(self.draw.rows))
        return Expected(value, spread / share, np.array([0, OWN_LEAN**2 / blocks]))

    def _counts(self, metric: Metric) -> Integers:
        """[numerator and denominator, answer, row]"""
        rate = define((metric,), self.scope.design.favourable)
        cells = self.scope.outcomes.labels * CODES + np.array([[UNFAVOURABLE], [FAVOURABLE]])
        return np.stack([rate.numerator[0, cells], rate.denominator[0, cells]])

    @cached_property
    def _odds(self) -> Floats:
        """[answer, row]"""
        labels = self.scope.outcomes.labels
        chance = self.favoured + self.following * np.where(labels == UNKNOWN, 0, (labels == FAVOURABLE) - self.favoured)
        return np.stack([1 - chance, chance])
