"""How far the cases with no group could move each gap. To leave the group off the refusals would hide any gap."""

import math
from collections.abc import Iterator, Sequence
from functools import cache, partial
from itertools import product
from typing import Literal, NamedTuple

import numpy as np

from fairpanel.analysis.review.fits import Fitted
from fairpanel.analysis.scope import Scope, on_metric, worse_off
from fairpanel.fairness.contrasts import Outcome
from fairpanel.fairness.gaps import Limit, Verdict, against_group
from fairpanel.fairness.intervals import Bounds, Floats, divide, fold
from fairpanel.fairness.metrics import FAVOURABLE_RATE, IMPACT_RATIO, METRICS, Metric
from fairpanel.fairness.outcomes import Grouping
from fairpanel.results.fields import Figure, begun, figure, select
from fairpanel.results.records import Amount, Gap, OnMetric, Unrecorded

_Measure = Literal["rate", "amount"]


class _Means(NamedTuple):
    """One decider's rate or mean amount. The arrays are by group."""

    decider: str
    measure: _Measure
    grouping: Grouping
    value: Floats
    least: Floats
    most: Floats
    """Had the group been given those of the cases with no group that move it furthest."""
    cases: int
    theirs: float
    others: float

    def places(self, gap: OnMetric) -> tuple[int, int]:
        return self.grouping.names.index(gap["group"]), self.grouping.names.index(gap["reference"])

    def moved(self, gap: OnMetric, difference: Figure, unit: float = 1.0) -> Bounds:
        """The difference, and the least and the most that it could become."""
        (group, reference), down, up = self.places(gap), self.least - self.value, self.most - self.value
        steps = 0, down[group] - up[reference], up[group] - down[reference]
        return Bounds(*(np.array(difference, dtype=float) + step / unit for step in steps))


def list_unrecorded(scope: Scope, gaps: Sequence[Gap], fitted: Fitted) -> Iterator[Unrecorded]:
    """For each gap that must be within its limit. An adjusted gap can move as far as its raw one."""
    wanted = {*scope.primary, *scope.primary_rates, FAVOURABLE_RATE.name, IMPACT_RATIO.name}
    rates = [METRICS[name] for name in sorted(wanted) if METRICS[name].is_rate]
    for grouping in (grouping for grouping in scope.groupings if grouping.count()[-1]):
        means_of = cache(partial(_means, scope, grouping))
        for adjusted, own in ((False, gaps), (True, fitted.controlled)):
            for gap in (gap for gap in select(own, attribute=grouping.attribute) if gap["metric"] in wanted):
                if (metric := METRICS[gap["metric"]]).is_ratio:
                    yield from _ratio(scope, means_of(gap["decider"], "rate", FAVOURABLE_RATE.name), gap)
                elif metric.is_rate:
                    means = means_of(gap["decider"], "rate", metric.name)
                    yield from _rate(scope, means, gap, gap["difference"], adjusted)
        for decider, rate in product(scope.deciders, rates):
            yield from _furthest_pair(scope, means_of(decider, "rate", rate.name), rate)
        for adjusted, amounts in ((False, fitted.amounts), (True, fitted.controlled_amounts)):
            for amount in select(amounts, attribute=grouping.attribute):
                yield from _amount(scope, means_of(amount["decider"], "amount", amount["amount"]), amount, adjusted)


def _rate(scope: Scope, means: _Means, gap: OnMetric, difference: Figure, adjusted: bool) -> Iterator[Unrecorded]:
    metric, signed = METRICS[gap["metric"]], means.moved(gap, difference)
    return _record(means, gap, signed, scope.limit(metric), metric.harm(scope.design.favourable), adjusted)


def _furthest_pair(scope: Scope, means: _Means, rate: Metric) -> Iterator[Unrecorded]:
    """Of the groups that are not the reference."""
    others = means.grouping.others
    widths = np.subtract.outer(means.most[others], means.least[others])
    np.fill_diagonal(widths, np.nan)
    if not np.isnan(widths).all():
        high, low = (others[place] for place in np.unravel_index(np.nanargmax(widths), widths.shape))
        gap = on_metric(means.grouping, low, rate, high)
        yield from _rate(scope, means, gap, means.value[low] - means.value[high], adjusted=False)


