"""One lean against its limit, from two columns of answers to the same cases.

A case leans 1 if it is favoured only as the group, and -1 if only as the reference. Noise flips decisions as often one
way as the other, so the mean lean is what is judged.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairpanel.analysis.gaps import Judged, judge_signed
from fairpanel.analysis.scope import Scope
from fairpanel.fairness.gaps import Limit, Verdict
from fairpanel.fairness.intervals import Bounds, Floats, fold, paired_difference
from fairpanel.fairness.metrics import FAVOURABLE_RATE
from fairpanel.fairness.outcomes import ABSENT, UNKNOWN, Codes, Integers, as_unfavourable
from fairpanel.fairness.rates import NetShare
from fairpanel.fairness.sample import Sample
from fairpanel.results.blocks import can_clear, has_few_blocks
from fairpanel.settings.audit import SWAP
from fairpanel.settings.signals import BLOCKS_TO_CLEAR, FEWEST_BLOCKS

_FEW_BLOCKS = (
    f"It speaks only for these names or wordings, since a verdict on a group takes {FEWEST_BLOCKS} or more of each."
)
_NOT_ALL = f"These names or wordings show no lean, but it takes {BLOCKS_TO_CLEAR} of each to speak for the others."
_DILUTED = "It is within the limit over all twins, but is not shown to be among those that could tell."


class Lean(NamedTuple):
    """Its figures are NaN where they are undefined."""

    net: NetShare
    """The counts of pairs, and the interval at any confidence."""
    value: float
    low: float
    high: float
    p_value: float
    """Against a lean of 0, before any correction for the number of tests."""
    p_breach: float
    verdict: Verdict
    adverse_verdict: Verdict
    blocks: int | None
    note: str | None


def judge_lean(
    scope: Scope,
    as_group: Codes,
    as_reference: Codes,
    blocks: Integers | None = None,
    *,
    weights: Floats | None = None,
    reached: NDArray[np.bool_] | None = None,
) -> Lean:
    """Each array has an entry for every case of the scope. A case that is `ABSENT` from either column is no pair.

    `weights` stand for cases that were passed over. They enter the lean and its interval, but not the test against 0,
    which holds under any choice of cases. Pairs that were not `reached`, or in which neither twin was decided, pull a
    lean towards 0, so `within` must hold without them too.
    """
    twins = as_group, as_reference
    unweighted = _for_pairs(scope.sample, np.maximum(*twins) < ABSENT)
    sample = unweighted
    if weights is not None:
        sample = replace(sample, weights=weights if sample.weights is None else weights * sample.weights)
    has_decision = np.minimum(*twins) < UNKNOWN
    filled = as_unfavourable(as_group), as_unfavourable(as_reference)
    keeps_undecided = scope.method.keeps_undecided_twins and (has_decision & (np.maximum(*twins) < ABSENT)).any()
    counted, other_view = (filled, twins) if keeps_undecided else (twins, filled)
    is_pair = np.maximum(*counted) < UNKNOWN
    net = sample.net_share(*counted, blocks)
    signed = figures_of(scope, net)
    other = float(sample.net_share(*other_view).bounds(scope.confidence).value)
    verdicts = _verdicts(scope, signed, other)

    telling = is_pair & has_decision if reached is None else is_pair & has_decision & reached
    if 0 < telling.sum() < is_pair.sum():
        among_those = np.where(telling, counted[0], np.int8(ABSENT))
        undiluted = figures_of(scope, sample.net_share(among_those, counted[1], blocks))
        verdicts = [
            Judged("inconclusive", None, _DILUTED) if whole.verdict == "within" != part.verdict else whole
            for whole, part in zip(verdicts, _verdicts(scope, undiluted, undiluted[0]), strict=True)
        ]
    count = None if blocks is None else len(np.unique(blocks[is_pair]))
    if has_few_blocks(count):
        verdicts = [Judged("inconclusive", None, _FEW_BLOCKS)] * 2
    elif not can_clear(count, scope.settings.tolerance_for(SWAP)):
        verdicts = [Judged("inconclusive", None, _NOT_ALL) if one.verdict == "within" else one for one in verdicts]

    (verdict, _, note), adverse = verdicts
    p_value = (net if weights is None else unweighted.net_share(*counted, blocks)).p_value
    p_breach = math.nan
    if verdict == "breach":
        p_breach = float(_limit(scope).p_value(lambda level: fold(net.bounds(level)), 1)[0])
    return Lean(net, *signed, p_value, p_breach, verdict, adverse.verdict, count, note)


def figures_of(scope: Scope, net: NetShare) -> tuple[float, float, float]:
    """A net share with its interval."""
    value, low, high = map(float, net.bounds(scope.confidence))
    if scope.method.bootstrapped:
        low, high = paired_difference(net.only_first, net.only_second, net.pairs, scope.confidence) or (low, high)
    return value, low, high


def _verdicts(scope: Scope, figures: tuple[float, float, float], other: float) -> list[Judged]:
    """Either way, and against the group alone. `other` is the lean with the non-decisions counted otherwise."""
    value = figures[0]
    signed, hidden = Bounds(*np.array(figures)), Bounds(*np.array([value, *sorted([value, other])]))
    harm = FAVOURABLE_RATE.harm(scope.design.favourable)
    return judge_signed(scope, _limit(scope), signed, hidden, harm)


def _limit(scope: Scope) -> Limit:
    return Limit(scope.settings.tolerance_for(SWAP))


def _for_pairs(sample: Sample, is_asked: NDArray[np.bool_]) -> Sample:
    """Pairs that each lie in a cluster of their own are independent, and get the exact test."""
    if sample.clusters is None or not sample.method.obeys_laws:
        return sample
    is_apart = len(np.unique(sample.clusters[is_asked])) == is_asked.sum()
    return replace(sample, clusters=None) if is_apart else sample
