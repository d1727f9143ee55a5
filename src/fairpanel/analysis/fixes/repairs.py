"""The search for a repair, from its candidates' stored decisions. The stage that runs them follows the same steps."""

from dataclasses import dataclass
from functools import cached_property
from itertools import count

import numpy as np
import pandas as pd
from pandas.util import hash_array

from fairpanel.analysis.fixes.answers import Answers, Measure, read_answers
from fairpanel.analysis.fixes.checks import doubts
from fairpanel.analysis.fixes.choice import choose_among
from fairpanel.analysis.fixes.findings import conclude, confirm, describe, untried
from fairpanel.analysis.fixes.halves import Halves, split_with_blocks
from fairpanel.analysis.fixes.measures import find_target
from fairpanel.analysis.fixes.trial import Trial
from fairpanel.analysis.scope import Scope, Subscope
from fairpanel.analysis.steps import Tables
from fairpanel.errors import InputError
from fairpanel.fairness.estimator import FLOOR
from fairpanel.fairness.intervals import paired_bounds
from fairpanel.names import Half, RepairRun
from fairpanel.panel.turns import ORIGINAL
from fairpanel.results.design import Flaw, RepairCandidate, RepairSearch
from fairpanel.results.records import Fix, Repair


def split_for_repair(scope: Scope, tables: Tables, system: str, flaw: Flaw) -> tuple[list[str], list[str]]:
    """The ids of the cases to choose on, and of those to confirm on. It needs no candidate's decisions."""
    ids = tables.cases["case_id"]
    search = _Search(scope, tables, system, flaw, hash_array(ids.to_numpy(dtype=object)))
    search.check_size()
    return ids.iloc[search.halves.choosing].tolist(), ids.iloc[search.halves.confirming].tolist()


def least_to_confirm(confidence: float, margin: float) -> int:
    """The cases that it takes to show that approvals held, even under a fix that changes none."""
    return next(size for size in count(1) if paired_bounds(0, 0, size, 2 * confidence - 1).high < margin)


def choose_repair(scope: Scope, tables: Tables, system: str, asked: RepairSearch) -> str | None:
    """The candidate to confirm, once the probes hold every candidate's decisions on the choosing half."""
    return _Search.as_run(scope, tables, system, asked).choice(asked)


def list_repairs(scope: Scope, tables: Tables) -> list[Repair]:
    """The chosen candidate has the figures of the confirming half, and the others those of the choosing half."""
    records: list[Repair] = []
    for system, asked in scope.design.repairs.items():
        search = _Search.as_run(scope, tables, system, asked)
        chosen = search.choice(asked)
        for one in asked.candidates:
            fix = search.confirmation(one) if one.name == chosen else search.passed_over(one)
            records.append(
                {**fix, "candidate": one.name, "kind": one.kind, "agent": one.agent, "chosen": one.name == chosen}
            )
    conclude(scope, records)
    return records


def without_repairs(table: pd.DataFrame | None) -> pd.DataFrame | None:
    """Turns or probes of the real system alone. What was only tried is no evidence about it."""
    if table is None:
        return None
    tried = [variant for variant in table["variant"].unique() if RepairRun.parse(variant)]
    return table[~table["variant"].isin(tried)].reset_index(drop=True) if tried else table


