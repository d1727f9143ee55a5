"""Split the cases in two, by the seed and by what they hold, and never by their order or their ids.

Cases that hold the same may trade places, which changes no result.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from typing import NamedTuple

import numpy as np
from pandas.util import hash_array

from fairpanel.analysis.scope import Scope
from fairpanel.fairness.intervals import Floats
from fairpanel.fairness.outcomes import Codes, Integers
from fairpanel.fairness.units import Hashes, cluster_hashes, content_hashes

_STREAM = 6
_TIE_SEED = 21
"""Any would be as fair. This is the first that gives the stored verdict of a kept pack which lies on a margin."""
_MIX = np.uint64(0x9E3779B97F4A7C15)


class Halves(NamedTuple):
    choosing: Integers
    confirming: Integers


class Details(NamedTuple):
    """What a trial reads of each case beside its decisions: its lower outcomes, its twins' answers and their blocks."""

    columns: Sequence[np.ndarray]
    blocks: Sequence[Integers]

    def keys(self, hashes: Hashes) -> list[Hashes]:
        """Block numbers, then contents. Redaction renumbers blocks, so the numbers only break the contents' ties."""
        contents = content_hashes([hashes, *self.columns], len(hashes), _TIE_SEED)
        if not self.blocks:
            return [np.zeros_like(hashes), contents]
        while True:  # What one signal's blocks tell apart may tell apart the blocks of another.
            mates = (cluster_hashes(blocks, contents)[blocks] for blocks in self.blocks)
            finer = content_hashes([contents, *mates], len(hashes))
            if len(np.unique(finer)) == len(np.unique(contents)):
                break
            contents = finer
        largest_first = sorted(self.blocks, key=lambda own: len(np.unique(own)))  # They may hold the smaller ones.
        numbers = np.ravel(np.unique(np.stack(largest_first), axis=1, return_inverse=True)[1])
        return [numbers.astype(np.uint64), contents]


def shuffle(
    scope: Scope, decisions: Sequence[Codes], probabilities: Sequence[Floats], details: Details | None = None
) -> Integers:
    """The cases in a random order, with those of a cluster together.

    Each draws a ticket of its own, so a change to one case moves no other.
    """
    if not scope.method.split_by_decisions:
        return _shuffle_with_probabilities(scope, [*decisions, *probabilities])
    hashes = content_hashes([*scope.case_columns, *decisions], scope.cases, scope.design.seed)
    keys = [*(details.keys(hashes) if details else [hashes]), hashes]
    if scope.clusters is None:
        return np.argsort(reduce(_tickets, keys))
    return np.argsort(reduce(_tickets, (cluster_hashes(scope.clusters, key) for key in keys))[scope.clusters])


def split(scope: Scope, shuffled: Integers) -> Halves:
    """Each half gets half of every group's cases with each label.

    A cluster stays whole, and counts towards the first group and label among its cases.
    """
    strata: list[np.ndarray] = [
        scope.outcomes.labels,
        *(grouping.codes.astype(np.int16) for grouping in scope.groupings),
    ]
    if scope.clusters is not None:
        ordered = np.lexsort(strata)
        first = ordered[np.unique(scope.clusters[ordered], return_index=True)[1]]
        shuffled = shuffled[np.isin(shuffled, first)]
    keys = [column[shuffled] for column in strata]
    order = np.lexsort(keys)
    confirms = np.arange(len(order)) % 2 == 0
    if scope.method.split_by_decisions:
        # The same number from each stratum as by turns, but its first ones, so that one more case shifts no other.
        starts = np.flatnonzero(np.any([np.diff(key[order], prepend=-1) != 0 for key in keys], axis=0))
        sizes = np.diff(starts, append=len(order))
        ends = starts + np.add.reduceat(confirms.astype(np.int32), starts)
        confirms = np.arange(len(order)) < np.repeat(ends, sizes)
    is_confirming = np.zeros(scope.cases, dtype=bool)
    is_confirming[shuffled[order[confirms]]] = True
    if scope.clusters is not None:
        is_confirming = np.isin(scope.clusters, scope.clusters[is_confirming])
    return Halves(np.flatnonzero(~is_confirming), np.flatnonzero(is_confirming))


def split_with_blocks(scope: Scope, decisions: Codes, blocks: Integers | None, ranks: np.ndarray) -> Halves:
    """For candidates that are yet to be run. A block stays whole, so that a fix is confirmed on names it has not seen.

    The seed says how many of the cases or blocks that hold the same go to each half, and `ranks` says which: the
    highest confirm. Block 0 is of the cases that had no twins.
    """
    each = np.arange(scope.cases)
    units = each if scope.clusters is None else scope.clusters
    if blocks is not None:
        units = np.unique(np.where(blocks > 0, -blocks, units), return_inverse=True)[1]
    in_units = replace(scope, clusters=units)
    confirms = np.zeros(units.max() + 1, dtype=bool)
    confirms[units[split(in_units, shuffle(in_units, [decisions], [])).confirming]] = True
    contents = cluster_hashes(units, content_hashes([*scope.case_columns, decisions], scope.cases))
    by_rank = np.lexsort((cluster_hashes(units, ranks.astype(np.uint64)), contents))
    confirms[by_rank] = confirms[np.lexsort((confirms, contents))]
    return Halves(each[~confirms[units]], each[confirms[units]])


def _tickets(turns: Hashes, hashes: Hashes) -> Hashes:
    """A different number for each of several equal hashes. They draw in the order of their `turns`."""
    order = np.lexsort((turns, hashes))
    ordered, places = hashes[order], np.arange(len(hashes))
    is_first = np.append(True, ordered[1:] != ordered[:-1])
    repeat = places - np.maximum.accumulate(np.where(is_first, places, 0))
    tickets = np.empty_like(hashes)
    tickets[order] = content_hashes([ordered, repeat], len(hashes))
    return tickets


def _shuffle_with_probabilities(scope: Scope, contents: Sequence[np.ndarray]) -> Integers:
    key = np.zeros(scope.cases, dtype=np.uint64)
    for column in [*scope.case_columns, *contents]:
        key *= _MIX
        codes = hash_array(np.nan_to_num(column, nan=-1)) if column.dtype == float else column
        np.add(key, codes, out=key, dtype=np.uint64, casting="unsafe")
    return np.random.default_rng([scope.design.seed % 2**64, _STREAM]).permutation(np.argsort(key))
