"""Look for a decider with a narrower gap than each system's, among those that need no new call."""

import pandas as pd

from fairpanel.analysis.alternatives.candidates import list_candidates
from fairpanel.analysis.alternatives.confirmation import confirm_alternatives
from fairpanel.analysis.alternatives.independence import member_independence
from fairpanel.analysis.alternatives.replies import gather
from fairpanel.analysis.alternatives.scores import Contest, score
from fairpanel.analysis.alternatives.table import tabulate
from fairpanel.analysis.alternatives.twins import AnswerBook
from fairpanel.analysis.fixes.halves import shuffle, split
from fairpanel.analysis.fixes.measures import tolerances
from fairpanel.analysis.scope import Scope
from fairpanel.analysis.steps import Tables
from fairpanel.results.records import Alternatives


def find_alternatives(scope: Scope, tables: Tables, calibration: pd.DataFrame | None = None) -> Alternatives:
    """They depend on the seed, and not on the order or the ids of rows."""
    replies = gather(tables.cases, scope.outcomes, tables.turns, calibration, scope.weights)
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
    found["alternatives"], found["alternative_gaps"] = tabulate(candidates, score(contest, tolerances(scope)))
    shuffled = shuffle(scope, contest.decisions, list(replies.probabilities.values()))
    halves = split(scope, shuffled)
    found["alternative_search"]["choosing_cases"], found["alternative_search"]["confirming_cases"] = map(len, halves)
    answers = AnswerBook(scope, tables, calibration, candidates)
    found["confirmations"] = confirm_alternatives(scope, candidates, halves, answers.of)
    found["independence"] = member_independence(replies, scope.design, shuffled)
    return found
