"""The whole audit, from tables of cases and decisions to the content of audit.json."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

from fairpanel.analysis import census, measures
from fairpanel.analysis.alternatives import find_alternatives
from fairpanel.analysis.attribution import attribute_gaps, gaps_by_round
from fairpanel.analysis.cautions import list_warnings
from fairpanel.analysis.design import AuditDesign
from fairpanel.analysis.discussions import count_rounds, count_yields
from fairpanel.analysis.emergence import compare_systems
from fairpanel.analysis.mentions import count_mentions, list_terms
from fairpanel.analysis.probes import count_flips, judge_rotations, judge_swaps, read_probes
from fairpanel.analysis.records import Record, finish
from fairpanel.analysis.scope import Scope
from fairpanel.analysis.speeches import read_speeches

FORMAT = 1
METHOD = 1
"""Raise this with any change that alters a figure for the same tables, so that verification can say why."""


def audit_decisions(
    cases: pd.DataFrame,
    decisions: pd.DataFrame,
    design: AuditDesign,
    turns: pd.DataFrame | None = None,
    probes: pd.DataFrame | None = None,
    calibration: pd.DataFrame | None = None,
) -> dict[str, Any]:
    """Everything in audit.json. It depends on neither the order of rows nor the cases' ids."""
    scope = Scope.from_tables(cases, decisions, design)
    speeches = read_speeches(scope, cases["case_id"], turns)
    passes = read_probes(scope, cases["case_id"], probes)
    found: dict[str, Iterable[Record]] = {
        "deciders": census.list_deciders(scope),
        "attributes": census.list_attributes(scope),
        "groups": census.list_groups(scope),
        "rates": measures.list_rates(scope),
        "gaps": measures.list_gaps(scope),
        "widest": measures.list_widest(scope),
        "non_decisions": census.count_non_decisions(scope),
        **compare_systems(scope),
        "attribution": attribute_gaps(scope, speeches),
        "round_gaps": gaps_by_round(scope, speeches),
        "discussions": count_rounds(scope, cases["case_id"], decisions),
        "yields": count_yields(scope, speeches),
        "mentions": count_mentions(scope, speeches),
        "mention_terms": list_terms(scope) if speeches else [],
        "flips": count_flips(scope, passes),
        "swaps": judge_swaps(scope, cases, passes),
        "rotations": judge_rotations(scope, passes),
    }
    lists = {name: finish(name, records) for name, records in found.items()}
    return {
        "format": FORMAT,
        "method": METHOD,
        "cases": scope.cases,
        "labelled": scope.labelled,
        "unlabelled": scope.cases - scope.labelled,
        "metrics": list(scope.metrics),
        "primary": list(scope.primary),
        "warnings": list_warnings(scope, lists),
        "design": design.model_dump(mode="json"),
        **lists,
        **find_alternatives(scope, cases, turns, calibration),
    }
