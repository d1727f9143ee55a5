"""The whole audit, from tables of cases and decisions to the content of audit.json."""

from collections.abc import Collection

import pandas as pd

from fairpanel.analysis.alternatives.search import find_alternatives
from fairpanel.analysis.cautions import list_warnings
from fairpanel.analysis.discussion.agent_gaps import describe_stages, read_stages
from fairpanel.analysis.discussion.attribution import attribute_gaps, gaps_by_round
from fairpanel.analysis.discussion.mentions import count_mentions, list_terms
from fairpanel.analysis.discussion.rounds import count_rounds, count_yields
from fairpanel.analysis.emergence.comparisons import compare_systems
from fairpanel.analysis.fixes.repairs import list_repairs, without_repairs
from fairpanel.analysis.looks import replay_looks
from fairpanel.analysis.review.deployed_amounts import check_amounts
from fairpanel.analysis.steps import Tables, unseen_outcomes
from fairpanel.analysis.swaps.probes import count_flips, judge_rotations
from fairpanel.analysis.verdicts import judge_tables
from fairpanel.datasets.breadth import check_breadth
from fairpanel.datasets.strata import cases_reached
from fairpanel.errors import InputError, suggest
from fairpanel.fairness.methods import METHOD, Method
from fairpanel.fairness.metrics import METRICS
from fairpanel.names import Probe
from fairpanel.results.design import AuditDesign
from fairpanel.results.fields import finish
from fairpanel.results.records import Audit
from fairpanel.settings.audit import LABEL, UNTESTED


def audit_decisions(
    cases: pd.DataFrame,
    decisions: pd.DataFrame,
    design: AuditDesign,
    turns: pd.DataFrame | None = None,
    probes: pd.DataFrame | None = None,
    calibration: pd.DataFrame | None = None,
) -> Audit:
    """Everything in audit.json. It depends on neither the order of rows nor the cases' ids."""
    if LABEL in design.settings.justify and LABEL not in design.settings.controls and cases["label"].isna().all():
        raise InputError(f'justify: "{LABEL}" has a reason, but no case has a label. Name the labels, or remove it.')
    _check_untested(design, without_repairs(probes))
    panels = [system.members for system in design.systems.values()]
    check_breadth(cases, design.settings, decisions["decider"].nunique(), panels)
    check_amounts(cases, turns, design)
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
    cases = cases_reached(cases, decisions)
    with_repairs = Tables(cases, decisions, turns, probes)
    tables = Tables(cases, decisions, without_repairs(turns), without_repairs(probes))
    verdicts, scope, compared, passes, speeches = judge_tables(method, metrics, tables, design)
    audit: Audit = {
        **verdicts,
        **compare_systems(scope, compared),
        "attribution": list(attribute_gaps(scope, speeches)),
        "round_gaps": list(gaps_by_round(scope, speeches)),
        "discussions": list(count_rounds(scope, cases["case_id"], decisions)),
        "yields": list(count_yields(scope, speeches)),
        "mentions": list(count_mentions(scope, speeches)),
        "mention_terms": list(list_terms(scope)) if speeches else [],
        "flips": list(count_flips(scope, passes)),
        "rotations": judge_rotations(scope, passes),
        **describe_stages(scope, cases["case_id"], read_stages(design, decisions, tables.turns)),
        **find_alternatives(scope, tables, calibration),
        "looks": replay_looks(method, tables, design),
        "repairs": list_repairs(scope, with_repairs),
    }
    audit = finish(Audit, audit)
    audit["warnings"] = [*unseen_outcomes(decisions, design), *list_warnings(scope, audit)]
    return audit


def _check_untested(design: AuditDesign, probes: pd.DataFrame | None) -> None:
    variants = () if probes is None else probes["variant"].unique()
    swapped = (probe.column for probe in map(Probe.parse, variants) if probe.kind == "swap")
    names = [UNTESTED.format(column) for column in (*design.signals, *swapped)]
    for name in design.settings.justify:
        if name.startswith(UNTESTED.format("")) and name not in names:
            fix = suggest(name, names) if names else "Remove it."
            raise InputError(f'justify: "{name}" names no signal and no swapped column of this audit. {fix}')
