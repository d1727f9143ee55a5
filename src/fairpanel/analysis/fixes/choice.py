"""Pick one candidate, from one half of the cases alone."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from fairpanel.analysis.fixes.checks import Trial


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
    """One that holds with half of the margin to spare is likelier to be confirmed, so those go first."""

    def holding(slack: float) -> str | None:
        return simplest_of_best(rivals, lambda name: next(trial_of(name).doubts(slack), None) is None)

    return holding(margin / 2) or holding(margin)


def simplest_of_best(rivals: Sequence[Rival], holds: Callable[[str], bool], band: float | None = None) -> str | None:
    """Among those that hold, the simplest within a standard error of the best, so that luck buys no complexity.

    The error is the larger of the two rivals' own or, with a `band`, of the best one's and that.
    """
    ranked = sorted(rivals, key=lambda rival: rival.left)
    if (best := next((rival for rival in ranked if holds(rival.name)), None)) is None:
        return None
    near = (one for one in ranked[ranked.index(best) :] if one.left <= best.left + max(best.error, band or one.error))
    return next(one.name for one in sorted(near, key=lambda one: one.size) if one is best or holds(one.name))
