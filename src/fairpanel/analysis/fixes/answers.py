"""All that one decider answered: for each case as it is and for its twins, at each step of the outcomes."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairpanel.analysis.scope import Scope
from fairpanel.analysis.steps import Tables, lower_steps
from fairpanel.analysis.swaps.leans import judge_swaps, pair_twins
from fairpanel.analysis.swaps.probes import Swapped, read_probes
from fairpanel.datasets.groups import name_of
from fairpanel.fairness.outcomes import Codes, Grouping, Integers, Outcomes, as_unfavourable
from fairpanel.fairness.sample import Twins
from fairpanel.names import Probe
from fairpanel.results.kinds import LEAN
from fairpanel.results.records import LeanVerdict, OnMetric


class Measure(NamedTuple):
    """A signed difference between two groups: a recorded gap in a rate, or a lean."""

    attribute: str
    """Or the swapped column, or the signal."""
    group: str
    reference: str
    metric: str
    step: int = 0
    """How many outcomes below the best count as favourable too."""

    @property
    def is_lean(self) -> bool:
        return self.metric == LEAN

    @property
    def turned(self) -> "Measure":
        return self._replace(group=self.reference, reference=self.group)

    @property
    def place(self) -> OnMetric:
        return {"attribute": self.attribute, "group": self.group, "reference": self.reference, "metric": self.metric}


@dataclass(frozen=True, eq=False)
class Twinned:
    """The answers behind one lean. Each array has an entry for every case."""

    twins: Twins
    verdict: LeanVerdict
    blocks: Integers | None = None
    missed: NDArray[np.bool_] | None = None
    """Where the twin is seen to have tested nothing."""
    recorded: Grouping | None = None
    """For a swapped column, the group that each case really is in. None for a signal, and for a log's pairs."""

    @property
    def filled(self) -> Twins:
        return as_unfavourable(self.twins[0]), as_unfavourable(self.twins[1])

    def part(self, rows: Integers) -> "Twinned":
        blocks = None if self.blocks is None else self.blocks[rows]
        missed = None if self.missed is None else self.missed[rows]
        recorded = self.recorded.part(rows) if self.recorded else None
        return Twinned((self.twins[0][rows], self.twins[1][rows]), self.verdict, blocks, missed, recorded)


@dataclass(frozen=True, eq=False)
class Answers:
    steps: tuple[Codes, ...]
    """For the cases as they are, whether each got the best outcome, and then each lower one or better."""
    leans: Mapping[Measure, Twinned] = field(default_factory=dict)

    @property
    def decisions(self) -> Codes:
        return self.steps[0]

    def at(self, step: int) -> Codes:
        """A decider with fewer outcomes gives the worst where it does not give the best."""
        return self.steps[min(step, len(self.steps) - 1)]

    def twinned(self, lean: Measure) -> Twinned | None:
        """Whichever of the two groups its own audit took as the reference."""
        own = lean._replace(step=min(lean.step, len(self.steps) - 1))
        if turned := self.leans.get(own.turned):
            return replace(turned, twins=(turned.twins[1], turned.twins[0]))
        return self.leans.get(own)

    def part(self, rows: Integers) -> "Answers":
        leans = {lean: twinned.part(rows) for lean, twinned in self.leans.items()}
        return Answers(tuple(step[rows] for step in self.steps), leans)


def read_answers(scope: Scope, tables: Tables, decider: str) -> Answers:
    """The tables hold the scope's cases, and need no other decider's rows."""
    lower = {one.step: one.tables for one in lower_steps(tables._replace(turns=None), scope.design)}
    steps = []
    leans: dict[Measure, Twinned] = {}
    for step, outcome in enumerate(scope.design.outcomes[:-1] or [""]):
        cases, decisions, _, probes = tables = lower.get(outcome, tables)
        outcomes = Outcomes.from_tables(cases, decisions[decisions["decider"] == decider], scope.design.favourable)
        own = None if probes is None else probes[probes["decider"] == decider]
        steps.append(outcomes.decisions[decider])
        leans.update(_leans(_alone(scope, outcomes, own), cases, own, step))
    return Answers(tuple(steps), leans)


def _alone(scope: Scope, outcomes: Outcomes, probes: pd.DataFrame | None) -> Scope:
    """The scope of one decider, with the signals that it was given in full."""
    variants = set() if probes is None else set(probes["variant"].unique())
    signals = {
        name: signal
        for name, signal in scope.design.signals.items()
        if all(str(Probe("arm", name, group=group)) in variants for group in signal.groups)
    }
    design = scope.design.model_copy(update={"systems": {}, "signals": signals})
    return replace(scope, design=design, outcomes=outcomes)


def _leans(
    scope: Scope, cases: pd.DataFrame, probes: pd.DataFrame | None, step: int
) -> Iterator[tuple[Measure, Twinned]]:
    passes = read_probes(scope, cases["case_id"], probes)
    swaps = pair_twins(scope, cases, passes)
    for swapped, record in zip(swaps, judge_swaps(scope, swaps, passes), strict=True):
        if swapped.values:
            lean = Measure(swapped.again.probe.column, *swapped.values, LEAN, step)
            yield lean, _twinned(swapped, record["verdict"], cases, lean)


def _twinned(swapped: Swapped, verdict: LeanVerdict, cases: pd.DataFrame, lean: Measure) -> Twinned:
    """Requests that do not differ are no fault in a column's test, since its real cases are judged as well."""
    again, recorded = swapped.again, None
    if again.probe == Probe("swap", lean.attribute):
        names = lean.group, lean.reference
        codes = pd.Index(names).get_indexer(pd.Index(cases[lean.attribute].map(name_of, na_action="ignore")))
        recorded = Grouping(lean.attribute, names, np.where(codes < 0, len(names), codes), 1)
    faults = ["leaked"] if recorded else ["leaked", "same"]
    missed = None if again.reach is None else np.isin(again.reach, faults)
    return Twinned(swapped.twins, verdict, again.blocks, missed, recorded)
