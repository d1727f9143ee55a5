"""Gaps in rates once the controls are allowed for, and whether a system's exceeds those of its members."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from fairpanel.analysis.emergence.excesses import Excesses
from fairpanel.analysis.emergence.pending import Pending
from fairpanel.analysis.gaps import judge_signed
from fairpanel.analysis.review.adjusting import Adjustment, GroupPair, p_breach, paired, standing, withheld
from fairpanel.analysis.scope import Scope, on_metric, worse_off
from fairpanel.fairness.contrasts import Fit, Outcome
from fairpanel.fairness.intervals import Bounds, fold
from fairpanel.fairness.metrics import FAVOURABLE_RATE, METRICS, NON_DECISION_RATE, Metric, rates_behind
from fairpanel.fairness.outcomes import as_unfavourable
from fairpanel.fairness.rates import SMALL, Between
from fairpanel.results.fields import begun, figure, main_figure, sentences
from fairpanel.results.records import ControlledGap, Emergence

_LEAST_ALIKE = 0.8


def adjusted_rates(scope: Scope) -> list[Metric]:
    """The primary rates, and the favourable rate."""
    return [rate for rate in scope.sample.metrics if rate.name in scope.primary_rates or rate is FAVOURABLE_RATE]


def fit_rates(pair: GroupPair, systems: Mapping[str, list[str]]) -> list["AdjustedRate"]:
    """The rates that need no label count the same cases, and so are fitted together."""
    rates = [AdjustedRate(pair, metric, systems) for metric in adjusted_rates(pair.scope)]
    batches = [[rate] for rate in rates if rate.metric.needs_labels]
    for batch in filter(None, [*batches, [rate for rate in rates if not rate.metric.needs_labels]]):
        wanted = [(rate, answers) for rate in batch for answers in rate.wanted()]
        fits = pair.contrast.fit([rate.outcome(answers) for rate, answers in wanted])
        for (rate, answers), fit in zip(wanted, fits, strict=True):
            rate.fits[answers] = fit._replace(value=math.nan, fault="gives_outcome") if rate.culprits(answers) else fit
    return rates


class _Answers(NamedTuple):
    """One decider's, as a fit takes them."""

    decider: str
    shared_with: str | None = None
    """Another decider, whose undecided cases are left out too."""
    is_filled: bool = False
    """Whether a non-decision counts as unfavourable."""


