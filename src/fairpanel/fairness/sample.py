"""The cases of an audit as the statistics see them. Every rate, difference and paired comparison starts here.

A column is one decider's answers, as a code for each case.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from fairpanel.fairness.comparisons import Difference, Paired
from fairpanel.fairness.contrasts import Contrast, Contrasted, Resampling, View, contrast_groups
from fairpanel.fairness.intervals import Floats
from fairpanel.fairness.metrics import Metric
from fairpanel.fairness.outcomes import Codes, Grouping, Integers
from fairpanel.fairness.rates import Rates, count_cells, define, measure_rates

Columns = Mapping[str, Codes]


@dataclass(frozen=True, eq=False)
class Sample:
    labels: Codes
    favourable: bool
    """Whether the positive class is the favourable one."""
    metrics: tuple[Metric, ...]
    """The rates to measure. They are the first axis of every result."""
    confidence: float = 0.95
    seed: int = 0
    resamples: int = 2000

    @property
    def cases(self) -> int:
        return len(self.labels)

    def measuring(self, *metrics: Metric) -> "Sample":
        return replace(self, metrics=metrics)

    def part(self, rows: Integers) -> "Sample":
        return replace(self, labels=self.labels[rows])

    def rates(self, columns: Sequence[Codes], grouping: Grouping) -> Rates:
        cells = count_cells(self.labels, columns, grouping)[..., :-1]
        return Rates(self.metrics, grouping, measure_rates(cells, self.metrics, self.favourable))

    def sums(self, columns: Columns, coefficients: Floats, grouping: Grouping) -> Difference:
        """[metric, sum, group]: weighted sums of the columns' signed differences. A row of `coefficients` is a sum."""
        contrasts = [[(View(name), k) for name, k in zip(columns, row, strict=True) if k] for row in coefficients]
        return self._contrasts(columns, contrasts, grouping)

    def compare(
        self, columns: Columns, pairs: Sequence[tuple[str, str]], grouping: Grouping, *, shared: bool = True
    ) -> Paired:
        """[metric, pair, group]: two columns' signed differences. With `shared`, on the cases that both decided."""
        views = [(View(a, b), View(b, a)) if shared else (View(a), View(b)) for a, b in pairs]
        contrasts = [[(view, k) for view, k in zip(two, row, strict=True) if k] for two in views for row in Paired.SUMS]
        found = self._contrasts(columns, contrasts, grouping)
        return Paired(*(found.at(slice(None), slice(row, None, len(Paired.SUMS))) for row in range(len(Paired.SUMS))))

    def resample(
        self, columns: Columns, pairs: Sequence[tuple[str, str]], grouping: Grouping
    ) -> Iterator[tuple[int, Floats]]:
        """For each group, [metric, 2, pair, resample]: bootstrap draws of the pairs' signed differences."""
        views = [View(a, b) for a, b in pairs] + [View(b, a) for a, b in pairs]
        for group, found in self._bootstrap(columns, [[(views[0], 1.0)]], grouping, views):
            yield group, found.draws.reshape(len(self.metrics), 2, len(pairs), self.resamples)

    def _contrasts(self, columns: Columns, contrasts: Sequence[Contrast], grouping: Grouping) -> Difference:
        shape = (len(self.metrics), len(contrasts), len(grouping.names))
        found = Difference._make(np.full(shape, np.nan) for _ in Difference._fields)
        for group, own in self._bootstrap(columns, contrasts, grouping):
            for part, values in zip(found, (own.value, own.error, own.freedom, *own.trials, own.cases), strict=True):
                part[..., group] = values
        return found

    def _bootstrap(
        self, columns: Columns, contrasts: Sequence[Contrast], grouping: Grouping, keep: Sequence[View] = ()
    ) -> Iterator[tuple[int, Contrasted]]:
        sampling = Resampling(define(self.metrics, self.favourable), self.seed, self.resamples, self.confidence)
        return contrast_groups(self.labels, columns, grouping, contrasts, sampling, keep)
