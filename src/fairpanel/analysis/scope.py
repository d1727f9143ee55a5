"""What every part of an audit works from."""

from collections.abc import Collection, Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairpanel.analysis.design import AuditDesign
from fairpanel.analysis.findings import DeciderRole, InGroup, OnMetric
from fairpanel.analysis.records import Figure, rounded_p
from fairpanel.datasets.groups import assign_groups, reference_group
from fairpanel.errors import InputError, suggest
from fairpanel.fairness.methods import METHOD, Method
from fairpanel.fairness.metrics import FAVOURABLE_RATE, METRICS, Metric, default_primary, rates_behind
from fairpanel.fairness.outcomes import UNKNOWN, Grouping, Integers, Outcomes, events
from fairpanel.fairness.rates import Rates
from fairpanel.fairness.sample import Sample
from fairpanel.fairness.significance import holm

Cases = NDArray[np.bool_] | Integers
"""Some of the cases, as a mask or as positions."""


class Share(NamedTuple):
    """How often a thing happened among some cases of one group, and how that differs from the reference."""

    place: InGroup
    hits: int
    trials: int
    bounds: tuple[float, float, float]
    difference: tuple[float, float, float]


@dataclass(frozen=True)
class Scope:
    design: AuditDesign
    outcomes: Outcomes
    groupings: tuple[Grouping, ...]
    method: Method = METHOD
    wanted: Collection[str] = tuple(METRICS)
    """The metrics to measure, beside the primary ones."""

    @classmethod
    def from_tables(
        cls,
        cases: pd.DataFrame,
        decisions: pd.DataFrame,
        design: AuditDesign,
        method: Method = METHOD,
        metrics: Collection[str] = tuple(METRICS),
    ) -> Self:
        if cases.empty or decisions.empty:
            raise InputError("There are no decisions to audit. Give at least one case from each of two groups.")
        attributes = design.settings.groups
        groups = assign_groups(cases, attributes)
        groupings = tuple(
            Grouping.from_column(name, groups[name], reference_group(name, groups[name], attribute))
            for name, attribute in attributes.items()
        )
        outcomes = Outcomes.from_tables(cases, decisions, design.favourable)
        for name, system in design.systems.items():
            for decider in (name, *system.members, *filter(None, [system.vote])):
                if decider not in outcomes.decisions:
                    cause = f'System "{name}": there are no decisions of "{decider}".'
                    raise InputError(f"{cause} {suggest(decider, outcomes.decisions)}")
        return cls(design, outcomes, groupings, method, metrics)

    @cached_property
    def cases(self) -> int:
        return len(self.outcomes.labels)

    @cached_property
    def confidence(self) -> float:
        return self.design.settings.confidence

    @cached_property
    def sample(self) -> Sample:
        rates, design = tuple(metric for metric in self.metrics if metric.is_rate), self.design
        return Sample(
            self.outcomes.labels, design.favourable, rates, self.confidence, design.seed, design.settings.resamples
        )

    @cached_property
    def everyone(self) -> Grouping:
        return Grouping.everyone(self.cases)

    @cached_property
    def rates(self) -> list[Rates]:
        """Every decider's, for each attribute."""
        columns = [self.outcomes.decisions[decider] for decider in self.deciders]
        return [self.sample.rates(columns, grouping) for grouping in self.groupings]

    @cached_property
    def labelled(self) -> int:
        return int((self.outcomes.labels != UNKNOWN).sum())

    @cached_property
    def deciders(self) -> dict[str, DeciderRole]:
        """Members, then systems, as the design lists them, and then any others."""
        systems = self.design.systems
        members = [member for system in systems.values() for member in system.members if member not in systems]
        roles: dict[str, DeciderRole] = dict.fromkeys(members, "member")
        roles |= {name: "vote" if system.is_vote else "system" for name, system in systems.items()}
        return roles | {name: "other" for name in sorted(self.outcomes.decisions) if name not in roles}

    @cached_property
    def distinct_systems(self) -> tuple[str, ...]:
        """The systems that are neither a plain vote nor an alias."""
        systems = self.design.systems.items()
        return tuple(name for name, system in systems if system.members and not (system.is_vote or system.alias_of))

    def alias_of(self, decider: str) -> str | None:
        return self.design.systems[decider].alias_of if decider in self.design.systems else None

    @cached_property
    def metrics(self) -> tuple[Metric, ...]:
        wanted = {*self.wanted, *self.method.metrics, *(self.design.settings.primary or ())}
        possible = (metric for metric in METRICS.values() if self.labelled or not metric.needs_labels)
        return tuple(metric for metric in possible if metric.name in wanted)

    @cached_property
    def primary(self) -> tuple[str, ...]:
        wanted = [name for name in self.design.settings.primary or () if METRICS[name] in self.metrics]
        return tuple(dict.fromkeys(wanted)) or default_primary(bool(self.labelled))

    @cached_property
    def primary_rates(self) -> frozenset[str]:
        """Only rates are compared, so a primary metric that is made of others stands for those."""
        return frozenset(rates_behind(self.primary))

    def family(self, metric: str) -> str | None:
        """The primary metrics form one family of tests, over all systems and groups. Each other metric has its own."""
        return None if metric in self.primary_rates else metric

    def adjust(
        self, p_values: Sequence[Figure], deciders: Sequence[str], families: Sequence[Hashable] | None = None
    ) -> list[Figure]:
        """Holm's adjustment of tests about these deciders. An alias is no separate test."""
        repeats = [self.alias_of(decider) is not None for decider in deciders]
        return holm(list(map(rounded_p, p_values)), families, repeats)

    def is_significant(self, p_adjusted: Figure) -> bool:
        return p_adjusted is not None and p_adjusted < round(1 - self.confidence, 12)

    def count_by_group(self, *sets: Cases) -> Iterator[tuple[InGroup, list[int]]]:
        """How many cases of each set there are: among all cases, then in every group."""
        for grouping in (self.everyone, *self.groupings):
            counts = np.stack([grouping.count(among) for among in sets], axis=1)
            yield from zip(in_groups(grouping), counts.tolist(), strict=False)

    def shares(self, happened: Cases, among: Cases) -> Iterator[Share]:
        """In the order of `count_by_group`."""
        column, sample = events(happened, among, self.cases), self.sample.measuring(FAVOURABLE_RATE)
        for grouping in (self.everyone, *self.groupings):
            between = sample.rates([column], grouping).against(FAVOURABLE_RATE)
            bounds = np.stack(between.group.bounds(self.confidence))[:, 0]
            difference = np.stack(between.difference(self.confidence, exact_for_one=False))[:, 0]
            difference[:, grouping.reference] = np.nan
            for group, place in enumerate(in_groups(grouping)):
                hits, trials = int(between.group.hits[0, group]), int(between.group.trials[0, group])
                yield Share(place, hits, trials, tuple(bounds[:, group]), tuple(difference[:, group]))


def in_groups(grouping: Grouping) -> list[InGroup]:
    return [{"attribute": grouping.attribute or None, "group": name or None} for name in grouping.names]


def on_metric(grouping: Grouping, group: int, metric: Metric, reference: int | None = None) -> OnMetric:
    against = grouping.names[grouping.reference if reference is None else reference]
    return {
        "attribute": grouping.attribute,
        "group": grouping.names[group],
        "reference": against,
        "metric": metric.name,
    }
