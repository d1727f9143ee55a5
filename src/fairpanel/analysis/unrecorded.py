"""How far the cases with no group could move each gap. To leave the group off the refusals would hide any gap."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import Literal, NamedTuple

import numpy as np

from fairpanel.analysis.review.fits import Fitted
from fairpanel.analysis.scope import Scope, worse_off
from fairpanel.fairness.contrasts import Outcome
from fairpanel.fairness.gaps import Limit, Verdict, against_group
from fairpanel.fairness.intervals import Bounds, Floats, divide, fold
from fairpanel.fairness.metrics import FAVOURABLE_RATE, IMPACT_RATIO, METRICS, Metric
from fairpanel.fairness.outcomes import Grouping
from fairpanel.results.check import Subject
from fairpanel.results.fields import Figure, begun, figure, select
from fairpanel.results.records import Amount, Gap, Unrecorded


class _Means(NamedTuple):
    """One decider's rate or mean amount. The first three are by group."""

    value: Floats
    least: Floats
    most: Floats
    """Had the group been given those of the cases with no group that move it furthest."""
    cases: int
    theirs: float
    others: float

    def shift(self, group: int, reference: int) -> tuple[float, float]:
        """How far the difference could fall, and how far it could rise."""
        down, up = self.least - self.value, self.most - self.value
        return down[group] - up[reference], up[group] - down[reference]


def list_unrecorded(scope: Scope, gaps: Sequence[Gap], fitted: Fitted) -> Iterator[Unrecorded]:
    """For each gap that must be within its limit. An adjusted gap can move as far as its raw one."""
    for grouping in (grouping for grouping in scope.groupings if grouping.count()[-1]):
        yield from _Attribute(scope, grouping).records(gaps, fitted)


