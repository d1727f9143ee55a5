"""Each decider's rates, its gaps between groups, and the verdict on each gap."""

import math
from collections.abc import Container, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from fairpanel.analysis.scope import FIXED_BY_SELECTION, Scope, in_groups, on_metric, worse_off
from fairpanel.fairness import gaps
from fairpanel.fairness.estimator import FLOOR
from fairpanel.fairness.gaps import FOUR_FIFTHS, Gaps, Limit, Verdict, against_group
from fairpanel.fairness.intervals import Bounds, Floats, critical_value, fold
from fairpanel.fairness.metrics import IMPACT_RATIO, Metric
from fairpanel.fairness.outcomes import Integers
from fairpanel.fairness.power import about, cases_to_clear
from fairpanel.fairness.rates import SMALL, Between, Rates
from fairpanel.results.fields import begun, blank, figure, main_figure, sentences
from fairpanel.results.records import Gap, GroupRate, WidestGap

_ALONE = "Undefined: fewer than two groups have such a rate."
_FEW = f"Too small to say much: it rests on fewer than {SMALL} cases in a group."
_TOO_CLOSE = "It is so close to the limit that no number of cases would settle it."
_UNTESTED = f"No interval: allowing for weights and clusters, it rests on fewer than {FLOOR} cases in a group."


class Judged(NamedTuple):
    verdict: Verdict
    cases_needed: int | None
    note: str | None


class MeasuredGaps(NamedTuple):
    """One metric's gaps, by [decider, group]."""

    references: Integers
    """[decider]"""
    parts: list[Between]
    gaps: Gaps
    adverse: Gaps
    """How far each goes against the group."""
    pairs: int = 1
    """The number of pairs of groups from which the data picked each one."""


def list_rates(scope: Scope) -> Iterator[GroupRate]:
    overall = scope.sample.rates(scope.columns, scope.everyone)
    tables = [
        (one, one.all.bounds(scope.confidence), one.all.fraction, one.all.worth) for one in (overall, *scope.rates)
    ]
    for number, decider in enumerate(scope.deciders):
        for rates, bounds, (numerator, denominator), worth in tables:
            for group, place in enumerate(in_groups(rates.grouping)):
                for row, metric in enumerate(rates.metrics):
                    at = (row, number, group)
                    note = _UNTESTED if math.isnan(bounds.low[at]) else _FEW if worth[at] < SMALL else None
                    if math.isnan(bounds.value[at]):
                        note = f"Undefined: {_cause(metric, denominator[at])}."
                    yield {
                        **begun(GroupRate),
                        "decider": decider,
                        **place,
                        "metric": metric.name,
                        **main_figure("value", bounds.at(*at)),
                        "numerator": numerator[at],
                        "denominator": denominator[at],
                        "filled_low": rates.all.filled_low[at],
                        "filled_high": rates.all.filled_high[at],
                        "small": worth[at] < SMALL,
                        "note": note,
                    }


def list_gaps(scope: Scope) -> list[Gap]:
    """By decider and attribute: each group's differences, and then the ratios."""
    placed = [
        ((decider, attribute, metric.is_ratio, group), gap)
        for attribute, rates in enumerate(scope.rates)
        for metric in scope.metrics
        for decider, group, gap in gaps_of(scope, rates, metric)
    ]
    return [gap for _, gap in sorted(placed, key=lambda entry: entry[0])]


def list_widest(scope: Scope) -> Iterator[WidestGap]:
    for rates in (rates for rates in scope.rates if len(rates.grouping.names) > 2):
        for number, decider in enumerate(scope.deciders):
            for metric in rates.metrics:
                yield _widest(scope, rates, metric, number, decider)


def judge(scope: Scope, limit: Limit, gap: Sequence[float]) -> Judged:
    """`gap` has the fields of `Gaps`. Non-decisions can spoil `within`, but never excuse a breach."""
    value, low, high, filled_low, filled_high = gap
    verdict, filled = limit.judge(value, low, high), limit.judge(value, filled_low, filled_high)
    breach_stands = scope.method.audits_non_decisions and verdict == "breach"
    if filled == "inconclusive" and not breach_stands:
        return Judged("inconclusive", None, gaps.LEFT_UNDECIDED)
    if verdict != "inconclusive":
        return Judged(verdict, None, None)
    if math.isnan(low) or math.isnan(high):
        return Judged(verdict, None, _UNTESTED)
    needed = cases_to_settle(scope.cases, scope.confidence, limit, value, low, high)
    return Judged(verdict, needed, None if needed else _TOO_CLOSE)


