"""Is a system's gap wider than a member's, than the vote's, and than every member's?"""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from fairpanel.analysis.findings import AgainstMembers, Comparison, Emergence
from fairpanel.analysis.quantiles import describe_pairs
from fairpanel.analysis.records import sentences
from fairpanel.analysis.scope import Scope, on_metric
from fairpanel.fairness.comparisons import FLOOR, Paired, emergence_p
from fairpanel.fairness.intervals import critical_value
from fairpanel.fairness.metrics import METRICS
from fairpanel.fairness.outcomes import Grouping
from fairpanel.fairness.power import DISCORDANCE, about, cases_to_clear
from fairpanel.fairness.quantiles import relative_change

R = TypeVar("R", Comparison, Emergence)
Pair = tuple[str, str]
"""A system, and one of its members or its vote."""


class _Test(NamedTuple, Generic[R]):
    """A record that awaits its adjusted p-value, with what its finding and its note will need."""

    record: R
    value: float
    low: float
    high: float
    z: float
    sizes: tuple[float, float]
    """The denominators in the group and in the reference."""
    left_out: int


def compare_systems(scope: Scope) -> AgainstMembers:
    """Each system beside each of its members and its vote, on the cases that both decided."""
    found: AgainstMembers = {"comparisons": [], "emergence": [], "relative_changes": [], "quantiles": []}
    if not (pairs := _list_pairs(scope)):
        return found
    columns = {name: scope.outcomes.decisions[name] for pair in pairs for name in pair}
    described = [n for n, pair in enumerate(pairs) if pair[0] in scope.distinct_systems and _is_member(scope, pair)]
    comparisons: list[_Test[Comparison]] = []
    emergence: list[_Test[Emergence]] = []
    for grouping in scope.groupings:
        paired = scope.sample.compare(columns, pairs, grouping)
        comparisons += _comparisons(scope, grouping, pairs, paired)
        for system in dict.fromkeys(system for system, _ in pairs):
            own = [number for number, pair in enumerate(pairs) if pair[0] == system and _is_member(scope, pair)]
            if own:
                members = [pairs[number][1] for number in own]
                emergence += _emergence(scope, grouping, system, members, paired.at(slice(None), own))
        if described:
            chosen = [pairs[number] for number in described]
            changes, quantiles = describe_pairs(scope, grouping, columns, chosen, paired.at(slice(None), described))
            found["relative_changes"] += changes
            found["quantiles"] += quantiles
    found["comparisons"] = _conclude_comparisons(scope, _by_system(scope, comparisons))
    found["emergence"] = _conclude_emergence(scope, _by_system(scope, emergence))
    return found


def _list_pairs(scope: Scope) -> list[Pair]:
    """A member that fills several seats is one baseline."""
    pairs = []
    for name, system in scope.design.systems.items():
        pairs += [(name, member) for member in dict.fromkeys(system.members)]
        if system.vote not in (None, name) and not system.is_vote:
            pairs.append((name, str(system.vote)))
    return pairs


def _is_member(scope: Scope, pair: Pair) -> bool:
    return pair[1] in scope.design.systems[pair[0]].members


def _comparisons(scope: Scope, grouping: Grouping, pairs: list[Pair], paired: Paired) -> Iterator[_Test[Comparison]]:
    change, sizes = paired.change(scope.confidence), grouping.count()
    relative = relative_change(np.abs(paired.a.value), np.abs(paired.b.value))
    for group in grouping.others:
        for number, (system, baseline) in enumerate(pairs):
            for row, metric in enumerate(scope.sample.metrics):
                at = (row, number, group)
                record: Comparison = {
                    "system": system,
                    **on_metric(grouping, group, metric),
                    "baseline": baseline,
                    "baseline_role": "member" if _is_member(scope, (system, baseline)) else "vote",
                    "cases": int(paired.d.cases[at]),
                    "system_difference": paired.a.value[at],
                    "baseline_difference": paired.b.value[at],
                    "change": change.value[at],
                    "relative_change": relative[at],
                    "low": change.low[at],
                    "high": change.high[at],
                    "p_value": change.p[at],
                    "p_adjusted": None,
                    "finding": "inconclusive",
                    "exploratory": metric.name not in scope.primary_rates,
                    "alias_of": scope.alias_of(system),
                    "cases_needed": None,
                    "note": None,
                }
                denominators = paired.d.group_size[at], paired.d.reference_size[at]
                left_out = sizes[group] + sizes[grouping.reference] - record["cases"]
                yield _Test(
                    record, change.value[at], change.low[at], change.high[at], change.z[at], denominators, left_out
                )


