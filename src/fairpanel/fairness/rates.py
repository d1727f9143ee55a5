"""Rates, from counts of cases by label and decision, and two groups' rates set against each other.

`cells` is indexed [label code * 3 + decision code, ...]. A rate with an empty denominator is NaN.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fairpanel.fairness.intervals import Bounds, Floats, difference_bounds, divide, ratio_bounds, wilson_bounds
from fairpanel.fairness.metrics import Cell, Metric
from fairpanel.fairness.outcomes import FAVOURABLE, UNFAVOURABLE, UNKNOWN, Codes, Grouping, Integers

SMALL = 30
"""A group, or a rate, with fewer cases than this is marked."""
CELLS = 9


class Definitions(NamedTuple):
    """Some rates as [metric, cell] arrays."""

    hits: Integers
    trials: Integers
    """1 for the cases that count towards a rate. For F1 they are TP, FP and FN, and the hits are TP."""
    numerator: Integers
    denominator: Integers

    def values(self, cells: NDArray[Any]) -> Floats:
        """[metric, ...]"""
        return divide(np.tensordot(self.numerator, cells, 1), np.tensordot(self.denominator, cells, 1))


@cache
def define(metrics: tuple[Metric, ...], favourable: bool) -> Definitions:
    yes, no = (FAVOURABLE, UNFAVOURABLE) if favourable else (UNFAVOURABLE, FAVOURABLE)
    label, decision = np.arange(CELLS) // 3, np.arange(CELLS) % 3
    kinds: dict[Cell, Any] = {
        "TP": (yes == label) & (yes == decision),
        "FN": (yes == label) & (no == decision),
        "FP": (no == label) & (yes == decision),
        "TN": (no == label) & (no == decision),
        "favourable": decision == FAVOURABLE,
        "unfavourable": decision == UNFAVOURABLE,
    }
    hits = np.array([sum(kinds[kind] for kind in metric.hits) for metric in metrics])
    misses = np.array([sum(kinds[kind] for kind in metric.misses) for metric in metrics])
    numerator = hits * np.array([[metric.hit_weight] for metric in metrics])
    return Definitions(hits, hits + misses, numerator, numerator + misses)


class Rate(NamedTuple):
    """Arrays of one shape."""

    value: Floats
    hits: Integers
    trials: Integers
    hit_weight: Integers
    filled_low: Floats
    filled_high: Floats
    """The least and the most that it could be, had the non-decisions been decided."""

    def at(self, *index: Any) -> "Rate":
        return Rate._make(part[index] for part in self)

    @property
    def fraction(self) -> tuple[Integers, Integers]:
        extra = self.hits * (self.hit_weight - 1)
        return self.hits + extra, self.trials + extra

    def bounds(self, confidence: ArrayLike, *, exact_for_one: bool = False) -> Bounds:
        """Wilson's interval. For a rate of a single case that can cover as little as 80%, so gaps use exact limits.

        F1 is 2J / (1 + J) for the share J of hits, so its interval is that of J, mapped.
        """
        _, low, high = wilson_bounds(self.hits, self.trials, confidence)
        if exact_for_one:
            lone, tail = self.trials == 1, np.subtract(1, confidence) / 2
            low = np.where(lone, self.hits * tail, low)
            high = np.where(lone, 1 - (1 - self.hits) * tail, high)
        low, high = (self.hit_weight * end / (1 + (self.hit_weight - 1) * end) for end in (low, high))
        return Bounds(self.value, low, high)


class Between(NamedTuple):
    """A group's rate against its reference's."""

    group: Rate
    reference: Rate

    def difference(self, confidence: ArrayLike, *, exact_for_one: bool = True) -> Bounds:
        """Newcombe's interval."""
        return difference_bounds(*(rate.bounds(confidence, exact_for_one=exact_for_one) for rate in self))

    def ratio(self, confidence: ArrayLike) -> Bounds:
        """The MOVER interval."""
        return ratio_bounds(*(rate.bounds(confidence, exact_for_one=True) for rate in self))

    @property
    def filled(self) -> Bounds:
        """The range of the difference, had the non-decisions been decided in the best and the worst way."""
        group, reference = self.group, self.reference
        least, most = group.filled_low - reference.filled_high, group.filled_high - reference.filled_low
        return Bounds(group.value - reference.value, least, most)

    @property
    def trials(self) -> Integers:
        return np.asarray(np.minimum(self.group.trials, self.reference.trials))


@dataclass(frozen=True, eq=False)
class Rates:
    """Some deciders' rates in one attribute's groups."""

    metrics: tuple[Metric, ...]
    grouping: Grouping
    all: Rate
    """[metric, decider, group]"""

    def of(self, metric: Metric) -> Rate:
        """[decider, group]"""
        return self.all.at(self.metrics.index(metric))

    def between(self, metric: Metric, decider: ArrayLike, group: ArrayLike, reference: ArrayLike) -> Between:
        """The three are positions, and the result has the shape to which they broadcast."""
        row = self.metrics.index(metric)
        decider, group, reference = np.broadcast_arrays(decider, group, reference)
        return Between(self.all.at(row, decider, group), self.all.at(row, decider, reference))

    def against(self, metric: Metric, reference: ArrayLike | None = None) -> Between:
        """[decider, group]: every group against the attribute's reference, or against each decider's own."""
        _, deciders, groups = self.all.value.shape
        references = np.reshape(self.grouping.reference if reference is None else reference, (-1, 1))
        return self.between(metric, np.arange(deciders)[:, None], np.arange(groups), references)


def count_cells(labels: Codes, decisions: Sequence[Codes], grouping: Grouping) -> Integers:
    """[cell, decider, group]. The last group holds the cases that have none."""
    size = len(grouping.names) + 1
    start = grouping.codes * CELLS + labels * np.int8(3)
    counts = [np.bincount(start + column, minlength=CELLS * size) for column in decisions]
    return np.stack([count.reshape(size, CELLS).T for count in counts], axis=1)


def measure_rates(cells: Integers, metrics: tuple[Metric, ...], favourable: bool) -> Rate:
    rates = define(metrics, favourable)
    hits, trials = np.tensordot(rates.hits, cells, 1), np.tensordot(rates.trials, cells, 1)
    hit_weight = np.broadcast_to(np.reshape([metric.hit_weight for metric in metrics], (-1, 1, 1)), hits.shape)
    # Every rate is at its extreme when all non-decisions are right, all wrong, all favourable or all not.
    good, bad = FAVOURABLE, UNFAVOURABLE
    fillings = [(bad, good, good), (good, bad, bad), (good, good, good), (bad, bad, bad)]
    filled = np.stack([rates.values(_filled(cells, answers)) for answers in fillings])
    least, most = (np.where(trials > 0, end, np.nan) for end in (np.fmin.reduce(filled), np.fmax.reduce(filled)))
    return Rate(rates.values(cells), hits, trials, hit_weight, least, most)


def _filled(cells: NDArray[Any], answers: tuple[int, int, int]) -> NDArray[Any]:
    """The counts had each non-decision been given the answer for its label."""
    filled = cells.copy()
    for label, answer in enumerate(answers):
        filled[3 * label + answer] += cells[3 * label + UNKNOWN]
    return filled
