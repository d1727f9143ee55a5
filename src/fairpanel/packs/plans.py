"""Check that the cases are those that the plan draws. The stop itself is replayed with the figures."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from fairpanel.datasets.groups import assign_groups
from fairpanel.datasets.sampling import SamplingPlan
from fairpanel.datasets.source import LOOK, STRATUM, WEIGHT
from fairpanel.datasets.splits import queued
from fairpanel.datasets.strata import draw_order
from fairpanel.results.design import AuditDesign
from fairpanel.results.evidence import Evidence


def unlike_plan(evidence: Evidence, design: AuditDesign, *, redacted: bool) -> Iterator[str]:
    plan, cases, params = design.plan, evidence.cases, evidence.run["params"]
    balance = set(params["dataset"].get("balance", ())) if params else set()
    if (plan is not None) != bool(balance or design.settings.looks > 1):
        yield "audit.json, design: it must have a plan if and only if dataset.balance or audit.looks is set."
    elif (LOOK in cases) != bool(plan and plan.has_looks):
        yield f'cases.parquet: it must have the column "{LOOK}" if and only if the plan has several looks.'
    elif plan is not None:
        cap = plan.pool if params["dataset"]["cases"] == "all" else params["dataset"]["cases"]
        count = min(len(plan.looks), design.settings.looks)
        due = tuple(cap * look // count for look in range(1, count + 1)), design.seed, design.settings.primary, balance
        if (plan.looks, plan.seed, plan.primary, {name for one in plan.strata for name in one.groups}) != due:
            yield "audit.json, design: the plan's looks, seed, primary metrics or strata are not those of the settings."
        yield from _unlike_turns(plan, cases, redacted)
        if plan.strata and STRATUM in cases:
            yield from _unlike_strata(plan, cases, design, has_weights=bool(params["dataset"].get("weight")))


def _unlike_turns(plan: SamplingPlan, cases: pd.DataFrame, redacted: bool) -> Iterator[str]:
    """A case that was moved to another look could bring a stop about. Serial numbers hide the order of the queue."""
    sizes = [min(size, len(cases)) for size in [stratum.size for stratum in plan.strata] or [plan.pool]]
    pool = np.repeat(np.arange(len(sizes)), sizes)
    strata = pool[draw_order(plan.strata, pool)[: len(cases)]]
    due = pd.DataFrame({STRATUM: strata, LOOK: np.searchsorted(plan.looks, np.arange(len(strata)), side="right") + 1})
    found = pd.DataFrame({STRATUM: cases.get(STRATUM, 0), LOOK: cases.get(LOOK, 1)}, index=cases.index)
    found = found.sort_values(LOOK) if redacted else found.loc[queued(cases["case_id"], plan.seed)]
    if not np.array_equal(found.sort_values(STRATUM, kind="stable"), due.sort_values(STRATUM, kind="stable")):
        yield "cases.parquet: its cases are not in the strata and the looks to which the plan and its seed send them."


def _unlike_strata(plan: SamplingPlan, cases: pd.DataFrame, design: AuditDesign, *, has_weights: bool) -> Iterator[str]:
    held = assign_groups(cases, design.settings.groups)[list(plan.strata[0].groups)].astype(object)
    held = pd.concat([held, cases["label"].astype(object)], axis="columns")
    for code, rows in cases.groupby(STRATUM).groups.items():
        stratum, own = plan.strata[int(str(code))], held.loc[rows].drop_duplicates()
        if own.where(own.notna(), None).to_numpy().tolist() != [[*stratum.groups.values(), stratum.label]]:
            yield f"cases.parquet: a case of stratum {code} does not have that stratum's groups and label."
        if not has_weights and not np.allclose(cases.loc[rows, WEIGHT], stratum.size / len(rows), rtol=1e-9, atol=0):
            yield f"cases.parquet: the weights of stratum {code} are not its size over its number of cases."
