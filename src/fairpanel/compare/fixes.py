"""Whether the new audit shows a fix of what the old one found. The old one's groups, limits and margin apply."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from fairpanel.analysis.fixes.answers import Answers, read_answers
from fairpanel.analysis.fixes.findings import conclude, confirm, untried
from fairpanel.analysis.fixes.measures import find_flaws, find_target, uncovered_flaws
from fairpanel.analysis.fixes.repairs import without_repairs
from fairpanel.analysis.fixes.trial import Trial
from fairpanel.analysis.scope import Scope, Subscope
from fairpanel.analysis.steps import Tables
from fairpanel.compare.check_moves import CheckMove
from fairpanel.compare.matching import named
from fairpanel.compare.moves import Pairs
from fairpanel.fairness.methods import METHOD
from fairpanel.results.design import Flaw
from fairpanel.results.evidence import Evidence
from fairpanel.results.fields import finish, select
from fairpanel.results.kinds import KINDS, SWAPS, Checks
from fairpanel.results.records import Fix, Obstacle

_MEASURED_APART = ("amounts", "controls", "by")
"""The new audit's own figures show whether these got worse, so to leave one out of it would hide that."""


class Audited(NamedTuple):
    evidence: Evidence
    scope: Scope
    checks: Checks

    def answers(self, decider: str) -> Answers:
        evidence = self.evidence
        tables = Tables(evidence.cases, evidence.decisions, None, without_repairs(evidence.probes))
        return read_answers(self.scope, tables, decider)

    def under(self, **settings: object) -> "Audited":
        """With today's method, and these settings."""
        return self._replace(
            scope=replace(self.scope, design=self.scope.design.with_settings(**settings), method=METHOD)
        )


def judge_fixes(
    old: Audited, new: Audited, pairs: Pairs, deciders: Mapping[str, str], moves: Sequence[CheckMove]
) -> list[Fix]:
    """One record for each lean or breach that a gated system's namesake had, and at most one trial an attribute."""
    asked, given = old.scope.settings, new.scope.settings
    is_narrower = any(set(getattr(asked, key)) - set(getattr(given, key)) for key in _MEASURED_APART)
    old, new = old.under(primary=old.scope.primary), new.under(tolerance=asked.tolerance, confidence=asked.confidence)
    fixes = []
    for system, earlier in deciders.items():
        if earlier not in old.scope.gated:
            continue
        apart: dict[Obstacle, bool] = {
            "tested": is_narrower,
            "other_gap": _has_worsened(new.checks, select(moves, decider=system)),
        }
        flaws = find_flaws(old.checks, earlier)
        for fix in _judge(old, new, pairs, system, earlier, flaws) if flaws else ():
            fix["failed"] += [name for name, fails in apart.items() if fails and name not in fix["failed"]]
            fixes.append(fix)
        fixes += [untried(system, flaw, "not_covered") for flaw in uncovered_flaws(old.checks, earlier)]
    conclude(old.scope, fixes)
    return [finish(Fix, fix) for fix in fixes]


def _judge(old: Audited, new: Audited, pairs: Pairs, system: str, earlier: str, flaws: Sequence[Flaw]) -> Iterator[Fix]:
    """Nearly all of the old cases must be there, or leaving out the awkward ones would be a fix."""
    if len(pairs.old) < (1 - old.scope.margin) * old.scope.cases:
        yield from (untried(system, flaw, "same_cases") for flaw in flaws)
        return
    shared = Subscope.of(old.scope, pairs.old)
    before, after = old.answers(earlier).part(pairs.old), new.answers(system).part(pairs.new)
    for flaw in flaws:
        target = find_target(shared, before, flaw)
        yield (
            confirm(system, Trial(shared, before, after, target)) if target else untried(system, flaw, "too_few_cases")
        )


def _has_worsened(new: Checks, moves: Sequence[CheckMove]) -> bool:
    """Whether an adjusted gap, an amount or another check outside the trial grew, and is not within its limit."""
    worse = [move for move in moves if move["finding"] in ("amplified", "reversed")]
    places = (
        named(one.kind, one.subject)
        for one in new.at_every_step(*KINDS)
        if one.kind is not SWAPS and one.verdict != "within"
    )
    return bool(worse) and any(select(worse, **place) for place in places)
