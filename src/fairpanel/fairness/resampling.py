"""A paired bootstrap of signed differences, for the paper's quantiles, which have no closed form.

Units are resampled within each group, and every decider sees the same resample. The draws depend on the seed and on
what the cases hold, not on their order or on any name.
"""

import zlib
from collections.abc import Iterator, Mapping

import numpy as np

from fairpanel.fairness.cells import CELLS, Definitions
from fairpanel.fairness.intervals import Floats
from fairpanel.fairness.outcomes import CODES, Codes, Integers
from fairpanel.fairness.units import Units

_CELLS_AT_ONCE = 250_000
_RARE = 6


def distinct_columns(labels: Codes, columns: Mapping[str, Codes]) -> list[Codes]:
    """Identical columns once, ordered by their counts so that names decide ties only."""
    start = labels * np.int8(CODES)
    order = sorted(columns, key=lambda name: (np.bincount(start + columns[name], minlength=CELLS).tolist(), name))
    return list({columns[name].tobytes(): columns[name] for name in order}.values())


def resample_rates(
    units: Units, group: int, cells: Codes, rates: Definitions, seed: tuple[int, int], resamples: int
) -> Floats:
    """[metric, column, resample]: one group's rates. `cells` is [column, row], for each of the units' rows."""
    own = np.flatnonzero(units.group == group)
    counts, sizes = units.count[own], np.bincount(units.unit)
    starts = np.cumsum(sizes) - sizes
    rng = np.random.default_rng([seed[0] % 2**64, seed[1], zlib.crc32(counts.astype("<i8").tobytes())])
    drawn = np.zeros((CELLS * len(cells), resamples))
    for block, times in resample_counts(counts, rng, resamples):
        lengths = sizes[own[block]]
        offsets = np.cumsum(lengths) - lengths
        rows = np.repeat(starts[own[block]] - offsets, lengths) + np.arange(lengths.sum())
        membership = (cells[:, rows] == np.arange(CELLS)[:, None, None]).reshape(len(drawn), -1) * units.weight[rows]
        filled = membership.any(axis=1)
        drawn[filled] += np.add.reduceat(membership[filled], offsets, axis=1) @ times.T.astype(float)
    return rates.values(drawn.reshape(CELLS, len(cells), resamples))


def resample_counts(counts: Integers, rng: np.random.Generator, resamples: int) -> Iterator[tuple[Integers, Integers]]:
    """Multinomial draws of the counts: for one block of patterns at a time, their places and [resample, pattern].

    Each block's total is drawn first and then shared out, which is the same distribution in bounded memory.
    """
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
