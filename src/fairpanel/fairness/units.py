"""The independent parts of a sample: its clusters, or else its cases, with identical ones counted once.

Four deciders and a label make a few hundred patterns, however long the log, so a million cases cost what a thousand
do. Units are sorted by what they hold, so the order of rows changes nothing.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairpanel.fairness.cells import CELLS
from fairpanel.fairness.intervals import Floats
from fairpanel.fairness.outcomes import CODES, Codes, Integers

Hashes = NDArray[np.uint64]
Block = tuple[Integers | slice, list[Floats]]
"""Some cases or units, and arrays whose last axis runs over them."""


@dataclass(frozen=True, eq=False)
class Units:
    """In the order of their groups. A cluster that spans groups is one unit in each."""

    groups: int
    group: Integers
    count: Integers
    """How many identical units each stands for."""
    rows: Integers
    """The cases that make up the units, in the units' order."""
    unit: Integers
    weight: Floats
    """For each of `rows`, its unit and its weight."""
    cluster: Integers | None = None
    stratum: Integers | None = None

    def cells(self, labels: Codes, column: Codes) -> Floats:
        """[cell, unit]: the weight in each cell. The arguments have a code for each of `rows`."""
        cell = labels.astype(np.int64) * CODES + column
        size = len(self.group)
        weights = np.bincount(cell * size + self.unit, self.weight, minlength=CELLS * size)
        return np.asarray(weights, dtype=float).reshape(CELLS, size)

    def by_group(self, values: NDArray[Any]) -> Floats:
        """From [..., unit] to the sums by [..., group], each unit counted as often as it occurs."""
        present, starts = self._starts
        sums = np.zeros((*values.shape[:-1], self.groups))
        if len(present):
            sums[..., present] = np.add.reduceat(values * self.count, starts, axis=-1)
        return sums

    @cached_property
    def _starts(self) -> tuple[Integers, Integers]:
        starts = np.flatnonzero(np.diff(self.group, prepend=-1))
        return self.group[starts], starts


@dataclass(frozen=True, eq=False)
class Draw:
    """How some cases were drawn, for fits in which no two cases are alike. A unit is a cluster, or else a case."""

    cluster: Integers | None = None
    stratum: Integers | None = None
    """Each unit's."""
    sizes: Integers | None = None
    """The units in each stratum of the whole sample."""

    @classmethod
    def of(cls, clusters: Integers | None, strata: Integers | None) -> "Draw":
        """Strata are kept only if every cluster lies in one."""
        if clusters is None:
            return cls(None, strata, None if strata is None else np.bincount(strata))
        _, first, cluster = np.unique(clusters, return_index=True, return_inverse=True)
        if strata is None or (strata[first][cluster] != strata).any():
            return cls(cluster)
        return cls(cluster, strata[first], np.bincount(strata[first]))

    def part(self, rows: Integers) -> "Draw":
        if self.cluster is not None:
            return Draw(self.cluster[rows], self.stratum, self.sizes)
        return Draw(None, None if self.stratum is None else self.stratum[rows], self.sizes)

    def totals(self, values: Floats) -> Floats:
        """From [row, case] to [row, unit]."""
        if self.cluster is None:
            return values
        units = 0 if self.stratum is None else len(self.stratum)
        return np.stack([np.bincount(self.cluster, row, minlength=units) for row in values]).astype(float)

    def whole_units(self, blocks: Iterable[Block]) -> Iterator[Block]:
        """`totals`, for cases that come a block at a time in the order of their clusters, which may span blocks."""
        held: tuple[Integers, list[Floats]] | None = None
        for rows, values in blocks:
            units, starts = np.unique(np.asarray(self.cluster)[rows], return_index=True)
            totals = [np.add.reduceat(one, starts, axis=-1) for one in values]
            if held and held[0][-1] == units[0]:
                for own, earlier in zip(totals, held[1], strict=True):
                    own[..., 0] += earlier[..., -1]
                held = held[0][:-1], [one[..., :-1] for one in held[1]]
            if held:
                yield held
            held = units, totals
        if held:
            yield held

    def covariance(self, influence: Floats) -> Floats:
        """From [row, unit] to [row, row], less what the strata's means explain."""
        return influence @ influence.T - self.between_strata(self.by_stratum(influence, slice(None)))

    def by_stratum(self, influence: Floats, units: Integers | slice) -> Floats:
        """From [row, unit] to [row, stratum]."""
        if self.stratum is None or self.sizes is None:
            return np.zeros((len(influence), 0))
        stratum = self.stratum[units]
        return np.array([np.bincount(stratum, row, minlength=len(self.sizes)) for row in influence], dtype=float)

    def between_strata(self, sums: Floats) -> Floats:
        """From [row, stratum] to [row, row]. A stratum of one unit says nothing about its spread."""
        shares = 0.0 if self.sizes is None else np.where(self.sizes > 1, 1 / np.maximum(self.sizes, 1), 0.0)
        return np.asarray((sums * shares) @ sums.T)


