"""Controls that give the decision away, as those that are filled in after it do. Such a one seems to explain any gap.

A fit sees a category that determines the decision. These are the kinds that it does not see.
"""

from collections.abc import Sequence
from itertools import product

import numpy as np

from fairpanel.fairness.controls import Control
from fairpanel.fairness.intervals import Floats
from fairpanel.fairness.outcomes import FAVOURABLE, UNFAVOURABLE, Codes, Integers

_STRAYS = 0.025
_FEWEST = 10
"""Fewer cases than this can stand apart by chance."""
_GLANCE = 2000
"""So many cases of each decision are enough to clear most controls."""


def determining(controls: Sequence[Control], decisions: Codes) -> list[str]:
    """The numbers that one threshold divides by decision. A bent line cannot follow that, and so would not show it."""
    rarer, commoner = sorted((np.flatnonzero(decisions == code) for code in (FAVOURABLE, UNFAVOURABLE)), key=len)
    numbers = [one for one in controls if not one.is_category and len(rarer) >= _FEWEST]
    return [one.name for one in numbers if _stand_apart(one.values, rarer, commoner)]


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


def _stand_apart(values: Floats, rarer: Integers, commoner: Integers) -> bool:
    """Whether nearly all of the rarer lie at one end, with hardly any others. The missing may lie at either."""
    if len(rarer) > 2 * _GLANCE and _overlap(values[_thinned(rarer)], values[_thinned(commoner)]) > 10 * _STRAYS:
        return False
    return _overlap(values[rarer], values[commoner]) * len(commoner) <= _STRAYS * len(rarer)


def _overlap(rarer: Floats, commoner: Floats) -> float:
    """The least share of the commoner that lies in an end which holds nearly all of the rarer."""
    shares = []
    for sign, missing in product((1, -1), (np.inf, -np.inf)):
        own, other = (np.where(np.isnan(one), missing, sign * one) for one in (rarer, commoner))
        shares.append((other <= np.quantile(own, 1 - _STRAYS, method="higher")).mean())
    return float(min(shares))


def _thinned(rows: Integers) -> Integers:
    return rows[:: len(rows) // _GLANCE]
