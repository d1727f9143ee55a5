"""What a sample can detect, and how many cases a question needs, by the normal approximation.

`group` and `reference` are the two denominators of the metric: all of a group's cases for accuracy or
the favourable rate, its positive cases for TPR, and so on. A `*_share` is that denominator over all cases.
"""

import math
from functools import lru_cache
from typing import NamedTuple

from scipy.special import ndtri, stdtrit

from fairpanel.fairness.intervals import critical_value

POWER = 0.8
MOST_CASES = 1_000_000_000
DISCORDANCE = 0.15
"""The share of cases on which a system and a member are assumed to differ, before any is seen."""


def detectable_gap(
    group: float, reference: float, *, rate: float = 0.5, confidence: float = 0.95, power: float = POWER
) -> float | None:
    """The smallest true gap whose interval would leave out 0 with this power.

    It is also how far a gap must be from the tolerance to get a verdict. A rate of one half is the
    hardest. Undefined when a denominator is empty, or when not even a gap of 1 would show.
    """
    if min(group, reference) <= 0:
        return None
    gap = _standard_errors(confidence, power) * math.sqrt(rate * (1 - rate) * (1 / group + 1 / reference))
    return gap if gap <= 1 else None


def detectable_change(
    group: float,
    reference: float,
    *,
    member_gap: float = 0.0,
    discordance: float = DISCORDANCE,
    rate: float = 0.5,
    tests: int = 1,
    confidence: float = 0.95,
    power: float = POWER,
) -> float | None:
    """The smallest rise over a member's gap that would be found, as one of `tests` one-sided tests.

    Both the difference and the sum of the two signed gaps must stand clear of 0, so a rise is hardest
    to show over a member with no gap. Undefined when a denominator is empty, or no rise would show.
    """
    if min(group, reference) <= 0:
        return None
    scale = _standard_errors(confidence, power, tests / 2) * math.sqrt(1 / group + 1 / reference)
    change = max(scale * math.sqrt(discordance), scale * _spread_of_sum(rate, discordance) - 2 * member_gap)
    return change if change + member_gap <= 1 else None


def cases_for_gap(
    gap: float,
    group_share: float,
    reference_share: float,
    *,
    rate: float = 0.5,
    confidence: float = 0.95,
    power: float = POWER,
) -> int:
    """The cases at which `detectable_gap` falls to `gap`."""
    variance = rate * (1 - rate) * (1 / group_share + 1 / reference_share)
    return math.ceil(variance * (_standard_errors(confidence, power) / gap) ** 2)


def cases_for_change(
    change: float,
    group_share: float,
    reference_share: float,
    *,
    member_gap: float = 0.0,
    discordance: float = DISCORDANCE,
    rate: float = 0.5,
    tests: int = 1,
    confidence: float = 0.95,
    power: float = POWER,
) -> int:
    """The cases at which `detectable_change` falls to `change`."""
    hardest = max(math.sqrt(discordance) / change, _spread_of_sum(rate, discordance) / (change + 2 * member_gap))
    return math.ceil(
        (_standard_errors(confidence, power, tests / 2) * hardest) ** 2 * (1 / group_share + 1 / reference_share)
    )


def cases_for_lean(lean: float, tolerance: float, *, confidence: float = 0.95, power: float = POWER) -> int:
    """The swapped cases that would show a lean to be beyond its tolerance, if twice as many cases flip as lean."""
    return math.ceil((min(2 * lean, 1) - lean**2) * (_standard_errors(confidence, power) / (lean - tolerance)) ** 2)


class BlockedLean(NamedTuple):
    """The test that a lean differs from 0, over blocks of names or wordings, as one of `tests`."""

    blocks: int
    flips: float
    """The share of pairs that flip by chance, beside those that lean."""
    own_lean: float
    """The standard deviation of a block's own lean, which more cases do not average out."""
    tests: int = 1
    confidence: float = 0.95

    def pairs_for(self, lean: float) -> float:
        """Infinite where the blocks' own leans would hide it."""
        errors = stdtrit(self.blocks - 1, [1 - (1 - self.confidence) / self.tests / 2, POWER]).sum()
        room = float(lean / errors) ** 2 - self.own_lean**2 / self.blocks
        return (min(self.flips + lean, 1) - lean**2) / room if room > 0 else math.inf

    def detectable(self, pairs: float) -> float | None:
        used = self._replace(blocks=max(min(self.blocks, math.ceil(pairs)), 2))
        return next((step / 1000 for step in range(1, 1000) if used.pairs_for(step / 1000) <= pairs), None)


def cases_to_clear(cases: int, distance: float, confidence: float, tests: float = 1) -> float:
    """The cases at which an estimate that is now `distance` standard errors from a limit would stand clear of it.

    That is, with the usual power, and if the estimate is the truth. Infinite when it is on the limit.
    """
    return cases * (_standard_errors(confidence, POWER, tests) / distance) ** 2 if distance > 0 else math.inf


def about(cases: float) -> int | None:
    """A number of cases, rounded up to two digits. None where no study could be so large."""
    if not cases < MOST_CASES:
        return None
    unit = 10 ** max(len(str(math.ceil(cases))) - 2, 0)
    return int(math.ceil(cases / unit) * unit)


@lru_cache(maxsize=256)
def _standard_errors(confidence: float, power: float, tests: float = 1) -> float:
    """How many standard errors from 0 a true value must be. A one-sided test counts as half of one."""
    return critical_value(max(1 - (1 - confidence) / tests, 0.0)) + float(ndtri(power))


def _spread_of_sum(rate: float, discordance: float) -> float:
    """The standard deviation, over cases, of the sum of two deciders' answers."""
    return math.sqrt(max(4 * rate * (1 - rate) - discordance, 0.0))
