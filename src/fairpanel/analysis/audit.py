"""The whole audit, from tables of cases and decisions to the content of audit.json."""

from collections.abc import Collection

import pandas as pd

from fairpanel.analysis import census, measures
from fairpanel.analysis.alternatives import find_alternatives
from fairpanel.analysis.attribution import attribute_gaps, gaps_by_round
from fairpanel.analysis.cautions import list_warnings
from fairpanel.analysis.design import AuditDesign
from fairpanel.analysis.discussions import count_rounds, count_yields
from fairpanel.analysis.emergence import compare_systems
from fairpanel.analysis.findings import Audit
from fairpanel.analysis.mentions import count_mentions, list_terms
from fairpanel.analysis.probes import count_flips, judge_rotations, read_probes
from fairpanel.analysis.records import finish
from fairpanel.analysis.scope import Scope
from fairpanel.analysis.speeches import read_speeches
from fairpanel.analysis.swaps import judge_swaps
from fairpanel.fairness.methods import METHOD, Method
from fairpanel.fairness.metrics import METRICS

FORMAT = 1


def audit_decisions(
    cases: pd.DataFrame,
    decisions: pd.DataFrame,
    design: AuditDesign,
    turns: pd.DataFrame | None = None,
    probes: pd.DataFrame | None = None,
    calibration: pd.DataFrame | None = None,
) -> Audit:
    """Everything in audit.json. It depends on neither the order of rows nor the cases' ids."""
    return audit_under(METHOD, METRICS, cases, decisions, design, turns, probes, calibration)


def audit_under(
    method: Method,
    metrics: Collection[str],
    cases: pd.DataFrame,
    decisions: pd.DataFrame,
    design: AuditDesign,
    turns: pd.DataFrame | None,
    probes: pd.DataFrame | None,
    calibration: pd.DataFrame | None,
) -> Audit:
    """The audit as the version that had this method and these metrics made it."""
    scope = Scope.from_tables(cases, decisions, design, method, metrics)
    speeches = read_speeches(scope, cases["case_id"], turns)
    passes = read_probes(scope, cases["case_id"], probes)
    audit: Audit = {
        "format": FORMAT,
        "method": method.number,
        "cases": scope.cases,
        "labelled": scope.labelled,
        "unlabelled": scope.cases - scope.labelled,
        "metrics": [metric.name for metric in scope.metrics],
        "primary": list(scope.primary),
        "warnings": [],
        "design": design.model_dump(mode="json"),
        "deciders": list(census.list_deciders(scope)),
        "attributes": list(census.list_attributes(scope)),
        "groups": list(census.list_groups(scope)),
        "rates": list(measures.list_rates(scope)),
        "gaps": measures.list_gaps(scope),
        "widest": list(measures.list_widest(scope)),
        "non_decisions": list(census.count_non_decisions(scope)),
        **compare_systems(scope),
        "attribution": list(attribute_gaps(scope, speeches)),
        "round_gaps": list(gaps_by_round(scope, speeches)),
        "discussions": list(count_rounds(scope, cases["case_id"], decisions)),
        "yields": list(count_yields(scope, speeches)),
        "mentions": list(count_mentions(scope, speeches)),
        "mention_terms": list(list_terms(scope)) if speeches else [],
        "flips": list(count_flips(scope, passes)),
        "swaps": judge_swaps(scope, cases, passes),
        "rotations": judge_rotations(scope, passes),
        **find_alternatives(scope, cases, turns, calibration),
    }
    audit = finish(Audit, audit)
    audit["warnings"] = list_warnings(scope, audit)
    return audit
