"""How far a system's members err together, and how many independent members they are worth."""

import numpy as np

from fairpanel.analysis.alternatives.replies import Replies
from fairpanel.fairness.outcomes import UNKNOWN, Codes, Integers
from fairpanel.panel.weights import Floats, effective_members, error_correlation
from fairpanel.results.design import AuditDesign
from fairpanel.results.records import Independence

_MOST_OPINIONS = 600_000


def member_independence(replies: Replies, design: AuditDesign, shuffled: Integers) -> list[Independence]:
    """A record for each set of two or more members. It describes the audited cases: no weight is fitted on them.

    A very long table is sampled from the start of `shuffled`.
    """
    systems: dict[tuple[str, ...], list[str]] = {}
    for name, system in sorted(design.systems.items()):
        members = set(system.members)
        if len(members) > 1 and members <= set(replies.outcomes.decisions):
            systems.setdefault(tuple(sorted(members)), []).append(name)
    labelled = shuffled[replies.outcomes.labels[shuffled] != UNKNOWN]
    return [
        _record(names, members, replies, labelled[: _MOST_OPINIONS // len(members)])
        for members, names in systems.items()
    ]


def _record(systems: list[str], members: tuple[str, ...], replies: Replies, rows: Integers) -> Independence:
    def positive(codes: Codes) -> Floats:
        return np.where(codes[rows] == UNKNOWN, np.nan, codes[rows] == replies.outcomes.favourable)

    stated = all(member in replies.probabilities for member in members)
    opinions = [
        replies.probabilities[member][rows] if stated else positive(replies.outcomes.decisions[member])
        for member in members
    ]
    errors = np.column_stack(opinions) - positive(replies.outcomes.labels)[:, None]
    correlation = error_correlation(errors, None if replies.weights is None else replies.weights[rows])
    fit = replies.fit(members)
    why = "No two members' errors vary on the same cases." if len(rows) else "Errors cannot be known without labels."
    return {
        "systems": systems,
        "members": list(members),
        "basis": "probabilities" if stated else "decisions",
        "cases": len(rows),
        "error_correlation": correlation,
        "effective_members": effective_members(len(members), correlation),
        "calibration_rows": fit.rows if fit else 0,
        "calibration_correlation": fit.correlation if fit else None,
        "evidence": list(fit.evidence) if fit else None,
        "note": why if correlation is None else None,
    }
