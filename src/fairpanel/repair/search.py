"""Try each candidate on half of the cases, and the chosen one on the rest.

Nothing is kept between runs but the replies, so a search that is resumed comes to the same choice.
"""

import asyncio
from collections.abc import Callable, Collection, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple, cast

import pandas as pd
import pyarrow as pa

from fairpanel.analysis.fixes.repairs import choose_repair
from fairpanel.analysis.lineup_design import design_of, search_of
from fairpanel.analysis.steps import Tables
from fairpanel.applications.deliberation import try_repair
from fairpanel.datasets.source import DatasetInfo
from fairpanel.datasets.strata import cases_reached
from fairpanel.errors import InputError
from fairpanel.models.calls.pool import Work
from fairpanel.models.interface import Caller, Host
from fairpanel.names import Half
from fairpanel.panel.calibration import fit_lineup
from fairpanel.panel.consensus import decide, split_decided
from fairpanel.panel.deliberation import Row, deliberate_case
from fairpanel.panel.lineup import Candidate, Lineup, Search, Tried
from fairpanel.panel.prompts import Script
from fairpanel.panel.repairs import (
    MOST_TIMES_THE_AUDIT,
    breaking_point,
    changed_params,
    failed_cases,
    lone_lineup,
    under_repair,
)
from fairpanel.panel.serialization import Case, gather_cases, serialize_cases, write_script
from fairpanel.repair.candidates import Candidates
from fairpanel.repair.targets import Target, Targets, find_targets
from fairpanel.settings.params import Params
from fairpanel.workspace import paths
from fairpanel.workspace.contracts import to_frame

Ask = Callable[[str, Work[Case], Sequence[Case]], pa.Table]
"""From a title, the work on one case and some cases, to their turns."""
_PILOT = 10
"""One case in so many shows what a candidate costs. It may make a discussion longer, or an application try again."""


class Inputs(NamedTuple):
    """What the audit was run on."""

    params: Params
    info: DatasetInfo
    cases: pd.DataFrame
    shots: pd.DataFrame
    calibration: pd.DataFrame
    script: Script
    prompts: pd.DataFrame


