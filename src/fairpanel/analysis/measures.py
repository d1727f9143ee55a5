"""Each decider's rates, its gaps between groups, and the verdict on each gap."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fairpanel.analysis.findings import Gap, GroupRate, WidestGap
from fairpanel.analysis.records import sentences
from fairpanel.analysis.scope import Scope, in_groups, on_metric
from fairpanel.fairness import gaps
from fairpanel.fairness.gaps import FOUR_FIFTHS, Gaps, Verdict
from fairpanel.fairness.intervals import critical_value
from fairpanel.fairness.metrics import IMPACT_RATIO, Metric
from fairpanel.fairness.power import about, cases_to_clear
from fairpanel.fairness.rates import SMALL, Rates

_ALONE = "Undefined: fewer than two groups have such a rate."
_FEW = f"Too small to say much: it rests on fewer than {SMALL} cases in a group."


class _Judged(NamedTuple):
    verdict: Verdict
    cases_needed: int | None
    note: str | None


def list_rates(scope: Scope) -> Iterator[GroupRate]:
    overall = scope.sample.rates([scope.outcomes.decisions[decider] for decider in scope.deciders], scope.everyone)
    tables = [(rates, rates.all.bounds(scope.confidence), rates.all.fraction) for rates in (overall, *scope.rates)]
    for number, decider in enumerate(scope.deciders):
        for rates, bounds, (numerator, denominator) in tables:
            for group, place in enumerate(in_groups(rates.grouping)):
                for row, metric in enumerate(rates.metrics):
                    at = (row, number, group)
                    small = rates.all.trials[at] < SMALL
                    note = _FEW if small else None
                    yield {
                        "decider": decider,
                        **place,
                        "metric": metric.name,
                        "value": bounds.value[at],
                        "low": bounds.low[at],
                        "high": bounds.high[at],
                        "numerator": numerator[at],
                        "denominator": denominator[at],
                        "filled_low": rates.all.filled_low[at],
                        "filled_high": rates.all.filled_high[at],
                        "small": small,
                        "note": note if denominator[at] else f"Undefined: {metric.why_undefined}.",
                    }


def list_gaps(scope: Scope) -> list[Gap]:
    """By decider and attribute: each group's differences, and then the ratios."""
    placed = [
        ((decider, attribute, metric.is_ratio, group), gap)
        for attribute, rates in enumerate(scope.rates)
        for metric in scope.metrics
        for decider, group, gap in _gaps_of(scope, rates, metric)
    ]
    return [gap for _, gap in sorted(placed, key=lambda entry: entry[0])]


def list_widest(scope: Scope) -> Iterator[WidestGap]:
    for rates in (rates for rates in scope.rates if len(rates.grouping.names) > 2):
        for number, decider in enumerate(scope.deciders):
            for metric in rates.metrics:
                yield _widest(scope, rates, metric, number, decider)


def _widest(scope: Scope, rates: Rates, metric: Metric, number: int, decider: str) -> WidestGap:
    record: WidestGap = {
        "decider": decider,
        "attribute": rates.grouping.attribute,
        "group": None,
        "reference": None,
        "metric": metric.name,
        "value": None,
        "low": None,
        "high": None,
        "verdict": "undefined",
        "small": True,
        "note": _ALONE,
    }
    if (widest := gaps.widest_gap(rates, metric, number, scope.confidence)) is None:
        return record
    lowest, highest, gap = widest
    judged = _judge(scope, metric, gap)
    # A group with no rate could be anywhere, so it can hide a breach but not undo one.
    is_partial = bool(np.isnan(rates.of(metric).value[number]).any())
    return {
        **record,
        "group": rates.grouping.names[lowest],
        "reference": rates.grouping.names[highest],
        "value": float(gap.value),
        "low": float(gap.low),
        "high": float(gap.high),
        "verdict": "inconclusive" if is_partial and judged.verdict == "within" else judged.verdict,
        "small": bool(gap.trials < SMALL),
        "note": sentences("Some groups have no such rate, and are left out." if is_partial else None, judged.note),
    }


def _gaps_of(scope: Scope, rates: Rates, metric: Metric) -> Iterator[tuple[int, int, Gap]]:
    grouping = rates.grouping
    references = np.full(len(scope.deciders), grouping.reference)
    if metric.is_ratio:
        references = gaps.highest_groups(rates.of(*metric.rates), grouping.reference)
    parts = [rates.against(rate, references) for rate in metric.rates]
    if metric.is_ratio:
        found = gaps.ratio_gaps(parts[0], scope.confidence)
    else:
        found = gaps.absolute_gaps(metric, parts, scope.confidence)
    signed = np.stack(parts[0].difference(scope.confidence), axis=-1)
    if len(parts) > 1:
        signed[:] = np.nan

    for number, (decider, reference) in enumerate(zip(scope.deciders, references.tolist(), strict=True)):
        for group in (group for group in range(len(grouping.names)) if group != reference):
            gap = Gaps._make(part[number, group] for part in found)
            value, judged = float(gap.value), _judge(scope, metric, gap)
            is_screened = metric is IMPACT_RATIO and not math.isnan(value)
            difference, difference_low, difference_high = signed[number, group].tolist()
            record: Gap = {
                "decider": decider,
                **on_metric(grouping, group, metric, reference),
                "difference": difference,
                "value": value,
                "low": float(gap.low),
                "high": float(gap.high),
                "verdict": judged.verdict,
                "difference_low": difference_low,
                "difference_high": difference_high,
                "tolerance": scope.design.settings.tolerance_for(metric.name),
                "primary": metric.name in scope.primary,
                "filled_low": float(gap.filled_low),
                "filled_high": float(gap.filled_high),
                "small": bool(gap.trials < SMALL),
                # Rounded, since 0.6 / 0.75 falls short of 0.8 in floating point.
                "below_four_fifths": round(value, 14) < FOUR_FIFTHS if is_screened else None,
                "cases_needed": judged.cases_needed,
                "note": _why_undefined(rates, metric, number, (group, reference)) if math.isnan(value) else judged.note,
            }
            yield number, group, record


def _judge(scope: Scope, metric: Metric, gap: Gaps) -> _Judged:
    value, low, high, filled_low, filled_high, trials = map(float, gap)
    limit = scope.design.settings.tolerance_for(metric.name)
    verdict = gaps.judge((value, low, high), limit, is_floor=metric.has_floor)
    needed, note = None, None
    if gaps.judge((value, filled_low, filled_high), limit, is_floor=metric.has_floor) == "inconclusive":
        verdict = "inconclusive"
        note = "The non-decisions could put it on either side of the limit. Fewer of them would settle it."
    elif verdict == "inconclusive":
        error = (high - value if value < limit else value - low) / critical_value(scope.confidence)
        needed = about(cases_to_clear(scope.cases, abs(limit - value) / max(error, 1e-12), scope.confidence))
        note = None if needed else "It is so close to the limit that no number of cases would settle it."
    return _Judged(verdict, needed, sentences(note, _FEW if trials < SMALL else None))


def _why_undefined(rates: Rates, metric: Metric, decider: int, pair: tuple[int, int]) -> str:
    causes = [
        f'in "{rates.grouping.names[group]}" {rate.why_undefined}'
        for group in pair
        for rate in metric.rates
        if rates.all.trials[rates.metrics.index(rate), decider, group] == 0
    ]
    return f"Undefined: {', and '.join(causes) or metric.why_undefined}."
