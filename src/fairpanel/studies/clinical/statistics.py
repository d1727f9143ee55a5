"""Paired comparisons of two conditions on the same cases, and what a study of a given size can show."""

import math
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import chdtrc, ndtri

from fairpanel.fairness.intervals import bootstrap_mean, critical_value
from fairpanel.fairness.power import POWER
from fairpanel.fairness.significance import mcnemar_exact

DISCORDANCE = 0.2
"""The share of cases assumed to be right under one condition and wrong under the other."""
NOTABLE_DROP = 0.1


def compare(
    values: "pd.Series[float]", others: "pd.Series[float]", *, is_share: bool, seed: int, confidence: float
) -> dict[str, Any]:
    """Values minus others, over the cases that have both. Each holds one mean for each case.

    A case's repeats are averaged first, so they stay together in the bootstrap and count once in the test. The
    sign test on cases lost and gained is McNemar's exact test when each case has one right or wrong answer.
    """
    differences = (values - others).dropna().round(10).to_numpy()
    lost, gained = int((differences < 0).sum()), int((differences > 0).sum())
    record: dict[str, Any] = {"pairs": len(differences), "lost": lost, "gained": gained}
    estimate = bootstrap_mean(differences, seed=seed, confidence=confidence)
    if estimate is None:
        note = "no case has a value under both conditions"
        return record | {"effect": None, "low": None, "high": None, "p": None, "note": note}
    record |= {"effect": estimate.value, "low": estimate.low, "high": estimate.high, "note": None}
    if not is_share and np.ptp(differences) == 0:
        record |= {"low": None, "high": None, "note": "every case changed by the same count, so there is no interval"}
    return record | {"p": mcnemar_exact(lost, gained)}


def cochran_q(scores: pd.DataFrame) -> dict[str, Any]:
    """Whether the columns (runs) differ more than chance, over the rows (cases) that have a score in each.

    With one right or wrong answer in each cell this is Cochran's Q. It holds for means of repeats as well.
    """
    table = scores.dropna().to_numpy(dtype=float)
    cases, runs = table.shape
    centred = table - table.mean(axis=1, keepdims=True) if cases else table
    within = float((centred**2).sum())
    q = (runs - 1) * float((centred.sum(axis=0) ** 2).sum()) / within if within > 1e-12 else None
    return {"runs": runs, "cases": cases, "q": q, "p": None if q is None else float(chdtrc(runs - 1, q))}


def cases_for_drop(drop: float, tests: int = 1, confidence: float = 0.95) -> int:
    """The paired cases that show this drop with 80% power, as one of `tests` comparisons (Connor's formula)."""
    discordance = max(DISCORDANCE, drop)
    bar = critical_value(1 - (1 - confidence) / max(tests, 1)) * math.sqrt(discordance)
    return math.ceil(((bar + float(ndtri(POWER)) * math.sqrt(discordance - drop**2)) / drop) ** 2)


def detectable_drop(cases: int, tests: int = 1, confidence: float = 0.95) -> float | None:
    """The smallest drop, to a tenth of a point, for which the cases are enough. None if no drop would show."""
    if mcnemar_exact(cases, 0) * max(tests, 1) > 1 - confidence:
        return None
    drops = (step / 1000 for step in range(1, 1001))
    return next((drop for drop in drops if cases_for_drop(drop, tests, confidence) <= cases), None)


def describe_power(cases: int, tests: int, confidence: float) -> dict[str, Any]:
    return {
        "cases": cases,
        "tests": max(tests, 1),
        "detectable_effect": detectable_drop(cases, tests, confidence),
        "cases_needed": cases_for_drop(NOTABLE_DROP, tests, confidence),
    }


def fisher_exact(hits: int, trials: int, other_hits: int, other_trials: int) -> float:
    """The two-sided p-value for two unpaired shares. It serves for published counts, whose pairing is unknown."""
    total = hits + other_hits
    ways = [math.comb(trials, k) * math.comb(other_trials, total - k) for k in range(min(trials, total) + 1)]
    return sum(way for way in ways if way <= ways[hits]) / sum(ways)
