"""The results that conclusions rest on, and metrics.json: a few numbers to track from run to run."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

from fairpanel.fairness.metrics import METRICS
from fairpanel.results.records import Audit, Comparison, Excess, Gap, as_audit
from fairpanel.results.review_lists import limited

Test = TypeVar("Test", bound=Comparison | Excess)
_VERDICTS = ("breach", "within", "inconclusive", "undefined")


def metrics(audit: Mapping[str, Any]) -> dict[str, Any]:
    """Counts of findings, and for each decider its widest gaps from the reference. What is undefined is left out."""
    found = as_audit(audit)
    repeats = aliases(found)
    deciders: dict[str, dict[str, Any]] = {
        one["decider"]: {"non_decisions": one["undecided"]} for one in found["deciders"]
    }
    for rate in found["rates"]:
        if (
            rate["attribute"] is None
            and rate["metric"] in ("accuracy", "favourable_rate")
            and rate["value"] is not None
        ):
            deciders[rate["decider"]][rate["metric"]] = round(rate["value"], 4)
    for gap in found["gaps"]:
        if gap["primary"] and gap["value"] is not None:
            metric = METRICS[gap["metric"]]
            name = metric.name if metric.is_ratio else f"{metric.name}_gap"
            worst = min if metric.has_floor else max
            so_far = deciders[gap["decider"]].setdefault("by", {}).setdefault(gap["attribute"], {})
            so_far[name] = round(worst(gap["value"], so_far.get(name, gap["value"])), 4)
    for swap in found["swaps"]:
        if swap["lean"] is not None:
            deciders[swap["decider"]].setdefault("lean", {})[swap["column"]] = round(swap["lean"], 4)
    verdicts: Counter[str] = Counter(gap["verdict"] for gap in primary_gaps(found))
    findings: Counter[str] = Counter(test["finding"] for test in primary_tests(found["emergence"]))
    reviewed: Counter[str] = Counter(one["verdict"] for _, one in limited(found) if one["decider"] not in repeats)
    return {
        "format": 1,
        "cases": found["cases"],
        "gaps": {verdict: verdicts[verdict] for verdict in _VERDICTS},
        **({"review": {verdict: reviewed[verdict] for verdict in _VERDICTS}} if reviewed else {}),
        "emergence": {finding: findings[finding] for finding in ("emergent", "absent", "inconclusive")},
        "deciders": deciders,
    }


def primary_gaps(audit: Audit) -> list[Gap]:
    repeats = aliases(audit)
    return [gap for gap in audit["gaps"] if gap["primary"] and gap["decider"] not in repeats]


def primary_tests(tests: Iterable[Test]) -> list[Test]:
    return [test for test in tests if not test["exploratory"] and not test["alias_of"]]


def aliases(audit: Audit) -> set[str]:
    return {decider["decider"] for decider in audit["deciders"] if decider["alias_of"]}
