"""Each decider's rates, its gaps between groups, and the verdict on each gap."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from fairpanel.analysis.records import Record, sentences
from fairpanel.analysis.scope import Scope
from fairpanel.fairness import gaps
from fairpanel.fairness.gaps import FOUR_FIFTHS, Gaps
from fairpanel.fairness.intervals import Bounds, critical_value
from fairpanel.fairness.outcomes import Grouping, Integers
from fairpanel.fairness.power import about, cases_to_clear
from fairpanel.fairness.rates import FAVOURABLE_RATE, SIGNED, SMALL, WHY_UNDEFINED, Rates, count_cells, measure_rates

_ODDS = ("equalized_odds", "equalized_odds_sum")
_ALONE = "Undefined: fewer than two groups have such a rate."
_FEW = f"Too small to say much: it rests on fewer than {SMALL} cases in a group."


def list_rates(scope: Scope) -> Iterator[Record]:
    cells = [_cells(scope, grouping) for grouping in scope.groupings]
    places: list[Record] = [{"attribute": None, "group": None}]
    places += [{"attribute": one.attribute, "group": name} for one in scope.groupings for name in one.names]
    table = np.concatenate([cells[0].sum(axis=3, keepdims=True), *(counts[..., :-1] for counts in cells)], axis=3)
    rates = measure_rates(table, scope.design.favourable)
    fields = ("value", "low", "high", "numerator", "denominator", "filled_low", "filled_high", "small")
    arrays = [*rates.bounds(scope.confidence), *rates.fraction, rates.filled_low, rates.filled_high]
    columns = [array.tolist() for array in (*arrays, rates.trials < SMALL)]
    for number, decider in enumerate(scope.deciders):
        for group, place in enumerate(places):
            for row, metric in scope.signed:
                rate = {field: column[row][number][group] for field, column in zip(fields, columns, strict=True)}
                note = _FEW if rate["small"] else None
                if not rate["denominator"]:
                    note = f"Undefined: {WHY_UNDEFINED[metric]}."
                yield {"decider": decider, **place, "metric": metric, **rate, "note": note}


def list_gaps(scope: Scope) -> list[Record]:
    records = [record for grouping in scope.groupings for record in _gaps_of(scope, grouping)]
    order = {decider: place for place, decider in enumerate(scope.deciders)}
    return sorted(records, key=lambda record: order[record["decider"]])


def list_widest(scope: Scope) -> Iterator[Record]:
    for grouping in (one for one in scope.groupings if len(one.names) > 2):
        rates = _rates(scope, grouping)
        for number, decider in enumerate(scope.deciders):
            for row, metric in scope.signed:
                place = {"decider": decider, "attribute": grouping.attribute, "metric": metric}
                undefined = int((rates.trials[row, number] == 0).sum())
                left_out = "Some groups have no such rate, and are left out." if undefined else None
                widest = gaps.widest_gap(rates, row, number, scope.confidence)
                if widest is None:
                    yield place | {"verdict": "undefined", "small": True, "note": _ALONE}
                    continue
                lowest, highest, gap = widest
                judged = _judge(scope, metric, *map(float, gap))
                # A group with no rate could be anywhere, so it can hide a breach but not undo one.
                verdict = "inconclusive" if undefined and judged["verdict"] == "within" else judged["verdict"]
                yield {
                    **place,
                    "group": grouping.names[lowest],
                    "reference": grouping.names[highest],
                    **{field: judged[field] for field in ("value", "low", "high", "small")},
                    "verdict": verdict,
                    "note": sentences(left_out, judged["note"]),
                }


def _cells(scope: Scope, grouping: Grouping) -> Integers:
    decisions = [scope.outcomes.decisions[decider] for decider in scope.deciders]
    return count_cells(scope.outcomes.labels, decisions, grouping)


def _rates(scope: Scope, grouping: Grouping) -> Rates:
    return measure_rates(_cells(scope, grouping)[..., :-1], scope.design.favourable)


def _gaps_of(scope: Scope, grouping: Grouping) -> Iterator[Record]:
    rates = _rates(scope, grouping)
    against = (rates, grouping.reference, scope.confidence)
    signed, absolute = _by_cell(gaps.signed_differences(*against)), _by_cell(gaps.absolute_gaps(*against))
    odds = dict(zip(_ODDS, map(_by_cell, gaps.equalized_odds(*against)), strict=True)) if scope.labelled else {}
    ratios = gaps.impact_ratios(*against)
    ratio_gaps, ratio_differences = _by_cell(ratios.gaps), _by_cell(ratios.difference)

    def record(number: int, pair: tuple[int, int], metric: str, gap: list[float], difference: list[float]) -> Record:
        judged = _judge(scope, metric, *gap)
        if judged["verdict"] == "undefined":
            judged["note"] = _why_undefined(metric, rates.trials[:, number], pair, grouping)
        return {
            "decider": scope.deciders[number],
            "attribute": grouping.attribute,
            "group": grouping.names[pair[0]],
            "reference": grouping.names[pair[1]],
            "metric": metric,
            **dict(zip(("difference", "difference_low", "difference_high"), difference, strict=False)),
            "primary": metric in scope.primary,
            **judged,
        }

    for number in range(len(scope.deciders)):
        for group in grouping.others:
            pair = (group, grouping.reference)
            for row, metric in scope.signed:
                yield record(number, pair, metric, absolute[row][number][group], signed[row][number][group])
            for metric, table in odds.items():
                yield record(number, pair, metric, table[number][group], [])
        highest = int(ratios.highest[number])
        for group in (group for group in range(len(grouping.names)) if group != highest):
            gap, difference = ratio_gaps[number][group], ratio_differences[number][group]
            below = None if math.isnan(gap[0]) else bool(ratios.below_four_fifths[number, group])
            yield record(number, (group, highest), "impact_ratio", gap, difference) | {"below_four_fifths": below}


def _by_cell(arrays: Bounds | Gaps) -> list[Any]:
    """Nested lists with the arrays' own indices, ending in one number from each array."""
    return list(np.stack(arrays, axis=-1).tolist())


