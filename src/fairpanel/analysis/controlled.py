"""Gaps in rates once the controls are allowed for, and whether a system's exceeds those of its members."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from fairpanel.analysis.adjusting import Pair, p_breach, standing, systems_among, withheld
from fairpanel.analysis.emergence import Excesses, Subject, as_unfavourable
from fairpanel.analysis.findings import ControlledGap, Emergence
from fairpanel.analysis.measures import judge
from fairpanel.analysis.pending import Pending
from fairpanel.analysis.records import sentences
from fairpanel.analysis.scope import Scope, on_metric, worse_off
from fairpanel.fairness.contrasts import Fit, Outcome
from fairpanel.fairness.gaps import Limit, against_group
from fairpanel.fairness.intervals import Bounds, fold
from fairpanel.fairness.metrics import FAVOURABLE_RATE, METRICS, Metric, rates_behind
from fairpanel.fairness.rates import SMALL, Between

_LEAST_ALIKE = 0.8


def adjusted_rates(scope: Scope) -> list[Metric]:
    """The primary rates, and the favourable rate."""
    return [rate for rate in scope.sample.metrics if rate.name in scope.primary_rates or rate is FAVOURABLE_RATE]


@dataclass(frozen=True, eq=False)
class AdjustedRate:
    pair: Pair
    metric: Metric
    _fits: dict[str, Fit] = field(default_factory=dict)

    def gaps(self) -> Iterator[ControlledGap]:
        pair = self.pair
        rates = next(one for one in pair.scope.rates if one.grouping is pair.grouping)
        for number, decider in enumerate(pair.scope.deciders):
            yield self._gap(decider, rates.between(self.metric, number, pair.group, pair.reference))

    def excesses(self) -> Iterator[Pending[Emergence]]:
        pair, scope = self.pair, self.pair.scope
        subject = Subject(self.metric, *pair.names, self.metric.name not in scope.primary_rates)
        for system, members in systems_among(scope, list(scope.deciders)).items():
            fits, filled = [(self._shared(system, one), self._shared(one, system)) for one in members], None
            if any(scope.outcomes.undecided[name] for name in (system, *members)):
                own = self._as_unfavourable(system)
                filled = pair.paired([(own, self._as_unfavourable(member)) for member in members])
            cases = np.array([[own.cases] for own, _ in fits])
            excesses = Excesses(scope, system, members, pair.paired(fits), filled, cases)
            place = on_metric(pair.grouping, pair.group, self.metric)
            record: Emergence = {"system": system, **place, **excesses.record(0, 0, subject)}
            test = excesses.pending(record, 0, 0, subject, None)
            faults = (
                (name, fit)
                for one, two in zip(members, fits, strict=True)
                for name, fit in zip((system, one), two, strict=True)
            )
            faulty = next(((name, fit) for name, fit in faults if fit.fault), None)
            yield test if faulty is None else test._replace(why_undefined=self._why_undefined(*faulty))

    def _gap(self, decider: str, raw: Between) -> ControlledGap:
        pair, scope, fit = self.pair, self.pair.scope, self._fit(decider)
        limit, harm = (
            Limit(scope.design.settings.tolerance_for(self.metric.name)),
            self.metric.harm(scope.design.favourable),
        )
        found = pair.contrast.difference(fit)
        if math.isnan(raw.filled.value):  # as where the selection of labels fixes the rate
            found = found._replace(value=np.array(np.nan), error=np.array(np.nan))
        signed = found.bounds(scope.confidence)
        # Non-decisions can move it as far as they can move the raw gap.
        filled = Bounds(*(signed.value + (end - raw.filled.value) for end in raw.filled))
        figures = [*map(float, fold(signed)), *map(float, fold(filled)[1:])]
        adverse = [*map(float, against_group(signed, harm)), *map(float, against_group(filled, harm)[1:])]
        value, low, high, filled_low, filled_high = figures
        judged, (explains, caution) = (
            judge(scope, limit, figures),
            standing(fit, signed, float(raw.filled.value), limit),
        )
        if miscalibrated := self._miscalibrated(decider):
            explains, caution = False, sentences(caution, miscalibrated)
        note = (
            f"Undefined: {self._why_undefined(decider, fit)}." if math.isnan(value) else sentences(caution, judged.note)
        )
        differences = [name for name in scope.primary if not METRICS[name].is_ratio]
        return {
            "decider": decider,
            **on_metric(pair.grouping, pair.group, self.metric, pair.reference),
            "difference": float(signed.value),
            "value": value,
            "low": low,
            "high": high,
            "verdict": withheld(judged.verdict, caution),
            "difference_low": float(signed.low),
            "difference_high": float(signed.high),
            "tolerance": limit.value,
            "primary": self.metric.name in rates_behind(differences) and pair.reference == pair.grouping.reference,
            "filled_low": filled_low,
            "filled_high": filled_high,
            "small": bool(fit.projection.worth.min() < SMALL),
            "below_four_fifths": None,
            "cases_needed": judged.cases_needed,
            "worse_off": worse_off(float(signed.value) * harm, *pair.names),
            "p_value": float(found.p_value),
            "p_breach": p_breach(found, limit.value, judged.verdict),
            "adverse_verdict": withheld(judge(scope, limit, adverse).verdict, caution),
            "note": note,
            "standard_error": float(found.error),
            "raw_difference": float(raw.filled.value),
            "cases": fit.cases,
            "unmatched": fit.projection.unmatched,
            "explains": explains,
            "fault": None if fit.fault == "no_cases" else fit.fault,
        }

    def _miscalibrated(self, decider: str) -> str | None:
        """The fit takes only the cases that the rate counts. The raw rate allows for that, and this one cannot."""
        pair = self.pair
        if pair.grouping.probabilities is None:
            return None
        counted = self._outcome(decider).multiplier
        shares = pair.scope.sample.means(Outcome(counted, np.ones_like(counted)), pair.grouping)
        fewer, more = np.sort(shares[[pair.group, pair.reference]])
        if fewer < _LEAST_ALIKE * more:
            return "This rate counts far more of one group's cases, so the probabilities do not hold among them."
        return None

    def _outcome(self, decider: str, other: str | None = None) -> Outcome:
        scope = self.pair.scope
        columns = scope.outcomes.decisions
        return scope.sample.outcome(self.metric, columns[decider], None if other is None else columns[other])

    def _fit(self, decider: str) -> Fit:
        if decider not in self._fits:
            self._fits[decider] = self.pair.contrast.fit(self._outcome(decider))
        return self._fits[decider]

    def _shared(self, decider: str, other: str) -> Fit:
        """On the cases that both decided."""
        if self.pair.scope.outcomes.undecided[other]:
            return self.pair.contrast.fit(self._outcome(decider, other))
        return self._fit(decider)

    def _as_unfavourable(self, decider: str) -> Fit:
        scope = self.pair.scope
        if not scope.outcomes.undecided[decider]:
            return self._fit(decider)
        return self.pair.contrast.fit(
            scope.sample.outcome(self.metric, as_unfavourable(scope.outcomes.decisions[decider]))
        )

    def _why_undefined(self, decider: str, fit: Fit) -> str:
        return self.pair.why_undefined(fit, self._outcome(decider), self.pair.scope.why_undefined(self.metric))
