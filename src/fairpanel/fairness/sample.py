"""The cases of an audit as the statistics see them. Every rate, difference and paired comparison starts here.

A column is one decider's answers, as a code for each case.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from numpy.typing import NDArray

from fairpanel.fairness.cells import Definitions, count_cells, define, filled_range, fixed_by_selection, total
from fairpanel.fairness.comparisons import Paired
from fairpanel.fairness.contrasts import Contrast, Outcome
from fairpanel.fairness.controls import Control
from fairpanel.fairness.estimator import FLOOR_Z, Difference, Estimates, Side, Totals, estimate, reach_of
from fairpanel.fairness.intervals import Floats, critical_value, divide
from fairpanel.fairness.methods import METHOD, Method
from fairpanel.fairness.metrics import FAVOURABLE_RATE, Metric
from fairpanel.fairness.mixtures import Mixture
from fairpanel.fairness.outcomes import ABSENT, CODES, FAVOURABLE, UNFAVOURABLE, UNKNOWN, Codes, Grouping, Integers
from fairpanel.fairness.rates import NetShare, Rate, Rates
from fairpanel.fairness.resampling import distinct_columns, resample_rates
from fairpanel.fairness.units import Draw, Units, case_units, cluster_units, counted_units, single_units

Columns = Mapping[str, Codes]
Twins = tuple[Codes, Codes]
"""One decider's answers to the same cases as the group, and as the reference."""
_ITSELF = np.ones((1, 1))
_FIRST_LESS_SECOND = np.array([[1.0, -1.0]])
_LEAST_ERROR = 1e-12
_MOST_DRAWS = 40_000_000
"""Units times resamples. It bounds the time that the bootstrap takes."""
FEWEST_RESAMPLES = 200


