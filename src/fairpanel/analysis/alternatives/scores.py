"""Accuracy and primary gaps of many deciders at once, on some of the cases."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fairpanel.analysis.fixes.measures import tolerances
from fairpanel.analysis.scope import Scope, on_metric
from fairpanel.fairness.estimator import FLOOR
from fairpanel.fairness.intervals import Bounds, Floats
from fairpanel.fairness.metrics import ACCURACY, FAVOURABLE_RATE, METRICS, NON_DECISION_RATE
from fairpanel.fairness.outcomes import Codes, Grouping, Integers
from fairpanel.results.records import OnMetric


@dataclass(frozen=True, eq=False)
class Scores:
    """Arrays are [decider] or [gap, decider]."""

    gaps: list[OnMetric]
    tolerance: Floats
    """[gap]"""
    signed: Bounds
    trials: Floats
    """The smaller denominator behind each gap, in independent cases."""
    accuracy: Bounds
    favourable_rate: Floats
    decided: Floats

    @property
    def gap_over_tolerance(self) -> Floats:
        """It makes the metrics comparable."""
        return np.abs(self.signed.value) / self.tolerance[:, None]

    @property
    def trivial(self) -> NDArray[np.bool_]:
        """Those that have small gaps for nothing: they give everyone one answer, or decide no more than half."""
        return np.asarray((self.decided <= 0.5) | (self.favourable_rate == 0) | (self.favourable_rate == 1))


def score(scope: Scope, decisions: Sequence[Codes], rows: Integers | None = None) -> Scores:
    """On these rows, or on all cases."""
    sample, groupings, limits, gaps, columns = scope.sample, scope.groupings, tolerances(scope), [], []
    if rows is not None:
        sample, groupings = sample.part(rows), tuple(grouping.part(rows) for grouping in groupings)
        decisions = [codes[rows] for codes in decisions]
    for grouping in groupings:
        rates = sample.measuring(*limits).rates(decisions, grouping)
        against = [rates.against(metric) for metric in limits]
        stacked = np.stack([[*between.difference(sample.confidence), between.worth] for between in against], axis=1)
        for group in grouping.others:
            gaps += [on_metric(grouping, group, metric) for metric in limits]
            columns.append(stacked[..., group])
    value, low, high, smallest = np.concatenate(columns, axis=1)
    everyone = Grouping.everyone(sample.cases)
    overall = sample.measuring(ACCURACY, FAVOURABLE_RATE, NON_DECISION_RATE).rates(decisions, everyone)
    return Scores(
        gaps,
        np.array([limits[METRICS[gap["metric"]]] for gap in gaps]),
        Bounds(value, low, high),
        smallest,
        overall.of(ACCURACY).at(..., 0).bounds(sample.confidence),
        overall.of(FAVOURABLE_RATE).value[:, 0],
        1 - overall.of(NON_DECISION_RATE).value[:, 0],
    )


def moved_gaps(scores: Scores, reach: Floats, system: int, gap: int, margin: float) -> NDArray[np.bool_]:
    """[gap, decider]: where the gap was moved, not closed.

    That is another gap which is undefined, or grew by over the margin and may `reach` the size of the first.
    """
    widths = np.abs(scores.signed.value)
    as_large = reach / scores.tolerance[:, None] >= scores.gap_over_tolerance[gap, system]
    grew = (widths > widths[:, [system]] + margin) & as_large
    return np.asarray((scores.trials[:, [system]] >= FLOOR) & (grew | np.isnan(widths)))
