"""A paired bootstrap of weighted sums of deciders' signed differences.

Cases are resampled within each group, and every decider sees the same resample. A contrast such as
"the system's difference minus a member's" then has a standard error that allows for their agreement.
"""

import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fairpanel.fairness.comparisons import FLOOR
from fairpanel.fairness.intervals import Floats, critical_value, divide, wilson_bounds
from fairpanel.fairness.outcomes import UNKNOWN, Codes, Grouping, Integers
from fairpanel.fairness.patterns import Patterns, count_patterns, resample_counts
from fairpanel.fairness.rates import CELLS, Definitions


class View(NamedTuple):
    """A column's decisions, on the cases that `shared_with` decided too."""

    column: str
    shared_with: str | None = None


Contrast = Sequence[tuple[View, float]]


class Resampling(NamedTuple):
    rates: Definitions
    seed: int = 0
    resamples: int = 2000
    confidence: float = 0.95


@dataclass(frozen=True)
class Contrasted:
    """Contrasts of one group against the reference. Arrays are [metric, contrast]."""

    value: Floats
    error: Floats
    """NaN under the floor."""
    freedom: Floats
    """Welch's degrees of freedom. A standard error from a dozen cases is itself uncertain."""
    trials: Integers
    """[2, metric, contrast]: the smallest denominator behind it, in the group and in the reference."""
    cases: Integers
    """[contrast]: the fewest cases, in both groups together, of any of its views."""
    draws: Floats
    """[metric, view, resample]: the signed differences of the views that were asked for."""


class _Terms(NamedTuple):
    """Contrasts as [contrast, term] arrays, padded with weights of 0."""

    views: Integers
    weights: Floats


class _Group(NamedTuple):
    value: Floats
    error: Floats
    trials: Integers
    cases: Integers
    draws: Floats


def contrast_groups(
    labels: Codes,
    columns: Mapping[str, Codes],
    grouping: Grouping,
    contrasts: Sequence[Contrast],
    sampling: Resampling,
    keep: Sequence[View] = (),
) -> Iterator[tuple[int, Contrasted]]:
    """Each group's contrasts against the reference, with the draws of the views in `keep`.

    The draws depend on the seed and on what the cases hold, not on their order or on any name.
    """
    place_of, distinct = _distinct_columns(labels, columns)
    complete = [not (column == UNKNOWN).any() for column in distinct]
    views: dict[tuple[int, int], int] = {}

    def number(view: View) -> int:
        own, other = place_of[view.column], place_of[view.shared_with or view.column]
        return views.setdefault((own, own if complete[other] else other), len(views))

    width = max(map(len, contrasts))
    padded = [[*terms, *[(terms[0][0], 0.0)] * (width - len(terms))] for terms in contrasts]
    terms = _Terms(
        np.array([[number(view) for view, _ in row] for row in padded]),
        np.array([[weight for _, weight in row] for row in padded], dtype=float),
    )
    kept = np.array([number(view) for view in keep], dtype=np.int64)
    pairs = np.array(list(views))
    patterns = count_patterns([labels, *distinct], grouping)
    base = _measure(patterns[grouping.reference], pairs, terms, kept, sampling, stream=0)
    for group in grouping.others:
        own = _measure(patterns[group], pairs, terms, kept, sampling, stream=1)
        trials = np.stack([own.trials, base.trials])
        error = np.where(trials.min(axis=0) >= FLOOR, np.hypot(own.error, base.error), np.nan)
        freedom = divide(error**4, divide(own.error**4, own.trials - 1) + divide(base.error**4, base.trials - 1))
        cases = (own.cases + base.cases)[terms.views].min(axis=1)
        yield group, Contrasted(own.value - base.value, error, freedom, trials, cases, own.draws - base.draws)


def _distinct_columns(labels: Codes, columns: Mapping[str, Codes]) -> tuple[dict[str, int], list[Codes]]:
    """Identical columns once, ordered by their counts so that names decide ties only."""
    order = sorted(columns, key=lambda name: (np.bincount(labels * 3 + columns[name], minlength=9).tolist(), name))
    places: dict[bytes, int] = {}
    place_of = {name: places.setdefault(columns[name].tobytes(), len(places)) for name in order}
    return place_of, [np.frombuffer(content, dtype=np.int8) for content in places]


def _measure(
    patterns: Patterns, views: Integers, terms: _Terms, kept: Integers, sampling: Resampling, stream: int
) -> _Group:
    cells, drawn = _count_and_resample(patterns, views, sampling, stream)
    rates, draws = sampling.rates.values(cells), sampling.rates.values(drawn)
    trials = (sampling.rates.trials @ cells).astype(np.int64)[:, terms.views].min(axis=2)

    # Above the floor, fewer than 1 draw in 20,000 has an empty denominator. It adds no spread.
    deviations = draws - rates[..., None]
    deviations[np.isnan(deviations)] = 0.0
    deviations -= deviations.mean(axis=2, keepdims=True)
    covariance = deviations @ deviations.transpose(0, 2, 1) / (sampling.resamples - 1)
    between = covariance[:, terms.views[:, :, None], terms.views[:, None, :]]
    variance = np.einsum("mcij,ci,cj->mc", between, terms.weights, terms.weights)
    variance *= trials / np.maximum(trials - 1, 1)
    error = np.maximum(np.sqrt(np.maximum(variance, 0)), _least_error(trials, terms.weights, sampling.confidence))
    value = (rates[:, terms.views] * terms.weights).sum(axis=2)
    return _Group(value, error, trials, cells.sum(axis=0).astype(np.int64), draws[:, kept])


def _least_error(trials: Integers, weights: Floats, confidence: float) -> Floats:
    """The standard error that allows for as many unseen cases as Wilson's bound for a count of 0 does.

    A bootstrap cannot draw a kind of case that the sample lacks. If two deciders never disagree in a
    group it finds no spread there, and with one or two disagreements too little, so any difference in
    the other group would look certain.
    """
    reach = np.maximum(weights.clip(min=0).sum(axis=1), -weights.clip(max=0).sum(axis=1))
    return np.asarray(reach * wilson_bounds(0, trials, confidence).high / critical_value(confidence))


def _count_and_resample(
    patterns: Patterns, views: Integers, sampling: Resampling, stream: int
) -> tuple[Floats, Floats]:
    """Counts by [cell, view], and the same for each resample."""
    content = zlib.crc32(patterns.counts.astype("<i8").tobytes())
    rng = np.random.default_rng([sampling.seed % 2**64, stream, content])
    cells = np.zeros(CELLS * len(views))
    drawn = np.zeros((CELLS * len(views), sampling.resamples))
    for block, counts in resample_counts(patterns.counts, rng, sampling.resamples):
        labels, decisions = patterns.codes[0, block], patterns.codes[1:, block]
        own, other = decisions[views[:, 0]], decisions[views[:, 1]]
        cell = np.where((own == UNKNOWN) | (other == UNKNOWN), -1, labels * 3 + own)
        membership = (cell == np.arange(CELLS)[:, None, None]).reshape(len(cells), -1).astype(float)
        cells += membership @ patterns.counts[block]
        drawn += membership @ counts.T.astype(float)
    return cells.reshape(CELLS, -1), drawn.reshape(CELLS, len(views), -1)
