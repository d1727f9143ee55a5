"""Look for a decider with a narrower gap than each system's, among those that need no new call."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import pandas as pd

from fairpanel.analysis.alternatives.candidates import Candidate, list_candidates
from fairpanel.analysis.alternatives.earlier import check_as_before, choose_as_before
from fairpanel.analysis.alternatives.independence import member_independence
from fairpanel.analysis.alternatives.replies import gather
from fairpanel.analysis.alternatives.scores import Scores, moved_gaps, score
from fairpanel.analysis.alternatives.table import tabulate
from fairpanel.analysis.alternatives.twins import AnswerBook
from fairpanel.analysis.fixes.answers import Answers, Measure
from fairpanel.analysis.fixes.checks import doubts, failures
from fairpanel.analysis.fixes.choice import Rival, choose, simplest_of_best
from fairpanel.analysis.fixes.findings import correct, widened
from fairpanel.analysis.fixes.halves import Halves, shuffle, split
from fairpanel.analysis.fixes.trial import Trial
from fairpanel.analysis.scope import Scope, Subscope
from fairpanel.analysis.steps import Tables
from fairpanel.fairness.estimator import FLOOR
from fairpanel.fairness.intervals import critical_value
from fairpanel.fairness.outcomes import Integers
from fairpanel.results.fields import blank, figure
from fairpanel.results.records import Alternatives, AlternativeSearch, Confirmation


def find_alternatives(scope: Scope, tables: Tables, calibration: pd.DataFrame | None = None) -> Alternatives:
    """They depend on the seed, and not on the order or the ids of rows."""
    replies = gather(tables.cases, scope.outcomes, tables.turns, calibration, scope.weights)
    candidates, complete = list_candidates(replies, scope.design)
    search = AlternativeSearch(candidates=len(candidates), complete=complete, choosing_cases=0, confirming_cases=0)
    found = Alternatives(
        alternative_search=search, alternatives=[], alternative_gaps=[], confirmations=[], independence=[]
    )
    if len(candidates) < 2 or not scope.groupings:
        return found
    decisions = [candidate.decisions for candidate in candidates]
    found["alternatives"], found["alternative_gaps"] = tabulate(candidates, score(scope, decisions))
    book = AnswerBook(scope, tables, calibration, candidates)
    shuffled = shuffle(scope, decisions, list(replies.probabilities.values()), book.details())
    halves = split(scope, shuffled)
    search["choosing_cases"], search["confirming_cases"] = map(len, halves)
    found["confirmations"] = _confirm(scope, candidates, halves, book.of)
    found["independence"] = member_independence(replies, scope.design, shuffled)
    return found


def _confirm(
    scope: Scope, candidates: Sequence[Candidate], halves: Halves, answers_of: Callable[[str], Answers]
) -> list[Confirmation]:
    """For each system, choose one alternative on half of the cases, and test it on the rest."""
    scores, records = score(scope, [candidate.decisions for candidate in candidates], halves.choosing), []
    members = {candidate.name: candidate.members for candidate in candidates}
    choosing, confirming = (Subscope.of(scope, rows) for rows in halves)

    def trial(half: Scope, rows: Integers, system: str, target: Measure, name: str) -> Trial:
        return Trial(half, answers_of(system).part(rows), answers_of(name).part(rows), target)

    for place in _systems(scope, candidates):
        system, gap = candidates[place].name, _clearest_gap(scores, place)
        record: Confirmation = {**blank(Confirmation), "system": system, "dropped": [], "widened": []}
        record["finding"], record["failed"] = "not_shown", ["too_few_cases" if gap is None else "no_candidate"]
        if gap is not None:
            record = {**record, **scores.gaps[gap]}
            target = Measure(**scores.gaps[gap])
            first = partial(trial, choosing, halves.choosing, system, target)
            second = partial(trial, confirming, halves.confirming, system, target)
            record = _search(scope, record, _rivals(scope, candidates, scores, place, gap), first, second)
        if record["candidate"]:
            record["dropped"] = sorted(set(members[system]) - set(members[record["candidate"]] or members[system]))
        records.append(record)
    correct(scope, records)
    for record in (record for record in records if not record["failed"]):
        record["finding"] = "better" if scope.labelled and not scope.selective else "narrower"
    return records


def _systems(scope: Scope, candidates: Sequence[Candidate]) -> list[int]:
    """Those for which an alternative is sought. A vote is a control, unless it is all there is."""
    systems, votes = (
        [place for place, each in enumerate(candidates) if each.kind == kind and not scope.alias_of(each.name)]
        for kind in ("system", "vote")
    )
    return systems or votes


def _clearest_gap(scores: Scores, system: int) -> int | None:
    """The one that is most clearly over its tolerance. None if every gap has too few cases."""
    usable, (_, low, high) = scores.trials[:, system] >= FLOOR, scores.signed
    clear = np.maximum(low[:, system], -high[:, system]) / scores.tolerance
    return int(np.where(usable, clear, -np.inf).argmax()) if usable.any() else None


def _rivals(scope: Scope, candidates: Sequence[Candidate], scores: Scores, system: int, gap: int) -> list[Rival]:
    """Those that narrow the gap at no plain price. The scores of all at once rule out most, which is far quicker."""
    (value, low, high), margin = scores.signed, scope.margin
    widths, errors = np.abs(value[gap]), (high[gap] - low[gap]) / (2 * critical_value(scope.confidence))
    possible = (
        (widths < widths[system])
        & (scores.trials[gap] >= FLOOR)
        & ~scores.trivial
        & ~moved_gaps(scores, np.abs(value), system, gap, margin).any(axis=0)
        & ~(scores.accuracy.value < scores.accuracy.value[system] - margin)
    )
    return [
        Rival(candidates[other].name, widths[other], errors[other], len(set(candidates[other].members)) or np.inf)
        for other in np.flatnonzero(possible).tolist()
    ]


def _search(
    scope: Scope,
    record: Confirmation,
    rivals: Sequence[Rival],
    choosing: Callable[[str], Trial],
    confirming: Callable[[str], Trial],
) -> Confirmation:
    """Where only its approvals rule out the best, it is named with that failure, since it looks best in the table."""
    margin = scope.margin
    if not scope.method.obeys_laws:
        if not (name := choose_as_before(rivals, choosing, margin)):
            return record
        return check_as_before(_tested(record, name, trial := confirming(name)), trial)
    if name := choose(rivals, choosing, margin):
        return {**_tested(record, name, trial := confirming(name)), "failed": failures(trial)}
    if name := simplest_of_best(rivals, lambda name: all(one == "approvals" for one in doubts(choosing(name), margin))):
        failed = dict.fromkeys(["approvals", *failures(trial := confirming(name))])
        return {**_tested(record, name, trial), "failed": list(failed), "p": None}
    return record


def _tested(record: Confirmation, name: str, trial: Trial) -> Confirmation:
    sample, own, change = trial.scope.sample, trial.own(), trial.changes[trial.target]
    accuracy, decided = (one.gain(sample).bounds(sample.confidence) for one in (own.right(sample.labels), own.decided))
    return {
        **record,
        "candidate": name,
        "system_gap": abs(float(trial.paired.b.value)),
        "candidate_gap": abs(float(trial.paired.a.value)),
        **figure("change", change[:3]),
        "p": trial.p,
        **figure("accuracy_change", accuracy),
        **figure("decided_change", decided),
        "agreement": own.agreement(sample),
        "widened": widened(trial),
    }
