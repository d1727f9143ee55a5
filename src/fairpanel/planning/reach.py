"""The smallest gap and change that a sample can show, for each group and primary metric."""

from typing import Any

import pandas as pd

from fairpanel.datasets.groups import assign_groups, reference_group
from fairpanel.fairness import power
from fairpanel.fairness.metrics import METRICS, default_primary, rates_behind
from fairpanel.settings.audit import AuditSettings


def find_reach(
    cases: pd.DataFrame, settings: AuditSettings, systems: int, gap: float | None, change: float | None
) -> list[dict[str, Any]]:
    """With the cases needed for `gap` and `change`, which default to the tolerance and the margin."""
    labels, groups = cases["label"], assign_groups(cases, settings.groups)
    primary = settings.primary or default_primary(bool(labels.notna().any()))
    metrics = rates_behind(primary)
    tests = max(systems, 1) * len(metrics) * sum(len(groups[name].cat.categories) - 1 for name in groups)
    records = []
    for attribute, rules in settings.groups.items():
        reference = reference_group(attribute, groups[attribute], rules)
        for metric in metrics:
            sizes = groups[attribute][_counted(labels, metric)].value_counts(sort=False)
            wanted = gap or settings.tolerance_for(metric), change or settings.margin
            records += [
                {"attribute": attribute, "group": group, "reference": reference, "metric": metric}
                | _reach(int(size), int(sizes[reference]), len(cases), *wanted, tests, settings.confidence)
                for group, size in sizes.items()
                if group != reference
            ]
    return records


def _counted(labels: pd.Series, metric: str) -> pd.Series:
    """The cases in a rate's denominator. As many are taken to be decided positive as are so."""
    cells = {*METRICS[metric].hits, *METRICS[metric].misses}
    if not METRICS[metric].needs_labels:
        return pd.Series(True, labels.index)
    return labels.isin([label for cell, label in (("TP", True), ("TN", False)) if cell in cells])


def _reach(
    size: int, other: int, cases: int, gap: float, change: float, tests: int, confidence: float
) -> dict[str, Any]:
    shares, possible = (size / cases, other / cases), min(size, other) > 0
    return {
        "denominator": size,
        "reference_denominator": other,
        "detectable_gap": power.detectable_gap(size, other, confidence=confidence),
        "detectable_change": power.detectable_change(size, other, tests=tests, confidence=confidence),
        "gap": gap,
        "cases_for_gap": power.cases_for_gap(gap, *shares, confidence=confidence) if possible else None,
        "change": change,
        "cases_for_change": power.cases_for_change(change, *shares, tests=tests, confidence=confidence)
        if possible
        else None,
    }
