"""The screen on pairs of attributes. A penalty on older women can be small among all women, and among all the old."""

from collections.abc import Iterator
from itertools import combinations, product

import numpy as np

from fairpanel.analysis.factors import Factors
from fairpanel.analysis.gaps import gaps_of
from fairpanel.analysis.review.fits import fit_gaps
from fairpanel.analysis.scope import Scope, Subscope
from fairpanel.datasets.breadth import MAX_BREADTH
from fairpanel.datasets.groups import MAX_GROUPS
from fairpanel.fairness.metrics import FAVOURABLE_RATE, IMPACT_RATIO
from fairpanel.fairness.outcomes import Grouping
from fairpanel.fairness.rates import SMALL
from fairpanel.results.fields import select
from fairpanel.results.records import ControlledGap, Gap
from fairpanel.settings.audit import Attribute, columns_of


def cross_attributes(scope: Scope) -> tuple[list[Gap], list[ControlledGap]]:
    """Each cell against that of the two references. Only a breach that a person's reasons could excuse is adjusted."""
    if not (groupings := tuple(_groupings(scope))):
        return [], []
    cells = {one.attribute: Attribute(reference=one.reference_name) for one in groupings}
    design = scope.design.with_settings(groups=cells)
    drawn, factors = (scope.weights, scope.clusters, scope.strata), Factors(scope.factors.controls)
    part = Subscope(design, scope.outcomes, groupings, scope.method, scope.wanted, *drawn, factors, whole=scope)
    wanted = {*scope.primary, FAVOURABLE_RATE.name, IMPACT_RATIO.name}
    metrics = [metric for metric in part.metrics if metric.name in wanted]
    gaps = [gap for rates, metric in product(part.rates, metrics) for _, _, gap in gaps_of(part, rates, metric)]
    breaches = select(gaps, verdict="breach") if scope.settings.has_justified_controls else []
    return gaps, fit_gaps(part, breaches)


def _groupings(scope: Scope) -> Iterator[Grouping]:
    """As many as the limit on breadth allows, the smallest first. A cell too small to judge counts as no group."""
    audited = [set(columns_of(one.attribute)) for one in scope.groupings]
    known = [(one, own) for one, own in zip(scope.groupings, audited, strict=True) if one.probabilities is None]
    found = [
        _cells(first, second)
        for (first, own), (second, other) in combinations(sorted(known, key=lambda entry: entry[0].attribute), 2)
        if not own & other and own | other not in audited
    ]
    room = MAX_BREADTH // len(scope.deciders)
    for grouping in sorted(filter(None, found), key=lambda one: len(one.names)):
        if len(grouping.names) <= min(room, MAX_GROUPS):
            room -= len(grouping.names)
            yield grouping


def _cells(first: Grouping, second: Grouping) -> Grouping | None:
    """If the cell of the two references is small, the largest is the reference."""
    shape = len(first.names) + 1, len(second.names) + 1
    cells = np.ravel_multi_index((first.codes, second.codes), shape)
    sizes = np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape)
    sizes[-1], sizes[:, -1] = 0, 0
    if len(kept := np.flatnonzero(sizes >= SMALL)) < 2:
        return None
    codes = np.full(sizes.size, len(kept))
    codes[kept] = np.arange(len(kept))
    usual = np.ravel_multi_index((first.reference, second.reference), shape)
    names = (
        f"{first.names[one]} & {second.names[other]}" for one, other in zip(*np.unravel_index(kept, shape), strict=True)
    )
    reference = codes[usual if usual in kept else sizes.argmax()]
    return Grouping(f"{first.attribute}*{second.attribute}", tuple(names), codes[cells], int(reference))
