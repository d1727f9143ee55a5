"""Look for a decider with a narrower gap than each system's, among those that need no new call."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from fairpanel.analysis.alternatives.candidates import Candidate, list_candidates
from fairpanel.analysis.alternatives.choice import choose, shuffle, split
from fairpanel.analysis.alternatives.confirmation import FIELDS, confirm
from fairpanel.analysis.alternatives.independence import member_independence
from fairpanel.analysis.alternatives.replies import gather
from fairpanel.analysis.alternatives.scores import Gap, Sample, score, tolerances
from fairpanel.analysis.alternatives.table import tabulate
from fairpanel.analysis.design import AuditDesign
from fairpanel.analysis.records import Record
from fairpanel.analysis.scope import Scope
from fairpanel.fairness.outcomes import Integers
from fairpanel.fairness.significance import holm


def find_alternatives(
    scope: Scope, cases: pd.DataFrame, turns: pd.DataFrame | None = None, calibration: pd.DataFrame | None = None
) -> dict[str, Any]:
    """The keys that audit.json gains. They depend on the seed, and not on the order or the ids of rows."""
    design, outcomes = scope.design, scope.outcomes
    replies = gather(cases, outcomes, turns, calibration)
    candidates, complete = list_candidates(replies, design)
    search = {"candidates": len(candidates), "complete": complete, "choosing_cases": 0, "confirming_cases": 0}
    found: dict[str, Any] = {"alternative_search": search}
    if len(candidates) < 2:
        return found | {key: [] for key in ("alternatives", "alternative_gaps", "confirmations", "independence")}
    sample = Sample(outcomes.labels, [candidate.decisions for candidate in candidates], list(scope.groupings))
    limits = tolerances(scope)
    found["alternatives"], found["alternative_gaps"] = tabulate(candidates, score(sample, limits, design))
    shuffled = shuffle(sample, [*sample.decisions, *replies.probabilities.values()], design.seed)
    halves = split(sample, shuffled)
    search |= {"choosing_cases": len(halves[0]), "confirming_cases": len(halves[1])}
    found["confirmations"] = _conclude(_trials(candidates, sample, halves, limits, design), scope)
    found["independence"] = member_independence(replies, design, shuffled)
    return found


def _systems(candidates: Sequence[Candidate], design: AuditDesign) -> list[int]:
    """Those for which an alternative is sought. A vote is a control, unless it is all there is."""
    aliases = {name for name, system in design.systems.items() if system.alias_of}
    systems, votes = (
        [place for place, each in enumerate(candidates) if each.kind == kind and each.name not in aliases]
        for kind in ("system", "vote")
    )
    return systems or votes


def _trials(
    candidates: Sequence[Candidate],
    sample: Sample,
    halves: tuple[Integers, Integers],
    limits: dict[str, float],
    design: AuditDesign,
) -> list[Record]:
    choosing = sample.part(halves[0])
    scores = score(choosing, limits, design)
    records = []
    for system in _systems(candidates, design):
        gap, chosen = choose(system, candidates, choosing, scores, design.settings)
        record: Record = {"system": candidates[system].name, "candidate": None, "dropped": []}
        record |= dict.fromkeys(Gap._fields) if gap is None else scores.gaps[gap]._asdict()
        if gap is None or chosen is None:
            record |= dict.fromkeys(FIELDS) | {"widened": []}
            record["failed"] = ["too_few_cases" if gap is None else "no_candidate"]
        else:
            seated, kept = candidates[system].members, candidates[chosen].members
            record |= {"candidate": candidates[chosen].name, "dropped": sorted(set(seated) - set(kept or seated))}
            record |= confirm(sample.part(halves[1], [system, chosen]), gap, limits, design)
        records.append(record)
    return records


def _conclude(records: list[Record], scope: Scope) -> list[Record]:
    """Holm's correction over the systems. A claim needs every other check too, so those need no correction."""
    for record, adjusted in zip(records, holm([record["p"] for record in records]), strict=True):
        record["p_adjusted"] = adjusted
        if adjusted is not None and not scope.is_significant(record):
            record["failed"].insert(0, "gap")
        record["finding"] = "not_shown" if record["failed"] else "better" if scope.labelled else "narrower"
    return records