def _ratio(scope: Scope, means: _Means, gap: OnMetric) -> Iterator[Unrecorded]:
    """With no declared reference, either of the two may turn out to be the higher."""
    metric, (group, reference) = METRICS[gap["metric"]], means.places(gap)
    sides = [(group, reference)]
    if scope.settings.groups[gap["attribute"]].reference is None:
        sides.append((reference, group))
    lows, highs = np.transpose([(means.least[one], means.most[other]) for one, other in sides])
    ratios = np.nan_to_num(divide(1 - lows, 1 - highs), nan=math.inf) if metric.of_misses else divide(lows, highs)
    worst = float(ratios.max() if metric.of_misses else ratios.min()), float(ratios[0])
    signed = means.moved(gap, means.value[group] - means.value[reference])
    return _record(means, gap, signed, scope.limit(metric), harm=-1, adjusted=False, ratios=worst)


def _amount(scope: Scope, means: _Means, amount: Amount, adjusted: bool) -> Iterator[Unrecorded]:
    if amount["deviation"]:
        name = amount["amount"]
        gap = OnMetric(attribute=amount["attribute"], group=amount["group"], reference=amount["reference"], metric=name)
        signed = means.moved(gap, amount["standardised"], amount["deviation"])
        harm = -1 if scope.settings.amounts[name] == "higher" else 1
        yield from _record(means, gap, signed, Limit(amount["tolerance"]), harm, adjusted)


def _means(scope: Scope, grouping: Grouping, decider: str, measure: _Measure, name: str) -> _Means:
    """A mean falls furthest with some of the lowest values, so each number of them is tried."""
    if measure == "rate":
        outcome = scope.sample.outcome(METRICS[name], scope.outcomes.decisions[decider])
    else:
        amounts = scope.factors.amounts[name][decider]
        outcome = Outcome(np.nan_to_num(amounts), (~np.isnan(amounts)).astype(np.int8))
    weights = outcome.multiplier.astype(np.float64) * (1.0 if scope.weights is None else scope.weights)
    shares = grouping.probabilities
    is_theirs = grouping.codes == len(grouping.names) if shares is None else ~shares.any(axis=0)
    theirs = np.flatnonzero(is_theirs & (weights > 0))
    values, places = np.unique(outcome.value[theirs], return_inverse=True)
    masses = np.bincount(places, weights[theirs], len(values))
    means, sizes = scope.sample.means(outcome, grouping), grouping.sizes(weights)[:-1]

    def with_the_first(order: slice) -> Iterator[Floats]:
        added, mass = (np.append(0, part[order].cumsum()) for part in (values * masses, masses))
        return (divide(mean * size + added, size + mass) for mean, size in zip(means, sizes, strict=True))

    least = np.array([own.min() for own in with_the_first(slice(None))])
    most = np.array([own.max() for own in with_the_first(slice(None, None, -1))])
    others = np.where(is_theirs, 0, weights)
    their_mean, rest = divide(values @ masses, masses.sum()), divide(others @ outcome.value, others.sum())
    return _Means(decider, measure, grouping, means, least, most, len(theirs), float(their_mean), float(rest))


def _record(
    means: _Means,
    gap: OnMetric,
    signed: Bounds,
    limit: Limit,
    harm: int,
    adjusted: bool,
    ratios: tuple[float, float] | None = None,
) -> Iterator[Unrecorded]:
    """The worst gap or ratio is taken either way, and then against the group alone. An undefined gap has no record."""
    worst = ratios or (float(fold(signed).high), float(against_group(signed, harm).high))
    if not means.cases or math.isnan(signed.value) or math.isnan(worst[0]):
        return
    verdicts: list[Verdict] = ["inconclusive" if limit.is_beyond(size, size) else "within" for size in np.array(worst)]
    yield {
        **begun(Unrecorded),
        "decider": means.decider,
        "attribute": gap["attribute"],
        "group": gap["group"],
        "reference": gap["reference"],
        "metric": gap["metric"],
        "measure": means.measure,
        "adjusted": adjusted,
        **figure("difference", signed),
        "worst": worst[0],
        "tolerance": limit.value,
        "verdict": verdicts[0],
        "adverse_verdict": verdicts[1],
        "worse_off": worse_off(float(signed.low + signed.high) * harm, gap["group"], gap["reference"]),
        "cases": means.cases,
        "their_mean": means.theirs,
        "others_mean": means.others,
    }
