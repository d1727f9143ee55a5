"""What an adjusted gap can miss. Least squares counts a case of the group by how many of the reference resemble it,
so it says little of those that few resemble.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from fairpanel.fairness.controls import Control
from fairpanel.fairness.influences import Solution
from fairpanel.fairness.intervals import Floats, divide
from fairpanel.fairness.subsets import Subsets, blocks

_LEAST_WEIGHT = 0.1


def unmatched_shares(
    subsets: Subsets, is_member: NDArray[np.bool_], controls: Sequence[Control], left: Floats
) -> Floats:
    """[subset]. `left` is [subset, term]: the coefficients that give what the controls leave of membership.

    A case has no match if it is more typical of its group than every reference case is, or so typical that the fit
    hardly counts it; if no reference case shares one of its categories; or if one of its numbers lies outside theirs.
    """
    own = np.flatnonzero(is_member)
    weights = subsets.multipliers.take(own, axis=1) * subsets.weights[own]
    is_alone = _too_typical(subsets, left, is_member, weights)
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
    return divide(np.vecdot(weights, is_alone), weights.sum(axis=1))


def own_mix_shifts(solution: Solution, is_member: NDArray[np.bool_]) -> tuple[Floats, Floats]:
    """[outcome]: what a difference gains if the group's mean is set against a fit on the reference alone, and about
    how many times the difference's standard error that of the gain is.

    That is the reference's fit of the residuals, whose products there are the opposite of the group's. In a direction
    that the reference lacks, the fit on both groups stands.
    """
    both = solution.subsets
    group = replace(both, multipliers=both.multipliers * is_member)
    towards = np.zeros(solution.left.shape)
    for subset, (root, whole, own) in enumerate(zip(both.roots, both.products, group.products, strict=True)):
        shares, directions = np.linalg.eigh(root @ (whole - own) @ root.T)
        kept = directions[:, shares > 1e-7].T @ root
        towards[subset] = (kept @ own[0] / shares[shares > 1e-7]) @ kept / (own[0, 0] or np.nan)
    fitted = np.einsum("oab,ob->oa", group.products[solution.subset], solution.coefficients)
    shifts = np.vecdot(towards[solution.subset], group.moments(solution.values, solution.subset)[0] - fitted)
    variance = divide(1 + np.vecdot(towards, group.products[:, 0]), group.products[:, 0, 0])
    return shifts, np.sqrt((variance * solution.unexplained[:, 0] - 1).clip(min=0))[solution.subset]


def _too_typical(subsets: Subsets, left: Floats, is_member: NDArray[np.bool_], weights: Floats) -> NDArray[np.bool_]:
    """[subset, member]. What is left of a member is its share in the coefficient, and 1 more than of a like case."""
    least = np.full((len(left), 1), np.inf)
    for rows in blocks(~is_member & (subsets.most > 0)):
        is_theirs = (subsets.multipliers[:, rows] > 0) & ~is_member[rows]
        least = np.minimum(least, np.where(is_theirs, left @ subsets.columns[:, rows], np.inf).min(axis=1)[:, None])
    own = np.hstack([(left @ subsets.columns[:, rows])[:, is_member[rows]] for rows in blocks(is_member)])
    usual = divide(np.vecdot(weights, own), weights.sum(axis=1))[:, None]
    return np.asarray(own < np.fmax(least + 1 - 1e-7, _LEAST_WEIGHT * usual))
