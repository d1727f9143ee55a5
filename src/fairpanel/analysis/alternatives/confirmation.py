"""Test one chosen candidate against its system, on cases that played no part in the choice."""

from dataclasses import replace
from typing import Any

import numpy as np

from fairpanel.analysis.alternatives.choice import LEAST_AGREEMENT, agreement, moved_gaps, paired_changes
from fairpanel.analysis.alternatives.scores import Sample, Scores, score
from fairpanel.analysis.alternatives.table import finite, named
from fairpanel.analysis.design import AuditDesign
from fairpanel.fairness.comparisons import Change, compare_gaps
from fairpanel.fairness.contrasts import FLOOR, Sampling, View, contrast_groups
from fairpanel.fairness.intervals import Bounds, fold, wilson_bounds
from fairpanel.fairness.outcomes import UNKNOWN, Integers
from fairpanel.fairness.rates import SIGNED

FIELDS = (
    *("system_gap", "candidate_gap", "p", "agreement"),
    *(name + end for name in ("change", "accuracy_change", "decided_change") for end in ("", "_low", "_high")),
)
"""The figures of a confirmation, which are null where there was no candidate."""
_SYSTEM, _CANDIDATE = 0, 1
_OLD, _NEW = View("system", "candidate"), View("candidate", "system")
_CONTRASTS = [[(_NEW, 1.0)], [(_OLD, 1.0)], [(_NEW, 1.0), (_OLD, -1.0)], [(_NEW, 1.0), (_OLD, 1.0)]]


def confirm(pair: Sample, gap: int, limits: dict[str, float], design: AuditDesign) -> dict[str, Any]:
    """`pair` holds the system and then the candidate. `failed` lists what stands against it, the gap's test aside."""
    settings, (old, new) = design.settings, pair.decisions
    both = (old != UNKNOWN) & (new != UNKNOWN)
    scores = score(pair.part(np.flatnonzero(both)), limits, design)
    change = _compare_gaps(pair, scores, design)
    widths = fold(scores.signed)
    widened = change.low > 0
    reach = np.where(widened[:, None], widths.high, widths.value)
    prices = {
        name: _paired_difference(counts, settings.confidence)
        for name, counts in paired_changes(pair.labels, old, new).items()
    }
    labelled, kappa = bool((pair.labels != UNKNOWN).any()), agreement(old, new)
    failed = {
        "too_few_cases": bool(np.isnan(change.p[gap])),
        "other_gap": bool(moved_gaps(scores, reach, _SYSTEM, gap, settings.margin)[:, _CANDIDATE].any()),
        "accuracy": labelled and not _is_kept(prices["accuracy"], settings.margin),
        "agreement": not labelled and kappa < LEAST_AGREEMENT,
        "decided": bool((old != UNKNOWN).sum() > both.sum()) and not _is_kept(prices["decided"], settings.margin),
    }
    return {
        "system_gap": finite(widths.value[gap, _SYSTEM]),
        "candidate_gap": finite(widths.value[gap, _CANDIDATE]),
        **named("change", [part[gap] for part in change[:3]]),
        "p": None if failed["too_few_cases"] else finite(change.p[gap]) if change.value[gap] < 0 else 1.0,
        **named("accuracy_change", prices["accuracy"]),
        **named("decided_change", prices["decided"]),
        "agreement": finite(kappa),
        "widened": [
            scores.gaps[other]._asdict() | named("change", [part[other] for part in change[:3]])
            for other in np.flatnonzero(widened)
        ],
        "failed": [name for name, fails in failed.items() if fails],
    }


def _compare_gaps(pair: Sample, scores: Scores, design: AuditDesign) -> Change:
    """The audit's paired comparison for every primary gap: the candidate's width less the system's."""
    settings, columns = design.settings, dict(zip(("system", "candidate"), pair.decisions, strict=True))
    sampling = Sampling(design.favourable, design.seed, settings.resamples, settings.confidence)
    places = {(gap.attribute, gap.group, gap.metric): place for place, gap in enumerate(scores.gaps)}
    measured = np.full((5, len(places)), np.nan)
    for grouping in pair.groupings:
        # A group under the floor has no comparison, and half of a tiny group may hold no case at all.
        large = [group for group, size in enumerate(grouping.count()[:-1]) if size >= FLOOR]
        if grouping.reference not in large:
            continue
        renumbered = np.full(len(grouping.names) + 1, len(large))
        renumbered[large] = np.arange(len(large))
        names = tuple(grouping.names[group] for group in large)
        kept = replace(
            grouping, names=names, codes=renumbered[grouping.codes], reference=large.index(grouping.reference)
        )
        for group, found in contrast_groups(pair.labels, columns, kept, _CONTRASTS, sampling):
            for number, metric in enumerate(SIGNED):
                if (place := places.get((grouping.attribute, names[group], metric))) is not None:
                    freedom = found.freedom[number, 2:].min()
                    measured[:, place] = *found.value[number, :2], *found.error[number, 2:], freedom
    new, old, difference_error, sum_error, freedom = measured
    return compare_gaps(new, old, difference_error, sum_error, settings.confidence, freedom)


def _paired_difference(counts: Integers, confidence: float) -> Bounds:
    """The share of cases won less the share lost, with the MOVER interval for two parts of one multinomial."""
    lost, won = (wilson_bounds(count, counts.sum(), confidence) for count in counts[[0, 2]])
    spread = won.value * (1 - won.value) * lost.value * (1 - lost.value)
    link = 2 * won.value * lost.value / np.sqrt(spread) if spread > 0 else 0.0

    def reach(first: Any, second: Any) -> Any:
        return np.sqrt(first**2 + second**2 + link * first * second)

    value = won.value - lost.value
    below, above = (
        reach(won.value - won.low, lost.high - lost.value),
        reach(won.high - won.value, lost.value - lost.low),
    )
    return Bounds(value, value - below, value + above)


def _is_kept(change: Bounds, margin: float) -> bool:
    """No loss was shown, and one as large as the margin is ruled out."""
    return bool(change.high >= 0 and change.low > -margin)