def cases_to_settle(cases: int, confidence: float, limit: Limit, value: float, low: float, high: float) -> int | None:
    """About how many would put this interval on one side of the limit. None where no study could be so large."""
    error = (high - value if value < limit.value else value - low) / critical_value(confidence)
    return about(cases_to_clear(cases, abs(limit.value - value) / max(error, 1e-12), confidence))


def judge_signed(scope: Scope, limit: Limit, signed: Bounds, filled: Bounds, harm: int) -> list[Judged]:
    """Either way, and against the group alone. `filled` is the range that the non-decisions leave open."""
    sizes = (fold(signed), fold(filled)), (against_group(signed, harm), against_group(filled, harm))
    return [judge(scope, limit, [*map(float, seen), *map(float, unseen[1:])]) for seen, unseen in sizes]


def measure_gaps(scope: Scope, rates: Rates, metric: Metric) -> MeasuredGaps:
    grouping = rates.grouping
    references = np.full(len(scope.deciders), grouping.reference)
    parts = [rates.against(rate) for rate in metric.rates]
    if not metric.is_ratio:
        harms = [rate.harm(scope.design.favourable) for rate in metric.rates]
        both, adverse = (gaps.absolute_gaps(metric, parts, scope.confidence, sides) for sides in (None, harms))
        return MeasuredGaps(references, parts, both, adverse)
    is_declared = scope.settings.groups[grouping.attribute].reference is not None
    if is_declared and scope.method.ratio_to_reference:
        to_reference = partial(gaps.ratios_of_misses, pairs=1) if metric.of_misses else gaps.ratios_to_reference
        ratios = to_reference(parts[0], scope.confidence)
        return MeasuredGaps(references, parts, ratios, ratios)
    (rate,) = metric.rates
    least_cases, pairs = (SMALL, math.comb(len(grouping.names), 2)) if scope.method.ratio_to_reference else (0, 1)
    candidates = gaps.may_be_highest(rates.of(rate), least_cases)
    references = gaps.highest_groups(rates.of(rate), candidates, grouping.reference)
    between = rates.against(rate, references)
    if metric.of_misses:
        ratios = gaps.ratios_of_misses(between, scope.confidence, pairs)
    else:
        ratios = gaps.ratios_to_highest(between, candidates, scope.confidence, pairs)
    is_reference = np.arange(len(grouping.names)) == grouping.reference
    return MeasuredGaps(references, [between], ratios, Gaps._make(np.where(is_reference, 1.0, ratios)), pairs)


