"""The choice and the checks of methods 1 and 2, by which their packs are verified. They had no check on approvals."""

from collections.abc import Callable, Sequence

import numpy as np

from fairpanel.analysis.alternatives.scores import moved_gaps, score
from fairpanel.analysis.fixes.choice import Rival, simplest_of_best
from fairpanel.analysis.fixes.trial import LEAST_AGREEMENT, Trial
from fairpanel.fairness.intervals import fold
from fairpanel.fairness.outcomes import UNKNOWN
from fairpanel.fairness.rates import NetShare
from fairpanel.results.records import Confirmation, Obstacle

_SYSTEM, _CANDIDATE = 0, 1


def choose_as_before(rivals: Sequence[Rival], trial_of: Callable[[str], Trial], margin: float) -> str | None:
    return simplest_of_best(rivals, lambda name: _costs_nothing(trial_of(name), margin), band=margin)


def check_as_before(record: Confirmation, trial: Trial) -> Confirmation:
    scope, own = trial.scope, trial.own()
    sample, margin = scope.sample, scope.margin
    scores = score(scope, own, np.flatnonzero(np.maximum(*own) < UNKNOWN))
    gap, widths = scores.gaps.index(trial.target.place), fold(scores.signed)
    widened = np.array([change.low > 0 for change in trial.changes.values()])
    reach, decided = np.where(widened[:, None], widths.high, widths.value), own.decided.gain(sample)
    failed: dict[Obstacle, bool] = {
        "too_few_cases": bool(np.isnan(trial.p)),
        "other_gap": bool(moved_gaps(scores, reach, _SYSTEM, gap, margin)[:, _CANDIDATE].any()),
        "accuracy": bool(scope.labelled)
        and not _is_kept(own.right(sample.labels).gain(sample), sample.confidence, margin),
        "agreement": not scope.labelled and own.agreement(sample) < LEAST_AGREEMENT,
        "decided": bool(decided.only_second) and not _is_kept(decided, sample.confidence, margin),
    }
    return {
        **record,
        "system_gap": widths.value[gap, _SYSTEM],
        "candidate_gap": widths.value[gap, _CANDIDATE],
        "failed": [name for name, fails in failed.items() if fails],
    }


def _costs_nothing(trial: Trial, margin: float) -> bool:
    """It loses no more than one standard error, and half the margin, of accuracy and of cases decided."""
    sample, own = trial.scope.sample, trial.own()
    accuracy, decided = own.right(sample.labels).gain(sample), own.decided.gain(sample)
    if not accuracy.pairs and own.agreement(sample) < LEAST_AGREEMENT:
        return False
    return all(_is_slight_loss(change, margin) for change in (accuracy, decided) if change.pairs)


def _is_slight_loss(change: NetShare, margin: float) -> bool:
    if change.estimate is not None:
        return -float(change.estimate.value) <= min(float(np.sqrt(change.estimate.variance)), margin / 2)
    won, lost = change.only_first, change.only_second
    return bool(lost - won <= min(np.sqrt(lost + won), margin / 2 * change.pairs))


def _is_kept(gain: NetShare, confidence: float, margin: float) -> bool:
    """No loss was shown, and one as large as the margin is ruled out."""
    _, low, high = gain.bounds(confidence)
    return bool(high >= 0 and low > -margin)
