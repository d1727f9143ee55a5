"""Every gap and lean that a fix could move, before and after it, and the one that it is to mend."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from fairpanel.analysis.fixes.answers import Answers, Measure, Twinned
from fairpanel.analysis.scope import Scope
from fairpanel.fairness.comparisons import Paired
from fairpanel.fairness.estimator import FLOOR
from fairpanel.fairness.metrics import FAVOURABLE_RATE, METRICS, NON_DECISION_RATE, Metric
from fairpanel.fairness.outcomes import Codes, Grouping
from fairpanel.fairness.sample import Sample
from fairpanel.results.check import Kind
from fairpanel.results.design import Flaw
from fairpanel.results.kinds import EMERGENCE, GAPS, KINDS, LEAN, PAIRS, SWAPS, WIDEST, Checks
from fairpanel.settings.audit import SWAP

_MOST_GROUPS = 10
"""Beside the reference, the largest groups are compared with each other too."""
Limits = dict[Metric, float]
"""The tolerance of each primary rate."""


def tolerances(scope: Scope) -> Limits:
    """For each primary rate, the strictest tolerance among the primary metrics that it is part of.

    Two deciders are compared on the cases that both decided, so non-decisions have a check of their own instead.
    """
    limits: Limits = {}
    for metric in (METRICS[name] for name in scope.primary):
        if not metric.is_ratio:
            limit = scope.settings.tolerance_for(metric.name)
            limits |= {rate: min(limit, limits.get(rate, limit)) for rate in metric.rates}
    rates = [rate for rate in scope.sample.metrics if rate.name in scope.primary_rates - {NON_DECISION_RATE.name}]
    return {rate: limits.get(rate, scope.settings.tolerance_for(rate.name)) for rate in rates or [FAVOURABLE_RATE]}


def limit_of(scope: Scope, measure: Measure) -> float:
    settings = scope.settings
    if measure.is_lean:
        return settings.tolerance_for(SWAP)
    return tolerances(scope).get(METRICS[measure.metric], settings.tolerance_for(measure.metric))


def find_flaws(checks: Checks, system: str) -> list[Flaw]:
    """What an audit found to mend, once for each attribute. A lean is the surer evidence, so it comes first."""
    leans = [one for one in checks.at_every_step(SWAPS, decider=system) if one.verdict != "within"]
    shown = [one for one in leans if one.verdict == "breach" or one.record["finding"] == "directional"]
    shown.sort(key=lambda lean: -abs(lean.value or 0))
    flaws = {lean.subject.attribute: Flaw(attribute=lean.subject.attribute, metrics=(LEAN,)) for lean in shown}
    for kinds in ((GAPS, EMERGENCE), (PAIRS,)):
        for name, rates in _rates_in_breach(checks, system, kinds).items():
            flaws.setdefault(name, Flaw(attribute=name, metrics=tuple(sorted(rates)), in_pairs=PAIRS in kinds))
    return list(flaws.values())


def uncovered_flaws(checks: Checks, system: str) -> list[Flaw]:
    """The breaches that no flaw stands for, such as one in an amount. The checks on a fix cannot judge those."""
    covered, flaws = {flaw.attribute for flaw in find_flaws(checks, system)}, []
    kinds = (kind for kind in KINDS if kind is not WIDEST and kind.use != "support" and kind.measure != "share")
    for check in checks.at_every_step(*kinds, decider=system):
        attribute, metric = check.subject.attribute, check.subject.metric
        stands_apart = check.kind.measure == "amount" or metric == NON_DECISION_RATE.name
        if check.is_primary and check.verdict == "breach" and (stands_apart or attribute not in covered):
            flaws.append(Flaw(attribute=attribute, metrics=(metric,)))
    return list(dict.fromkeys(flaws))


def _rates_in_breach(checks: Checks, system: str, kinds: Iterable[Kind[object]]) -> dict[str, set[str]]:
    rates: dict[str, set[str]] = {}
    for gap in checks.at_every_step(*kinds, decider=system):
        if gap.is_primary and gap.verdict == "breach" and gap.subject.metric != NON_DECISION_RATE.name:
            rates.setdefault(gap.subject.attribute, set()).update(one.name for one in METRICS[gap.subject.metric].rates)
    return rates


def find_target(scope: Scope, before: Answers, flaw: Flaw) -> Measure | None:
    """The measure of that flaw which is most clearly over its limit. None if each has too few cases."""
    clearness = {}
    for measure, paired in compare_answers(scope, before, before):
        _, low, high = paired.b.bounds(scope.confidence)
        is_meant = measure.attribute == flaw.attribute and measure.metric in flaw.metrics
        is_pair = not measure.is_lean and measure.reference != scope.references[measure.attribute]
        if is_meant and is_pair == flaw.in_pairs and not np.isnan(low):
            clearness[measure] = round(float(max(low, -high)) / limit_of(scope, measure), 9)
    return max(clearness, key=clearness.__getitem__, default=None)


def compare_answers(scope: Scope, before: Answers, after: Answers) -> Iterator[tuple[Measure, Paired]]:
    """`a` is after and `b` is before. The gate never leaves the favourable rate unjudged, so it is among them."""
    rates = [*tolerances(scope), *([FAVOURABLE_RATE] if scope.method.obeys_laws else [])]
    sample = scope.sample.measuring(*dict.fromkeys(rates))
    for step in range(max(len(before.steps), len(after.steps))):
        for grouping, groups in _contrasts(scope):
            paired, reference = compare_gaps(sample, before.at(step), after.at(step), grouping), grouping.reference
            for group in groups:
                names = grouping.attribute, grouping.names[group], grouping.names[reference]
                for row, metric in enumerate(sample.metrics):
                    yield Measure(*names, metric.name, step), paired.at(row, 0, group)
        for lean in (lean._replace(step=step) for lean in before.leans if not lean.step):
            if (old := before.twinned(lean)) and (new := after.twinned(lean)):
                yield lean, _compare_leans(scope.sample, old, new)


def _contrasts(scope: Scope) -> Iterator[tuple[Grouping, list[int]]]:
    """Each reference, with the groups that are set against it. Two can be near the reference, and far apart."""
    for grouping in scope.groupings:
        yield grouping, grouping.others
        if scope.method.obeys_laws:
            sizes = grouping.count()
            by_size = sorted(grouping.others, key=lambda group: -sizes[group])
            largest = sorted(group for group in by_size[:_MOST_GROUPS] if sizes[group] >= FLOOR)
            for place, reference in enumerate(largest[:-1]):
                yield replace(grouping, reference=reference), largest[place + 1 :]


def compare_gaps(sample: Sample, before: Codes, after: Codes, grouping: Grouping) -> Paired:
    return sample.compare({"before": before, "after": after}, [("after", "before")], grouping)


def _compare_leans(sample: Sample, before: Twinned, after: Twinned) -> Paired:
    """Where the two had different draws of names, by the blocks that give the wider interval."""
    is_redrawn = after.blocks is not None and not np.all(before.blocks == after.blocks)
    draws = [before.blocks, after.blocks] if is_redrawn else [before.blocks]
    found = (sample.compare_leans(after.filled, [before.filled], blocks).at(0, 0, 0) for blocks in draws)
    return max(found, key=lambda paired: float(paired.d.error))
