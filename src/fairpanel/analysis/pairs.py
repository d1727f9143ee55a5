"""Gaps against a group that is not the reference. Two groups can be near the reference, and far from each other."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from fairpanel.analysis.gaps import gaps_of
from fairpanel.analysis.scope import Scope
from fairpanel.fairness.gaps import absolute_gaps
from fairpanel.fairness.metrics import FAVOURABLE_RATE, IMPACT_RATIO, Metric
from fairpanel.fairness.rates import Rates
from fairpanel.results.records import PairGap
from fairpanel.settings.audit import Attribute

MOST_PAIRS = 20
"""For one decider, attribute and metric."""


def list_pairs(scope: Scope) -> Iterator[PairGap]:
    """Those that are not shown to be within the limit, on the primary metrics and the favourable rate."""
    wanted = {*scope.primary, FAVOURABLE_RATE.name}
    metrics = [metric for metric in scope.metrics if metric.name in wanted and not metric.is_ratio]
    for rates in (rates for rates in scope.rates if len(rates.grouping.names) > 2):
        for metric in metrics:
            yield from _open_pairs(scope, rates, metric)
    yield from _open_ratios(scope)


def _open_ratios(scope: Scope) -> Iterator[PairGap]:
    """The impact ratio to the highest group, beside that to a declared reference. Only the latter can be primary."""
    settings = scope.settings
    free = replace(scope, design=scope.design.with_settings(groups=dict.fromkeys(settings.groups, Attribute())))
    for rates in (rates for rates in scope.rates if settings.groups[rates.grouping.attribute].reference is not None):
        for _, _, gap in gaps_of(free, rates, IMPACT_RATIO):
            if gap["reference"] != rates.grouping.reference_name and gap["verdict"] in ("breach", "inconclusive"):
                p_breach = min((gap["p_breach"] or 0) * len(rates.grouping.others), 1.0)
                yield {**gap, "primary": False, "p_breach": p_breach, "unlisted": 0}


def _open_pairs(scope: Scope, rates: Rates, metric: Metric) -> Iterator[PairGap]:
    """The larger group of a pair is its reference."""
    grouping, sizes = rates.grouping, rates.grouping.count()
    by_size = np.array(sorted(grouping.others, key=lambda group: -sizes[group]))
    references, groups = (by_size[places] for places in np.triu_indices(len(by_size), 1))
    listed: dict[int, set[tuple[int, int]]] = {}
    unlisted = []
    for decider in range(len(scope.deciders)):
        parts = [rates.between(rate, decider, groups, references) for rate in metric.rates]
        found = absolute_gaps(metric, parts, scope.confidence)
        is_within = np.maximum(found.high, found.filled_high).round(12) <= scope.settings.tolerance_for(metric.name)
        places = np.flatnonzero(~is_within & ~np.isnan(found.value))
        clearest = places[np.lexsort((-found.value[places], -np.nan_to_num(found.low[places])))]
        unlisted.append(len(clearest[MOST_PAIRS:]))
        for place in clearest[:MOST_PAIRS]:
            listed.setdefault(int(references[place]), set()).add((decider, int(groups[place])))
    for reference, wanted in sorted(listed.items()):
        turned = replace(rates, grouping=replace(grouping, reference=reference))
        for decider, _, gap in gaps_of(scope, turned, metric, wanted):
            p_breach = np.minimum((gap["p_breach"] or 0) * len(groups), 1.0)
            yield {**gap, "p_breach": float(p_breach), "unlisted": unlisted[decider]}
