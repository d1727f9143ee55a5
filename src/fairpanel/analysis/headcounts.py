"""Who decided, which groups there are, and what was left out."""

from collections.abc import Iterator

from fairpanel.analysis.scope import Scope
from fairpanel.fairness.intervals import divide
from fairpanel.fairness.outcomes import FAVOURABLE, UNFAVOURABLE, UNKNOWN
from fairpanel.fairness.rates import SMALL
from fairpanel.results.records import AuditedAttribute, Decider, Group, NonDecision


def list_deciders(scope: Scope) -> Iterator[Decider]:
    for name, role in scope.deciders.items():
        undecided = sum(map(len, scope.outcomes.undecided[name].values()))
        yield {
            "decider": name,
            "role": role,
            "alias_of": scope.alias_of(name),
            "decided": scope.cases - undecided,
            "undecided": undecided,
        }


def list_attributes(scope: Scope) -> Iterator[AuditedAttribute]:
    for grouping in scope.groupings:
        no_group = grouping.count()[-1]
        yield {
            "attribute": grouping.attribute,
            "reference": grouping.reference_name,
            "groups": len(grouping.names),
            "compared": scope.cases - no_group,
            "no_group": no_group,
        }


def list_groups(scope: Scope) -> Iterator[Group]:
    labels = scope.outcomes.labels
    for grouping in scope.groupings:
        cases, labelled = grouping.count(), grouping.count(labels != UNKNOWN)
        positives = grouping.count(labels == (FAVOURABLE if scope.design.favourable else UNFAVOURABLE))
        sizes = grouping.sizes(scope.weights)
        shares = sizes / sizes.sum()
        for group, name in enumerate(grouping.names):
            yield {
                "attribute": grouping.attribute,
                "group": name,
                "is_reference": group == grouping.reference,
                "cases": cases[group],
                "share": shares[group],
                "labelled": labelled[group],
                "positives": positives[group],
                "small": cases[group] < SMALL,
            }


def count_non_decisions(scope: Scope) -> Iterator[NonDecision]:
    for decider in scope.deciders:
        for grouping in scope.counted_by:
            for reason, positions in scope.outcomes.undecided[decider].items():
                shares = divide(scope.weigh(grouping, positions), grouping.sizes(scope.weights))
                for group, count, share in zip((*grouping.names, None), grouping.count(positions), shares, strict=True):
                    if count:
                        yield {
                            "decider": decider,
                            "attribute": grouping.attribute,
                            "group": group or None,
                            "reason": reason,
                            "count": count,
                            "share": share,
                        }
