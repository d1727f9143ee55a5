"""What a way of drawing cases from this pool is worth, at any number of cases."""

from bisect import bisect_left
from collections.abc import Sequence
from functools import cache

import numpy as np
import pandas as pd
from scipy.special import ndtri

from fairpanel.analysis.scope import Scope, on_metric
from fairpanel.datasets.groups import assign_groups
from fairpanel.datasets.strata import draw_order, form_strata
from fairpanel.fairness.cells import define
from fairpanel.fairness.intervals import Floats, divide
from fairpanel.fairness.metrics import METRICS, rates_behind
from fairpanel.fairness.outcomes import CODES, Grouping
from fairpanel.fairness.power import POWER
from fairpanel.fairness.spending import first_crossings
from fairpanel.results.records import OnMetric


class Draw:
    """Its effective sizes are those to be expected, with each row taken as independent."""

    def __init__(self, pool: pd.DataFrame, scope: Scope, balance: Sequence[str]) -> None:
        """`scope` is that of the whole pool, with one decider that is always right."""
        settings, (decisions,) = scope.settings, scope.outcomes.decisions.values()
        strata, self.codes = form_strata(assign_groups(pool, settings.groups), pool["label"], balance, settings)
        self.balance, self.rows, self.strata = tuple(balance), len(pool), max(len(strata), 1)
        self._drawn = self.codes[draw_order(strata, self.codes)]
        self.weights = np.ones(self.rows) if scope.weights is None else scope.weights
        metrics = tuple(METRICS[name] for name in rates_behind(scope.primary))
        counts = define(metrics, scope.design.favourable).denominator[:, scope.outcomes.labels * CODES + decisions]
        self.gaps: list[OnMetric] = []
        sides = []
        for grouping in scope.groupings:
            for metric, own in zip(metrics, counts, strict=True):
                spread = self._spread(grouping, own * self.weights)
                self.gaps += [on_metric(grouping, group, metric) for group in grouping.others]
                sides += [(spread[group] + spread[grouping.reference]) / 2 for group in grouping.others]
        self._spreads = np.array(sides)
        self._overall = self._spread(Grouping.everyone(self.rows), self.weights)[0]

    def worth(self, cases: int) -> float:
        """For the gap that has fewest, the cases in each of two equal groups that would tell as much."""
        return float(np.nan_to_num(divide(1, self._spreads @ self.growth(cases))).min())

    def overall_worth(self, cases: int) -> float:
        return float(1 / (self._overall @ self.growth(cases)))

    def weakest_gap(self) -> OnMetric:
        """With every row drawn."""
        return self.gaps[int(self._spreads.sum(axis=1).argmax())]

    def cases_for(self, worth: float) -> int | None:
        """None where the whole pool is not worth so much."""
        sizes = range(min(2 * self.strata, self.rows), self.rows + 1)
        place = bisect_left(sizes, worth, key=self.worth)
        return sizes[place] if place < len(sizes) else None

    def growth(self, cases: int) -> Floats:
        """[stratum]: the rows that each case stands for. Beyond the pool, that of a like pool with every row drawn."""
        drawn = np.bincount(self._drawn[:cases], minlength=self.strata).clip(min=1) * max(cases / self.rows, 1)
        return np.asarray(np.bincount(self.codes) / drawn)

    def _spread(self, grouping: Grouping, weights: Floats) -> Floats:
        """[group, stratum]. Times the strata's growth, it adds up to 1 over the group's effective size."""
        groups = len(grouping.names) + 1
        squares = np.bincount(grouping.codes * self.strata + self.codes, weights**2, groups * self.strata)
        return divide(squares.reshape(groups, -1), np.bincount(grouping.codes, weights, groups)[:, None] ** 2)


@cache
def price_of_looks(level: float, looks: int) -> tuple[float, float]:
    """The cap that keeps a test's power, over its cases with one look, and the share of that cap which it takes."""
    fixed, fractions = float(ndtri(POWER) - ndtri(level)), np.arange(1, looks + 1) / looks
    drifts = fixed * np.linspace(1, 1.3, 31)
    crossings = first_crossings(level, fractions.tolist(), drifts)
    drift = np.interp(POWER, crossings.sum(axis=0), drifts)
    return float((drift / fixed) ** 2), float(np.interp(drift, drifts, 1 - (1 - fractions) @ crossings))