def _emergence(
    scope: Scope, grouping: Grouping, system: str, members: list[str], paired: Paired
) -> Iterator[_Test[Emergence]]:
    change, sizes = paired.change(scope.confidence), grouping.count()
    # One member is enough to rule emergence out, so here each member's bound gets a share of the error rate.
    high = paired.change(1 - (1 - scope.confidence) / len(members)).high.min(axis=1)
    low, p, z = change.low.min(axis=1), emergence_p(change, axis=1), change.z.min(axis=1)
    worst_of, mean_gap = change.value.round(12).argmin(axis=1), np.abs(paired.b.value).mean(axis=1)
    group_size, reference_size = paired.d.group_size.min(axis=1), paired.d.reference_size.min(axis=1)
    for group in grouping.others:
        for row, metric in enumerate(scope.sample.metrics):
            at, worst = (row, group), (row, worst_of[row, group], group)
            excess = float(change.value[worst])
            record: Emergence = {
                "system": system,
                **on_metric(grouping, group, metric),
                "cases": int(paired.d.cases[worst]),
                "excess": excess,
                "low": low[at],
                "high": high[at],
                "p_value": p[at],
                "p_adjusted": None,
                "finding": "inconclusive",
                "worst_member": None if math.isnan(excess) else members[worst_of[at]],
                "system_gap": abs(paired.a.value[worst]),
                "worst_member_gap": abs(paired.b.value[worst]),
                "mean_member_gap": mean_gap[at],
                "exploratory": metric.name not in scope.primary_rates,
                "alias_of": scope.alias_of(system),
                "cases_needed": None,
                "note": None,
            }
            left_out = sizes[group] + sizes[grouping.reference] - record["cases"]
            distance = z[at] if excess > 0 else 0.0
            yield _Test(record, excess, low[at], high[at], distance, (group_size[at], reference_size[at]), left_out)


def _by_system(scope: Scope, tests: list[_Test[R]]) -> list[_Test[R]]:
    order = {name: place for place, name in enumerate(scope.design.systems)}
    return sorted(tests, key=lambda test: order[test.record["system"]])


def _conclude_comparisons(scope: Scope, tests: list[_Test[Comparison]]) -> list[Comparison]:
    margin = scope.design.settings.margin
    for test, family in zip(tests, _adjust(scope, tests), strict=True):
        inside_margin = -margin < test.low and test.high < margin
        if scope.is_significant(test.record["p_adjusted"]):
            test.record["finding"] = "amplified" if test.value > 0 else "reduced"
        elif inside_margin:
            test.record["finding"] = "equivalent"
        _explain(scope, test, family, inside_margin, two_sided=True)
    return [test.record for test in tests]


def _conclude_emergence(scope: Scope, tests: list[_Test[Emergence]]) -> list[Emergence]:
    for test, family in zip(tests, _adjust(scope, tests), strict=True):
        inside_margin = test.high < scope.design.settings.margin
        if scope.is_significant(test.record["p_adjusted"]):
            test.record["finding"] = "emergent"
        elif inside_margin:
            test.record["finding"] = "absent"
        _explain(scope, test, family, inside_margin, two_sided=False)
    return [test.record for test in tests]


def _adjust(scope: Scope, tests: Sequence[_Test[R]]) -> list[int]:
    """Set each test's adjusted p-value, and return the size of its family."""
    records = [test.record for test in tests]
    families = [scope.family(record["metric"]) for record in records]
    adjusted = scope.adjust([r["p_value"] for r in records], [r["system"] for r in records], families)
    sizes: Counter[object] = Counter()
    for record, family, p in zip(records, families, adjusted, strict=True):
        record["p_adjusted"] = p
        sizes[family] += p is not None and record["alias_of"] is None
    return [max(sizes[family], 1) for family in families]


def _explain(scope: Scope, test: _Test[R], family: int, inside_margin: bool, *, two_sided: bool) -> None:
    record, note = test.record, None
    if record["finding"] == "inconclusive":
        record["cases_needed"], note = _settle(scope, test, family, two_sided)
    elif inside_margin and scope.is_significant(record["p_adjusted"]):
        note = "It is real, but under the margin."
    record["note"] = sentences(
        note,
        "Cases that the two did not both decide are left out." if test.left_out else None,
        f'It repeats "{record["alias_of"]}", and is no separate evidence.' if record["alias_of"] else None,
    )


def _settle(scope: Scope, test: _Test[R], family: int, two_sided: bool) -> tuple[int | None, str | None]:
    """About how many cases would settle an inconclusive test, and why it is inconclusive if that is not plain."""
    record, margin, confidence = test.record, scope.design.settings.margin, scope.confidence
    if min(test.sizes) == 0:
        group = record["group"] if test.sizes[0] == 0 else record["reference"]
        return None, f'Undefined: for one of the deciders, in "{group}" {METRICS[record["metric"]].why_undefined}.'
    if min(test.sizes) < FLOOR:
        # The estimate means nothing yet, so plan for a change the size of the margin.
        error = math.sqrt(DISCORDANCE * sum(1 / size for size in test.sizes))
        needed = max(cases_to_clear(scope.cases, margin / error, confidence), scope.cases * FLOOR / min(test.sizes))
        return about(needed), f"Not tested: fewer than {FLOOR} cases in a group count towards this rate."
    room = (margin - test.value) / max(test.high - test.value, 1e-12)
    if two_sided:
        room = min(room, (margin + test.value) / max(test.value - test.low, 1e-12))
    to_rule_out = cases_to_clear(scope.cases, room * critical_value(confidence), confidence)
    to_show = cases_to_clear(scope.cases, test.z, confidence, family)
    alone = scope.is_significant(record["p_value"])
    note = "It would stand out if it were the only test, but not among this many." if alone else None
    return about(min(to_rule_out, to_show)), note
