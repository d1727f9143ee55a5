"""Accuracy and primary gaps of many deciders at once, on some of the cases."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairpanel.analysis.design import AuditDesign
from fairpanel.analysis.scope import Scope
from fairpanel.fairness.gaps import signed_differences
from fairpanel.fairness.intervals import Bounds, Floats, divide
from fairpanel.fairness.outcomes import UNKNOWN, Codes, Grouping, Integers
from fairpanel.fairness.rates import ACCURACY, FAVOURABLE_RATE, SIGNED, count_cells, measure_rates


class Gap(NamedTuple):
    attribute: str
    group: str
    reference: str
    metric: str


@dataclass(frozen=True, eq=False)
class Sample:
    """Some of the cases."""

    labels: Codes
    decisions: list[Codes]
    groupings: list[Grouping]

    def part(self, rows: Integers, deciders: Sequence[int] | None = None) -> "Sample":
        kept = self.decisions if deciders is None else [self.decisions[decider] for decider in deciders]
        groupings = [replace(grouping, codes=grouping.codes[rows]) for grouping in self.groupings]
        return Sample(self.labels[rows], [codes[rows] for codes in kept], groupings)


@dataclass(frozen=True, eq=False)
class Scores:
    """Arrays are [decider] or [gap, decider]."""

    gaps: list[Gap]
    tolerance: Floats
    """[gap]"""
    signed: Bounds
    trials: Integers
    """The smaller denominator behind each gap."""
    accuracy: Bounds
    favourable_rate: Floats
    decided: Floats

    @property
    def gap_over_tolerance(self) -> Floats:
        """Each gap as a multiple of its tolerance, which makes the metrics comparable."""
        return np.abs(self.signed.value) / self.tolerance[:, None]

    @property
    def trivial(self) -> NDArray[np.bool_]:
        """Those that have small gaps for nothing: they give everyone one answer, or decide no more than half."""
        return np.asarray((self.decided <= 0.5) | (self.favourable_rate == 0) | (self.favourable_rate == 1))


def tolerances(scope: Scope) -> dict[str, float]:
    """For each signed primary metric, the strictest tolerance among the primary metrics that it is part of."""
    tolerance, odds = scope.design.settings.tolerance_for, [name for name in scope.primary if "odds" in name]
    limits = {}
    for metric in (metric for metric in SIGNED if metric in scope.primary_signed):
        named = [metric] * (metric in scope.primary) + odds * (metric in ("tpr", "fpr"))
        limits[metric] = min(map(tolerance, named or [metric]))
    return limits


def score(sample: Sample, limits: dict[str, float], design: AuditDesign) -> Scores:
    metrics, confidence = [SIGNED.index(metric) for metric in limits], design.settings.confidence
    gaps, columns = [], []
    for grouping in sample.groupings:
        cells = count_cells(sample.labels, sample.decisions, grouping)
        rates = measure_rates(cells[..., :-1], design.favourable)
        trials = np.minimum(rates.trials, rates.trials[..., [grouping.reference]])
        stacked = np.stack([*signed_differences(rates, grouping.reference, confidence), trials])
        for group in grouping.others:
            gaps += [Gap(**grouping.place(group), metric=metric) for metric in limits]
            columns.append(stacked[..., group][:, metrics])
    value, low, high, smallest = np.concatenate(columns, axis=1)
    totals = cells.sum(axis=-1)
    overall = measure_rates(totals, design.favourable).bounds(confidence)
    return Scores(
        gaps,
        np.array([limits[gap.metric] for gap in gaps]),
        Bounds(value, low, high),
        smallest.astype(np.int64),
        Bounds(*(part[ACCURACY] for part in overall)),
        overall.value[FAVOURABLE_RATE],
        1 - divide(totals[:, UNKNOWN].sum(axis=0), len(sample.labels)),
    )