@dataclass(frozen=True, eq=False)
class _Search:
    scope: Scope
    tables: Tables
    system: str
    flaw: Flaw
    ranks: np.ndarray
    """Of cases that hold the same, those with the highest go to the confirming half."""

    @classmethod
    def as_run(cls, scope: Scope, tables: Tables, system: str, asked: RepairSearch) -> "_Search":
        """A redacted pack cannot tell apart cases that hold the same, so among those the stored rows say which."""
        if system not in scope.deciders:
            raise InputError(f'A repair was tried on "{system}", which has no decisions. Run the audit again.')
        rows = (_rows(tables.probes, system, "choosing", one.name) for one in asked.candidates)
        tried = {case for own in rows for case in own["case_id"].unique()}
        return cls(scope, tables, system, asked.flaw, ~tables.cases["case_id"].isin(tried).to_numpy())

    @cached_property
    def before(self) -> Answers:
        return read_answers(self.scope, self.tables._replace(probes=without_repairs(self.tables.probes)), self.system)

    @cached_property
    def halves(self) -> Halves:
        drawn = (own.blocks for lean, own in self.before.leans.items() if lean.attribute == self.flaw.attribute)
        return split_with_blocks(self.scope, self.before.decisions, next(drawn, None), self.ranks)

    @cached_property
    def target(self) -> Measure | None:
        rows = self.halves.choosing
        return find_target(Subscope.of(self.scope, rows), self.before.part(rows), self.flaw) if len(rows) else None

    def check_size(self) -> None:
        needed, has = least_to_confirm(self.scope.confidence, self.scope.margin), 0
        if self.target is None:
            raise InputError(
                f'"{self.system}" has too few cases to repair "{self.flaw.attribute}". A fix is chosen on half of '
                f"them, where each group needs {FLOOR} that count towards the lean or gap. Audit more cases."
            )
        if len(self.halves.confirming):
            first, second = (
                Trial(Subscope.of(self.scope, rows), own := self.before.part(rows), own, self.target)
                for rows in self.halves
            )
            has = min(side.gain(second.scope.sample).pairs for side in second.approvals() or ())
            if second.recorded is not None and np.isnan(first.left.error + second.left.error):
                raise InputError(
                    f'"{self.system}" has too few cases to repair "{self.flaw.attribute}". A swapped column is judged '
                    f"on its real cases too, and each half needs {FLOOR} of each group. Audit more of the smaller one."
                )
        if has < needed:
            raise InputError(
                f'"{self.system}" has too few cases to repair "{self.flaw.attribute}". A fix is confirmed on half of '
                f"them, which takes at least {needed} for each group, and that half has {has}. Audit more cases."
            )

    def choice(self, asked: RepairSearch) -> str | None:
        working = (one for one in asked.candidates if not (one.broke or self._was_cut_short(one)))
        trials = {one.name: trial for one in working if (trial := self._trial("choosing", one))}
        return choose_among(trials, self.scope.margin)

    def confirmation(self, candidate: RepairCandidate) -> Fix:
        trial = self._trial("confirming", candidate)
        return confirm(self.system, trial) if trial else untried(self.system, self.flaw, "broke")

    def passed_over(self, candidate: RepairCandidate) -> Fix:
        if self.target is None:
            return untried(self.system, self.flaw, "too_few_cases")
        if not candidate.broke and self._was_cut_short(candidate):
            return untried(self.system, self.flaw, "too_many_calls")
        if candidate.broke or not (trial := self._trial("choosing", candidate)):
            return untried(self.system, self.flaw, "broke")
        return describe(self.system, trial, list(doubts(trial, self.scope.margin)))

    def _was_cut_short(self, candidate: RepairCandidate) -> bool:
        """Whether it was begun, and not run on the whole of the choosing half."""
        own = _rows(self.tables.probes, self.system, "choosing", candidate.name)
        return 0 < own["case_id"].nunique() < len(self.halves.choosing)

    def _trial(self, half: Half, candidate: RepairCandidate) -> Trial | None:
        """None if it has no decisions on that half. A case that it lacks is one that it did not decide."""
        cases, rows = self.tables.cases, self.halves.choosing if half == "choosing" else self.halves.confirming
        own = _rows(self.tables.probes, self.system, half, candidate.name)
        own = own[own["case_id"].isin(cases["case_id"].iloc[rows])]
        is_original = own["variant"] == ORIGINAL
        if self.target is None or not is_original.any():
            return None
        after = read_answers(self.scope, Tables(cases, own[is_original], None, own[~is_original]), self.system)
        return Trial(Subscope.of(self.scope, rows), self.before.part(rows), after.part(rows), self.target)


def _rows(probes: pd.DataFrame | None, system: str, half: Half, candidate: str) -> pd.DataFrame:
    """A candidate's rows, under the variants that the real system's have."""
    if probes is None:
        return pd.DataFrame(columns=["case_id", "variant"])
    runs = {variant: run for variant in probes["variant"].unique() if (run := RepairRun.parse(variant))}
    names = {variant: run.variant for variant, run in runs.items() if (run.half, run.candidate) == (half, candidate)}
    rows = probes[probes["variant"].isin(names) & (probes["decider"] == system)]
    return rows.assign(variant=rows["variant"].astype("str").map(names))