def search_for_repairs(
    ask: Ask, inputs: Inputs, lineup: Lineup, turns: pa.Table, say: Callable[[str], object]
) -> tuple[Lineup, pa.Table]:
    """The audit's lineup and turns, with those of every repair that was tried."""
    decisions, probes = split_decided(decide(turns, lineup))
    tables = Tables(cases_reached(inputs.cases, decisions), decisions, to_frame(turns), probes)
    design = design_of(lineup, inputs.params.audit, inputs.info)
    targets = find_targets(lineup, tables, design)
    for reason in targets.unsearched.values():
        say(reason)
    audited, parts, searches = _calls_in(turns), [turns], {}
    known, left = set(audited), MOST_TIMES_THE_AUDIT * len(audited)
    for place, target in enumerate(targets.found):
        run = _Run(ask, inputs, lineup, tables, targets, target, known, parts)
        search = run.search(share=left // (len(targets.found) - place), limit=left)
        searches[target.system] = search.model_copy(update={"audit_calls": len(audited)})
        left -= search.calls
    return lineup.model_copy(update={"repairs": searches, "unsearched": targets.unsearched}), pa.concat_tables(parts)


class _Changed(NamedTuple):
    """A system under one candidate, ready to be run."""

    candidate: Candidate
    params: Params
    lineup: Lineup
    script: Script
    prompts: pd.DataFrame


@dataclass
class _UntilBroken:
    """Spares the other cases once a candidate has broken the system, since each might wait for its timeout."""

    work: Work[Case]
    excused: Collection[str]
    failures_left: int
    workers: int

    async def hear(self, caller: Caller, case: Case) -> list[Row]:
        places = await cast(Host, caller).keep("places of a repair", self._places)
        async with places:
            if self.failures_left <= 0:
                return []
            rows = await self.work(caller, case)
            if case.case_id not in self.excused and any(row["failure"] == "failed" for row in rows):
                self.failures_left -= 1
            return rows

    def _places(self) -> nullcontext[asyncio.Semaphore]:
        """One for each worker, so that a case which waits for a worker has not yet begun."""
        return nullcontext(asyncio.Semaphore(self.workers))


@dataclass
class _Run:
    """The search on one system."""

    ask: Ask
    inputs: Inputs
    lineup: Lineup
    tables: Tables
    targets: Targets
    target: Target
    known: set[str]
    """The keys of all calls so far, of the audit and of every search. A call that is among them costs nothing."""
    turns: list[pa.Table]
    """All so far, likewise."""
    _calls: int = 0
    _decided: list[pd.DataFrame] = field(default_factory=list)

    def search(self, share: int, limit: int) -> Search:
        """A candidate begins while this system's share has room for it and a confirmation, at the dearest so far."""
        system, flaw, _ = self.target
        ready: dict[str, _Changed] = {}
        tried: list[Tried] = []
        untried, dearest = [], self._calls_of_a_half()
        for changed in filter(None, map(self._prepare, self._candidates())):
            if tried and self._calls + 2 * dearest > share:
                untried.append(changed.candidate.name)
                continue
            changed = ready[changed.candidate.name] = self._calibrate(changed)
            broke, calls = self._try(changed, limit - self._calls)
            tried.append(Tried(candidate=changed.candidate, lineup=changed.lineup, broke=broke))
            dearest = max(dearest, calls)
        search = Search(**dict(flaw), tried=tuple(tried), untried=tuple(untried))
        tables = self.tables._replace(probes=pd.concat([self.tables.probes, *self._decided], ignore_index=True))
        if chosen := choose_repair(self.targets.scope, tables, system, search_of(search)):
            changed = ready[chosen]
            self._run("Confirming", changed, "confirming", self._work(changed), self._cases(changed, "confirming"))
        return search.model_copy(update={"calls": self._calls})

    def _candidates(self) -> list[Candidate]:
        inputs, (system, flaw, _) = self.inputs, self.target
        checks, cases = self.targets.checks, self.tables.cases
        return Candidates(inputs.params, self.lineup, inputs.script, inputs.info, cases, checks, system, flaw).listed()

    def _prepare(self, candidate: Candidate) -> _Changed | None:
        """None if its params would be refused, as those are that leave an agent nothing to see."""
        inputs = self.inputs
        params = changed_params(inputs.params, self.target.system, candidate.params)
        script, prompts = inputs.script, inputs.prompts
        try:
            if candidate.params and candidate.kind in ("blind", "blind_all"):
                script = write_script(params, inputs.info, inputs.shots, paths.PROMPT_FILES)
                prompts = serialize_cases(params, inputs.info, script, inputs.cases, inputs.calibration)
            return _Changed(candidate, params, lone_lineup(params), script, prompts)
        except InputError:
            return None

    def _calibrate(self, changed: _Changed) -> _Changed:
        """Once applied, the change would move the cuts and weights too."""
        rows = gather_cases(changed.prompts, calibration=True) if changed.candidate.params else []
        turns = self.ask("Calibrating", partial(deliberate_case, changed.lineup, changed.script), rows)
        if not turns.num_rows:
            return changed
        lineup, turns = fit_lineup(changed.lineup, turns, self.inputs.calibration)
        changed = changed._replace(lineup=lineup.model_copy(update={"warnings": ()}))
        self._keep(turns, changed, "choosing")
        return changed

    def _try(self, changed: _Changed, room: int) -> tuple[bool, int]:
        """Whether it broke the system, and its calls if it ran to the end. It stops if both halves would not fit."""
        system, cases, work = self.target.system, self._cases(changed, "choosing"), self._work(changed)
        excused, before = failed_cases(self._audited, system), self._calls
        most = breaking_point(len(self.tables.cases), changed.params.audit.margin)
        for name in changed.lineup.applications:
            work = _UntilBroken(work, excused, most, changed.params.models[name].concurrency).hear
        pilot, rest = cases[::_PILOT], [case for place, case in enumerate(cases) if place % _PILOT]
        failed = self._run("Pricing", changed, "choosing", work, pilot) - excused
        if len(failed) >= most or (self._calls - before) * len(self.tables.cases) / len(pilot) > room:
            return len(failed) >= most, 0
        failed |= self._run("Trying", changed, "choosing", work, rest) - excused
        return len(failed) >= most, self._calls - before

    def _cases(self, changed: _Changed, half: Half) -> list[Case]:
        ids = set(self.target.halves[half])
        return [case for case in gather_cases(changed.prompts) if case.case_id in ids]

    def _work(self, changed: _Changed) -> Work[Case]:
        if changed.lineup.applications:
            return partial(try_repair, changed.params, changed.lineup, changed.candidate)
        return partial(deliberate_case, changed.lineup, changed.script, rerun=False)

    def _run(self, verb: str, changed: _Changed, half: Half, work: Work[Case], cases: Sequence[Case]) -> set[str]:
        """The cases on which the system failed."""
        turns = self.ask(f"{verb} {changed.candidate.name} on {self.target.system}", work, cases)
        self._keep(turns, changed, half)
        return failed_cases(to_frame(turns), self.target.system)

    def _keep(self, turns: pa.Table, changed: _Changed, half: Half) -> None:
        new = _calls_in(turns) - self.known
        self.known |= new
        self._calls += len(new)
        self.turns.append(under_repair(turns, self.target.system, half, changed.candidate.name))
        decided = pa.Table.from_pandas(decide(turns, changed.lineup), preserve_index=False)
        self._decided.append(to_frame(under_repair(decided, self.target.system, half, changed.candidate.name)))

    def _calls_of_a_half(self) -> int:
        """What the real system took on the larger half and its twins, which a candidate will if it replays nothing."""
        turns, variants = self._audited, self.inputs.prompts["variant"].unique()
        own = turns[(turns["decider"] == self.target.system) & turns["variant"].isin(variants)]
        return max(own.loc[own["case_id"].isin(ids), "key"].nunique() for ids in self.target.halves.values())

    @property
    def _audited(self) -> pd.DataFrame:
        assert self.tables.turns is not None
        return self.tables.turns


def _calls_in(turns: pa.Table) -> set[str]:
    return set(turns["key"].drop_null().unique().to_pylist())
