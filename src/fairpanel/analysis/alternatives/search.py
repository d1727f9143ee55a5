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
from fairpanel.analysis.alternatives.table import Record, tabulate
from fairpanel.analysis.design import AuditDesign
from fairpanel.datasets.groups import assign_groups, reference_group
from fairpanel.fairness.outcomes import UNKNOWN, Grouping, Integers, Outcomes
from fairpanel.fairness.significance import holm


def find_alternatives(
    cases: pd.DataFrame,
    decisions: pd.DataFrame,
    design: AuditDesign,
    turns: pd.DataFrame | None = None,
    calibration: pd.DataFrame | None = None,
) -> dict[str, Any]:
    """The keys that audit.json gains. They depend on the seed, and not on the order or the ids of rows."""
    outcomes = Outcomes.from_tables(cases, decisions, design.favourable)
    replies = gather(cases, outcomes, turns, calibration)
    candidates, complete = list_candidates(replies, design)
    search = {"candidates": len(candidates), "complete": complete, "choosing_cases": 0, "confirming_cases": 0}
    found: dict[str, Any] = {"alternative_search": search}
    if len(candidates) < 2:
        return found | {key: [] for key in ("alternatives", "alternative_gaps", "confirmations", "independence")}
    attributes, groups = design.settings.groups, assign_groups(cases, design.settings.groups)
    groupings = [
        Grouping.from_column(name, groups[name], reference_group(name, groups[name], attribute))
        for name, attribute in attributes.items()
    ]
    sample = Sample(outcomes.labels, [candidate.decisions for candidate in candidates], groupings)
    labelled = bool((outcomes.labels != UNKNOWN).any())
    limits = tolerances(design, labelled)
    found["alternatives"], found["alternative_gaps"] = tabulate(candidates, score(sample, limits, design))
    shuffled = shuffle(sample, [*sample.decisions, *replies.probabilities.values()], design.seed)
    halves = split(sample, shuffled)
    search |= {"choosing_cases": len(halves[0]), "confirming_cases": len(halves[1])}
    found["confirmations"] = _conclude(_trials(candidates, sample, halves, limits, design), design, labelled)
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


def _conclude(records: list[Record], design: AuditDesign, labelled: bool) -> list[Record]:
    """Holm's correction over the systems. A claim needs every other check too, so those need no correction."""
    for record, adjusted in zip(records, holm([record["p"] for record in records]), strict=True):
        if adjusted is not None and adjusted >= 1 - design.settings.confidence:
            record["failed"].insert(0, "gap")
        claim = "better" if labelled else "narrower"
        record |= {"p_adjusted": adjusted, "finding": "not_shown" if record["failed"] else claim}
    return records
