"""Cases as counts of distinct patterns of label and decisions, and resamples of those counts.

Four deciders and a label make at most 243 patterns, however long the log, so a resample costs the same
for a million cases as for a thousand. Patterns are sorted, so the order of rows changes nothing.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from fairpanel.fairness.outcomes import Codes, Grouping, Integers

_CELLS_AT_ONCE = 250_000
_RARE = 6


class Patterns(NamedTuple):
    codes: Codes
    """[column, pattern]"""
    counts: Integers


def count_patterns(columns: Sequence[Codes], grouping: Grouping) -> list[Patterns]:
    """The distinct patterns across these columns, in each group."""
    key, span = grouping.codes, len(grouping.names) + 1
    for column in columns:
        if span > 2**61:
            key, span = np.unique(key, return_inverse=True)[1], len(key)
        key, span = key * 3 + column, span * 3
    if span <= len(key):
        example = np.zeros(span, dtype=np.int64)
        example[key] = np.arange(len(key))
        counts = np.bincount(key, minlength=span)
        example, counts = example[counts > 0], counts[counts > 0]
    else:
        _, example, counts = np.unique(key, return_index=True, return_counts=True)
    codes = np.stack([column[example] for column in columns])
    starts = np.searchsorted(grouping.codes[example], np.arange(len(grouping.names) + 1))
    return [Patterns(codes[:, start:end], counts[start:end]) for start, end in pairwise(starts)]


def resample_counts(counts: Integers, rng: np.random.Generator, resamples: int) -> Iterator[tuple[Integers, Integers]]:
    """Multinomial draws of the counts: for one block of patterns at a time, their places and [resample, pattern].

    Each block's total is drawn first and then shared out, which is the same distribution in bounded memory.
    """
    if not len(counts):
        return
    width = max(32, _CELLS_AT_ONCE // resamples)
    kinds = (np.flatnonzero(counts <= _RARE), np.flatnonzero(counts > _RARE))
    blocks = [places[start : start + width] for places in kinds for start in range(0, len(places), width)]
    sizes = np.array([counts[block].sum() for block in blocks])
    totals = rng.multinomial(sizes.sum(), sizes / sizes.sum(), size=resamples)
    for block, total in zip(blocks, totals.T, strict=True):
        yield block, _share_out(total, counts[block], rng)


def _share_out(totals: Integers, counts: Integers, rng: np.random.Generator) -> Integers:
    if counts.max() > _RARE:
        return rng.multinomial(totals, counts / counts.sum())
    # For rare patterns it is several times faster to pick cases one by one than to draw a binomial for each.
    patterns = np.repeat(np.arange(len(counts)), counts)
    cells = np.repeat(np.arange(len(totals)) * len(counts), totals)
    cells += patterns[rng.integers(len(patterns), size=len(cells))]
    return np.bincount(cells, minlength=len(totals) * len(counts)).reshape(len(totals), len(counts))