@dataclass(frozen=True, eq=False)
class Sample:
    labels: Codes
    favourable: bool
    """Whether the positive class is the favourable one."""
    metrics: tuple[Metric, ...]
    """The rates to measure. They are the first axis of every result."""
    confidence: float = 0.95
    weights: Floats | None = None
    clusters: Integers | None = None
    """Cases with the same number are not independent."""
    strata: Integers | None = None
    """The parts of the population from which the cases were drawn separately."""
    method: Method = METHOD

    @property
    def cases(self) -> int:
        return len(self.labels)

    @property
    def is_plain(self) -> bool:
        return self.weights is None and self.clusters is None and self.strata is None

    def measuring(self, *metrics: Metric) -> "Sample":
        return replace(self, metrics=metrics)

    def part(self, rows: Integers) -> "Sample":
        return replace(
            self,
            labels=self.labels[rows],
            weights=None if self.weights is None else self.weights[rows],
            clusters=None if self.clusters is None else self.clusters[rows],
            strata=None if self.strata is None else self.strata[rows],
        )

    def rates(self, columns: Sequence[Codes], grouping: Grouping) -> Rates:
        if grouping.probabilities is not None:
            return self._likely_rates(columns, grouping, grouping.probabilities)
        counts = count_cells(self.labels, columns, grouping)
        cells = counts if self.weights is None else count_cells(self.labels, columns, grouping, self.weights)
        hits, trials = total(self._rates.hits, counts), total(self._rates.trials, counts)
        is_plain = np.full(hits.shape, self.clusters is None)
        if self.weights is not None:
            squares = total(self._rates.trials, count_cells(self.labels, columns, grouping, self.weights**2))
            is_plain &= np.isclose(divide(total(self._rates.trials, cells) ** 2, squares), trials, rtol=1e-9, atol=0)
        value = np.where(self._fixed(counts), np.nan, self._rates.values(cells))
        least, most = (np.where(np.isnan(value), np.nan, end) for end in filled_range(self._rates, cells))
        hit_weight = np.broadcast_to(self._hit_weights, hits.shape)
        side, covariance = self._spread_of_rates(columns, grouping, counts)
        rate = Rate(value, hits, trials, hit_weight, least, most, is_plain, *side).at(..., slice(-1))
        return Rates(self.metrics, grouping, rate, covariance)

    def sums(self, columns: Sequence[Codes], coefficients: Floats, grouping: Grouping) -> Difference:
        """[metric, sum, group]: weighted sums of the columns' signed differences. A row of `coefficients` is a sum."""
        units = self._units(columns, grouping)
        totals = (self._totals(units, column) for column in columns)
        fixed = self._fixed_in(columns, grouping)
        return self._differences(self._estimator(units, grouping)(totals, coefficients), fixed, coefficients, grouping)

    def compare(
        self, columns: Columns, pairs: Sequence[tuple[str, str]], grouping: Grouping, *, shared: bool = True
    ) -> Paired:
        """[metric, pair, group]: two columns' signed differences. With `shared`, on the cases that both decided."""
        units, names = self._units(list(columns.values()), grouping), list(columns)
        fixed, found = self._fixed_in(list(columns.values()), grouping), []
        estimator = self._estimator(units, grouping)
        for a, b in pairs:
            totals = [
                self._totals(units, columns[own], columns[other] if shared else None) for own, other in ((a, b), (b, a))
            ]
            estimates = estimator(totals, Paired.SUMS)
            found.append(
                self._differences(estimates, fixed[:, [names.index(a), names.index(b)]], Paired.SUMS, grouping)
            )
        return Paired.stack(found)

    def contrast(self, grouping: Grouping, group: int, reference: int, controls: Sequence[Control] = ()) -> Contrast:
        """One group against another, allowing for the controls. It fits rates and amounts alike."""
        return Contrast.between(grouping, group, reference, controls, self.weights, self._draw, self.labels)

    def outcome(self, metric: Metric, column: Codes, shared_with: Codes | None = None) -> Outcome:
        """A rate, for a `contrast`. A case that the other column left undecided is left out, as in `compare`."""
        rate = define((metric,), self.favourable)
        if shared_with is not None and not rate.counts_undecided[0]:
            column = _where_decided(column, shared_with)
        cell = (self.labels * np.int8(CODES) + column).astype(np.int8, copy=False)
        share = np.nan_to_num(divide(rate.numerator[0], rate.denominator[0]))
        return Outcome(_looked_up(share, cell), _looked_up(rate.denominator[0], cell))

    def means(self, outcome: Outcome, grouping: Grouping) -> Floats:
        """[group]"""
        weights = outcome.multiplier.astype(np.float64) * (1.0 if self.weights is None else self.weights)
        if grouping.probabilities is not None:
            return Mixture(grouping.probabilities, weights, self._draw).means(weights * outcome.value)[:-1]
        return divide(grouping.sizes(weights * outcome.value), grouping.sizes(weights))[:-1]

    def weighted_means(self, columns: Sequence[Codes], grouping: Grouping) -> Floats:
        """[metric, column, group]: rates in which a case counts by its probability. They understate every gap."""
        units = single_units(self.cases, self.weights)
        shares = np.asarray(grouping.probabilities)[:-1].T
        totals = (self._totals(units, column) for column in columns)
        return np.stack([divide(own.numerator @ shares, own.denominator @ shares) for own in totals], axis=1)

    def net_share(self, first: Codes, second: Codes, blocks: Integers | None = None) -> NetShare:
        """The first column's favourable rate less the second's, over all cases that both decided."""
        only_first = int(((first == FAVOURABLE) & (second == UNFAVOURABLE)).sum())
        only_second = int(((first == UNFAVOURABLE) & (second == FAVOURABLE)).sum())
        pairs = int(((first < UNKNOWN) & (second < UNKNOWN)).sum())
        found = None if self.is_plain else self._leans([first, second], _FIRST_LESS_SECOND, np.ones(1)).at(0, 0, 0)
        if blocks is None:
            return NetShare(only_first, only_second, pairs, found)
        by_block = self._leans_by_block([first, second], _FIRST_LESS_SECOND, blocks).at(0, 0, 0)
        return NetShare(only_first, only_second, pairs, found, by_block)

    def compare_leans(self, system: Twins, members: Sequence[Twins], blocks: Integers | None = None) -> Paired:
        """[1, member, 1]: a system's lean beside each member's, on the cases that both decided both ways."""
        coefficients, found = np.kron(Paired.SUMS, _FIRST_LESS_SECOND), []
        for member in members:
            sums = self._leans([*system, *member], coefficients, reach_of(Paired.SUMS))
            if blocks is not None:
                by_block = self._leans_by_block([*system, *member], coefficients, blocks)
                error, freedom = np.maximum(sums.error, by_block.error), np.minimum(sums.freedom, by_block.freedom)
                sums = sums._replace(error=error, freedom=freedom)
            found.append(sums)
        return Paired.stack(found)

    def resample(
        self, columns: Columns, pairs: Sequence[tuple[str, str]], grouping: Grouping, seed: int, resamples: int
    ) -> Iterator[Floats]:
        """For each group but the reference, [metric, 2, pair, resample]: draws of the pairs' signed differences."""
        if grouping.probabilities is not None:  # there are no groups within which to draw
            yield from (np.full((len(self.metrics), 2, len(pairs), 1), np.nan) for _ in grouping.others)
            return
        units = self._units(distinct_columns(self.labels, columns), grouping)
        resamples = min(resamples, max(FEWEST_RESAMPLES, _MOST_DRAWS // len(units.group)))
        start, rows = self.labels[units.rows] * np.int8(CODES), {name: own[units.rows] for name, own in columns.items()}
        views = [*pairs, *(pair[::-1] for pair in pairs)]
        cells = np.stack([start + _where_decided(rows[own], rows[other]) for own, other in views])
        base = resample_rates(units, grouping.reference, cells, self._rates, (seed, 0), resamples)
        for group in grouping.others:
            drawn = resample_rates(units, group, cells, self._rates, (seed, 1), resamples) - base
            yield drawn.reshape(len(self.metrics), 2, len(pairs), resamples)

    @cached_property
    def _rates(self) -> Definitions:
        return define(self.metrics, self.favourable)

    @cached_property
    def _hit_weights(self) -> Integers:
        return np.reshape([metric.hit_weight for metric in self.metrics], (-1, 1, 1))

    @cached_property
    def _draw(self) -> Draw:
        return Draw.of(self.clusters, self.strata)

    @cached_property
    def _may_be_selective(self) -> bool:
        return self.method.sees_selective_labels and 0 < int((self.labels == UNKNOWN).sum()) < self.cases

    def _fixed(self, counts: Integers) -> NDArray[np.bool_]:
        """[metric, column, group]"""
        if self._may_be_selective:
            return fixed_by_selection(self._rates, counts)
        return np.zeros((len(self.metrics), *counts.shape[1:]), dtype=bool)

    def _fixed_in(self, columns: Sequence[Codes], grouping: Grouping) -> NDArray[np.bool_]:
        if self._may_be_selective:
            return self._fixed(count_cells(self.labels, columns, grouping))
        return np.zeros((len(self.metrics), len(columns), len(grouping.names) + 1), dtype=bool)

    def _units(self, columns: Sequence[Codes], grouping: Grouping) -> Units:
        groups = len(grouping.names) + 1
        if grouping.probabilities is not None:
            return single_units(self.cases, self.weights)
        if self.clusters is None:
            return case_units(grouping.codes, groups, [self.labels, *columns], self.weights, self.strata)
        return cluster_units(grouping.codes, groups, self.clusters, self.weights, self.strata)

    def _totals(self, units: Units, column: Codes, shared_with: Codes | None = None) -> Totals:
        """A case that the other column left undecided is left out, except from the rates that count non-decisions."""
        labels, own = self.labels[units.rows], column[units.rows]
        whole = self._add_up(units.cells(labels, own))
        if shared_with is None or not ((other := shared_with[units.rows]) >= UNKNOWN).any():
            return whole
        shared, keep = self._add_up(units.cells(labels, _where_decided(own, other))), self._rates.counts_undecided
        for part, unshared in zip(shared, whole, strict=True):
            if part is not None and unshared is not None:
                part[keep] = unshared[keep]
        return shared

    def _add_up(self, cells: Floats) -> Totals:
        cases = total(self._rates.trials, cells) if self.method.bootstrapped else None
        return Totals(total(self._rates.numerator, cells), total(self._rates.denominator, cells), cases)

    def _estimate(
        self, units: Units, totals: Iterable[Totals], coefficients: Floats, reach: Floats | None = None
    ) -> Estimates:
        z = critical_value(self.confidence) if self.method.bootstrapped else FLOOR_Z
        return estimate(units, totals, coefficients, reach_of(coefficients) if reach is None else reach, z)

    def _estimator(self, units: Units, grouping: Grouping) -> Callable[[Iterable[Totals], Floats], Estimates]:
        if grouping.probabilities is None:
            return partial(self._estimate, units)
        return Mixture(grouping.probabilities, units.weight, self._draw).estimate

    def _likely_rates(self, columns: Sequence[Codes], grouping: Grouping, shares: Floats) -> Rates:
        """From probabilities. The counts are those to be expected, and a rate is kept between 0 and 1."""
        units = single_units(self.cases, self.weights)
        mixture, found, cells = Mixture(shares, units.weight, self._draw), [], []
        for column in columns:
            own = units.cells(self.labels, column)
            found.append(mixture.estimate([self._add_up(own)], _ITSELF))
            cells.append(mixture.means(own).clip(min=0))
        value = np.concatenate([one.value for one in found], axis=1).round(14).clip(0, 1)
        value = np.where(self._fixed_in(columns, grouping), np.nan, value)
        likely = np.stack(cells, axis=1)
        each = single_units(self.cases, None)
        counter = mixture if self.weights is None else Mixture(shares, each.weight, self._draw)
        counts = np.stack([counter.means(each.cells(self.labels, column)) for column in columns], axis=1)
        expected = np.nan_to_num(counts).clip(min=0) * shares.sum(axis=1)
        least, most = (value + end - self._rates.values(likely) for end in filled_range(self._rates, likely))
        hits, trials = (np.rint(total(part, expected).round(6)).astype(np.int64) for part in self._rates[:2])
        marks = np.broadcast_to(self._hit_weights, hits.shape), least.clip(0, 1), most.clip(0, 1)
        side = np.concatenate([one.side for one in found], axis=2)
        rate = Rate(value, hits, trials, *marks, np.zeros(hits.shape, dtype=bool), *side).at(..., slice(-1))
        covariance = np.concatenate([np.asarray(one.covariance) for one in found], axis=1)
        return Rates(self.metrics, grouping, rate, covariance)

    def _differences(
        self, estimates: Estimates, fixed: NDArray[np.bool_], coefficients: Floats, grouping: Grouping
    ) -> Difference:
        is_undefined = np.einsum("sc,mcg->msg", coefficients != 0, fixed)
        defined = estimates._replace(value=np.where(is_undefined, np.nan, estimates.value))
        return defined.less(grouping.reference).at(..., slice(-1))

    def _spread_of_rates(
        self, columns: Sequence[Codes], grouping: Grouping, counts: Integers
    ) -> tuple[Side, Floats | None]:
        if self.is_plain:  # the counts are all there is to know, so the cases need not be gone through again
            units, cells = counted_units(counts)
            side = self._estimate(units, [self._add_up(cells)], _ITSELF).side
            return Side._make(part.reshape(len(self.metrics), *counts.shape[1:]) for part in side), None
        clustered = None if self.clusters is None else self._units([], grouping)
        found = []
        for column in columns:
            units = clustered or self._units([column], grouping)
            found.append(self._estimate(units, [self._totals(units, column)], _ITSELF))
        covariances = [one.covariance for one in found if one.covariance is not None]
        side = Side._make(np.concatenate([one.side for one in found], axis=2))
        return side, np.concatenate(covariances, axis=1) if covariances else None

    def _leans(self, columns: Sequence[Codes], coefficients: Floats, reach: Floats) -> Difference:
        """[1, sum, 1]: sums of favourable rates, over all cases that every column decided."""
        sample, latest = self.measuring(FAVOURABLE_RATE), np.max(columns, axis=0)
        units = sample._units(columns, Grouping.everyone(self.cases))
        totals = [sample._totals(units, column, latest) for column in columns]
        return sample._estimate(units, totals, coefficients, reach).alone().at(..., slice(-1))

    def _leans_by_block(self, columns: Sequence[Codes], coefficients: Floats, blocks: Integers) -> Difference:
        """As `_leans`, with Student's t on the blocks. It has no floor, so it is only used beside that of the cases."""
        sums = replace(self, clusters=blocks, strata=None)._leans(columns, coefficients, reach_of(coefficients))
        error = np.where(sums.group_size > 1, np.sqrt(sums.variance).clip(_LEAST_ERROR), np.nan)
        return sums._replace(error=error, freedom=np.maximum(sums.group_size - 1, 1))


def _where_decided(column: Codes, other: Codes) -> Codes:
    """`ABSENT` is the highest code. This is far quicker than `np.where`."""
    return np.asarray(np.maximum(column, (other >= UNKNOWN) * np.int8(ABSENT)))


def _looked_up(table: Floats | Integers, cells: Codes) -> Codes:
    """As `table[cells]`, which would first widen every code to eight bytes."""
    return np.frombuffer(cells.tobytes().translate(table.astype(np.int8).tobytes().ljust(256)), np.int8)
