"""Pick a candidate for a system, from one half of the cases alone."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fairpanel.analysis.alternatives.candidates import Candidate
from fairpanel.analysis.alternatives.scores import Contest, Scores
from fairpanel.fairness.estimator import FLOOR
from fairpanel.fairness.intervals import Floats, critical_value
from fairpanel.fairness.outcomes import CODES, UNKNOWN, Codes
from fairpanel.fairness.rates import NetShare
from fairpanel.fairness.sample import Sample

LEAST_AGREEMENT = 0.5
"""With no labels, Cohen's kappa with the system stands in for accuracy: a coin has no gap either."""


class Choice(NamedTuple):
    gap: int | None
    """The system's gap that is most clearly over its tolerance. None if every gap has too few cases."""
    candidate: int | None


def choose(system: int, candidates: Sequence[Candidate], contest: Contest, scores: Scores, margin: float) -> Choice:
    """Among those that narrow the system's gap at no visible price, the simplest of the best.

    The best are within a standard error, or the margin, of the narrowest, so that luck buys no extra members.
    """
    usable = scores.trials[:, system] >= FLOOR
    if not usable.any():
        return Choice(None, None)
    value, low, high = scores.signed
    clear = np.maximum(low[:, system], -high[:, system]) / scores.tolerance
    gap = int(np.where(usable, clear, -np.inf).argmax())
    widths, error = np.abs(value[gap]), (high[gap] - low[gap]) / (2 * critical_value(contest.sample.confidence))
    possible = (
        (widths < widths[system])
        & (scores.trials[gap] >= FLOOR)
        & ~scores.trivial
        & ~moved_gaps(scores, np.abs(value), system, gap, margin).any(axis=0)
        & ~(scores.accuracy.value < scores.accuracy.value[system] - margin)
    )
    best: list[int] = []
    for other in sorted(np.flatnonzero(possible).tolist(), key=lambda other: widths[other]):
        if best and widths[other] > widths[best[0]] + max(error[best[0]], margin):
            break
        if _costs_nothing(contest, system, other, margin):
            best.append(other)
    if not best:
        return Choice(gap, None)
    return Choice(gap, min(best, key=lambda other: len(set(candidates[other].members)) or np.inf))


def moved_gaps(scores: Scores, reach: Floats, system: int, gap: int, margin: float) -> np.ndarray:
    """[gap, decider]: where the gap was moved, not closed.

    That is another gap which is undefined, or grew by over the margin and may `reach` the size of the first.
    """
    widths = np.abs(scores.signed.value)
    as_large = reach / scores.tolerance[:, None] >= scores.gap_over_tolerance[gap, system]
    grew = (widths > widths[:, [system]] + margin) & as_large
    return np.asarray((scores.trials[:, [system]] >= FLOOR) & (grew | np.isnan(widths)))


def prices(sample: Sample, system: Codes, other: Codes) -> tuple[NetShare, NetShare]:
    """How much more often the other one is right, and how much more often it decides at all."""
    judged = (sample.labels != UNKNOWN) & (system != UNKNOWN) & (other != UNKNOWN)
    right = (np.where(judged, codes == sample.labels, np.int8(UNKNOWN)) for codes in (other, system))
    decided = ((codes != UNKNOWN).astype(np.int8) for codes in (other, system))
    return sample.net_share(*right), sample.net_share(*decided)


def agreement(sample: Sample, system: Codes, other: Codes) -> float:
    """Cohen's kappa on the cases that both decided, and 0 where chance explains everything."""
    table = np.bincount(system * np.int8(CODES) + other, sample.weights, CODES**2).reshape(CODES, CODES)
    both = table[:UNKNOWN, :UNKNOWN].astype(float)
    by_chance = both.sum(axis=1) @ both.sum(axis=0)[::-1]
    return float(1 - (both[0, 1] + both[1, 0]) * both.sum() / by_chance) if by_chance else 0.0


def _costs_nothing(contest: Contest, system: int, other: int, margin: float) -> bool:
    """It loses no more than one standard error, and half the margin, of accuracy and of cases decided."""
    old, new = contest.decisions[system], contest.decisions[other]
    accuracy, decided = prices(contest.sample, old, new)
    if not accuracy.pairs and agreement(contest.sample, old, new) < LEAST_AGREEMENT:
        return False
    return all(_is_slight_loss(change, margin) for change in (accuracy, decided) if change.pairs)


def _is_slight_loss(change: NetShare, margin: float) -> bool:
    if change.estimate is not None:
        return -float(change.estimate.value) <= min(float(np.sqrt(change.estimate.variance)), margin / 2)
    won, lost = change.only_first, change.only_second
    return bool(lost - won <= min(np.sqrt(lost + won), margin / 2 * change.pairs))
