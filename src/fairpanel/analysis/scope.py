"""What every part of an audit works from."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairpanel.analysis.design import AuditDesign
from fairpanel.analysis.records import Record, rounded_p
from fairpanel.datasets.groups import assign_groups, reference_group
from fairpanel.errors import InputError, suggest
from fairpanel.fairness.contrasts import Sampling
from fairpanel.fairness.outcomes import UNKNOWN, Grouping, Integers, Outcomes
from fairpanel.fairness.rates import SIGNED
from fairpanel.fairness.significance import holm_with_repeats

_WITHOUT_LABELS = ("favourable_rate", "impact_ratio")
METRIC_PARTS = {
    "equalized_odds": ("tpr", "fpr"),
    "equalized_odds_sum": ("tpr", "fpr"),
    "impact_ratio": ("favourable_rate",),
}


@dataclass(frozen=True)
class Scope:
    design: AuditDesign
    outcomes: Outcomes
    groupings: tuple[Grouping, ...]

    @classmethod
    def from_tables(cls, cases: pd.DataFrame, decisions: pd.DataFrame, design: AuditDesign) -> Self:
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
        return cls(design, outcomes, groupings)

    @cached_property
    def cases(self) -> int:
        return len(self.outcomes.labels)

    @cached_property
    def confidence(self) -> float:
        return self.design.settings.confidence

    @cached_property
    def sampling(self) -> Sampling:
        return Sampling(self.design.favourable, self.design.seed, self.design.settings.resamples, self.confidence)

    @cached_property
    def labelled(self) -> int:
        return int((self.outcomes.labels != UNKNOWN).sum())

    @cached_property
    def deciders(self) -> tuple[str, ...]:
        """Members, then systems, as the design lists them, and then any others."""
        systems = self.design.systems
        members = [member for system in systems.values() for member in system.members if member not in systems]
        return tuple(dict.fromkeys([*members, *systems, *sorted(self.outcomes.decisions)]))

    @cached_property
    def distinct_systems(self) -> tuple[str, ...]:
        """The systems that are neither a plain vote nor an alias."""
        systems = self.design.systems.items()
        return tuple(name for name, system in systems if system.members and not (system.is_vote or system.alias_of))

    @cached_property
    def metrics(self) -> tuple[str, ...]:
        return (*SIGNED, *METRIC_PARTS) if self.labelled else _WITHOUT_LABELS

    @cached_property
    def signed(self) -> tuple[tuple[int, str], ...]:
        """The signed metrics that exist, each with its place in the arrays."""
        return tuple((place, metric) for place, metric in enumerate(SIGNED) if metric in self.metrics)

    @cached_property
    def primary(self) -> tuple[str, ...]:
        wanted = [metric for metric in self.design.settings.primary or () if metric in self.metrics]
        return tuple(dict.fromkeys(wanted)) or (SIGNED[:5] if self.labelled else ("favourable_rate",))

    @cached_property
    def primary_signed(self) -> frozenset[str]:
        """Only signed metrics are compared, so a primary metric that is made of others stands for those."""
        return frozenset(part for metric in self.primary for part in METRIC_PARTS.get(metric, (metric,)))

    def adjust(self, tests: list[Record]) -> list[int]:
        """Set each test's `exploratory` and `p_adjusted`, and return the size of its family.

        The primary metrics form one family over all systems, attributes and groups. Each other metric has its own.
        """
        families: dict[str | None, list[int]] = {}
        for place, test in enumerate(tests):
            test["exploratory"] = test["metric"] not in self.primary_signed
            families.setdefault(test["metric"] if test["exploratory"] else None, []).append(place)
        sizes = [0] * len(tests)
        for places in families.values():
            p_values = [rounded_p(tests[place]["p_value"]) for place in places]
            counted = [tests[place].get("alias_of") is None for place in places]
            size = sum(counts and p is not None for p, counts in zip(p_values, counted, strict=True))
            for place, adjusted in zip(places, holm_with_repeats(p_values, counted), strict=True):
                tests[place]["p_adjusted"], sizes[place] = adjusted, max(size, 1)
        return sizes

    def is_significant(self, test: Record) -> bool:
        return test["p_adjusted"] is not None and bool(test["p_adjusted"] < round(1 - self.confidence, 12))

    def count_by_group(self, *sets: NDArray[np.bool_] | Integers) -> Iterator[tuple[Record, list[int]]]:
        """How many cases of each set (a mask or positions) there are: among all cases, then in every group."""
        counts = [np.stack([grouping.count(among) for among in sets], axis=1) for grouping in self.groupings]
        yield {"attribute": None, "group": None}, counts[0].sum(axis=0).tolist()
        for grouping, table in zip(self.groupings, counts, strict=True):
            for name, row in zip(grouping.names, table.tolist(), strict=False):
                yield {"attribute": grouping.attribute, "group": name}, row
