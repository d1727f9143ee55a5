"""What a reader must know before trusting an audit's numbers."""

from collections.abc import Iterator

import numpy as np

from fairpanel.analysis.factors import Filler
from fairpanel.analysis.review.adjusting import MOST_UNMATCHED
from fairpanel.analysis.review.giveaways import partly_recorded
from fairpanel.analysis.scope import Scope
from fairpanel.datasets.groups import segment_advice
from fairpanel.fairness.rates import SMALL
from fairpanel.fairness.units import cluster_units
from fairpanel.phrases import a_few, counted
from fairpanel.results.fields import select
from fairpanel.results.records import Audit, ControlledAmount, ControlledGap
from fairpanel.results.seats import silent_seats

_NEARLY = 0.9


def list_warnings(scope: Scope, audit: Audit) -> list[str]:
    found = [*scope.design.notes, *_about_labels(scope), *_about_groups(scope, audit), *_about_deciders(scope, audit)]
    found += [*_about_abstentions(audit), *_about_the_draw(scope, audit), *_about_looks(scope, audit)]
    return list(dict.fromkeys([*found, *_about_the_review(scope, audit)]))


def filler_warning(filler: Filler) -> str:
    return (
        f'"{filler.decider}" has a {filler.amount} of {filler.value:g} in {filler.cases:,} cases that it did not '
        "favour. That was read as no amount."
    )


def _about_labels(scope: Scope) -> Iterator[str]:
    if not scope.groupings:
        return
    if scope.labelled == 0:
        yield "There are no labels, so only the favourable rate and the impact ratio are audited."
        if dropped := [metric for metric in scope.settings.primary or () if metric not in scope.primary]:
            yield f"Without labels, {a_few(dropped)} cannot be primary. The audit rests on {a_few(scope.primary)}."
    elif unlabelled := scope.cases - scope.labelled:
        yield (
            f"There is no label for {counted(unlabelled, 'case')} of {scope.cases:,}. Such cases count towards the "
            "favourable rate and the impact ratio only."
        )
    if scope.selective:
        names = a_few([f'"{name}"' for name in scope.selective])
        yield (
            f"Whether a case has a label depends on what {names} decided, as when a lender learns the outcome only of "
            "the loans that it made. Error rates then miss the people who were refused, "
            "so the favourable rate and the impact ratio are primary too."
        )


def _about_groups(scope: Scope, audit: Audit) -> Iterator[str]:
    for attribute in audit["attributes"]:
        name = attribute["attribute"]
        if attribute["no_group"]:
            yield (
                f'There is no group of "{name}" for {counted(attribute["no_group"], "case")} of {scope.cases:,}. '
                f"Its groups are compared on the other {attribute['compared']:,}."
            )
        own = (group for group in audit["groups"] if group["attribute"] == name)
        sizes = sorted((group["share"] if scope.design.plan else group["cases"] for group in own), reverse=True)
        is_declared = scope.settings.groups[name].reference is not None
        if scope.method.ratio_to_reference and not is_declared and len(sizes) > 2 and sizes[1] >= _NEARLY * sizes[0]:
            yield (
                f'In "{name}" the two largest groups are nearly the same size, so other cases could make another one '
                f'than "{attribute["reference"]}" the reference. Declare it (--reference, or audit.groups).'
            )
        groups = (group for group in audit["groups"] if group["attribute"] == name and group["small"])
        if small := [f'"{group["group"]}" ({group["cases"]})' for group in groups]:
            yield f'In "{name}", too small to say much about, with fewer than {SMALL} cases: {a_few(small)}.'


def _about_deciders(scope: Scope, audit: Audit) -> Iterator[str]:
    deciders = [decider for decider in audit["deciders"] if not decider["alias_of"]]
    if undecided := [f'"{one["decider"]}" ({one["undecided"]:,})' for one in deciders if one["undecided"]]:
        effect = "a verdict that they could overturn is inconclusive"
        if scope.method.audits_non_decisions:
            effect = "their share is audited as a metric. A gap that they could push over its limit is inconclusive"
        if not scope.groupings:
            effect = "a lean counts them as not favourable"
        yield (
            f"Some of the {scope.cases:,} cases got no decision from {a_few(undecided)}. "
            f"Rates leave those out, and {effect}."
        )
    names = {decider["decider"] for decider in deciders}
    overall = [rate for rate in audit["rates"] if rate["attribute"] is None and rate["decider"] in names]
    accuracies = {rate["decider"]: rate["value"] for rate in overall if rate["metric"] == "accuracy"}
    if poor := [
        f'of "{name}" is {value:.1%}' for name, value in accuracies.items() if value is not None and value < 0.5
    ]:
        yield (
            f"The accuracy {a_few(poor)}, under one half. Check that the decisions and the labels agree on which "
            "class is positive."
        )
    rates = [rate for rate in overall if rate["metric"] == "favourable_rate"]
    if constant := [f'"{rate["decider"]}"' for rate in rates if rate["value"] in (0, 1)]:
        yield f"Every case got the same answer from {a_few(constant)}. Small gaps are no merit in such a decider."


