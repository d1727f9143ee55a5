"""Split the cases in two, and pick a candidate for a system from the first half alone."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from pandas.util import hash_array

from fairpanel.analysis.alternatives.candidates import Candidate
from fairpanel.analysis.alternatives.scores import Contest, Scores
from fairpanel.fairness.comparisons import FLOOR
from fairpanel.fairness.intervals import Floats, critical_value
from fairpanel.fairness.outcomes import FAVOURABLE, UNKNOWN, Codes, Integers

LEAST_AGREEMENT = 0.5
"""With no labels, Cohen's kappa with the system stands in for accuracy: a coin has no gap either."""
_STREAM = 6
_MIX = np.uint64(0x9E3779B97F4A7C15)


class Choice(NamedTuple):
    gap: int | None
    """The system's gap that is most clearly over its tolerance. None if every gap has too few cases."""
    candidate: int | None


def shuffle(contest: Contest, contents: Sequence[np.ndarray], seed: int) -> Integers:
    """The cases in a seeded random order, which depends on what they hold and never on their order or ids.

    Cases that hold the same may trade places, which changes no result.
    """
    key = np.zeros(len(contest.sample.labels), dtype=np.uint64)
    columns: list[np.ndarray] = [contest.sample.labels, *(grouping.codes for grouping in contest.groupings), *contents]
    for column in columns:
        key *= _MIX
        codes = hash_array(np.nan_to_num(column, nan=-1)) if column.dtype == float else column
        np.add(key, codes, out=key, dtype=np.uint64, casting="unsafe")
    return np.random.default_rng([seed % 2**64, _STREAM]).permutation(np.argsort(key))


def split(contest: Contest, shuffled: Integers) -> tuple[Integers, Integers]:
    """The cases to choose on and those to confirm on. Each gets half of every group's cases with each label."""
    strata: list[np.ndarray] = [
        contest.sample.labels,
        *(grouping.codes.astype(np.int16) for grouping in contest.groupings),
    ]
    ordered = shuffled[np.lexsort([column[shuffled] for column in strata])]
    return np.sort(ordered[1::2]), np.sort(ordered[::2])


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


def paired_changes(labels: Codes, system: Codes, other: Codes) -> dict[str, Integers]:
    """For accuracy and for deciding at all: how many cases the other one loses, leaves as they are, and wins."""
    judged = (labels != UNKNOWN) & (system != UNKNOWN) & (other != UNKNOWN)
    pairs = {
        "accuracy": ((system == labels)[judged], (other == labels)[judged]),
        "decided": (system != UNKNOWN, other != UNKNOWN),
    }
    counts = {name: ((old > new).sum(), (old == new).sum(), (old < new).sum()) for name, (old, new) in pairs.items()}
    return {name: np.array(count) for name, count in counts.items()}


def agreement(system: Codes, other: Codes) -> float:
    """Cohen's kappa on the cases that both decided, and 0 where chance explains everything."""
    both = (system != UNKNOWN) & (other != UNKNOWN)
    first, second = system[both] == FAVOURABLE, other[both] == FAVOURABLE
    by_chance = int(first.sum()) * int((~second).sum()) + int((~first).sum()) * int(second.sum())
    return 1 - int((first != second).sum()) * int(both.sum()) / by_chance if by_chance else 0.0


def _costs_nothing(contest: Contest, system: int, other: int, margin: float) -> bool:
    """It loses no more than one standard error, and half the margin, of accuracy and of cases decided."""
    old, new = contest.decisions[system], contest.decisions[other]
    changes = paired_changes(contest.sample.labels, old, new)
    if not changes["accuracy"].any() and agreement(old, new) < LEAST_AGREEMENT:
        return False
    return all(
        lost - won <= min(np.sqrt(lost + won), margin / 2 * (lost + same + won)) for lost, same, won in changes.values()
    )
