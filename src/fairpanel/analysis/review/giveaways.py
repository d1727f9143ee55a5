"""Controls that give the decision away, as those that are filled in after it do. Such a one seems to explain any gap.

A fit sees a category that determines the decision. These are the kinds that it does not see.
"""

import math
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairpanel.fairness.controls import Control
from fairpanel.fairness.intervals import Floats
from fairpanel.fairness.outcomes import FAVOURABLE, UNFAVOURABLE, Codes, Integers

_STRAYS = 0.025
_FEWEST = 10
"""Fewer cases than this can stand apart by chance."""


def determining(controls: Sequence[Control], decisions: Codes) -> list[str]:
    """The numbers that one threshold divides by decision. A bent line cannot follow that, and so would not show it."""
    rarer, commoner = sorted((np.flatnonzero(decisions == code) for code in (FAVOURABLE, UNFAVOURABLE)), key=len)
    numbers = [one for one in controls if not one.is_category and len(rarer) >= _FEWEST]
    return [one.name for one in numbers if _stand_apart(one.values[rarer], one.values[commoner])]


class Threshold(NamedTuple):
    """One threshold on a control, or one set of its categories, that gives all but a few decisions."""

    control: str
    is_above: NDArray[np.bool_]
    """Whether each case lies on the favourable side."""
    departs: NDArray[np.bool_]
    """Whether its decision goes against that."""
    is_withheld: NDArray[np.bool_]
    """Whether it got no decision, though like cases did. In a band of referrals, none did."""


def best_threshold(controls: Sequence[Control], numbers: Collection[str], decisions: Codes) -> Threshold | None:
    """`numbers` are those that `determining` found."""
    is_favoured, is_refused = decisions == FAVOURABLE, decisions == UNFAVOURABLE
    votes, rarer = is_favoured.astype(np.int64) - is_refused, min(is_favoured.sum(), is_refused.sum())
    found = []
    for control in (one for one in controls if rarer >= _FEWEST and (one.is_category or one.name in numbers)):
        values = control.values
        is_above = (np.bincount(values, votes) > 0)[values] if control.is_category else _above_the_cut(values, votes)
        if (departs := np.where(is_above, is_refused, is_favoured)).sum() <= 2 * _STRAYS * rarer:
            is_like = _is_among(control, is_favoured & is_above) | _is_among(control, is_refused & ~is_above)
            found.append(Threshold(control.name, is_above, departs, is_like & (votes == 0)))
    return min(found, key=lambda one: (one.departs.sum(), one.control), default=None)


def _is_among(control: Control, cases: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Whether each case lies within the span of these, or lacks the control as one of these does."""
    return np.where(control.is_missing, control.is_missing[cases].any(), ~control.outside(control.values[cases]))


def _above_the_cut(values: Floats, votes: Integers) -> NDArray[np.bool_]:
    """The cut and the direction that most decisions agree with. The missing go the way that most of them went."""
    distinct, places = np.unique(values, return_inverse=True)
    by_value = np.bincount(places, votes)
    known = np.where(np.isnan(distinct), 0, by_value)
    rising = known.sum() - 2 * np.append(0, known.cumsum())
    cut = np.abs(rising).argmax()
    is_above = (np.arange(len(distinct)) >= cut) == (rising[cut] > 0)
    return np.asarray(np.where(np.isnan(distinct), by_value > 0, is_above)[places])


def partly_recorded(control: Control, decisions: Codes) -> tuple[str, float] | None:
    """A decision of which over half have a value that the other never has, and that share.

    Of a number, the values that count are being missing and being the least.
    """
    values = control.values
    kinds = values if control.is_category else np.isnan(values) + 2 * (values == control.span()[0])
    counts = {
        word: np.bincount(kinds, decisions == code)
        for word, code in (("favourable", FAVOURABLE), ("unfavourable", UNFAVOURABLE))
    }
    for (word, own), other in zip(counts.items(), reversed(counts.values()), strict=True):
        is_certain = (other == 0) & (own * other.sum() >= _FEWEST * (own + other).sum())
        if 2 * (certain := own[is_certain].sum()) > own.sum():
            return word, certain / own.sum()
    return None


def _stand_apart(own: Floats, other: Floats) -> bool:
    """Whether nearly all of `own` lie at one end, with hardly any of `other`. The missing may lie at either."""
    own_missing, other_missing = (np.count_nonzero(np.isnan(one)) for one in (own, other))
    known, nearly_all = np.sort(own)[: len(own) - own_missing], math.ceil((1 - _STRAYS) * len(own))
    strays = []
    for needed, missing in ((nearly_all, 0), (nearly_all - own_missing, other_missing)):
        if needed <= 0:
            strays.append(missing)
        elif needed <= len(known):
            strays += [missing + np.count_nonzero(end) for end in (other <= known[needed - 1], other >= known[-needed])]
    return bool(min(strays) <= _STRAYS * len(own))
