"""Cases as counts by label and decision, from which every rate follows.

`cells` is indexed [label code * CODES + decision code, ...]. A rate with an empty denominator is NaN.
"""

from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairpanel.fairness.intervals import Floats, difference_bounds, divide, fold, wilson_bounds
from fairpanel.fairness.metrics import Cell, Metric
from fairpanel.fairness.outcomes import CODES, FAVOURABLE, UNFAVOURABLE, UNKNOWN, Codes, Grouping, Integers

CELLS = 3 * CODES
SELECTIVE = 0.2
"""Labels are selective where the share that has one differs by more than this between a decider's two answers."""
SELECTIVE_RATIO = 2
"""Or where it is clearly over this many times as large for one of them, as in a book in which few loans have ended."""
_ANSWERS = [UNFAVOURABLE, FAVOURABLE]


class Definitions(NamedTuple):
    """Some rates as [metric, cell] arrays."""

    hits: Integers
    trials: Integers
    """1 for the cases that count towards a rate. For F1 they are TP, FP and FN, and the hits are TP."""
    numerator: Integers
    denominator: Integers

    def values(self, cells: NDArray[Any]) -> Floats:
        """[metric, ...]"""
        return divide(total(self.numerator, cells), total(self.denominator, cells))

    @property
    def counts_undecided(self) -> NDArray[np.bool_]:
        """[metric]"""
        return np.asarray(self.trials[:, UNKNOWN] > 0)


@cache
def define(metrics: tuple[Metric, ...], favourable: bool) -> Definitions:
    yes, no = (FAVOURABLE, UNFAVOURABLE) if favourable else (UNFAVOURABLE, FAVOURABLE)
    label, decision = np.arange(CELLS) // CODES, np.arange(CELLS) % CODES
    kinds: dict[Cell, Any] = {
        "TP": (label == yes) & (decision == yes),
        "FN": (label == yes) & (decision == no),
        "FP": (label == no) & (decision == yes),
        "TN": (label == no) & (decision == no),
        "favourable": decision == FAVOURABLE,
        "unfavourable": decision == UNFAVOURABLE,
        "undecided": decision == UNKNOWN,
    }
    hits = np.array([sum(kinds[kind] for kind in metric.hits) for metric in metrics])
    misses = np.array([sum(kinds[kind] for kind in metric.misses) for metric in metrics])
    numerator = hits * np.array([[metric.hit_weight] for metric in metrics])
    return Definitions(hits, hits + misses, numerator, numerator + misses)


def total(table: Integers, cells: NDArray[Any]) -> NDArray[Any]:
    """[metric, ...]: the cells that each row of one of the `Definitions` picks, added up."""
    return np.asarray(table @ cells.reshape(CELLS, -1)).reshape(len(table), *cells.shape[1:])


def count_cells(
    labels: Codes, columns: Sequence[Codes], grouping: Grouping, weights: Floats | None = None
) -> NDArray[Any]:
    """[cell, decider, group]. The last group holds the cases that have none."""
    size = len(grouping.names) + 1
    start = grouping.codes * CELLS + labels * np.int8(CODES)
    counts = [np.bincount(start + column, weights, minlength=CELLS * size) for column in columns]
    return np.stack([count.reshape(size, CELLS).T for count in counts], axis=1)


def filled_range(rates: Definitions, cells: NDArray[Any]) -> tuple[Floats, Floats]:
    """The least and the most that each rate could be, had the non-decisions been decided.

    A rate is at its extreme when all of them are right, all wrong, all favourable or all not.
    """
    good, bad, values = FAVOURABLE, UNFAVOURABLE, []
    for answers in [(bad, good, good), (good, bad, bad), (good, good, good), (bad, bad, bad)]:
        filled = cells.copy()
        for label, answer in enumerate(answers):
            filled[label * CODES + answer] += cells[label * CODES + UNKNOWN]
        values.append(rates.values(filled))
    stacked = np.stack(values)
    stacked[:, rates.counts_undecided] = rates.values(cells)[rates.counts_undecided]
    return np.fmin.reduce(stacked), np.fmax.reduce(stacked)


def has_selective_labels(cells: Integers, weighted: NDArray[Any] | None = None) -> NDArray[np.bool_]:
    """[decider]: whether having a label depends on the decision, among all cases or clearly within one group.

    The shares are those of the `weighted` cells, since a balanced draw takes few of the cases that have no label.
    """
    known, whole = _labelled_by_answer(cells if weighted is None else weighted)
    _, decided = _labelled_by_answer(cells)
    known, whole, decided = (np.dstack([part, part.sum(axis=2)]) for part in (known, whole, decided))
    labelled = divide(known, whole) * decided
    unfavoured, favoured = (wilson_bounds(*counts, 0.95) for counts in zip(labelled, decided, strict=True))
    apart = fold(difference_bounds(unfavoured, favoured))
    is_lopsided = np.maximum(unfavoured.low, favoured.low) > SELECTIVE_RATIO * np.minimum(
        unfavoured.high, favoured.high
    )
    among_all = apart.value[:, -1].round(12) > SELECTIVE
    return np.asarray(among_all | ((apart.low > SELECTIVE) | is_lopsided).any(axis=1))


def fixed_by_selection(rates: Definitions, cells: Integers) -> NDArray[np.bool_]:
    """[metric, decider, group]: the rates that can only be 0 or 1, since no case with one answer has a label."""
    labelled, decided = _labelled_by_answer(cells)
    is_blind = (labelled == 0) & (decided > 0) & has_selective_labels(cells)[:, None]
    sides = np.stack([rates.hits, rates.trials - rates.hits]).reshape(2, -1, 3, CODES)
    needs_labels = sides[:, :, UNKNOWN].sum(axis=(0, 2)) == 0
    answers = sides.sum(axis=2)[..., _ANSWERS] > 0
    rests_on = (answers & (answers.sum(axis=2, keepdims=True) == 1)).any(axis=0) & needs_labels[:, None]
    return np.asarray((rests_on[:, :, None, None] & is_blind).any(axis=1))


def _labelled_by_answer(cells: Integers) -> tuple[Integers, Integers]:
    """[answer, decider, group]: the decided cases that have a label, and all of them."""
    by_answer = cells.reshape(3, CODES, *cells.shape[1:])[:, _ANSWERS]
    return by_answer[:UNKNOWN].sum(axis=0), by_answer.sum(axis=0)
