"""The fair-lending review: gaps with controls allowed for, in amounts, and within segments."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import permutations, product
from typing import Any, cast

import numpy as np
import pandas as pd

from fairpanel.analysis.emergence.pending import Pending
from fairpanel.analysis.gaps import gaps_of
from fairpanel.analysis.review.adjusting import GroupPair, systems_among
from fairpanel.analysis.review.amounts import FittedAmount, standardised
from fairpanel.analysis.review.controls import adjusted_rates, fit_rates
from fairpanel.analysis.review.giveaways import best_threshold, determining
from fairpanel.analysis.scope import Scope, Subscope, on_metric
from fairpanel.fairness.intervals import Floats
from fairpanel.fairness.metrics import PARITY
from fairpanel.fairness.outcomes import Grouping
from fairpanel.fairness.subsets import on_one_thread
from fairpanel.results import records
from fairpanel.results.fields import select
from fairpanel.results.records import ControlledGap, Gap, Review, Sensitivity, WidestGap

_IN_SEGMENTS = ("segments", "controlled_segments", "segment_amounts", "controlled_segment_amounts")
Amounts = Mapping[str, Mapping[str, Floats]]
"""By amount and decider."""


@dataclass
class Fitted:
    """What the fits give for all cases, or for one segment. The tests still await `conclude_emergence`."""

    controlled: list[ControlledGap] = field(default_factory=list)
    amounts: list[records.Amount] = field(default_factory=list)
    controlled_amounts: list[records.ControlledAmount] = field(default_factory=list)
    of_rates: list[Pending[records.Emergence]] = field(default_factory=list)
    of_amounts: list[Pending[records.AmountEmergence]] = field(default_factory=list)


def fit_pairs(scope: Scope, raw: Sequence[Gap | WidestGap]) -> Fitted:
    """Each group against its reference, and any other pair of groups that has a raw gap to be explained."""
    found = Fitted()
    if not (scope.allowed_for or scope.factors.amounts):
        return found
    amounts = {name: _given(scope, own) for name, own in scope.factors.amounts.items()}
    pair_of, is_whole = _pairing(scope), not isinstance(scope, Subscope)
    systems = systems_among(scope, list(scope.deciders)) if is_whole else {}
    with on_one_thread():
        for grouping in scope.groupings:
            sizes = grouping.count()
            for group in (group for group in grouping.others if sizes[group]):
                pair = pair_of(grouping, group, grouping.reference)
                for rate in fit_rates(pair, systems) if pair.contrast.controls else ():
                    found.controlled += rate.gaps()
                    found.of_rates += rate.excesses()
                _fit_amounts(found, pair, amounts, emergence=is_whole)
            for two in _other_pairs(scope, grouping, raw) if scope.allowed_for else ():
                found.controlled += _adjusted(pair_of(grouping, *two))
            for two in _far_apart(grouping, found, amounts) if is_whole and scope.method.obeys_laws else ():
                _fit_amounts(found, pair_of(grouping, *two), amounts, emergence=False)
    return found


def fit_gaps(scope: Scope, raw: Sequence[Gap]) -> list[ControlledGap]:
    """The adjusted gaps between the groups that these compare."""
    if not raw:
        return []
    pair_of = _pairing(scope)
    with on_one_thread():
        return [gap for one in scope.groupings for two in _places(one, raw) for gap in _adjusted(pair_of(one, *two))]


def _pairing(scope: Scope) -> Callable[[Grouping, int, int], GroupPair]:
    decisions, controls = scope.outcomes.decisions, scope.factors.controls if scope.method.obeys_laws else ()
    determined = {decider: determining(scope.allowed_for, decisions[decider]) for decider in scope.deciders}
    thresholds = {one: best_threshold(controls, determined[one], decisions[one]) for one in scope.deciders}

    def pair_of(grouping: Grouping, group: int, reference: int) -> GroupPair:
        contrast = scope.sample.contrast(grouping, group, reference, scope.allowed_for)
        return GroupPair(scope, grouping, group, reference, contrast, determined, thresholds)

    return pair_of


def _adjusted(pair: GroupPair) -> list[ControlledGap]:
    return [gap for rate in fit_rates(pair, {}) for gap in rate.gaps()]


def list_review(scope: Scope, whole: Fitted) -> Review:
    review: Any = {
        "controlled": whole.controlled,
        "controlled_emergence": [test.record for test in whole.of_rates],
        "amounts": whole.amounts,
        "controlled_amounts": whole.controlled_amounts,
        "amount_emergence": [test.record for test in whole.of_amounts],
        **{source: [] for source in _IN_SEGMENTS},
        "weighted_means": list(_weighted_means(scope)),
    }
    for segments in scope.factors.segments:
        order = np.argsort(segments.codes, kind="stable")
        for name, rows in zip(segments.names, np.split(order, segments.count().cumsum()), strict=False):
            part = Subscope.of(scope, rows)
            gaps = list(_segment_gaps(part))
            fitted = fit_pairs(part, gaps)
            found: Sequence[Sequence[Any]] = gaps, fitted.controlled, fitted.amounts, fitted.controlled_amounts
            for source, own in zip(_IN_SEGMENTS, found, strict=True):
                review[source] += [{"by": segments.attribute, "segment": name, **record} for record in own]
    return cast(Review, review)


def _given(scope: Scope, amounts: Mapping[str, Floats]) -> dict[str, Floats]:
    """A gated system that gave none has an undefined gap, so that it cannot pass by leaving its amounts out."""
    deciders = (decider for decider in scope.deciders if decider in amounts or decider in scope.gated)
    return {one: amounts.get(one, np.full(scope.cases, np.nan)) for one in deciders}


def _fit_amounts(found: Fitted, pair: GroupPair, amounts: Amounts, *, emergence: bool) -> None:
    scope, is_adjusted = pair.scope, bool(pair.contrast.controls)
    raw, decisions = replace(pair, contrast=replace(pair.contrast, controls=())), scope.outcomes.decisions
    for name, values in amounts.items():
        given = {
            one: standardised(own, decisions[one], raw.contrast.rows, scope.weights) for one, own in values.items()
        }
        fits = [FittedAmount(one, name, given) for one in ([raw, pair] if is_adjusted else [raw])]
        found.amounts += (before := list(fits[0].gaps()))
        found.controlled_amounts += fits[1].adjusted(before) if is_adjusted else ()
        found.of_amounts += [test for fit in fits for test in fit.excesses()] if emergence else ()


def _far_apart(grouping: Grouping, found: Fitted, amounts: Amounts) -> list[tuple[int, int]]:
    """Groups whose amounts are each within the limit of the reference's, and might not be within it of each other's."""
    sizes, pairs = grouping.count(), set()
    each = [(name, decider, values) for name, own in amounts.items() for decider, values in own.items()]
    for name, decider, values in each if len(grouping.names) > 2 else ():
        spreads = pd.Series(values).groupby(grouping.codes).std()
        for gaps in (found.amounts, found.controlled_amounts):
            near = select(gaps, attribute=grouping.attribute, amount=name, decider=decider, verdict="within")
            for one, other in permutations(near, 2):
                places = sorted(grouping.names.index(gap["group"]) for gap in (one, other))
                spread = min(one["deviation"] or 0, spreads.reindex(places).fillna(0).min())
                if (one["difference_high"] or 0) - (other["difference_low"] or 0) > one["tolerance"] * spread:
                    smaller, larger = sorted(places, key=lambda group: sizes[group])
                    pairs.add((smaller, larger))
    return sorted(pairs)


def _other_pairs(scope: Scope, grouping: Grouping, raw: Sequence[Gap | WidestGap]) -> list[tuple[int, int]]:
    """Those in breach. Where a person has justified the controls, any that is not within could be cleared by them."""
    metrics, verdicts = {*scope.primary}, {"breach"}
    if scope.method.obeys_laws:
        metrics |= PARITY
        verdicts |= {"inconclusive"} if scope.settings.has_justified_controls else set()
    pairs = _places(grouping, [gap for gap in raw if gap["metric"] in metrics and gap["verdict"] in verdicts])
    if scope.method.obeys_laws:
        pairs = list({frozenset(pair): pair for pair in pairs}.values())
    return [pair for pair in pairs if grouping.reference not in pair]


def _places(grouping: Grouping, gaps: Sequence[Gap | WidestGap]) -> list[tuple[int, int]]:
    names = {(str(gap["group"]), str(gap["reference"])) for gap in gaps if gap["attribute"] == grouping.attribute}
    return sorted((grouping.names.index(group), grouping.names.index(reference)) for group, reference in names)


def _segment_gaps(part: Scope) -> Iterator[Gap]:
    """A group with no case here has no gap. One whose reference has none is undefined, which is a doubt.

    A ratio that is not primary is a screen, and is listed only where it is a breach.
    """
    for rates, metric in product(part.rates, part.metrics):
        sizes, is_screen = rates.grouping.count(), metric.is_ratio and metric.name not in part.primary
        for _, group, gap in gaps_of(part, rates, metric):
            if sizes[group] and (gap["verdict"] == "breach" or not is_screen):
                yield gap


def _weighted_means(scope: Scope) -> Iterator[Sensitivity]:
    metrics = adjusted_rates(scope)
    for grouping in (one for one in scope.groupings if one.probabilities is not None):
        means = scope.sample.measuring(*metrics).weighted_means(scope.columns, grouping)
        for (number, decider), group in product(enumerate(scope.deciders), grouping.others):
            for metric, own in zip(metrics, means[:, number], strict=True):
                difference = own[group] - own[grouping.reference]
                yield {"decider": decider, **on_metric(grouping, group, metric), "difference": difference}
