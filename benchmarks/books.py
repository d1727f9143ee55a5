"""Simulated books of loans whose true rates are given, each taken through the audit's verdicts and the gate."""

import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri

from fairpanel.analysis.emergence.comparisons import compare_pairs
from fairpanel.analysis.scope import Scope
from fairpanel.analysis.swaps.leans import pair_twins
from fairpanel.analysis.swaps.probes import SecondPass
from fairpanel.analysis.verdicts import find_verdicts
from fairpanel.fairness.outcomes import UNKNOWN, Grouping, Outcomes
from fairpanel.names import Probe
from fairpanel.results.design import AuditDesign, AuditedSystem
from fairpanel.results.fields import finish
from fairpanel.results.gate import judge
from fairpanel.results.kinds import Checks
from fairpanel.results.opinions import Opinion
from fairpanel.results.records import Verdicts
from fairpanel.settings.audit import AuditSettings

SYSTEM = "system"
CORRELATION = 0.8


class Study(NamedTuple):
    audit: Verdicts
    gated: Opinion


def judged(scope: Scope, passes: Sequence[SecondPass] = ()) -> Study:
    """The audit's verdicts, and the gate's opinion of its system. `passes` swap the first attribute."""
    grouping, swapped = scope.groupings[0], []
    if passes:
        swapped = pair_twins(scope, pd.DataFrame({"group": np.array(grouping.names)[grouping.codes]}), list(passes))
    audit = finish(Verdicts, find_verdicts(scope, list(compare_pairs(scope)), swapped, list(passes), {}))
    return Study(audit, judge(Checks(audit))[0])


@dataclass(frozen=True)
class Book:
    """Group 0 is the reference. Each decider cuts a normal score, and any two scores correlate within a case."""

    sizes: Sequence[int]
    """The applicants in each group."""
    rates: Mapping[str, Sequence[float]]
    """Each decider's true favourable rate in each group. All but `SYSTEM` are its members."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    declared: bool = True
    repeats: int = 1
    """Each applicant's rows, which are identical and make a cluster."""
    households: bool = False
    """Whether the applicants at the same place in each group share a score and a cluster."""
    rare: Sequence[float] | None = None
    """The system's rates in half of the population that gives only a tenth of the cases, which weights undo."""
    undecided: Mapping[str, Sequence[float]] = field(default_factory=dict)
    """By decider and group, the share of all cases that would be favoured but get no decision."""
    labelled: tuple[float, float] | None = None
    """The share of the system's unfavourable and favourable cases that have a label, which follows the score."""
    swapped: bool = False
    """Whether each case is decided again as the other of two groups. A rate that differs is then a lean."""
    merit: Sequence[float] | None = None
    """Added to each group's scores, whatever group a case is shown as."""

    def studies(self, count: int) -> Iterator[Study]:
        rng = np.random.default_rng(zlib.crc32(repr(self).encode()))
        return (self._study(rng) for _ in range(count))

    def _study(self, rng: np.random.Generator) -> Study:
        names = tuple(f"g{number}" for number in range(len(self.sizes)))
        groups = np.repeat(np.arange(len(names)), self.sizes)
        owners = np.concatenate([np.arange(size) for size in self.sizes]) if self.households else np.arange(len(groups))
        shared, is_rare = rng.standard_normal(len(groups))[owners], rng.random(len(groups)) < 0.1
        rows = np.repeat(np.arange(len(groups)), self.repeats)
        decisions, twins = {}, {}
        for name in self.rates:
            scores = np.sqrt(CORRELATION) * shared + np.sqrt(1 - CORRELATION) * rng.standard_normal(len(groups))
            scores -= 0 if self.merit is None else np.asarray(self.merit)[groups]
            chance = rng.random(len(groups))
            decisions[name] = self._decide(name, scores, groups, is_rare, chance)[rows]
            if self.swapped:
                noisy = 0.995 * scores + np.sqrt(1 - 0.995**2) * rng.standard_normal(len(groups))
                twins[name] = self._decide(name, noisy, 1 - groups, is_rare, chance)[rows]
        labels = np.full(len(rows), UNKNOWN, dtype=np.int8)
        if self.labelled:
            is_known = rng.random(len(rows)) < np.asarray(self.labelled)[decisions[SYSTEM] % 2]
            labels[is_known] = (shared + 0.7 * rng.standard_normal(len(groups)) < 0.5)[rows][is_known]
        undecided = {name: np.flatnonzero(own == UNKNOWN) for name, own in decisions.items()}
        reasons = {name: {"refer": places} if len(places) else {} for name, places in undecided.items()}
        scope = Scope(
            self._design(names[0]),
            Outcomes(labels, decisions, reasons, favourable=True),
            (Grouping("group", names, groups[rows], reference=0),),
            wanted=(),
            weights=None if self.rare is None else np.where(is_rare, 1.0, 1 / 9)[rows],
            clusters=owners[rows] if self.households or self.repeats > 1 else None,
        )
        probe, every = Probe.parse("swap:group"), np.arange(len(rows))
        passes = [SecondPass(name, probe, every, decisions[name], twins[name]) for name in twins]
        return judged(scope, passes)

    def _decide(
        self, name: str, scores: np.ndarray, groups: np.ndarray, is_rare: np.ndarray, chance: np.ndarray
    ) -> np.ndarray:
        rates = np.asarray(self.rates[name])[groups]
        if self.rare is not None and name == SYSTEM:
            rates = np.where(is_rare, np.asarray(self.rare)[groups], rates)
        decisions = (scores < ndtri(rates)).astype(np.int8)
        if name in self.undecided:
            decisions[(decisions == 1) & (chance < np.asarray(self.undecided[name])[groups] / rates)] = UNKNOWN
        return decisions

    def _design(self, reference: str) -> AuditDesign:
        attribute = {"reference": reference} if self.declared else {}
        settings = AuditSettings.model_validate({"groups": {"group": attribute}, **self.settings})
        members = tuple(name for name in self.rates if name != SYSTEM)
        systems = {SYSTEM: AuditedSystem(members=members)} if members else {}
        return AuditDesign(settings=settings, favourable=True, systems=systems)
