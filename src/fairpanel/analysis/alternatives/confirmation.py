"""Test one chosen candidate against its system, on cases that played no part in the choice."""

import numpy as np

from fairpanel.analysis.alternatives.choice import LEAST_AGREEMENT, agreement, moved_gaps, prices
from fairpanel.analysis.alternatives.scores import Contest, Limits, score
from fairpanel.analysis.alternatives.table import about_gap
from fairpanel.fairness.comparisons import Change
from fairpanel.fairness.intervals import Bounds, fold
from fairpanel.fairness.outcomes import UNKNOWN
from fairpanel.results.records import Confirmation, Obstacle, OnMetric

_SYSTEM, _CANDIDATE = 0, 1


def unconfirmed(system: str, gap: OnMetric | None) -> Confirmation:
    """The record of a system for which there is no candidate."""
    return {
        "system": system,
        **about_gap(gap),
        "candidate": None,
        "dropped": [],
        "system_gap": None,
        "candidate_gap": None,
        "change": None,
        "change_low": None,
        "change_high": None,
        "p": None,
        "accuracy_change": None,
        "accuracy_change_low": None,
        "accuracy_change_high": None,
        "decided_change": None,
        "decided_change_low": None,
        "decided_change_high": None,
        "agreement": None,
        "widened": [],
        "failed": ["too_few_cases" if gap is None else "no_candidate"],
        "p_adjusted": None,
        "finding": "not_shown",
    }


def confirm(record: Confirmation, pair: Contest, gap: int, limits: Limits, margin: float) -> Confirmation:
    """`pair` holds the system and then the candidate. `failed` lists what stands against it, the gap's test aside."""
    sample, (old, new) = pair.sample, pair.decisions
    both = (old != UNKNOWN) & (new != UNKNOWN)
    scores = score(pair.part(np.flatnonzero(both)), limits)
    change = _compare_gaps(pair, limits)
    widths = fold(scores.signed)
    widened = change.low > 0
    reach = np.where(widened[:, None], widths.high, widths.value)
    accuracy, decided = (price.bounds(sample.confidence) for price in prices(sample, old, new))
    labelled, kappa = bool((sample.labels != UNKNOWN).any()), agreement(sample, old, new)
    failed: dict[Obstacle, bool] = {
        "too_few_cases": bool(np.isnan(change.p[gap])),
        "other_gap": bool(moved_gaps(scores, reach, _SYSTEM, gap, margin)[:, _CANDIDATE].any()),
        "accuracy": labelled and not _is_kept(accuracy, margin),
        "agreement": not labelled and kappa < LEAST_AGREEMENT,
        "decided": bool((old != UNKNOWN).sum() > both.sum()) and not _is_kept(decided, margin),
    }
    return {
        **record,
        "system_gap": widths.value[gap, _SYSTEM],
        "candidate_gap": widths.value[gap, _CANDIDATE],
        "change": change.value[gap],
        "change_low": change.low[gap],
        "change_high": change.high[gap],
        "p": None if failed["too_few_cases"] else change.p[gap] if change.value[gap] < 0 else 1.0,
        "accuracy_change": float(accuracy.value),
        "accuracy_change_low": float(accuracy.low),
        "accuracy_change_high": float(accuracy.high),
        "decided_change": float(decided.value),
        "decided_change_low": float(decided.low),
        "decided_change_high": float(decided.high),
        "agreement": kappa,
        "widened": [
            {**scores.gaps[n], "change": change.value[n], "change_low": change.low[n], "change_high": change.high[n]}
            for n in np.flatnonzero(widened).tolist()
        ],
        "failed": [name for name, fails in failed.items() if fails],
    }


def _compare_gaps(pair: Contest, limits: Limits) -> Change:
    """The audit's paired comparison for every primary gap, in the order of `Scores`: the candidate less the system."""
    sample, columns = pair.sample.measuring(*limits), dict(zip(("system", "candidate"), pair.decisions, strict=True))
    parts = []
    for grouping in pair.groupings:
        change = sample.compare(columns, [("candidate", "system")], grouping).change(sample.confidence)
        parts += [np.stack(change)[:, :, 0, group] for group in grouping.others]
    return Change._make(np.concatenate(parts, axis=1))


def _is_kept(change: Bounds, margin: float) -> bool:
    """No loss was shown, and one as large as the margin is ruled out."""
    return bool(change.high >= 0 and change.low > -margin)
