"""What the fits of rates and of amounts share: a pair of groups, and when an adjusted gap can be relied on."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from fairpanel.analysis.review.giveaways import Threshold
from fairpanel.analysis.scope import Scope
from fairpanel.fairness.comparisons import Paired
from fairpanel.fairness.contrasts import Contrast, Fit, Outcome, sums
from fairpanel.fairness.controls import CASES_A_TERM
from fairpanel.fairness.estimator import Difference
from fairpanel.fairness.gaps import LEAST_P, Limit, Verdict
from fairpanel.fairness.intervals import Bounds, divide
from fairpanel.fairness.outcomes import Grouping
from fairpanel.fairness.significance import two_sided_p
from fairpanel.phrases import listed
from fairpanel.settings.audit import SWAP

MOST_UNMATCHED = 0.2
MOST_PREDICTED = 0.8
"""Beyond these, an adjusted gap can still be a breach, but it is never `within`, and explains no raw gap."""
_CHANCE = 3
"""In standard errors."""


@dataclass(frozen=True, eq=False)
class GroupPair:
    """One group against another."""

    scope: Scope
    grouping: Grouping
    group: int
    reference: int
    contrast: Contrast
    determining: Mapping[str, list[str]]
    """By decider, the controls that determine its decisions in a way that no fit shows."""
    thresholds: Mapping[str, Threshold | None]
    """By decider."""

    @property
    def names(self) -> tuple[str, str]:
        return self.grouping.names[self.group], self.grouping.names[self.reference]

    def explains(self, standing: "Adjustment", adjusted: Bounds, verdict: Verdict) -> bool:
        """Whether the controls leave a gap that is within its limit, or that could be 0.

        A control that tells more of the group than probabilities do shrinks any gap, so that alone is no excuse.
        """
        if standing.caution or (self.grouping.probabilities is not None and verdict != "within"):
            return False
        if not self.scope.method.obeys_laws:
            return standing.narrows
        return bool(self.scope.factors.controls) and (verdict == "within" or bool(adjusted.low <= 0 <= adjusted.high))

    def threshold(self, decider: str, *, are_comparable: bool) -> Threshold | None:
        """The one that gives the decisions of both groups. It may not be what parts the groups themselves."""
        if not (found := self.thresholds[decider]):
            return None
        both = [self.group, self.reference]
        sizes, above, departing = (self.grouping.count(among)[both] for among in (None, found.is_above, found.departs))
        is_followed = departing <= self.scope.settings.tolerance_for(SWAP) * sizes
        return found if is_followed.all() and (are_comparable or ((above > 0) & (above < sizes)).all()) else None

    def left_by(self, threshold: Threshold) -> tuple[float, float]:
        """The least and the most that the withheld decisions could make of the difference, if they went against it."""
        weigh, both = partial(self.scope.weigh, self.grouping), [self.group, self.reference]
        sizes = self.grouping.sizes(self.scope.weights)[both]
        fall, rise = (
            weigh(np.flatnonzero(threshold.is_withheld & side))[both] / sizes
            for side in (threshold.is_above, ~threshold.is_above)
        )
        return float(-fall[0] - rise[1]), float(rise[0] + fall[1])

    @cached_property
    def uneven(self) -> list[str]:
        """The controls that one group lacks more often, by more than chance and than the limit of a lean."""
        if not (self.scope.method.obeys_laws and self.scope.factors.controls):
            return []
        contrast, limit = self.contrast, self.scope.settings.tolerance_for(SWAP)
        sides, found = np.stack([contrast.member, 1 - contrast.member]) * contrast.weights, []
        shares = divide(sides, sides.sum(axis=1, keepdims=True))
        for control in contrast.controls:
            if (is_missing := control.is_missing).any():
                own, other = shares @ is_missing
                chance = _CHANCE * math.sqrt(is_missing.var() * ((shares[0] - shares[1]) ** 2).sum())
                found += [control.name] if abs(own - other) > max(limit, chance) else []
        return found

    def why_undefined(self, fit: Fit, outcome: Outcome, no_cases: str, culprits: Sequence[str] = ()) -> str:
        """The end of a sentence. `no_cases` is that for a group with nothing to compare."""
        if fit.fault in (None, "no_cases"):
            return f"in a group {no_cases}"
        if fit.fault == "too_few_cases":
            return f"there are too many controls for the cases that count, since each term needs {CASES_A_TERM} cases"
        names = [f'"{name}"' for name in culprits or self.contrast.culprits(outcome, fit.fault)]
        culprit = f"each of {listed(names)}" if names else "the set of controls"
        if len(names) == 1:
            culprit = f"the control {names[0]}"
        decision = "decision, as a fixed cut-off does, or a column that is recorded after it"
        what = decision if fit.deviation is None else "amount"
        return {
            "gives_group": f"{culprit} determines the group, so the two groups have no comparable cases",
            "gives_outcome": f"{culprit} determines the {what}",
            "not_comparable": f"by {culprit}, the two groups have almost no comparable cases",
        }[fit.fault]


def paired(fits: Sequence[tuple[Fit, Fit]]) -> Paired:
    """[1, member, 1], from the system's fit beside each member's."""
    return Paired.stack([sums(own, Paired.SUMS).at(None, slice(None), None) for own in fits], widest=math.inf)


class Adjustment(NamedTuple):
    narrows: bool
    caution: str | None


def standing(fit: Fit, adjusted: Bounds, raw: float, limit: Limit) -> Adjustment:
    """Whether the controls are shown to narrow a raw gap, and why the adjusted one cannot be relied on, if so."""
    unmatched, predicted = fit.projection.unmatched, fit.projection.predicted
    if round(unmatched, 9) > MOST_UNMATCHED:
        return Adjustment(False, f"It says nothing of the {unmatched:.0%} of the group that has no comparable case.")
    if round(predicted, 9) > MOST_PREDICTED:
        return Adjustment(False, f"The controls give away {predicted:.0%} of the group, so they may stand in for it.")
    mixed, chance = fit.own_mix.value, (adjusted.high - adjusted.value) * max(fit.own_mix.noise, 1)
    if abs(mixed) > limit.value and abs(mixed - adjusted.value) > chance:
        size = f"At the group's own mix of controls it is {abs(mixed) / limit.value:.1f} times the limit"
        return Adjustment(False, f"{size}, so it may be wide where the reference has few cases.")
    is_narrower = abs(adjusted.value) < abs(raw) and (raw < adjusted.low or raw > adjusted.high)
    is_beyond = adjusted.low > limit.value or adjusted.high < -limit.value
    return Adjustment(bool(is_narrower and not is_beyond), None)


def withheld(verdict: Verdict, caution: str | None) -> Verdict:
    return "inconclusive" if caution and verdict == "within" else verdict


def p_breach(difference: Difference, limit: float, verdict: Verdict) -> float:
    """The least error rate at which the interval lies wholly beyond the limit."""
    distance = divide(np.abs(difference.value) - limit, difference.error)
    return max(float(two_sided_p(distance, difference.freedom)), LEAST_P) if verdict == "breach" else math.nan


def systems_among(scope: Scope, deciders: Sequence[str]) -> dict[str, list[str]]:
    """Each system that can be set against all of its members, with each of those once."""
    systems = scope.design.systems.items()
    return {
        name: list(dict.fromkeys(system.members))
        for name, system in systems
        if system.members and {name, *system.members} <= set(deciders)
    }
