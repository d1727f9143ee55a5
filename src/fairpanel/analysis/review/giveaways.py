"""Controls that give the decision away, as those that are filled in after it do. Such a one seems to explain any gap.

A fit sees a category that determines the decision. These are the kinds that it does not see.
"""

import math
from collections.abc import Sequence

import numpy as np

from fairpanel.fairness.controls import Control
from fairpanel.fairness.intervals import Floats
from fairpanel.fairness.outcomes import FAVOURABLE, UNFAVOURABLE, Codes

_STRAYS = 0.025
_FEWEST = 10
"""Fewer cases than this can stand apart by chance."""


def determining(controls: Sequence[Control], decisions: Codes) -> list[str]:
    """The numbers that one threshold divides by decision. A bent line cannot follow that, and so would not show it."""
    rarer, commoner = sorted((np.flatnonzero(decisions == code) for code in (FAVOURABLE, UNFAVOURABLE)), key=len)
    numbers = [one for one in controls if not one.is_category and len(rarer) >= _FEWEST]
    return [one.name for one in numbers if _stand_apart(one.values[rarer], one.values[commoner])]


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