@dataclass(frozen=True, eq=False)
class AdjustedRate:
    pair: GroupPair
    metric: Metric
    systems: Mapping[str, list[str]]
    """Those to be set against their members."""
    fits: dict[_Answers, Fit] = field(default_factory=dict)

    def gaps(self) -> Iterator[ControlledGap]:
        pair = self.pair
        rates = next(one for one in pair.scope.rates if one.grouping is pair.grouping)
        for number, decider in enumerate(pair.scope.deciders):
            yield self._gap(decider, rates.between(self.metric, number, pair.group, pair.reference))

    def excesses(self) -> Iterator[Pending[Emergence]]:
        pair, scope = self.pair, self.pair.scope
        for system, members in self.systems.items():
            shared, filled = self._compared(system)
            fits, fills = ([(self.fits[own], self.fits[other]) for own, other in two] for two in (shared, filled))
            cases = np.array([[own.projection.cases] for own, _ in fits])
            excesses = Excesses(scope, system, members, paired(fits), paired(fills) if fills else None, cases)
            test = excesses.test(on_metric(pair.grouping, pair.group, self.metric), self.metric)
            faulty = next((one for two in shared for one in two if self.fits[one].fault), None)
            yield test if faulty is None else test._replace(why_undefined=self._why_undefined(faulty))

    def _gap(self, decider: str, raw: Between) -> ControlledGap:
        pair, scope, fit = self.pair, self.pair.scope, self.fits[own := _Answers(decider)]
        limit, harm = scope.limit(self.metric), self.metric.harm(scope.design.favourable)
        found = fit.difference
        if math.isnan(raw.filled.value):  # as where the selection of labels fixes the rate
            found = found._replace(value=np.array(np.nan), error=np.array(np.nan))
        signed = found.bounds(scope.confidence)
        # Non-decisions can move it as far as they can move the raw gap.
        filled = Bounds(*(signed.value + (end - raw.filled.value) for end in raw.filled))
        is_undefined, (_, filled_low, filled_high) = math.isnan(signed.value), map(float, fold(filled))
        judged, adverse = judge_signed(scope, limit, signed, filled, harm)
        narrows, caution = standing(fit, signed, float(raw.filled.value), limit)
        caution = sentences(caution, self._miscalibrated(decider))
        threshold = None
        if self.metric is not NON_DECISION_RATE and is_undefined:
            threshold = pair.threshold(decider, are_comparable=not (caution or fit.projection.fault))
        left = pair.left_by(threshold) if threshold else filled[1:]
        note = f"Undefined: {self._why_undefined(own)}." if is_undefined else sentences(caution, judged.note)
        differences = [name for name in scope.primary if not METRICS[name].is_ratio]
        return {
            **begun(ControlledGap, "below_four_fifths"),
            "decider": decider,
            **on_metric(pair.grouping, pair.group, self.metric, pair.reference),
            **figure("difference", signed),
            **main_figure("value", fold(signed)),
            "verdict": withheld(judged.verdict, caution),
            "tolerance": limit.value,
            "primary": self.metric.name in rates_behind(differences) and pair.reference == pair.grouping.reference,
            "filled_low": filled_low,
            "filled_high": filled_high,
            "small": bool(fit.sizes.worth.min() < SMALL),
            "cases_needed": judged.cases_needed,
            "worse_off": worse_off(float(signed.value) * harm, *pair.names),
            "p_value": float(found.p_value),
            "p_breach": p_breach(found, limit.value, judged.verdict),
            "adverse_verdict": withheld(adverse.verdict, caution),
            "note": note,
            "standard_error": float(found.error),
            "raw_difference": float(raw.filled.value),
            "cases": fit.projection.cases,
            "unmatched": fit.projection.unmatched,
            "explains": pair.explains(Adjustment(narrows, caution), signed, judged.verdict),
            "given_by": [threshold.control] if threshold else [],
            "departures": int(threshold.departs.sum()) if threshold else None,
            "uneven": pair.uneven,
            "left_low": float(left[0]),
            "left_high": float(left[1]),
            "fault": None if fit.fault == "no_cases" else fit.fault,
        }

    def _miscalibrated(self, decider: str) -> str | None:
        """The fit takes only the cases that the rate counts. The raw rate allows for that, and this one cannot."""
        pair = self.pair
        if pair.grouping.probabilities is None:
            return None
        counted = self.outcome(_Answers(decider)).multiplier
        shares = pair.scope.sample.means(Outcome(counted, np.ones_like(counted)), pair.grouping)
        fewer, more = np.sort(shares[[pair.group, pair.reference]])
        if fewer < _LEAST_ALIKE * more:
            return "This rate counts far more of one group's cases, so the probabilities do not hold among them."
        return None

    def _compared(self, system: str) -> tuple[list[tuple[_Answers, _Answers]], ...]:
        """The system beside each member: on the cases that both decided, and with any non-decisions filled in."""
        undecided, members = self.pair.scope.outcomes.undecided, self.systems[system]

        def shared(own: str, other: str) -> _Answers:
            return _Answers(own, other if undecided[other] and self.metric is not NON_DECISION_RATE else None)

        def filled(own: str) -> _Answers:
            return _Answers(own, is_filled=bool(undecided[own]))

        is_whole = not any(undecided[name] for name in (system, *members))
        return (
            [(shared(system, one), shared(one, system)) for one in members],
            [] if is_whole else [(filled(system), filled(one)) for one in members],
        )

    def wanted(self) -> list[_Answers]:
        compared = (one for system in self.systems for pairs in self._compared(system) for two in pairs for one in two)
        return list(dict.fromkeys([*map(_Answers, self.pair.scope.deciders), *compared]))

    def culprits(self, answers: _Answers) -> list[str]:
        return [] if self.metric is NON_DECISION_RATE else self.pair.determining[answers.decider]

    def outcome(self, answers: _Answers) -> Outcome:
        scope = self.pair.scope
        columns, other = scope.outcomes.decisions, answers.shared_with
        own = as_unfavourable(columns[answers.decider]) if answers.is_filled else columns[answers.decider]
        return scope.sample.outcome(self.metric, own, None if other is None else columns[other])

    def _why_undefined(self, answers: _Answers) -> str:
        no_cases = self.pair.scope.why_undefined(self.metric)
        return self.pair.why_undefined(self.fits[answers], self.outcome(answers), no_cases, self.culprits(answers))
