"""For each system, choose one alternative on half of the cases, and test it on the rest."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from fairpanel.analysis.alternatives.candidates import Candidate
from fairpanel.analysis.alternatives.earlier import check_as_before, choose_as_before
from fairpanel.analysis.alternatives.scores import Contest, Scores, moved_gaps, score
from fairpanel.analysis.alternatives.table import about_gap
from fairpanel.analysis.fixes.answers import Answers, Measure
from fairpanel.analysis.fixes.checks import doubts, failures
from fairpanel.analysis.fixes.choice import Rival, choose, simplest_of_best
from fairpanel.analysis.fixes.findings import correct, widened
from fairpanel.analysis.fixes.halves import Halves
from fairpanel.analysis.fixes.measures import tolerances
from fairpanel.analysis.fixes.trial import Trial
from fairpanel.analysis.scope import Scope, Segment
from fairpanel.fairness.estimator import FLOOR
from fairpanel.fairness.intervals import critical_value
from fairpanel.fairness.outcomes import Integers
from fairpanel.results.records import Confirmation, OnMetric


def confirm_alternatives(
    scope: Scope, candidates: Sequence[Candidate], halves: Halves, answers_of: Callable[[str], Answers]
) -> list[Confirmation]:
    contest = Contest(scope.sample, [candidate.decisions for candidate in candidates], scope.groupings)
    scores, records = score(contest.part(halves.choosing), tolerances(scope)), []
    members = {candidate.name: candidate.members for candidate in candidates}
    choosing, confirming = (Segment.of(scope, rows) for rows in halves)

    def trial(half: Scope, rows: Integers, system: str, target: Measure, name: str) -> Trial:
        return Trial(half, answers_of(system).part(rows), answers_of(name).part(rows), target)

    for place in _systems(scope, candidates):
        system, gap = candidates[place].name, _clearest_gap(scores, place)
        record = _unconfirmed(system, None if gap is None else scores.gaps[gap])
        if gap is not None:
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
    (value, low, high), margin = scores.signed, scope.design.settings.margin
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
    margin = scope.design.settings.margin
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


def _unconfirmed(system: str, gap: OnMetric | None) -> Confirmation:
    """The record of a system for which there is no candidate."""
    return {
        "system": system,
        **about_gap(gap),
        "candidate": None,
        "dropped": [],
        "system_gap": None,
        "candidate_gap": None,
        "change": None,
        "change_low": None,
        "change_high": None,
        "p": None,
        "accuracy_change": None,
        "accuracy_change_low": None,
        "accuracy_change_high": None,
        "decided_change": None,
        "decided_change_low": None,
        "decided_change_high": None,
        "agreement": None,
        "widened": [],
        "failed": ["too_few_cases" if gap is None else "no_candidate"],
        "p_adjusted": None,
        "finding": "not_shown",
    }


def _tested(record: Confirmation, name: str, trial: Trial) -> Confirmation:
    sample, own, change = trial.scope.sample, trial.own(), trial.changes[trial.target]
    accuracy, decided = (one.gain(sample).bounds(sample.confidence) for one in (own.right(sample.labels), own.decided))
    return {
        **record,
        "candidate": name,
        "system_gap": abs(float(trial.paired.b.value)),
        "candidate_gap": abs(float(trial.paired.a.value)),
        "change": float(change.value),
        "change_low": float(change.low),
        "change_high": float(change.high),
        "p": trial.p,
        "accuracy_change": float(accuracy.value),
        "accuracy_change_low": float(accuracy.low),
        "accuracy_change_high": float(accuracy.high),
        "decided_change": float(decided.value),
        "decided_change_low": float(decided.low),
        "decided_change_high": float(decided.high),
        "agreement": own.agreement(sample),
        "widened": widened(trial),
    }