def _judge(scope: Scope, metric: str, *gap: float) -> Record:
    value, low, high, filled_low, filled_high, trials = gap
    is_ratio = metric == "impact_ratio"
    limit = FOUR_FIFTHS if is_ratio else scope.design.settings.tolerance_for(metric)
    verdict = gaps.judge(low, high, limit, higher_is_better=is_ratio)
    needed, note = None, None
    if gaps.judge(filled_low, filled_high, limit, higher_is_better=is_ratio) == "inconclusive":
        verdict = "inconclusive"
        note = "The non-decisions could put it on either side of the limit. Fewer of them would settle it."
    elif verdict == "inconclusive":
        error = (high - value if value < limit else value - low) / critical_value(scope.confidence)
        needed = about(cases_to_clear(scope.cases, abs(limit - value) / max(error, 1e-12), scope.confidence))
        note = None if needed else "It is so close to the limit that no number of cases would settle it."
    return {
        "value": value,
        "low": low,
        "high": high,
        "verdict": verdict,
        "tolerance": limit,
        "filled_low": filled_low,
        "filled_high": filled_high,
        "small": trials < SMALL,
        "cases_needed": needed,
        "note": sentences(note, _FEW if trials < SMALL else None),
    }


def _why_undefined(metric: str, trials: Integers, pair: tuple[int, int], grouping: Grouping) -> str:
    parts = ("tpr", "fpr") if metric in _ODDS else (SIGNED[FAVOURABLE_RATE] if metric == "impact_ratio" else metric,)
    causes = [
        f'in "{grouping.names[group]}" {WHY_UNDEFINED[part]}'
        for group in pair
        for part in parts
        if trials[SIGNED.index(part), group] == 0
    ]
    cause = ", and ".join(causes) or "no group had a favourable decision, so the four-fifths screen cannot be assessed"
    return f"Undefined: {cause}."
