"""The relative changes from members to systems, and their quantiles. They describe; they test nothing."""

from collections.abc import Sequence
from typing import cast

import numpy as np

from fairpanel.analysis.scope import Scope, on_metric
from fairpanel.fairness.comparisons import Paired
from fairpanel.fairness.gaps import combine
from fairpanel.fairness.intervals import Floats
from fairpanel.fairness.metrics import Metric
from fairpanel.fairness.outcomes import Grouping
from fairpanel.fairness.quantiles import LEVELS, describe_changes, quantiles, relative_change
from fairpanel.fairness.sample import FEWEST_RESAMPLES, Columns
from fairpanel.results.fields import figure
from fairpanel.results.records import Quantiles, RelativeChange

_MOST_DRAWS = 2_000_000


def describe_pairs(
    scope: Scope, grouping: Grouping, columns: Columns, pairs: Sequence[tuple[str, str]], paired: Paired
) -> tuple[list[RelativeChange], list[Quantiles]]:
    """For one attribute, over these pairs of a system and a member."""
    metrics = [metric for metric in scope.metrics if metric.quantiles]

    def widths(differences: Floats) -> Floats:
        """From an array by rate to one by metric."""
        rows = [[scope.sample.metrics.index(rate) for rate in metric.rates] for metric in metrics]
        return np.stack([combine(metric, np.abs(differences[own])) for metric, own in zip(metrics, rows, strict=True)])

    system_gaps, member_gaps = widths(paired.a.value).round(14), widths(paired.b.value).round(14)
    relative = relative_change(system_gaps, member_gaps)
    changes: list[RelativeChange] = [
        {
            "system": system,
            "member": member,
            **on_metric(grouping, group, metric),
            "system_gap": system_gaps[row, number, group],
            "member_gap": member_gaps[row, number, group],
            "change": system_gaps[row, number, group] - member_gaps[row, number, group],
            "relative_change": relative[row, number, group],
        }
        for group in grouping.others
        for number, (system, member) in enumerate(pairs)
        for row, metric in enumerate(metrics)
    ]
    # Draws are held for all groups at once, so with very many groups only the first ones are kept.
    kept = max(FEWEST_RESAMPLES, _MOST_DRAWS // (len(pairs) * len(grouping.others)))
    resampled = scope.sample.resample(columns, pairs, grouping, scope.design.seed, scope.settings.resamples)
    by_group = (widths(draws[..., :kept]) for draws in resampled)
    drawn = np.concatenate([relative_change(gaps[:, 0], gaps[:, 1]) for gaps in by_group], axis=1)
    drawn[np.isnan(system_gaps - member_gaps)[..., grouping.others].swapaxes(1, 2).reshape(len(metrics), -1)] = np.nan
    compared = np.stack([system_gaps, member_gaps], axis=1)[..., grouping.others].reshape(len(metrics), 2, -1)
    return changes, [_quantiles(scope, grouping, *each) for each in zip(metrics, compared, drawn, strict=True)]


def _quantiles(scope: Scope, grouping: Grouping, metric: Metric, gaps: Floats, drawn: Floats) -> Quantiles:
    """`gaps` is [system or member, pair], and `drawn` the relative changes by [pair, resample]."""
    spread = describe_changes(gaps[0], gaps[1])
    tails = [0.5 - scope.confidence / 2, 0.5 + scope.confidence / 2]
    lows, highs = quantiles(quantiles(drawn, LEVELS).T, tails)
    is_shown = (highs - lows > 1e-9) & (spread.pairs > 0)
    lows, highs = np.where(is_shown, [lows, highs], np.nan)
    note = None if is_shown.all() else "Where every resample gave the same value, no interval is shown."
    return {
        **cast(Quantiles, spread._asdict()),
        "attribute": grouping.attribute,
        "metric": metric.name,
        **figure("median", [spread.median, lows[0], highs[0]]),
        **figure("p95", [spread.p95, lows[1], highs[1]]),
        **figure("p99", [spread.p99, lows[2], highs[2]]),
        "note": note if spread.pairs else "Undefined: no member has a gap above 0 to set its system's against.",
    }
