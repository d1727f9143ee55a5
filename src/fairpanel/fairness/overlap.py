"""How much of a group has no comparable case in its reference, so that an adjusted gap says nothing of it."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from fairpanel.fairness.controls import Control
from fairpanel.fairness.intervals import Floats, divide
from fairpanel.fairness.subsets import Subsets, blocks


def unmatched_shares(
    subsets: Subsets, is_member: NDArray[np.bool_], controls: Sequence[Control], likeness: Floats
) -> Floats:
    """[subset]. `likeness` is [subset, term]: the coefficients with which the controls predict membership.

    A case has no match if it is more typical of its group than every reference case is, if no reference case shares
    one of its categories, or if one of its numbers lies outside all of theirs.
    """
    own = np.flatnonzero(is_member)
    is_alone = _more_typical(subsets, likeness, is_member)
    everywhere = np.flatnonzero(~is_member & (subsets.least > 0))
    somewhere = np.flatnonzero(~is_member & (subsets.least == 0) & (subsets.most > 0))
    is_in = subsets.multipliers.take(somewhere, axis=1) > 0
    for control in controls:
        span, others = control.part(everywhere).span(), control.values[somewhere]
        # A case that is matched among the cases that all the subsets share is matched in each.
        doubtful = np.flatnonzero(control.part(own).outside(span))
        part = control.part(own[doubtful])
        for subset in range(len(is_in)) if len(doubtful) else ():
            is_alone[subset, doubtful] |= part.outside(np.concatenate([span, others[is_in[subset]]]))
    weights, multipliers = subsets.weights[own], subsets.multipliers.take(own, axis=1)
    return divide(np.einsum("sc,c->s", multipliers * is_alone, weights), np.einsum("sc,c->s", multipliers, weights))


def _more_typical(subsets: Subsets, likeness: Floats, is_member: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """[subset, member]"""
    most = np.full((len(likeness), 1), -np.inf)
    for rows in blocks(~is_member & (subsets.most > 0)):
        is_theirs = (subsets.multipliers[:, rows] > 0) & ~is_member[rows]
        most = np.maximum(most, np.where(is_theirs, likeness @ subsets.columns[:, rows], -np.inf).max(axis=1)[:, None])
    return np.hstack(
        [(likeness @ subsets.columns[:, rows] > most + 1e-7)[:, is_member[rows]] for rows in blocks(is_member)]
    )
