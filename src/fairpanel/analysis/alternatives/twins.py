"""Each alternative's answers to the twins, so that one cannot close a gap and lean further."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import pandas as pd

from fairpanel.analysis.alternatives.candidates import Candidate, list_candidates
from fairpanel.analysis.alternatives.replies import gather
from fairpanel.analysis.fixes.answers import Answers, read_answers
from fairpanel.analysis.fixes.halves import Details
from fairpanel.analysis.scope import Scope
from fairpanel.analysis.steps import Tables
from fairpanel.datasets.source import PAIR
from fairpanel.fairness.outcomes import UNKNOWN, Codes, Outcomes, locate
from fairpanel.names import Probe


@dataclass(frozen=True, eq=False)
class AnswerBook:
    """Few candidates come to a trial, so each is read when it is first asked for."""

    scope: Scope
    tables: Tables
    calibration: pd.DataFrame | None
    candidates: Sequence[Candidate]
    _known: dict[str, Answers] = field(default_factory=dict, init=False)

    def of(self, name: str) -> Answers:
        if name not in self._known:
            self._known[name] = self._read(name)
        return self._known[name]

    def _read(self, name: str) -> Answers:
        candidate = next(one for one in self.candidates if one.name == name)
        scope, cases = self.scope, self.tables.cases
        if not self._has_details:
            return Answers((candidate.decisions,))
        if candidate.audited:
            return read_answers(scope, self.tables, name)
        own = self._rows(cases[["case_id"]].assign(non_decision=None), name, candidate.decisions)
        twins = [
            self._rows(rows[rows["decider"] == candidate.members[0]], name, derived[name])
            for variant, rows in self._twins.items()
            if name in (derived := self._derived[variant])
        ]
        return read_answers(scope, Tables(cases, own, None, pd.concat(twins) if twins else None), name)

    def details(self) -> Details | None:
        if not self._has_details:
            return None
        audited = [self.of(one.name) for one in self.candidates if one.audited]
        leans = [twinned for answers in audited for twinned in answers.leans.values()]
        columns = [
            *(step for answers in audited for step in answers.steps[1:]),
            *(side for one in leans for side in one.twins),
            *(one.missed for one in leans if one.missed is not None),
            *(one.recorded.codes for one in leans if one.recorded),
            *(codes for variant in sorted(self._derived) for codes in self._derived[variant].values()),
        ]
        return Details(columns, [one.blocks for one in leans if one.blocks is not None])

    @cached_property
    def _has_details(self) -> bool:
        scope = self.scope
        return scope.method.obeys_laws and bool(self._twins or scope.design.outcomes or PAIR in self.tables.cases)

    def _rows(self, template: pd.DataFrame, name: str, decisions: Codes) -> pd.DataFrame:
        codes = decisions[locate(template["case_id"], self.tables.cases["case_id"])]
        positive = pd.Series(codes == self.scope.design.favourable, template.index, dtype="boolean")
        return template.assign(decider=name, decision=positive.mask(codes == UNKNOWN), outcome=None)

    @cached_property
    def _twins(self) -> dict[str, pd.DataFrame]:
        """The probes' rows, by variant."""
        by_variant = () if self.tables.probes is None else self.tables.probes.groupby("variant", observed=True)
        return {str(name): rows for name, rows in by_variant if Probe.parse(str(name)).kind in ("swap", "arm")}

    @cached_property
    def _derived(self) -> dict[str, dict[str, Codes]]:
        """By variant and candidate: the same rules, over the replies about the twins."""
        cases, turns, found = self.tables.cases, self.tables.turns, {}
        for variant, rows in self._twins.items():
            outcomes = Outcomes.from_tables(cases, rows, self.scope.design.favourable)
            replies = gather(cases, outcomes, turns, self.calibration, variant=variant)
            found[variant] = {one.name: one.decisions for one in list_candidates(replies, self.scope.design)[0]}
        return found
