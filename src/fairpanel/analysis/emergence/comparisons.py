"""Each system's gaps beside those of each of its members and of their vote, on the cases that both decided."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import product
from typing import NamedTuple, TypeVar

import numpy as np

from fairpanel.analysis.emergence.excesses import Excesses, why_undefined
from fairpanel.analysis.emergence.pending import Pending, adjust, explain
from fairpanel.analysis.emergence.quantiles import describe_pairs
from fairpanel.analysis.scope import Scope, on_metric
from fairpanel.fairness.comparisons import Paired
from fairpanel.fairness.metrics import NON_DECISION_RATE, Metric
from fairpanel.fairness.outcomes import UNKNOWN, Grouping, Integers, as_unfavourable
from fairpanel.fairness.quantiles import relative_change
from fairpanel.fairness.sample import Columns
from fairpanel.results.fields import begun, main_figure
from fairpanel.results.records import AgainstMembers, Comparison, Emergence

R = TypeVar("R", bound=Comparison | Emergence)
SystemPair = tuple[str, str]
"""A system, and one of its members or its vote."""


class Compared(NamedTuple):
    """All pairs, for one attribute."""

    grouping: Grouping
    pairs: list[SystemPair]
    paired: Paired
    cases: Integers
    """[pair, group]: how many both decided, in the group and the reference together."""
    all_cases: Integers
    """[group]"""


def compare_systems(scope: Scope, attributes: Sequence[Compared]) -> AgainstMembers:
    found: AgainstMembers = {"comparisons": [], "relative_changes": [], "quantiles": []}
    tests = _by_system(scope, (test for compared in attributes for test in _comparisons(scope, compared)))
    for test, family in zip(tests, adjust(scope, tests), strict=True):
        if scope.is_significant(test.record["p_adjusted"]):
            test.record["finding"] = "amplified" if test.value > 0 else "reduced"
        explain(scope, test, family, two_sided=True)
        found["comparisons"].append(test.record)
    for compared in attributes:
        pairs = compared.pairs
        if own := [n for n, pair in enumerate(pairs) if pair[0] in scope.distinct_systems and _is_member(scope, pair)]:
            described, paired = [pairs[number] for number in own], compared.paired.at(slice(None), own)
            changes, quantiles = describe_pairs(scope, compared.grouping, _columns(scope, pairs), described, paired)
            found["relative_changes"] += changes
            found["quantiles"] += quantiles
    return found


def compare_pairs(scope: Scope) -> Iterator[Compared]:
    """A member that fills several seats is one baseline."""
    pairs = []
    for name, system in scope.design.systems.items():
        pairs += [(name, member) for member in dict.fromkeys(system.members)]
        if system.vote not in (None, name) and not system.is_vote:
            pairs.append((name, str(system.vote)))
    columns = _columns(scope, pairs)
    for grouping in scope.groupings if pairs else ():
        sizes = grouping.count()
        undecided = [grouping.count(np.maximum(columns[a], columns[b]) == UNKNOWN) for a, b in pairs]
        shared, paired = sizes - np.stack(undecided), scope.sample.compare(columns, pairs, grouping)
        yield Compared(
            grouping, pairs, paired, shared + shared[:, [grouping.reference]], sizes + sizes[grouping.reference]
        )


def gap_excesses(scope: Scope, attributes: Sequence[Compared]) -> list[Pending[Emergence]]:
    """They still await `conclude_emergence`."""
    return _by_system(scope, [test for compared in attributes for test in _excesses(scope, compared)])


def _excesses(scope: Scope, compared: Compared) -> Iterator[Pending[Emergence]]:
    grouping, pairs, filled = compared.grouping, compared.pairs, None
    columns = _columns(scope, pairs)
    if scope.method.audits_non_decisions and any(scope.outcomes.undecided[name] for name in columns):
        filled = scope.sample.compare({name: as_unfavourable(own) for name, own in columns.items()}, pairs, grouping)
    for system in dict.fromkeys(pair[0] for pair in pairs if _is_member(scope, pair)):
        own = [number for number, pair in enumerate(pairs) if pair[0] == system and _is_member(scope, pair)]
        members, at = [pairs[number][1] for number in own], (slice(None), own)
        excesses = Excesses(
            scope, system, members, compared.paired.at(*at), filled and filled.at(*at), compared.cases[own]
        )
        for group in grouping.others:
            for row, metric in enumerate(scope.sample.metrics):
                test = excesses.test(on_metric(grouping, group, metric), metric, row, group)
                test.record["cases"], remark = _cases(metric, test.record["cases"], compared.all_cases[group])
                yield test._replace(remark=remark)


def _columns(scope: Scope, pairs: list[SystemPair]) -> Columns:
    return {name: scope.outcomes.decisions[name] for pair in pairs for name in pair}


def _is_member(scope: Scope, pair: SystemPair) -> bool:
    return pair[1] in scope.design.systems[pair[0]].members


def _cases(metric: Metric, shared: int, everyone: int) -> tuple[int, str | None]:
    """How many cases a test rests on, and a remark if that is not all."""
    if metric is NON_DECISION_RATE or shared == everyone:
        return everyone, None
    return shared, "Cases that the two did not both decide are left out."


def _comparisons(scope: Scope, compared: Compared) -> Iterator[Pending[Comparison]]:
    grouping, paired = compared.grouping, compared.paired
    change = paired.change(scope.confidence)
    relative = relative_change(np.abs(paired.a.value).round(14), np.abs(paired.b.value).round(14))
    places = product(grouping.others, enumerate(compared.pairs), enumerate(scope.sample.metrics))
    for group, (number, (system, baseline)), (row, metric) in places:
        at, place = (row, number, group), on_metric(grouping, group, metric)
        cases, remark = _cases(metric, compared.cases[number, group], compared.all_cases[group])
        figures = change.value[at], change.low[at], change.high[at]
        record: Comparison = {
            **begun(Comparison, "p_adjusted", "cases_needed", "note"),
            "system": system,
            **place,
            "baseline": baseline,
            "baseline_role": "member" if _is_member(scope, (system, baseline)) else "vote",
            "cases": cases,
            "system_difference": paired.a.value[at],
            "baseline_difference": paired.b.value[at],
            **main_figure("change", figures),
            "relative_change": relative[at],
            "p_value": change.p[at],
            "finding": "equivalent" if scope.is_equivalent(*figures[1:]) else "inconclusive",
            "exploratory": metric.name not in scope.primary_rates,
            "alias_of": scope.alias_of(system),
        }
        sizes = paired.d.group_size[at], paired.d.reference_size[at]
        why = why_undefined(scope, metric, place, sizes)
        yield Pending(record, scope.family(metric.name), *figures, change.z[at], sizes, why, remark)


def _by_system(scope: Scope, tests: Iterable[Pending[R]]) -> list[Pending[R]]:
    order = {name: place for place, name in enumerate(scope.design.systems)}
    return sorted(tests, key=lambda test: order[test.record["system"]])