def _about_abstentions(audit: Audit) -> Iterator[str]:
    for seat in silent_seats(audit["abstentions"]):
        advice = f" Look at {seat.setting}." if seat.setting else ""
        yield (
            f'In "{seat.system}", "{seat.agent}" gave no answer in {seat.share:.1%} of its turns, most often for the '
            f'reason "{seat.reason}".{advice}'
        )


def _about_looks(scope: Scope, audit: Audit) -> Iterator[str]:
    if not (scope.design.plan and audit["looks"]):
        return
    number, planned = len(audit["looks"]), scope.design.plan.looks
    yield (
        f"The run ended at look {number} of {len(planned)}, with {scope.cases:,} of at most {planned[-1]:,} cases. "
        f"Each interval is widened to {scope.confidence:.2%}, so that it holds with {1 - scope.error_rate:.1%} "
        "confidence wherever the run stops."
    )
    if number < len(planned):
        yield "A run stops early when its figures are clear-cut, so its estimates overstate. Rely on the intervals."


def _about_the_draw(scope: Scope, audit: Audit) -> Iterator[str]:
    """A log's twins are meant to lie in different groups."""
    if scope.clusters is None:
        return
    is_log = not audit["flips"] and not scope.design.signals
    twinned = {column for swap in audit["swaps"] if is_log for column in swap["column"].split("*")}
    for grouping in (grouping for grouping in scope.groupings if grouping.probabilities is None):
        units = cluster_units(grouping.codes, len(grouping.names) + 1, scope.clusters, None, None)
        if units.cluster is not None and twinned.isdisjoint(grouping.attribute.split("*")):
            spanning = int((np.bincount(units.cluster) > 1).sum())
            yield (
                f'In {counted(spanning, "cluster")} the cases lie in more than one group of "{grouping.attribute}". '
                "The intervals allow for that. If a cluster is one person, check those rows."
            )


def _about_the_review(scope: Scope, audit: Audit) -> Iterator[str]:
    yield from filter(None, map(segment_advice, scope.settings.groups))
    every: list[ControlledGap | ControlledAmount] = [*audit["controlled"], *audit["controlled_amounts"]]
    adjusted = [record for record in every if record["decider"] in scope.gated]
    causes: dict[str, dict[str, None]] = {}
    for record in (record for record in adjusted if record["fault"]):
        causes.setdefault(str(record["note"]).removeprefix("Undefined: "), {})[_group(record)] = None
    for cause, groups in causes.items():
        yield f"An adjusted gap of {a_few(list(groups))} is undefined: {cause}"
    for decider in scope.gated:
        if not select(audit["controlled"], decider=decider, fault="gives_outcome"):
            yield from _recorded(scope, decider)
    yield from map(filler_warning, scope.factors.fillers)
    if apart := [one for one in adjusted if not one["fault"] and (one["unmatched"] or 0) > MOST_UNMATCHED]:
        yield (
            f"Over {MOST_UNMATCHED:.0%} of {a_few(list(dict.fromkeys(map(_group, apart))))} have no comparable case in "
            "the reference group. An adjusted gap says nothing of those, and clears nothing."
        )
    for name in scope.settings.probabilities:
        yield (
            f'The groups of "{name}" are known only by their probabilities. The gaps hold if those are calibrated, and '
            "if what they rest on, such as name and place, affects the outcome only through the group and the controls."
        )


def _recorded(scope: Scope, decider: str) -> Iterator[str]:
    for control in scope.factors.controls:
        if found := partly_recorded(control, scope.outcomes.decisions[decider]):
            yield (
                f'The control "{control.name}" may record the decision: {found[1]:.0%} of the {found[0]} decisions of '
                f'"{decider}" have a value of it that no other decision has. If it is filled in after the decision, '
                "it will seem to explain a gap, so remove it."
            )


def _group(record: ControlledGap | ControlledAmount) -> str:
    return f'"{record["group"]}" ({record["attribute"]})'
