"""Is a system's gap wider than a member's, than the vote's, and than every member's?"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fairpanel.analysis.pairs import Pair, Paired, list_pairs, measure_pairs
from fairpanel.analysis.quantiles import ChangeTable
from fairpanel.analysis.records import Record, sentences
from fairpanel.analysis.scope import Scope
from fairpanel.fairness.comparisons import emergence_p
from fairpanel.fairness.contrasts import FLOOR
from fairpanel.fairness.intervals import critical_value
from fairpanel.fairness.power import DISCORDANCE, about, cases_to_clear
from fairpanel.fairness.quantiles import relative_change
from fairpanel.fairness.rates import WHY_UNDEFINED


class _Test(NamedTuple):
    """A record that awaits its adjusted p-value, with what its finding and its note will need."""

    record: Record
    z: float
    trials: list[int]
    left_out: int


def compare_systems(scope: Scope) -> dict[str, list[Record]]:
    """The lists `comparisons`, `emergence`, `relative_changes` and `quantiles`, all from one resample."""
    pairs = list_pairs(scope)
    described = [
        number for number, pair in enumerate(pairs) if pair.role == "member" and pair.system in scope.distinct_systems
    ]
    comparisons: list[_Test] = []
    emergence: list[_Test] = []
    changes: list[Record] = []
    quantiles: list[Record] = []
    for grouping in scope.groupings:
        sizes = grouping.count()
        table = ChangeTable(scope, grouping, {number: pairs[number] for number in described})
        for paired in measure_pairs(scope, grouping, pairs, described):
            cases = int(sizes[paired.group] + sizes[grouping.reference])
            comparisons += _comparisons(scope, pairs, paired, cases)
            emergence += _emergence(scope, pairs, paired, cases)
            table.add(paired)
        changes += table.records
        quantiles += table.quantiles()
    return {
        "comparisons": _conclude(scope, comparisons, "change"),
        "emergence": _conclude(scope, emergence, "excess"),
        "relative_changes": changes,
        "quantiles": quantiles,
    }


def _comparisons(scope: Scope, pairs: list[Pair], paired: Paired, cases: int) -> Iterator[_Test]:
    change = paired.change(scope.confidence)
    fields = ("system_difference", "baseline_difference", "relative_change", "change", "low", "high", "p_value")
    relative = relative_change(np.abs(paired.system), np.abs(paired.baseline))
    numbers = np.stack([paired.system, paired.baseline, relative, *change[:3], change.p, change.z], axis=2).tolist()
    trials, shared = np.moveaxis(paired.trials, 0, 2).tolist(), paired.cases.tolist()
    for number, pair in enumerate(pairs):
        place = {
            "system": pair.system,
            "baseline": pair.baseline,
            "baseline_role": pair.role,
            **paired.grouping.place(paired.group),
            "cases": shared[number],
            "alias_of": scope.design.systems[pair.system].alias_of,
        }
        for row, metric in scope.signed:
            *values, z = numbers[row][number]
            record = {**place, "metric": metric, **dict(zip(fields, values, strict=True))}
            yield _Test(record, z, trials[row][number], cases - shared[number])


def _emergence(scope: Scope, pairs: list[Pair], paired: Paired, cases: int) -> Iterator[_Test]:
    for name, system in scope.design.systems.items():
        members = [number for number, pair in enumerate(pairs) if pair.system == name and pair.role == "member"]
        if not members:
            continue
        change = paired.change(scope.confidence, members)
        # One member is enough to rule emergence out, so here each member's bound gets a share of the error rate.
        high = paired.change(1 - (1 - scope.confidence) / len(members), members).high.min(axis=1)
        low, p, z = change.low.min(axis=1), emergence_p(change, axis=1), change.z.min(axis=1)
        worst_of = change.value.round(12).argmin(axis=1)
        mean_gap, trials = np.abs(paired.baseline[:, members]).mean(axis=1), paired.trials[..., members].min(axis=2)
        for row, metric in scope.signed:
            worst, excess = members[worst_of[row]], float(change.value[row, worst_of[row]])
            record = {
                "system": name,
                **paired.grouping.place(paired.group),
                "metric": metric,
                "cases": paired.cases[worst],
                "excess": excess,
                "low": float(low[row]),
                "high": float(high[row]),
                "p_value": float(p[row]),
                "worst_member": None if math.isnan(excess) else pairs[worst].baseline,
                "system_gap": abs(paired.system[row, worst]),
                "worst_member_gap": abs(paired.baseline[row, worst]),
                "mean_member_gap": mean_gap[row],
                "alias_of": system.alias_of,
            }
            yield _Test(record, z[row] if excess > 0 else 0.0, trials[:, row].tolist(), cases - paired.cases[worst])


def _conclude(scope: Scope, tests: list[_Test], estimate: str) -> list[Record]:
    """Adjust the p-values, and give each record its finding. `estimate` names the field that was tested."""
    margin, two_sided = scope.design.settings.margin, estimate == "change"
    order = {name: place for place, name in enumerate(scope.design.systems)}
    tests = sorted(tests, key=lambda test: order[test.record["system"]])
    for test, family in zip(tests, scope.adjust([test.record for test in tests]), strict=True):
        record, note = test.record, None
        inside_margin = record["high"] < margin and (record["low"] > -margin or not two_sided)
        if scope.is_significant(record):
            record["finding"] = ("amplified" if record[estimate] > 0 else "reduced") if two_sided else "emergent"
            note = "It is real, but under the margin." if inside_margin else None
        elif inside_margin:
            record["finding"] = "equivalent" if two_sided else "absent"
        else:
            record["finding"] = "inconclusive"
            record["cases_needed"], note = _settle(scope, test, record[estimate], family, two_sided)
        record["note"] = sentences(
            note,
            "Cases that the two did not both decide are left out." if test.left_out else None,
            f'It repeats "{record["alias_of"]}", and is no separate evidence.' if record["alias_of"] else None,
        )
    return [test.record for test in tests]


def _settle(scope: Scope, test: _Test, value: float, family: int, two_sided: bool) -> tuple[int | None, str | None]:
    """About how many cases would settle an inconclusive test, and why it is inconclusive if that is not plain."""
    record, margin, confidence = test.record, scope.design.settings.margin, scope.confidence
    if min(test.trials) == 0:
        group = record["group"] if test.trials[0] == 0 else record["reference"]
        return None, f'Undefined: for one of the deciders, in "{group}" {WHY_UNDEFINED[record["metric"]]}.'
    if min(test.trials) < FLOOR:
        # The estimate means nothing yet, so plan for a change the size of the margin.
        error = math.sqrt(DISCORDANCE * sum(1 / trials for trials in test.trials))
        needed = max(cases_to_clear(scope.cases, margin / error, confidence), scope.cases * FLOOR / min(test.trials))
        return about(needed), f"Not tested: fewer than {FLOOR} cases in a group count towards this rate."

    room = (margin - value) / max(record["high"] - value, 1e-12)
    if two_sided:
        room = min(room, (margin + value) / max(value - record["low"], 1e-12))
    to_rule_out = cases_to_clear(scope.cases, room * critical_value(confidence), confidence)
    to_show = cases_to_clear(scope.cases, test.z, confidence, family)
    alone = record["p_value"] < 1 - confidence
    note = "It would stand out if it were the only test, but not among this many." if alone else None
    return about(min(to_rule_out, to_show)), note
