"""What every part of an audit works from."""

from collections.abc import Collection, Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairpanel.analysis.factors import Factors, groupings_of
from fairpanel.datasets.factors import check_size
from fairpanel.datasets.source import CLUSTER, STRATUM, WEIGHT
from fairpanel.errors import InputError, suggest
from fairpanel.fairness.cells import count_cells, has_selective_labels
from fairpanel.fairness.controls import Control
from fairpanel.fairness.estimator import FLOOR
from fairpanel.fairness.gaps import Limit
from fairpanel.fairness.intervals import Floats
from fairpanel.fairness.methods import METHOD, Method
from fairpanel.fairness.metrics import FAVOURABLE_RATE, IMPACT_RATIO, METRICS, NON_DECISION_RATE, Metric, rates_behind
from fairpanel.fairness.outcomes import UNKNOWN, Codes, Grouping, Integers, Outcomes, events
from fairpanel.fairness.rates import Rates
from fairpanel.fairness.sample import Sample
from fairpanel.fairness.significance import holm
from fairpanel.fairness.spending import Spending
from fairpanel.fairness.units import cluster_hashes, content_hashes
from fairpanel.results.design import AuditDesign
from fairpanel.results.fields import Figure, rounded_p
from fairpanel.results.gate import gated_deciders
from fairpanel.results.records import DeciderRole, InGroup, OnMetric
from fairpanel.settings.audit import AuditSettings

Cases = NDArray[np.bool_] | Integers
"""Some of the cases, as a mask or as positions."""
NOT_TESTED = f"Not tested: fewer than {FLOOR} cases in a group count towards this rate."
FIXED_BY_SELECTION = "only the cases that got one of the two decisions have a label, which fixes this rate at 0 or 1"


