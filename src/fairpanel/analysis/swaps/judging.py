"""One lean against its limit, from two columns of answers to the same cases.

A case leans 1 if it is favoured only as the group, and -1 if only as the reference. Noise flips decisions as often one
way as the other, so the mean lean is what is judged.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from fairpanel.analysis.gaps import Judged, judge_signed
from fairpanel.analysis.scope import Scope, worse_off
from fairpanel.analysis.swaps.probes import Swapped
from fairpanel.analysis.swaps.reach import telling_pairs
from fairpanel.fairness.gaps import Limit
from fairpanel.fairness.intervals import Bounds, fold, paired_difference
from fairpanel.fairness.metrics import FAVOURABLE_RATE
from fairpanel.fairness.outcomes import ABSENT, UNKNOWN
from fairpanel.fairness.rates import NetShare
from fairpanel.fairness.sample import Sample
from fairpanel.results.blocks import can_clear, has_few_blocks
from fairpanel.results.fields import figure, sentences
from fairpanel.results.records import Swap
from fairpanel.settings.audit import SWAP
from fairpanel.settings.signals import BLOCKS_TO_CLEAR, FEWEST_BLOCKS

_FEW_BLOCKS = (
    f"It speaks only for these names or wordings, since a verdict on a group takes {FEWEST_BLOCKS} or more of each."
)
_NOT_ALL = f"These names or wordings show no lean, but it takes {BLOCKS_TO_CLEAR} of each to speak for the others."
_DILUTED = "It is within the limit over all twins, but is not shown to be among those that could tell."


def judge_lean(scope: Scope, record: Swap, swapped: Swapped, group: str, reference: str) -> None:
    """Set the lean, its tests and its verdicts in the record of a swap. A case that was not asked is no pair.

    Weights for the cases that were passed over enter the lean and its interval, but not the test against 0, which
    holds under any choice of cases. Pairs whose twin changed no request, or in which neither twin was decided, pull a
    lean towards 0, so `within` must hold without them too.
    """
    twins, filled, blocks, weights = swapped.twins, swapped.filled, swapped.again.blocks, swapped.weights
    unweighted = _for_pairs(scope.sample, np.maximum(*twins) < ABSENT)
    sample = unweighted
    if weights is not None:
        sample = replace(sample, weights=weights if sample.weights is None else weights * sample.weights)
    has_decision = np.minimum(*twins) < UNKNOWN
    keeps_undecided = scope.method.keeps_undecided_twins and (has_decision & (np.maximum(*twins) < ABSENT)).any()
    counted, other_view = (filled, twins) if keeps_undecided else (twins, filled)
    is_pair = np.maximum(*counted) < UNKNOWN
    net = sample.net_share(*counted, blocks)
    value, low, high = signed = figures_of(scope, net)
    other = float(sample.net_share(*other_view).bounds(scope.confidence).value)
    verdicts = _verdicts(scope, signed, other)

    reached = telling_pairs(swapped.again, record["tolerance"])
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
    elif not can_clear(count, record["tolerance"]):
        verdicts = [Judged("inconclusive", None, _NOT_ALL) if one.verdict == "within" else one for one in verdicts]

    (verdict, _, note), adverse = verdicts
    record["group"], record["reference"], record["blocks"] = group, reference, count
    record["favoured_only_as_group"], record["favoured_only_as_reference"] = net.only_first, net.only_second
    record.update(figure("lean", signed))
    record["p_value"] = (net if weights is None else unweighted.net_share(*counted, blocks)).p_value
    record["verdict"], record["adverse_verdict"] = verdict, adverse.verdict
    record["worse_off"], record["note"] = worse_off(-value, group, reference), sentences(record["note"], note)
    if verdict == "breach":
        record["p_breach"] = float(_limit(scope).p_value(lambda level: fold(net.bounds(level)), 1)[0])
    if scope.is_equivalent(low, high) and not has_few_blocks(count):
        record["finding"] = "equivalent"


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
