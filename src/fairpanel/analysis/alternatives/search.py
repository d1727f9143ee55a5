"""Look for a decider with a narrower gap than each system's, among those that need no new call."""

from collections.abc import Sequence

import pandas as pd

from fairpanel.analysis.alternatives.candidates import Candidate, list_candidates
from fairpanel.analysis.alternatives.choice import choose
from fairpanel.analysis.alternatives.confirmation import confirm, unconfirmed
from fairpanel.analysis.alternatives.halves import shuffle, split
from fairpanel.analysis.alternatives.independence import member_independence
from fairpanel.analysis.alternatives.replies import gather
from fairpanel.analysis.alternatives.scores import Contest, Limits, score, tolerances
from fairpanel.analysis.alternatives.table import tabulate
from fairpanel.analysis.scope import Scope
from fairpanel.fairness.outcomes import Integers
from fairpanel.results.records import Alternatives, Confirmation


def find_alternatives(
    scope: Scope, cases: pd.DataFrame, turns: pd.DataFrame | None = None, calibration: pd.DataFrame | None = None
) -> Alternatives:
    """They depend on the seed, and not on the order or the ids of rows."""
    replies = gather(cases, scope.outcomes, turns, calibration, scope.weights)
    candidates, complete = list_candidates(replies, scope.design)
    found: Alternatives = {
        "alternative_search": {
            "candidates": len(candidates),
            "complete": complete,
            "choosing_cases": 0,
            "confirming_cases": 0,
        },
        "alternatives": [],
        "alternative_gaps": [],
        "confirmations": [],
        "independence": [],
    }
    if len(candidates) < 2 or not scope.groupings:
        return found
    contest = Contest(scope.sample, [candidate.decisions for candidate in candidates], scope.groupings)
    limits = tolerances(scope)
    found["alternatives"], found["alternative_gaps"] = tabulate(candidates, score(contest, limits))
    shuffled = shuffle(scope, contest.decisions, list(replies.probabilities.values()))
    halves = split(scope, shuffled)
    found["alternative_search"]["choosing_cases"], found["alternative_search"]["confirming_cases"] = map(len, halves)
    found["confirmations"] = _conclude(scope, _trials(scope, candidates, contest, halves, limits))
    found["independence"] = member_independence(replies, scope.design, shuffled)
    return found


def _systems(scope: Scope, candidates: Sequence[Candidate]) -> list[int]:
    """Those for which an alternative is sought. A vote is a control, unless it is all there is."""
    systems, votes = (
        [place for place, each in enumerate(candidates) if each.kind == kind and not scope.alias_of(each.name)]
        for kind in ("system", "vote")
    )
    return systems or votes


def _trials(
    scope: Scope, candidates: Sequence[Candidate], contest: Contest, halves: tuple[Integers, Integers], limits: Limits
) -> list[Confirmation]:
    choosing, margin = contest.part(halves[0]), scope.design.settings.margin
    scores = score(choosing, limits)
    records = []
    for system in _systems(scope, candidates):
        gap, chosen = choose(system, candidates, choosing, scores, margin)
        record = unconfirmed(candidates[system].name, None if gap is None else scores.gaps[gap])
        if gap is not None and chosen is not None:
            seated, kept = candidates[system].members, candidates[chosen].members
            record["candidate"] = candidates[chosen].name
            record["dropped"] = sorted(set(seated) - set(kept or seated))
            record = confirm(record, contest.part(halves[1], [system, chosen]), gap, limits, margin)
        records.append(record)
    return records


def _conclude(scope: Scope, records: list[Confirmation]) -> list[Confirmation]:
    """Holm's correction over the systems. A claim needs every other check too, so those need no correction."""
    adjusted = scope.adjust([record["p"] for record in records], [record["system"] for record in records])
    for record, p in zip(records, adjusted, strict=True):
        record["p_adjusted"] = p
        if p is not None and not scope.is_significant(p):
            record["failed"].insert(0, "gap")
        knows_accuracy = scope.labelled and not scope.selective
        record["finding"] = "not_shown" if record["failed"] else "better" if knows_accuracy else "narrower"
    return records