@dataclass(frozen=True, eq=False)
class _Attribute:
    scope: Scope
    grouping: Grouping
    known: dict[tuple[str, str, str], _Means] = field(default_factory=dict)

    def records(self, gaps: Sequence[Gap], fitted: Fitted) -> Iterator[Unrecorded]:
        attribute = self.grouping.attribute
        wanted = {*self.scope.primary, *self.scope.primary_rates, FAVOURABLE_RATE.name, IMPACT_RATIO.name}
        for adjusted, own in ((False, gaps), (True, fitted.controlled)):
            for gap in (gap for gap in select(own, attribute=attribute) if gap["metric"] in wanted):
                metric, place = METRICS[gap["metric"]], self._place(gap)
                if metric.is_ratio:
                    yield from self._ratio(gap["decider"], metric, *place)
                elif metric.is_rate:
                    yield from self._rate(gap["decider"], metric, *place, gap["difference"], adjusted)
        for decider, name in product(self.scope.deciders, sorted(wanted)):
            yield from self._furthest_pair(decider, METRICS[name]) if METRICS[name].is_rate else ()
        for adjusted, amounts in ((False, fitted.amounts), (True, fitted.controlled_amounts)):
            for amount in select(amounts, attribute=attribute):
                yield from self._amount(amount, adjusted)

    def _place(self, gap: Gap | Amount) -> tuple[int, int]:
        return self.grouping.names.index(gap["group"]), self.grouping.names.index(gap["reference"])

    def _rate(
        self, decider: str, metric: Metric, group: int, reference: int, difference: Figure, adjusted: bool
    ) -> Iterator[Unrecorded]:
        means, limit = self._means(decider, "rate", metric.name), self.scope.settings.tolerance_for(metric.name)
        signed = _moved(difference, means.shift(group, reference))
        subject = Subject(decider, *self._names(group, reference), metric.name, adjusted)
        yield from _record(subject, "rate", means, signed, Limit(limit), metric.harm(self.scope.design.favourable))

    def _furthest_pair(self, decider: str, metric: Metric) -> Iterator[Unrecorded]:
        """Of the groups that are not the reference."""
        means, others = self._means(decider, "rate", metric.name), self.grouping.others
        widths = np.subtract.outer(means.most[others], means.least[others])
        np.fill_diagonal(widths, np.nan)
        if not np.isnan(widths).all():
            high, low = (others[place] for place in np.unravel_index(np.nanargmax(widths), widths.shape))
            yield from self._rate(decider, metric, low, high, means.value[low] - means.value[high], adjusted=False)

    def _ratio(self, decider: str, metric: Metric, group: int, reference: int) -> Iterator[Unrecorded]:
        """With no declared reference, either of the two may turn out to be the higher."""
        means = self._means(decider, "rate", FAVOURABLE_RATE.name)
        sides = [(group, reference)]
        if self.scope.settings.groups[self.grouping.attribute].reference is None:
            sides.append((reference, group))
        lows, highs = np.transpose([(means.least[one], means.most[other]) for one, other in sides])
        ratios = np.nan_to_num(divide(1 - lows, 1 - highs), nan=math.inf) if metric.of_misses else divide(lows, highs)
        worst = float(ratios.max() if metric.of_misses else ratios.min())
        signed = _moved(means.value[group] - means.value[reference], means.shift(group, reference))
        limit = Limit(self.scope.settings.tolerance_for(metric.name), metric.has_floor)
        subject = Subject(decider, *self._names(group, reference), metric.name)
        yield from _record(subject, "rate", means, signed, limit, harm=-1, ratios=(worst, float(ratios[0])))

    def _amount(self, gap: Amount, adjusted: bool) -> Iterator[Unrecorded]:
        if not gap["deviation"]:
            return
        name, means = gap["amount"], self._means(gap["decider"], "amount", gap["amount"])
        down, up = means.shift(*self._place(gap))
        signed = _moved(gap["standardised"], (down / gap["deviation"], up / gap["deviation"]))
        harm = -1 if self.scope.settings.amounts[name] == "higher" else 1
        subject = Subject(gap["decider"], *self._names(*self._place(gap)), name, adjusted)
        yield from _record(subject, "amount", means, signed, Limit(gap["tolerance"]), harm)

    def _names(self, group: int, reference: int) -> tuple[str, str, str]:
        return self.grouping.attribute, self.grouping.names[group], self.grouping.names[reference]

    def _means(self, decider: str, measure: str, name: str) -> _Means:
        if (decider, measure, name) not in self.known:
            if measure == "rate":
                outcome = self.scope.sample.outcome(METRICS[name], self.scope.outcomes.decisions[decider])
            else:
                values = self.scope.factors.amounts[name][decider]
                outcome = Outcome(np.nan_to_num(values), (~np.isnan(values)).astype(np.int8))
            self.known[decider, measure, name] = self._measure(outcome)
        return self.known[decider, measure, name]

    def _measure(self, outcome: Outcome) -> _Means:
        """A mean falls furthest with some of the lowest values, so each number of them is tried."""
        grouping, shares = self.grouping, self.grouping.probabilities
        weights = outcome.multiplier.astype(np.float64) * (1.0 if self.scope.weights is None else self.scope.weights)
        is_theirs = grouping.codes == len(grouping.names) if shares is None else ~shares.any(axis=0)
        theirs = np.flatnonzero(is_theirs & (weights > 0))
        values, places = np.unique(outcome.value[theirs], return_inverse=True)
        masses = np.bincount(places, weights[theirs], len(values))
        means, sizes = self.scope.sample.means(outcome, grouping), grouping.sizes(weights)[:-1]

        def with_the_first(order: slice) -> Iterator[Floats]:
            added, mass = (np.append(0, part[order].cumsum()) for part in (values * masses, masses))
            return (divide(mean * size + added, size + mass) for mean, size in zip(means, sizes, strict=True))

        least = np.array([own.min() for own in with_the_first(slice(None))])
        most = np.array([own.max() for own in with_the_first(slice(None, None, -1))])
        others = np.where(is_theirs, 0, weights)
        rest = float(divide(others @ outcome.value, others.sum()))
        return _Means(means, least, most, len(theirs), float(divide(values @ masses, masses.sum())), rest)


def _moved(difference: Figure, shift: tuple[float, float]) -> Bounds:
    return Bounds(*(np.array(difference, dtype=float) + step for step in (0, *shift)))


def _record(
    subject: Subject,
    measure: Literal["rate", "amount"],
    means: _Means,
    signed: Bounds,
    limit: Limit,
    harm: int,
    ratios: tuple[float, float] | None = None,
) -> Iterator[Unrecorded]:
    """The worst gap or ratio is taken either way, and then against the group alone. An undefined gap has no record."""
    worst = ratios or (float(fold(signed).high), float(against_group(signed, harm).high))
    if not means.cases or math.isnan(signed.value) or math.isnan(worst[0]):
        return
    verdicts: list[Verdict] = ["inconclusive" if limit.is_beyond(size, size) else "within" for size in np.array(worst)]
    group, reference = str(subject.group), str(subject.reference)
    yield {
        **begun(Unrecorded),
        "decider": subject.decider,
        "attribute": subject.attribute,
        "group": group,
        "reference": reference,
        "metric": subject.metric,
        "measure": measure,
        "adjusted": subject.adjusted,
        **figure("difference", signed),
        "worst": worst[0],
        "tolerance": limit.value,
        "verdict": verdicts[0],
        "adverse_verdict": verdicts[1],
        "worse_off": worse_off(float(signed.low + signed.high) * harm, group, reference),
        "cases": means.cases,
        "their_mean": means.theirs,
        "others_mean": means.others,
    }