def gaps_of(
    scope: Scope, rates: Rates, metric: Metric, only: Container[tuple[int, int]] | None = None
) -> Iterator[tuple[int, int, Gap]]:
    """Each with the places of its decider and its group. `only` has the places that are wanted."""
    grouping, limit, found = rates.grouping, scope.limit(metric), measure_gaps(scope, rates, metric)
    parts = found.parts
    signed = np.stack(parts[0].difference(scope.confidence), axis=-1)
    if len(parts) > 1:
        signed[:] = np.nan
    harms = np.stack(
        [p.filled.value * r.harm(scope.design.favourable) for p, r in zip(parts, metric.rates, strict=True)]
    )
    harm = np.take_along_axis(harms, np.abs(harms).argmax(axis=0)[None], axis=0)[0]
    p_value = np.minimum(np.min([part.estimate.p_value for part in parts], axis=0) * len(parts) * found.pairs, 1.0)
    p_breach = _p_breach(metric, limit, found, len(grouping.others))
    is_small = np.min([part.worth for part in parts], axis=0) < SMALL
    figures, adverse = np.stack(found.gaps, axis=-1).tolist(), np.stack(found.adverse, axis=-1).tolist()

    for number, (decider, reference) in enumerate(zip(scope.deciders, found.references.tolist(), strict=True)):
        for group in (group for group in range(len(grouping.names)) if group != reference):
            if only is not None and (number, group) not in only:
                continue
            at, place = (number, group), on_metric(grouping, group, metric, reference)
            value, low, high, filled_low, filled_high = figures[number][group]
            judged = judge(scope, limit, figures[number][group])
            note = sentences(judged.note, _FEW if is_small[at] else None)
            is_screened = metric is IMPACT_RATIO and not math.isnan(value)
            record: Gap = {
                **begun(Gap),
                "decider": decider,
                **place,
                **figure("difference", signed[at].tolist()),
                **main_figure("value", [value, math.nan if judged.verdict == "undefined" else low, high]),
                "verdict": judged.verdict,
                "tolerance": limit.value,
                "primary": metric.name in scope.primary,
                "filled_low": filled_low,
                "filled_high": filled_high,
                "small": is_small[at],
                # Rounded, since 0.6 / 0.75 falls short of 0.8 in floating point.
                "below_four_fifths": round(value, 14) < FOUR_FIFTHS if is_screened else None,
                "cases_needed": judged.cases_needed,
                "worse_off": worse_off(float(harm[at]), place["group"], place["reference"]),
                "p_value": p_value[at],
                "p_breach": p_breach[at],
                "adverse_verdict": judge(scope, limit, adverse[number][group]).verdict,
                "note": _why_undefined(rates, metric, number, (group, reference)) if math.isnan(value) else note,
            }
            yield number, group, record


def _p_breach(metric: Metric, limit: Limit, found: MeasuredGaps, listed: int) -> Floats:
    """For the gaps that are beyond the limit. Where the data picked the pairs, each listed gap pays for its share."""
    is_beyond = limit.is_beyond(found.gaps.low, found.gaps.high)
    beyond = [part.at(is_beyond) for part in found.parts]
    p_values = np.full(is_beyond.shape, np.nan)
    p_values[is_beyond] = limit.p_value(lambda level: gaps.gap_bounds(metric, beyond, level), int(is_beyond.sum()))
    return np.asarray(p_values * max(found.pairs / listed, 1))


def _widest(scope: Scope, rates: Rates, metric: Metric, number: int, decider: str) -> WidestGap:
    place = blank(WidestGap)
    place["decider"], place["attribute"], place["metric"] = decider, rates.grouping.attribute, metric.name
    limit, rate = scope.limit(metric), rates.of(metric).at(number)
    if (widest := gaps.widest_gap(rates, metric, number, limit, scope.confidence)) is None:
        return {**place, "verdict": "undefined", "small": True, "note": _ALONE}
    value, *_ = figures = list(map(float, widest.gap))
    judged, is_small = judge(scope, limit, figures), bool(rate.worth[[widest.lowest, widest.highest]].min() < SMALL)
    lowest, highest = rates.grouping.names[widest.lowest], rates.grouping.names[widest.highest]
    # A group with no rate could be anywhere, so it can hide a breach but not undo one.
    is_partial = bool(np.isnan(rate.value).any())
    left_out = "Some groups have no such rate, and are left out." if is_partial else None
    return {
        **place,
        "group": lowest,
        "reference": highest,
        **main_figure("value", figures[:3]),
        "verdict": "inconclusive" if is_partial and judged.verdict == "within" else judged.verdict,
        "small": is_small,
        "worse_off": worse_off(-value * metric.harm(scope.design.favourable), lowest, highest),
        "p_breach": widest.p_breach,
        "note": sentences(left_out, judged.note, _FEW if is_small else None),
    }


def _why_undefined(rates: Rates, metric: Metric, decider: int, pair: tuple[int, int]) -> str:
    causes: dict[str, dict[str, None]] = {}
    for group in pair:
        for rate in metric.rates:
            at = (rates.metrics.index(rate), decider, group)
            if math.isnan(rates.all.value[at]):
                causes.setdefault(_cause(rate, rates.all.trials[at]), {})[f'"{rates.grouping.names[group]}"'] = None
    parts = [f"in {' and '.join(groups)} {cause}" for cause, groups in causes.items()]
    return f"Undefined: {', and '.join(parts) or metric.why_undefined}."


def _cause(rate: Metric, trials: int) -> str:
    return FIXED_BY_SELECTION if trials else rate.why_undefined