def case_units(
    group: Integers, groups: int, columns: Sequence[Codes], weights: Floats | None, strata: Integers | None
) -> Units:
    """Each distinct pattern of group, stratum, weight and these columns."""
    key, span = group.copy(), groups
    for part in (part for part in (strata, weights) if part is not None):
        values, codes = np.unique(part, return_inverse=True)
        key, span = key * len(values) + codes, span * len(values)
    for column in columns:
        if span > 2**60:
            key, span = np.unique(key, return_inverse=True)[1], len(key)
        key *= CODES
        key += column
        span *= CODES
    if span <= len(key):
        rows = np.zeros(span, dtype=np.int64)
        rows[key] = np.arange(len(key))
        count = np.bincount(key, minlength=span)
        rows, count = rows[count > 0], count[count > 0]
    else:
        _, rows, count = np.unique(key, return_index=True, return_counts=True)
    weight = np.ones(len(rows)) if weights is None else weights[rows]
    stratum = None if strata is None else strata[rows]
    return Units(groups, group[rows], count, rows, np.arange(len(rows)), weight, stratum=stratum)


def single_units(cases: int, weights: Floats | None) -> Units:
    """Each case by itself, in its own place and with no regard to groups."""
    every, ones = np.arange(cases), np.ones(cases, dtype=np.int64)
    return Units(1, ones - 1, ones, every, every, np.ones(cases) if weights is None else weights)


def cluster_units(
    group: Integers, groups: int, clusters: Integers, weights: Floats | None, strata: Integers | None
) -> Units:
    """Each cluster's cases in each group. Strata are kept only if every cluster lies in one."""
    key = group * (clusters.max(initial=0) + 1) + clusters
    rows = np.argsort(key, kind="stable")
    is_first = np.diff(key[rows], prepend=-1) > 0
    first = rows[is_first]
    distinct = len(np.unique(clusters[first]))
    is_nested = strata is not None and len(np.unique(strata * (clusters.max(initial=0) + 1) + clusters)) == distinct
    return Units(
        groups,
        group[first],
        np.ones(len(first), dtype=np.int64),
        rows,
        np.cumsum(is_first) - 1,
        np.ones(len(rows)) if weights is None else weights[rows],
        cluster=clusters[first] if distinct < len(first) else None,
        stratum=strata[first] if strata is not None and is_nested else None,
    )


def counted_units(cells: Integers) -> tuple[Units, Floats]:
    """Units for counts by [cell, ...], in which every other place is a group, and the cells of those units."""
    counts = cells.reshape(CELLS, -1).T
    group, cell = np.nonzero(counts)
    every = np.arange(len(group))
    units = Units(len(counts), group, counts[group, cell], every, every, np.ones(len(group)))
    return units, np.eye(CELLS)[:, cell]


def content_hashes(columns: Iterable[NDArray[Any]], cases: int, seed: int = 0) -> Hashes:
    """A number for each row that depends on what it holds alone, and is the same on every machine and version."""
    hashes = np.full(cases, seed % 2**64, dtype=np.uint64)
    for column in columns:
        hashes *= np.uint64(0x9E3779B97F4A7C15)
        if column.dtype.itemsize == 8:
            hashes += _scrambled(column.view(np.uint64))
        else:
            np.add(hashes, column, out=hashes, casting="unsafe", dtype=np.uint64)
    return _scrambled(hashes)


def cluster_hashes(clusters: Integers, hashes: Hashes) -> Hashes:
    """For each cluster, a number that depends on what its cases hold, and not on their order."""
    sums = np.zeros(clusters.max(initial=0) + 1, dtype=np.uint64)
    np.add.at(sums, clusters, hashes)
    return sums


def _scrambled(values: Hashes) -> Hashes:
    """The last step of the SplitMix64 generator."""
    values = values + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        values ^= values >> np.uint64(shift)
        values *= np.uint64(factor)
    values ^= values >> np.uint64(31)
    return values
