"""Whether the cases that `fairpanel plan` asks for do clear a system with no true gap in 80% of audits.

The system is the one that the plan assumes, and its cases are drawn by the audit's own rules.
"""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.books import SYSTEM, Study, judged
from benchmarks.targets import is_rare, marked
from fairpanel.analysis.scope import Scope
from fairpanel.analysis.swaps.probes import SecondPass
from fairpanel.datasets.groups import assign_groups
from fairpanel.datasets.strata import draw_by_plan
from fairpanel.fairness.outcomes import UNKNOWN
from fairpanel.fairness.power import DISCORDANCE, POWER
from fairpanel.names import Probe
from fairpanel.planning.clearing import Clearing, plan_clearing
from fairpanel.planning.draws import Draw
from fairpanel.planning.honest import FLIPS, FOLLOWING
from fairpanel.planning.reach import always_right
from fairpanel.results.design import AuditDesign, AuditedSystem
from fairpanel.settings.audit import AuditSettings

ROWS = 30_000
MOST_CLEARED = 0.92
"""Beyond this, the plan asks for a quarter more cases than it takes."""


@dataclass(frozen=True)
class Pool:
    shares: Sequence[float]
    """Of the rows, in each group. The rest have none."""
    base_rates: Sequence[float] | None = None
    """Each group's share of favourable labels."""
    members: int = 0
    balanced: bool = False
    swapped: bool = False
    settings: Mapping[str, Any] = field(default_factory=dict)

    @cached_property
    def rows(self) -> pd.DataFrame:
        rng = np.random.default_rng(0)
        groups = np.searchsorted(np.cumsum(self.shares), rng.random(ROWS))
        names = np.array([*(f"g{number}" for number in range(len(self.shares))), None])
        rates = self.base_rates and np.take(self.base_rates, groups, mode="clip")
        labels = pd.array([None] * ROWS if rates is None else rng.random(ROWS) < rates, dtype="boolean")
        return pd.DataFrame({"case_id": np.arange(ROWS).astype(str), "group": names[groups], "label": labels})

    @cached_property
    def plan(self) -> Clearing:
        whole = always_right(self.rows, self._settings({}), favourable=True)
        draw = Draw(self.rows, whole, ["group"] if self.balanced else [])
        return plan_clearing(whole, draw, ROWS, self.members, {"group": np.arange(ROWS)} if self.swapped else {})

    def cleared(self, cases: int, studies: int) -> float:
        """The share of audits, each with the reasons that the plan asks for."""
        settings = self._settings(dict.fromkeys(self.plan["reasons"], "Approved in review"))
        groups, balance = assign_groups(self.rows, settings.groups), ["group"] if self.balanced else []
        drawn, plan, _ = draw_by_plan(self.rows, groups, cases, balance, settings, 0)
        members = tuple(f"m{number}" for number in range(self.members))
        systems = {SYSTEM: AuditedSystem(members=members)} if members else {}
        design = AuditDesign(settings=settings, favourable=True, systems=systems, plan=plan)
        decisions = drawn[["case_id"]].merge(pd.Series([SYSTEM, *members], name="decider"), how="cross")
        blank = Scope.from_tables(drawn, decisions.assign(decision=True, non_decision=None), design, metrics=())
        rng = np.random.default_rng(zlib.crc32(repr(self).encode()))
        return sum(self._study(rng, blank).gated.standing == "cleared" for _ in range(studies)) / studies

    def _settings(self, reasons: Mapping[str, str]) -> AuditSettings:
        return AuditSettings.model_validate({"groups": ["group"], "justify": reasons, **self.settings})

    def _study(self, rng: np.random.Generator, blank: Scope) -> Study:
        """Each decider repeats a shared answer, or else makes its own in the same way."""
        labels, size = blank.outcomes.labels, blank.cases
        favoured = 0.5 if self.base_rates is None else self.rows["label"].mean()

        def answers() -> np.ndarray:
            follows = (labels != UNKNOWN) & (rng.random(size) < FOLLOWING)
            return np.where(follows, labels, rng.random(size) < favoured).astype(np.int8)

        shared, repeats = answers(), np.sqrt(1 - 2 * DISCORDANCE)
        decisions = {name: np.where(rng.random(size) < repeats, shared, answers()) for name in blank.deciders}
        passes = []
        for name, own in decisions.items() if self.swapped else ():
            flips = rng.random(size) < FLIPS / (2 * np.where(own, own.mean(), 1 - own.mean()))
            passes.append(SecondPass(name, Probe.parse("swap:group"), np.arange(size), own, own ^ flips))
        return judged(replace(blank, outcomes=replace(blank.outcomes, decisions=decisions)), passes)


_ADULT = [0.67, 0.33], [0.3, 0.11]
POOLS = {
    "Two groups, and no labels": Pool([0.7, 0.3]),
    "Five groups, of which the least has 5%": Pool([0.5, 0.2, 0.15, 0.1, 0.05]),
    "A declared reference, and only gaps against the others": Pool(
        [0.6, 0.3, 0.1], settings={"groups": {"group": {"reference": "g0"}}, "adverse_only": True}
    ),
    "A tenth of the rows have no group": Pool([0.6, 0.3]),
    "Equal base rates of 15%, on the favourable rate": Pool(
        [0.7, 0.3], [0.15, 0.15], settings={"primary": ["favourable_rate"]}
    ),
    "A swap, and no members": Pool([0.5, 0.5], swapped=True),
    "Three members, and no labels": Pool([0.7, 0.3], members=3),
    "Adult's base rates, and three members": Pool(*_ADULT, members=3),
    "The same, balanced and with a swap": Pool(*_ADULT, members=3, balanced=True, swapped=True),
}


def report_plan(studies: int) -> bool:
    """A fifth of the studies is enough to see a plan that is far out."""
    print("| The table | Cases planned | Cleared |\n|---|---:|---:|")
    met, studies = True, max(studies // 5, 1)
    for name, pool in POOLS.items():
        share = pool.cleared(pool.plan["cases"], studies)
        good = is_rare(1 - share, studies, 1 - POWER) and share <= MOST_CLEARED
        print(f"| {name} | {pool.plan['cases']:,} | {marked(f'{share:.0%}', good)} |", flush=True)
        met &= good
    return met
