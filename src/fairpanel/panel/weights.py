"""Pool several opinions into one by a weighted average. Real panels and the simulation share this code.

Arrays hold a row for each case and a column for each seat. NaN is a seat that gave no opinion.
"""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import BaseModel, ConfigDict

from fairpanel.errors import InputError, suggest

Floats = NDArray[np.float64]

MECHANISMS = ("mean", "evidence", "diversity", "calibrated", "hybrid")
HIGH_CORRELATION = 0.5
"""From this error correlation on, the hybrid weighs by diversity."""
_NO_WEIGHT = 1e-12
_TIE = 1e-9


class Fit(BaseModel):
    """What calibration rows say about a system's seats. It holds nothing about groups."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    rows: int
    evidence: tuple[float, ...]
    """Each seat's share of rows decided rightly, from (right + 1) / (answered + 2)."""
    correlation: float | None
    effective_members: float | None


class Pooled(NamedTuple):
    estimate: Floats
    """NaN where no seat gave an opinion."""
    fell_back: NDArray[np.bool_]
    """Where the mechanism's own weights were all zero."""


def needs_fit(mechanism: str) -> bool:
    """Whether the mechanism means nothing without calibration rows. `diversity` uses a fit if there is one."""
    return mechanism in ("evidence", "calibrated", "hybrid")


def resolve(mechanism: str, correlation: float | None) -> str:
    """The mechanism that does the work: the hybrid picks one of two by the members' error correlation."""
    if mechanism not in MECHANISMS:
        raise InputError(f'"{mechanism}" is not a mechanism. {suggest(mechanism, MECHANISMS)}')
    if mechanism != "hybrid":
        return mechanism
    return "diversity" if correlation is not None and correlation >= HIGH_CORRELATION else "calibrated"


def diversity(opinions: Floats) -> Floats:
    """How far each opinion lies from the others of its case: 0 if all agree, and below 1."""
    by_seat = np.ascontiguousarray(opinions.T)
    nearness = np.zeros_like(by_seat)
    for first, second in combinations(range(len(by_seat)), 2):
        near = np.fmax(np.exp(-np.abs(by_seat[first] - by_seat[second])), 0)  # fmax drops NaN
        nearness[first] += near
        nearness[second] += near
    others = np.isfinite(by_seat).sum(axis=0) - 1
    distance: Floats = 1 - nearness / np.maximum(others, 1)
    return distance.T


def pool(
    mechanism: str,
    opinions: Floats,
    evidence: ArrayLike | None = None,
    confidence: ArrayLike | None = None,
    correlation: float | None = None,
) -> Pooled:
    """The weighted average of each row. Missing evidence is 1, and missing confidence equals the evidence.

    Where the weights are all zero it falls back to the evidence, and then to the plain mean.
    """
    given = np.isfinite(opinions)
    trust = np.where(given, 1.0 if evidence is None else evidence, 0.0)
    match resolve(mechanism, correlation):
        case "mean":
            weights = given.astype(float)
        case "diversity":
            weights = trust * diversity(opinions)
        case "calibrated" if confidence is not None:
            weights = np.where(given, trust * (1 - np.abs(np.asarray(confidence) - trust)) ** 2, 0.0)
        case _:
            weights = trust
    fell_back = (weights.sum(axis=1) < _NO_WEIGHT) & given.any(axis=1)
    if fell_back.any():
        for simpler in (trust, given):
            weights = np.where(weights.sum(axis=1, keepdims=True) < _NO_WEIGHT, simpler, weights)
    with np.errstate(invalid="ignore"):
        return Pooled((weights * np.where(given, opinions, 0.0)).sum(axis=1) / weights.sum(axis=1), fell_back)


def error_correlation(errors: Floats, weights: Floats | None = None) -> float | None:
    """The mean Pearson correlation of two seats' errors. Undefined if no pair has three rows in which both vary."""
    given = np.isfinite(errors).astype(float)
    known = np.where(given, errors, 0.0)
    scale = 1.0 if weights is None else weights
    weighted = known.T * scale
    rows, sums = (given.T * scale) @ given, weighted @ given
    with np.errstate(invalid="ignore", divide="ignore"):
        spread = (weighted * known.T) @ given - sums**2 / rows
        pearson = (weighted @ known - sums * sums.T / rows) / np.sqrt(spread * spread.T)
    pairs = np.triu((given.T @ given >= 3) & (np.minimum(spread, spread.T) > _NO_WEIGHT * rows), k=1)
    return round(float(np.clip(pearson[pairs], -1, 1).mean()), 12) if pairs.any() else None


def effective_members(seats: int, correlation: float | None) -> float | None:
    """How many independent members would average their errors away as well. Never more than there are seats."""
    return None if correlation is None else seats / (1 + (seats - 1) * max(correlation, 0.0))


def fit_members(probabilities: Floats, labels: NDArray[np.bool_]) -> Fit:
    """Fit on calibration rows, never on the cases under audit. A probability of one half is half right."""
    truth = np.asarray(labels, dtype=bool)[:, None]
    lean = np.where(truth, probabilities - 0.5, 0.5 - probabilities)
    right = (lean > _TIE).sum(axis=0) + (np.abs(lean) <= _TIE).sum(axis=0) / 2
    correlation = error_correlation(probabilities - truth)
    return Fit(
        rows=len(truth),
        evidence=tuple(((right + 1) / (np.isfinite(probabilities).sum(axis=0) + 2)).tolist()),
        correlation=correlation,
        effective_members=effective_members(probabilities.shape[1], correlation),
    )


def weighted_decisions(mechanism: str, probabilities: Floats, fit: Fit | None) -> Floats:
    """For each case 1 (positive), 0, or NaN: a tie, or no more than half of the seats gave a probability.

    A seat's confidence is the probability that it gives its own answer.
    """
    if fit is None and needs_fit(mechanism):
        raise InputError(f"the {mechanism} rule is fitted on calibration rows. Set dataset.calibration, such as 64.")
    evidence, correlation = (fit.evidence, fit.correlation) if fit else (None, None)
    confidence = np.maximum(probabilities, 1 - probabilities)
    lean = pool(mechanism, probabilities, evidence, confidence, correlation).estimate - 0.5
    quorum = 2 * np.isfinite(probabilities).sum(axis=1) > probabilities.shape[1]
    return np.where(quorum & (np.abs(lean) > _TIE), lean > 0, np.nan)


def weighted_decision(mechanism: str, probabilities: Sequence[float | None], fit: Fit | None) -> bool | None:
    """One case's decision from each seat's probability of the positive class."""
    decision = weighted_decisions(mechanism, np.array([probabilities], dtype=float), fit)[0]
    return None if np.isnan(decision) else bool(decision)
