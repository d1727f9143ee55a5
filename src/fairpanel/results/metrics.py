"""metrics.json: a few numbers to track from run to run."""

from collections.abc import Mapping, Sequence
from typing import Any, get_args

from fairpanel.fairness.gaps import Verdict
from fairpanel.fairness.metrics import METRICS
from fairpanel.results.gate import judge
from fairpanel.results.kinds import ADJUSTED, EXCESSES, GAPS, PAIRS, SWAPS, WIDEST, Checks
from fairpanel.results.opinions import Outcome
from fairpanel.results.shapes import as_audit

_TRACKED_RATES = ("accuracy", "favourable_rate")


def metrics(audit: Mapping[str, Any]) -> dict[str, Any]:
    """The gate's rulings, counts of findings, and each decider's widest gaps. What is undefined is left out."""
    checks = Checks(as_audit(audit))
    of_review = [
        kind for kind in (*ADJUSTED, *ADJUSTED.values()) if kind.use == "gated" and kind not in (GAPS, WIDEST, PAIRS)
    ]
    reviewed = [check.verdict for check in checks.primary(*dict.fromkeys(of_review))]
    excesses = [check.finding for check in checks.primary(*EXCESSES)]
    return {
        "format": 1,
        "cases": checks.audit["cases"],
        "gate": {
            one.system: {"opinion": one.standing, **_counts([each.outcome for each in one.rulings], get_args(Outcome))}
            for one in judge(checks)
        },
        "gaps": _counts([check.verdict for check in checks.primary(GAPS)], get_args(Verdict)),
        **({"review": _counts(reviewed, get_args(Verdict))} if reviewed else {}),
        "emergence": _counts(excesses, ("emergent", "absent", "inconclusive")),
        "deciders": _deciders(checks),
    }


def _counts(words: Sequence[str], known: Sequence[str]) -> dict[str, int]:
    return {word: words.count(word) for word in known}


def _deciders(checks: Checks) -> dict[str, dict[str, Any]]:
    deciders: dict[str, dict[str, Any]] = {
        one["decider"]: {"non_decisions": one["undecided"]} for one in checks.audit["deciders"]
    }
    for rate in checks.audit["rates"]:
        if rate["attribute"] is None and rate["metric"] in _TRACKED_RATES and rate["value"] is not None:
            deciders[rate["decider"]][rate["metric"]] = round(rate["value"], 4)
    for gap in checks.of(GAPS):
        if gap.is_primary and gap.value is not None:
            metric = METRICS[gap.subject.metric]
            name = metric.name if metric.is_ratio else f"{metric.name}_gap"
            worst = min if metric.has_floor else max
            so_far = deciders[gap.subject.decider].setdefault("by", {}).setdefault(gap.subject.attribute, {})
            so_far[name] = round(worst(gap.value, so_far.get(name, gap.value)), 4)
    for lean in checks.of(SWAPS):
        if lean.value is not None:
            so_far, column = deciders[lean.subject.decider].setdefault("lean", {}), lean.subject.attribute
            so_far[column] = max(round(lean.value, 4), so_far.get(column, 0.0), key=abs)
    return deciders
