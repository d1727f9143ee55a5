"""Gaps in a limit, a price or a score, and whether a system's exceeds those of its members."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from fairpanel.analysis.emergence.excesses import Excesses
from fairpanel.analysis.emergence.pending import Pending
from fairpanel.analysis.review.adjusting import GroupPair, p_breach, paired, standing, systems_among, withheld
from fairpanel.analysis.scope import worse_off
from fairpanel.fairness.contrasts import AMOUNT_FLOOR, Fit, Outcome
from fairpanel.fairness.gaps import Limit, against_group
from fairpanel.fairness.intervals import Bounds, Floats, divide, fold
from fairpanel.fairness.metrics import Metric
from fairpanel.fairness.outcomes import FAVOURABLE, Codes, Integers
from fairpanel.results.fields import begun, figure, main_figure, sentences
from fairpanel.results.records import Amount, AmountEmergence, ControlledAmount, OnAmount
from fairpanel.settings.audit import AMOUNT

_SPAN = 2
"""Emergence is tested in units of so many standard deviations, in which an amount is as spread as a share of a half."""
_MOST_UNEVEN = 0.1
_TAILS = (1, 99)
_MOST_INFLATION = 1.5
_TOO_FEW = f"fewer than {AMOUNT_FLOOR} cases in a group count towards it"
_NONE = "no case has this amount"


class GivenAmounts(NamedTuple):
    """In standard deviations from the mean, both of the two groups compared. No other case can stretch them."""

    outcome: Outcome
    ranks: Outcome
    """No few amounts can stretch these."""
    granted: Outcome
    """Those of the favourable decisions alone, which no amount beside a refusal can dilute."""
    mean: float
    deviation: float
    caution: str | None


def standardised(values: Floats, decisions: Codes, rows: Integers, weights: Floats | None) -> GivenAmounts:
    own = np.full(len(values), np.nan)
    own[rows] = values[rows]
    outcome, mean, deviation = _scaled(own, weights)
    if not deviation:
        return GivenAmounts(outcome, outcome, outcome, mean, deviation, None)
    caution = None
    if deviation > _MOST_INFLATION * _scaled(own.clip(*np.nanpercentile(own, _TAILS)), weights)[2]:
        caution = "A few extreme amounts inflate the standard deviation, which makes any gap look small. Check them."
    ranks, granted = np.asarray(pd.Series(own).rank(), dtype=np.float64), np.where(decisions == FAVOURABLE, own, np.nan)
    return GivenAmounts(outcome, _scaled(ranks, weights)[0], _scaled(granted, weights)[0], mean, deviation, caution)


@dataclass(frozen=True, eq=False)
class FittedAmount:
    """With the pair's controls, if it has any."""

    pair: GroupPair
    name: str
    given: Mapping[str, GivenAmounts]

    def gaps(self) -> Iterator[Amount]:
        return (self._gap(decider, None) for decider in self.given)

    def adjusted(self, raw: list[Amount]) -> Iterator[ControlledAmount]:
        for before in raw:
            decider = before["decider"]
            fit = self._fits[decider][0]
            signed = fit.difference.bounds(self.pair.scope.confidence)
            stands = standing(fit, signed, before["standardised"] or 0.0, self._limit(decider))
            gap = self._gap(decider, stands.caution)
            is_given = self.pair.scope.method.obeys_laws and fit.fault == "gives_outcome" and not stands.caution
            given_by = [control.name for control in self.pair.scope.factors.controls if is_given]
            yield {
                **gap,
                "raw_difference": before["difference"],
                "unmatched": fit.projection.unmatched,
                "explains": self.pair.explains(stands, signed, gap["verdict"]),
                "given_by": given_by,
                "departures": 0 if given_by else None,
                "uneven": self.pair.uneven,
                "residual_deviation": math.nan if fit.fault else fit.residual * self.given[decider].deviation,
                "fault": None if fit.fault == "no_cases" else fit.fault,
            }

    def excesses(self) -> Iterator[Pending[AmountEmergence]]:
        """All are measured in one unit, which a system cannot enlarge by spreading its own amounts."""
        pair = self.pair
        for system, members in systems_among(pair.scope, list(self.given)).items():
            spreads = self.given[system].deviation, max(self.given[member].deviation for member in members)
            unit = _SPAN * min(filter(None, spreads), default=1.0)
            sides = (two for one in members for two in ((system, one), (one, system)))
            every = pair.contrast.fit([self._shared(own, other, unit) for own, other in sides])
            fits = list(zip(every[::2], every[1::2], strict=True))
            cases = np.array([[own.projection.cases] for own, _ in fits])
            excesses = Excesses(pair.scope, system, members, paired(fits), None, cases)
            test = excesses.test({**self._place, "controlled": bool(pair.contrast.controls)}, self._metric)
            for name in ("excess", "low", "high", "system_gap", "worst_member_gap", "mean_member_gap"):
                test.record[name] *= _SPAN
            faulty = next((fit for two in fits for fit in two if fit.fault), None)
            why = pair.why_undefined(faulty, self.given[system].outcome, _NONE) if faulty else _TOO_FEW
            yield test._replace(value=math.nan, why_undefined=why) if math.isnan(test.high) else test

    def _gap(self, decider: str, caution: str | None) -> Amount:
        pair, own, limit = self.pair, self.given[decider], self._limit(decider)
        (fit, of_ranks, of_granted), harm = self._fits[decider], self._metric.harm(favourable=True)
        found, by_rank = fit.difference, of_ranks.value * harm
        granted = math.nan if math.isnan(of_granted.difference.error) else of_granted.value * harm
        signed = Bounds(*(end if own.deviation else end * np.nan for end in found.bounds(pair.scope.confidence)))
        value, low, high = map(float, signed)
        verdict, adverse = (limit.judge(*map(float, gap)) for gap in (fold(signed), against_group(signed, harm)))
        caution = sentences(caution, own.caution, self._uneven(decider))
        hidden = _hidden(abs(by_rank), abs(granted), limit) if verdict == "within" else None
        hidden_harm = _hidden(by_rank, granted, limit) if adverse == "within" else None
        note = sentences(f"No interval: {_TOO_FEW}." if math.isnan(low) else None, caution or hidden or hidden_harm)
        if math.isnan(value):
            why = pair.why_undefined(fit, own.outcome, _NONE) if fit.fault else "every case has the same amount"
            note = f"Undefined: {why}."
        means = own.mean + own.deviation * pair.scope.sample.means(own.outcome, pair.grouping)
        return {
            **begun(Amount),
            "decider": decider,
            **self._place,
            "cases": fit.projection.cases,
            "mean": means[pair.group],
            "reference_mean": means[pair.reference],
            "deviation": own.deviation,
            **figure("difference", [end * own.deviation for end in (value, low, high)]),
            "standard_error": float(found.error) * own.deviation if own.deviation else math.nan,
            **main_figure("standardised", signed),
            "verdict": withheld(verdict, caution or hidden),
            "tolerance": limit.value,
            "worse_off": worse_off(value * harm, *pair.names),
            "p_value": float(found.p_value) if own.deviation else math.nan,
            "p_breach": p_breach(found, limit.value, verdict),
            "adverse_verdict": withheld(adverse, caution or hidden_harm),
            "note": note,
        }

    def _uneven(self, decider: str) -> str | None:
        """To leave one group's amounts out would hide them."""
        pair = self.pair
        is_favoured = pair.scope.outcomes.decisions[decider] == FAVOURABLE
        lacking = pair.grouping.count(is_favoured & (self.given[decider].outcome.multiplier == 0))
        own, other = divide(lacking, pair.grouping.count(is_favoured))[[pair.group, pair.reference]]
        note = f"Of the favourable decisions, {own:.0%} in the group have no amount, and {other:.0%} in the reference."
        return note if abs(own - other) > _MOST_UNEVEN else None

    def _shared(self, decider: str, other: str, unit: float) -> Outcome:
        """On the cases to which both gave an amount."""
        own, scale = self.given[decider].outcome, self.given[decider].deviation / unit
        return Outcome(own.value * scale, own.multiplier & self.given[other].outcome.multiplier, scale)

    @cached_property
    def _fits(self) -> dict[str, list[Fit]]:
        """Each decider's, on its three scales."""
        fits = self.pair.contrast.fit(
            [one for own in self.given.values() for one in (own.outcome, own.ranks, own.granted)]
        )
        return {decider: fits[3 * place : 3 * place + 3] for place, decider in enumerate(self.given)}

    def _limit(self, decider: str) -> Limit:
        """In standard deviations, also where it was set in the amount's own unit."""
        settings, deviation = self.pair.scope.settings, self.given[decider].deviation
        own = settings.limit_in_own_unit(self.name)
        return Limit(own / deviation if own and deviation else settings.tolerance_for(AMOUNT))

    @cached_property
    def _metric(self) -> Metric:
        is_higher_better = self.pair.scope.settings.amounts[self.name] == "higher"
        return Metric(self.name, self.name, "", _NONE, worse="lower" if is_higher_better else "higher")

    @cached_property
    def _place(self) -> OnAmount:
        group, reference = self.pair.names
        return {"amount": self.name, "attribute": self.pair.grouping.attribute, "group": group, "reference": reference}


def _hidden(by_rank: float, granted: float, limit: Limit) -> str | None:
    """Some very large amounts, such as a code for no limit, make any gap look small. So can those of refusals."""
    if by_rank > limit.value:
        return f"By rank the gap is {by_rank:.2f} standard deviations, so some far larger amounts may hide it."
    if granted > limit.value:
        return f"Among the favourable decisions alone, the gap is {granted:.2f} standard deviations."
    return None


def _scaled(values: Floats, weights: Floats | None) -> tuple[Outcome, float, float]:
    """With the mean and the standard deviation, which is 0 unless there are two different values."""
    is_given = ~np.isnan(values)
    known, weights = values[is_given], None if weights is None else weights[is_given]
    outcome = Outcome(np.zeros(len(values)), is_given.astype(np.int8), 1.0)
    if not len(known) or known.min() == known.max():
        return outcome, float(known[0]) if len(known) else math.nan, 0.0
    mean = float(np.average(known, weights=weights))
    deviation = math.sqrt(np.average((known - mean) ** 2, weights=weights))
    outcome.value[is_given] = (known - mean) / deviation
    return outcome, mean, deviation