class GroupShare(NamedTuple):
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
    weights: Floats | None = None
    clusters: Integers | None = None
    strata: Integers | None = None
    factors: Factors = field(default_factory=Factors)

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
        groupings = groupings_of(cases, design.settings, design.plan.references if design.plan else {})
        if judged := design.judged_deciders:
            decisions = decisions[decisions["decider"].isin(judged)]
        outcomes = Outcomes.from_tables(cases, decisions, design.favourable)
        for name, system in design.systems.items():
            for decider in (name, *system.members, *filter(None, [system.vote])):
                if decider not in outcomes.decisions:
                    cause = f'System "{name}": there are no decisions of "{decider}".'
                    raise InputError(f"{cause} {suggest(decider, outcomes.decisions)}")
        weights = _weights(cases[WEIGHT]) if WEIGHT in cases else None
        strata = cases[STRATUM].to_numpy(dtype=np.int64) if STRATUM in cases else None
        factors = Factors.from_cases(cases, design.settings, outcomes.decisions).without_fillers(outcomes.decisions)
        scope = cls(design, outcomes, groupings, method, metrics, weights, strata=strata, factors=factors)
        check_size(scope.allowed_for, len(cases))
        return replace(scope, clusters=scope._numbered(cases[CLUSTER])) if CLUSTER in cases else scope

    def _numbered(self, names: pd.Series) -> Integers | None:
        """Clusters in the order of what they hold, so that their names change nothing. None if each is one case."""
        clusters, distinct = pd.factorize(names)
        if (clusters < 0).any():
            raise InputError(f'The cases, column "{CLUSTER}": a case has no cluster. Give each case one.')
        if len(distinct) == self.cases:
            return None
        hashes = cluster_hashes(clusters, content_hashes([*self.case_columns, *self.columns], self.cases))
        return np.asarray(np.argsort(np.argsort(hashes))[clusters])

    @property
    def case_columns(self) -> list[NDArray[Any]]:
        """All that the statistics know of a case before it is decided."""
        weights = [] if self.weights is None else [self.weights]
        shares = (row for one in self.groupings if one.probabilities is not None for row in one.probabilities[:-1])
        return [self.outcomes.labels, *(grouping.codes for grouping in self.groupings), *weights, *shares]

    @property
    def settings(self) -> AuditSettings:
        return self.design.settings

    @property
    def margin(self) -> float:
        return self.settings.margin

    @property
    def columns(self) -> list[Codes]:
        """Every decider's decisions."""
        return [self.outcomes.decisions[decider] for decider in self.deciders]

    @property
    def references(self) -> dict[str, str]:
        return {one.attribute: one.reference_name for one in self.groupings}

    @cached_property
    def cases(self) -> int:
        return len(self.outcomes.labels)

    @cached_property
    def spending(self) -> Spending:
        return self.design.spending(self.cases)

    @cached_property
    def error_rate(self) -> float:
        """Over all looks. An adjusted p-value is held against it."""
        return round(1 - self.settings.confidence, 12)

    @cached_property
    def confidence(self) -> float:
        """Of each interval. It is higher than the one that was asked for where there are several looks."""
        return self.spending.confidence(self.settings.confidence)

    @cached_property
    def sample(self) -> Sample:
        rates = tuple(metric for metric in self.metrics if metric.is_rate)
        drawn = self.weights, self.clusters, self.strata
        return Sample(self.outcomes.labels, self.design.favourable, rates, self.confidence, *drawn, self.method)

    @cached_property
    def everyone(self) -> Grouping:
        return Grouping.everyone(self.cases)

    @property
    def counted_by(self) -> tuple[Grouping, ...]:
        """For what must be counted even where no group is recorded."""
        return self.groupings or (self.everyone,)

    @cached_property
    def rates(self) -> list[Rates]:
        """Every decider's, for each attribute."""
        return [self.sample.rates(self.columns, grouping) for grouping in self.groupings]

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
        """The non-decision rate is left out where every decider decided every case, unless it is named as primary."""
        wanted = {*self.wanted, *self.method.metrics}
        if not any(self.outcomes.undecided.values()):
            wanted.discard(NON_DECISION_RATE.name)
        wanted.update(self.settings.primary or ())
        possible = (metric for metric in METRICS.values() if self.labelled or not metric.needs_labels)
        return tuple(metric for metric in possible if metric.name in wanted)

    @cached_property
    def gated(self) -> list[str]:
        return gated_deciders(self.deciders)

    @cached_property
    def selective(self) -> list[str]:
        """The gated deciders whose cases have a label mostly where they got one of the two answers."""
        if not (self.method.sees_selective_labels and 0 < self.labelled < self.cases):
            return []
        columns = [self.outcomes.decisions[decider] for decider in self.gated]
        labels = self.outcomes.labels
        found = [
            has_selective_labels(count_cells(labels, columns, one), count_cells(labels, columns, one, self.weights))
            for one in self.counted_by
        ]
        return [decider for decider, is_so in zip(self.gated, np.any(found, axis=0), strict=True) if is_so]

    @cached_property
    def primary(self) -> tuple[str, ...]:
        """Those that the settings name, and those without which these could give a false all-clear."""
        wanted = [name for name in self.settings.primary or () if METRICS[name] in self.metrics]
        wanted = wanted or list(self.method.default_primary(bool(self.labelled)))
        if self.selective:
            wanted += [FAVOURABLE_RATE.name, IMPACT_RATIO.name]
        if self.method.audits_non_decisions and any(self.outcomes.undecided[decider] for decider in self.gated):
            wanted.append(NON_DECISION_RATE.name)
        return tuple(dict.fromkeys(wanted))

    @cached_property
    def primary_rates(self) -> frozenset[str]:
        """Only rates are compared, so a primary metric that is made of others stands for those."""
        return frozenset(rates_behind(self.primary))

    @cached_property
    def allowed_for(self) -> tuple[Control, ...]:
        """What an adjusted gap allows for. Segments stand in where there are no controls, and then explain nothing."""
        segments = tuple(Control(one.attribute, one.codes) for one in self.factors.segments)
        return (self.factors.controls or segments) if self.method.obeys_laws else (*self.factors.controls, *segments)

    def limit(self, metric: Metric) -> Limit:
        return Limit(self.settings.tolerance_for(metric.name), metric.has_floor)

    def why_undefined(self, metric: Metric) -> str:
        selection = f", or {FIXED_BY_SELECTION}" if self.selective and metric.needs_labels else ""
        return metric.why_undefined + selection

    def family(self, metric: str) -> str | None:
        """The primary metrics form one family of tests, over all systems and groups. Each other metric has its own."""
        return None if metric in self.primary_rates else metric

    def adjust(
        self,
        tests: Sequence[Any],
        families: Sequence[Hashable] | None = None,
        *,
        field: str = "p_value",
        sides: int = 2,
    ) -> None:
        """Set each record's adjusted p-value: Holm's, after that for looks. An alias is no separate test."""
        repeats = [self.alias_of(test.get("system") or test["decider"]) is not None for test in tests]
        repeated = [None if test[field] is None else self.spending.repeated(test[field], sides) for test in tests]
        for test, p in zip(tests, holm(list(map(rounded_p, repeated)), families, repeats), strict=True):
            test[f"{field.removesuffix('_value')}_adjusted"] = p

    def is_equivalent(self, low: float, high: float) -> bool:
        """Whether the whole interval of a change lies inside the margin."""
        return -self.margin < low and high < self.margin

    def is_significant(self, p_adjusted: Figure) -> bool:
        return p_adjusted is not None and p_adjusted < self.error_rate

    def count_by_group(self, *sets: Cases) -> Iterator[tuple[InGroup, list[int]]]:
        """How many cases of each set there are: among all cases, then in every group."""
        for grouping in (self.everyone, *self.groupings):
            counts = np.stack([grouping.count(among) for among in sets], axis=1)
            yield from zip(in_groups(grouping), counts.tolist(), strict=False)

    def weigh(self, grouping: Grouping, cases: Integers) -> Floats:
        """As `Grouping.count`, with each case's weight."""
        return grouping.part(cases).sizes(None if self.weights is None else self.weights[cases])

    def shares(self, happened: Cases, among: Cases) -> Iterator[GroupShare]:
        """In the order of `count_by_group`."""
        column, sample = events(happened, among, self.cases), self.sample.measuring(FAVOURABLE_RATE)
        for grouping in (self.everyone, *self.groupings):
            between = sample.rates([column], grouping).against(FAVOURABLE_RATE)
            bounds = np.stack(between.group.bounds(self.confidence))[:, 0]
            difference = np.stack(between.difference(self.confidence, exact_for_one=False))[:, 0]
            difference[:, grouping.reference] = np.nan
            for group, place in enumerate(in_groups(grouping)):
                hits, trials = int(between.group.hits[0, group]), int(between.group.trials[0, group])
                yield GroupShare(place, hits, trials, tuple(bounds[:, group]), tuple(difference[:, group]))


