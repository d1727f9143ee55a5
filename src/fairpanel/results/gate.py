"""The gate: from an audit's checks to an opinion of each system. No prose is made here."""

from collections.abc import Mapping, Sequence

from fairpanel.fairness.methods import METHODS
from fairpanel.fairness.metrics import NON_DECISION_RATE
from fairpanel.results.design import AuditDesign
from fairpanel.results.earlier_rules import EarlierRules
from fairpanel.results.fields import select
from fairpanel.results.kinds import GAPS, SWAPS, Checks
from fairpanel.results.opinions import Opinion
from fairpanel.results.records import DeciderRole
from fairpanel.results.rules import Rules


def judge(checks: Checks, systems: Sequence[str] = (), *, adverse_only: bool = False) -> list[Opinion]:
    """By default every system but the plain votes, which are controls. Those that are judged share one error rate."""
    design, is_current = AuditDesign.model_validate(checks.audit["design"]), METHODS[checks.audit["method"]].obeys_laws
    systems = systems or gated_deciders({one["decider"]: one["role"] for one in checks.audit["deciders"]})
    rules = (Rules if is_current else EarlierRules)(
        checks, design, systems, adverse_only or design.settings.adverse_only
    )
    return [Opinion(system, rules.rulings(system), _is_measured(checks, system), is_current) for system in systems]


def gated_deciders(roles: Mapping[str, DeciderRole]) -> list[str]:
    """Members and plain votes are controls. Votes are gated only if there is nothing else."""
    systems = [decider for decider, role in roles.items() if role in ("system", "other")]
    return systems or [decider for decider, role in roles.items() if role == "vote"]


def _is_measured(checks: Checks, system: str) -> bool:
    if not checks.audit["attributes"]:
        has_decided = any(one["decided"] for one in select(checks.audit["deciders"], decider=system))
        return has_decided and any(lean.record["pairs"] for lean in checks.of(SWAPS, decider=system))
    gaps = checks.of(GAPS, decider=system)
    return any(gap.value is not None and gap.subject.metric != NON_DECISION_RATE.name for gap in gaps)
