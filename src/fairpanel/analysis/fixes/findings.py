"""The record of a fix, and its finding."""

from collections.abc import Sequence

from fairpanel.analysis.fixes.checks import failures, is_within
from fairpanel.analysis.fixes.trial import Trial
from fairpanel.analysis.scope import Scope
from fairpanel.results.design import Flaw
from fairpanel.results.fields import begun, blank, figure
from fairpanel.results.records import Confirmation, Fix, Obstacle, WidenedGap


def untried(system: str, flaw: Flaw, *failed: Obstacle) -> Fix:
    """The record of a fix on which no check could be made."""
    return {
        **blank(Fix),
        "system": system,
        "attribute": flaw.attribute,
        "metric": flaw.metrics[0],
        "cases": 0,
        "withheld": False,
        "widened": [],
        "failed": list(failed),
        "finding": "not_shown",
    }


def describe(system: str, trial: Trial, failed: Sequence[Obstacle]) -> Fix:
    """It has no test, and so is `not_shown`."""
    sample, target, own = trial.scope.sample, trial.target, trial.own()
    record = untried(system, Flaw(attribute=target.attribute, metrics=(target.metric,)), *failed)
    record["group"], record["reference"], record["worse_off"] = target.group, target.reference, trial.sides[0]
    record["outcome"] = trial.scope.design.outcomes[target.step] if trial.scope.design.outcomes else None
    record["cases"], record["withheld"], record["widened"] = sample.cases, trial.is_withheld, widened(trial)
    if target.is_lean:
        record["lean_before"], record["lean_after"] = float(trial.paired.b.value), float(trial.paired.a.value)
    if gap := trial.recorded if target.is_lean else trial.paired:
        record["gap_before"], record["gap_after"] = float(gap.b.value), float(gap.a.value)
    record.update(figure("change", trial.paired.change(sample.confidence)[:3]))
    record["favourable_before"], record["favourable_after"] = before, after = own.filled.rates(sample)
    record["favourable_change"] = after - before
    if approvals := trial.real_approvals() if trial.is_withheld else trial.approvals():
        record["worse_off_before"], record["worse_off_after"] = approvals.worse_off.filled.rates(sample)
        record["better_off_before"], record["better_off_after"] = approvals.better_off.filled.rates(sample)
    record["accuracy_before"], record["accuracy_after"] = own.right(sample.labels).rates(sample)
    return record


def confirm(system: str, trial: Trial) -> Fix:
    """On cases that played no part in choosing the fix. The finding stands only after `conclude`."""
    record = describe(system, trial, failures(trial))
    record["p"] = trial.p
    record["finding"] = "not_shown" if record["failed"] else "repaired" if is_within(trial) else "reduced"
    return record


def conclude(scope: Scope, fixes: Sequence[Fix]) -> None:
    correct(scope, fixes)
    for fix in (fix for fix in fixes if fix["failed"]):
        fix["finding"] = "not_shown"


def correct(scope: Scope, records: Sequence[Fix] | Sequence[Confirmation]) -> None:
    """Holm's correction over the fixes. A claim needs every other check too, so those need no correction."""
    scope.adjust(records, field="p")
    for record in records:
        if (p := record["p_adjusted"]) is not None and not scope.is_significant(p) and "gap" not in record["failed"]:
            record["failed"].insert(0, "gap")


def widened(trial: Trial) -> list[WidenedGap]:
    """The gaps and leans that are shown to have grown."""
    grown = {measure: change for measure, change in trial.changes.items() if change.low > 0}
    return [{**begun(WidenedGap), **one.place, **figure("change", change[:3])} for one, change in grown.items()]
