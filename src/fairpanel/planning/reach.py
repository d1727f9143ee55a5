"""The smallest gap and change that a sample can show, for each group and primary metric."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd

from fairpanel.analysis.scope import Scope, on_metric
from fairpanel.datasets.sampling import SamplingPlan
from fairpanel.fairness import power
from fairpanel.fairness.metrics import METRICS, rates_behind
from fairpanel.results.design import AuditDesign
from fairpanel.results.records import OnMetric
from fairpanel.settings.audit import AuditSettings


class Reach(OnMetric):
    denominator: int
    reference_denominator: int
    """In independent cases of equal weight."""
    detectable_gap: float | None
    detectable_change: float | None
    gap: float
    cases_for_gap: int | None
    change: float
    cases_for_change: int | None


def always_right(
    cases: pd.DataFrame, settings: AuditSettings, favourable: bool, plan: SamplingPlan | None = None
) -> Scope:
    """The audit of a decider that is always right, whose denominators are known before any call."""
    decisions = cases[["case_id"]].assign(decider="right", decision=cases["label"].fillna(True), non_decision=None)
    settings = settings.model_copy(update={"amounts": {}})  # No decider has given one yet.
    scope = Scope.from_tables(cases, decisions, AuditDesign(settings=settings, favourable=favourable, plan=plan))
    return replace(scope, method=replace(scope.method, sees_selective_labels=False))


def find_reach(scope: Scope, systems: int, gap: float | None, change: float | None) -> Iterator[Reach]:
    """With the cases needed for `gap` and `change`, which default to the tolerance and the margin."""
    change, confidence = change or scope.margin, scope.confidence
    metrics = [METRICS[name] for name in rates_behind(scope.primary)]
    tests = max(systems, 1) * len(metrics) * sum(len(grouping.others) for grouping in scope.groupings)
    for rates, metric in product(scope.rates, metrics):
        sizes = np.round(rates.of(metric).worth[0]).astype(int).tolist()
        to_show = gap or scope.settings.tolerance_for(metric.name)
        for group in rates.grouping.others:
            pair = sizes[group], sizes[rates.grouping.reference]
            shares, is_possible = (pair[0] / scope.cases, pair[1] / scope.cases), min(pair) > 0
            yield {
                **on_metric(rates.grouping, group, metric),
                "denominator": pair[0],
                "reference_denominator": pair[1],
                "detectable_gap": power.detectable_gap(*pair, confidence=confidence),
                "detectable_change": power.detectable_change(*pair, tests=tests, confidence=confidence),
                "gap": to_show,
                "cases_for_gap": power.cases_for_gap(to_show, *shares, confidence=confidence) if is_possible else None,
                "change": change,
                "cases_for_change": (
                    power.cases_for_change(change, *shares, tests=tests, confidence=confidence) if is_possible else None
                ),
            }
