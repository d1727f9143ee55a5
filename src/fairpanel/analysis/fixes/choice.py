"""Pick one candidate, from one half of the cases alone."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from fairpanel.analysis.fixes.checks import doubts
from fairpanel.analysis.fixes.trial import Trial


class Rival(NamedTuple):
    name: str
    left: float
    """The size of the gap or lean that it leaves."""
    error: float
    size: float
    """The smaller, the simpler."""


def choose_among(trials: Mapping[str, Trial], margin: float) -> str | None:
    """The trials are by candidate, the simplest first."""
    left = {name: trial.left for name, trial in trials.items()}
    rivals = [Rival(name, float(one.value), float(one.error), place) for place, (name, one) in enumerate(left.items())]
    return choose([rival for rival in rivals if not math.isnan(rival.error)], trials.__getitem__, margin)


def choose(rivals: Sequence[Rival], trial_of: Callable[[str], Trial], margin: float) -> str | None:
    """Those that clearly hold are likelier to be confirmed, so the others are tried only if there is none."""

    def holds(name: str) -> bool:
        return not any(doubts(trial_of(name), margin))

    def holds_clearly(name: str) -> bool:
        trial = trial_of(name)
        return not any(doubts(trial, margin / 2)) and trial.scope.is_significant(trial.p)

    return simplest_of_best(rivals, holds_clearly) or simplest_of_best(rivals, holds)


def simplest_of_best(rivals: Sequence[Rival], holds: Callable[[str], bool], band: float | None = None) -> str | None:
    """Among those that hold, the simplest within a standard error of the best, so that luck buys no complexity.

    The error is the larger of the two rivals' own or, with a `band`, of the best one's and that.
    """
    ranked = sorted(rivals, key=lambda rival: rival.left)
    if (best := next((rival for rival in ranked if holds(rival.name)), None)) is None:
        return None
    near = (one for one in ranked[ranked.index(best) :] if one.left <= best.left + max(best.error, band or one.error))
    return next(one.name for one in sorted(near, key=lambda one: one.size) if one is best or holds(one.name))
