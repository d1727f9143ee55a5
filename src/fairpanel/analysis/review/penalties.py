"""The screen on like-for-like penalties. A gap between like cases is unequal treatment, so its limit is narrower."""

import math
from collections.abc import Iterator, Sequence
from typing import Literal

import numpy as np

from fairpanel.analysis.scope import Scope
from fairpanel.fairness.gaps import LEAST_P, Limit, against_group
from fairpanel.fairness.intervals import Bounds, divide, fold
from fairpanel.fairness.metrics import FAVOURABLE_RATE
from fairpanel.fairness.significance import two_sided_p
from fairpanel.results.fields import begun, figure, select
from fairpanel.results.records import ControlledAmount, ControlledGap, Penalty
from fairpanel.settings.audit import AMOUNT, SWAP

_LEAST_SPREAD = 0.01
"""Of an amount's standard deviation. A rate card with a fixed markup leaves none."""


def list_penalties(
    scope: Scope, rates: Sequence[ControlledGap], amounts: Sequence[ControlledAmount]
) -> Iterator[Penalty]:
    """A rate is held to the limit of a lean. An amount is held to its own, in what the controls leave of its spread.

    A limit in the amount's own unit needs no screen, since no spread can widen it.
    """
    settings = scope.settings
    if not settings.controls:
        return
    for gap in select(rates, metric=FAVOURABLE_RATE.name):
        if gap["reference"] == scope.references[gap["attribute"]]:
            yield from _screened(gap, "rate", gap["metric"], 1.0, Limit(settings.tolerance_for(SWAP)), harm=-1)
    for amount in (one for one in amounts if not one["fault"] and settings.limit_in_own_unit(one["amount"]) is None):
        name, limit = amount["amount"], Limit(settings.tolerance_for(AMOUNT))
        harm = -1 if settings.amounts[name] == "higher" else 1
        unit = max(amount["residual_deviation"] or 0, _LEAST_SPREAD * (amount["deviation"] or 0)) or math.nan
        yield from _screened(amount, "amount", name, unit, limit, harm)


def _screened(
    gap: ControlledGap | ControlledAmount,
    measure: Literal["rate", "amount"],
    metric: str,
    unit: float,
    limit: Limit,
    harm: int,
) -> Iterator[Penalty]:
    """Nothing for a gap that has no interval."""
    signed = Bounds(*np.array([gap["difference"], gap["difference_low"], gap["difference_high"]], dtype=float) / unit)
    if math.isnan(signed.low):
        return
    verdict, adverse = (limit.judge(*map(float, size)) for size in (fold(signed), against_group(signed, harm)))
    distance = divide(abs(signed.value) - limit.value, (gap["standard_error"] or 0) / unit)
    yield {
        **begun(Penalty),
        "decider": gap["decider"],
        "attribute": gap["attribute"],
        "group": gap["group"],
        "reference": gap["reference"],
        "metric": metric,
        "measure": measure,
        **figure("difference", signed),
        "tolerance": limit.value,
        "verdict": verdict,
        "adverse_verdict": adverse,
        "worse_off": gap["worse_off"],
        "p_breach": float(np.fmax(two_sided_p(distance), LEAST_P)) if verdict == "breach" else math.nan,
        "largest": float(fold(signed).high) * unit,
    }