@dataclass(frozen=True)
class Subscope(Scope):
    """Some of the cases, judged on the metrics, and at the error rates, of them all."""

    whole: Scope = field(kw_only=True)

    @classmethod
    def of(cls, whole: Scope, rows: Integers) -> Self:
        part, groupings = whole.sample.part(rows), tuple(grouping.part(rows) for grouping in whole.groupings)
        outcomes, factors = whole.outcomes.part(rows), whole.factors.within(rows)
        drawn = part.weights, part.clusters, part.strata
        return cls(whole.design, outcomes, groupings, whole.method, whole.wanted, *drawn, factors, whole=whole)

    @cached_property
    def spending(self) -> Spending:
        return self.whole.spending

    @cached_property
    def primary(self) -> tuple[str, ...]:
        return self.whole.primary

    @cached_property
    def metrics(self) -> tuple[Metric, ...]:
        wanted = {*self.primary, *self.primary_rates, FAVOURABLE_RATE.name}
        return tuple(metric for metric in self.whole.metrics if metric.name in wanted or metric.is_ratio)


def _weights(column: pd.Series) -> Floats | None:
    """Only their ratios matter, so they are scaled to at most 1. None if all are equal."""
    weights = column.to_numpy(dtype=float, na_value=np.nan)
    if not (np.isfinite(weights) & (weights > 0)).all():
        raise InputError(f'The cases, column "{WEIGHT}": a weight is missing or not above 0. Give each case one.')
    return None if weights.min() == weights.max() else weights / weights.max()


def worse_off(harm: float, group: str, reference: str) -> str | None:
    """`harm` is a signed difference, turned so that above 0 is against the group."""
    harm = round(harm, 12)
    return group if harm > 0 else reference if harm < 0 else None


def in_groups(grouping: Grouping) -> list[InGroup]:
    return [{"attribute": grouping.attribute or None, "group": name or None} for name in grouping.names]


def on_metric(grouping: Grouping, group: int, metric: Metric, reference: int | None = None) -> OnMetric:
    against = grouping.reference_name if reference is None else grouping.names[reference]
    return OnMetric(attribute=grouping.attribute, group=grouping.names[group], reference=against, metric=metric.name)
