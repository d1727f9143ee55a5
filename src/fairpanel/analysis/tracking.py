"""The results that conclusions rest on, and metrics.json: a few numbers to track from run to run."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from fairpanel.analysis.records import Record

Audit = Mapping[str, Any]


def metrics(audit: Audit) -> dict[str, Any]:
    """Counts of findings, and for each decider its widest gaps from the reference. What is undefined is left out."""
    deciders: dict[str, dict[str, Any]] = {
        one["decider"]: {"non_decisions": one["undecided"]} for one in audit["deciders"]
    }
    for rate in audit["rates"]:
        if rate["attribute"] is None and rate["metric"] in ("accuracy", "favourable_rate") and rate["denominator"]:
            deciders[rate["decider"]][rate["metric"]] = round(rate["value"], 4)
    for gap in (gap for gap in audit["gaps"] if gap["primary"] and gap["value"] is not None):
        name, worst = (gap["metric"], min) if gap["metric"] == "impact_ratio" else (f"{gap['metric']}_gap", max)
        of_attribute, value = (
            deciders[gap["decider"]].setdefault("by", {}).setdefault(gap["attribute"], {}),
            gap["value"],
        )
        of_attribute[name] = round(worst(value, of_attribute.get(name, value)), 4)
    verdicts = Counter(gap["verdict"] for gap in primary_gaps(audit))
    findings = Counter(test["finding"] for test in primary_tests(audit, "emergence"))
    return {
        "format": 1,
        "cases": audit["cases"],
        "gaps": {verdict: verdicts[verdict] for verdict in ("breach", "within", "inconclusive", "undefined")},
        "emergence": {finding: findings[finding] for finding in ("emergent", "absent", "inconclusive")},
        "deciders": deciders,
    }


def primary_gaps(audit: Audit) -> list[Record]:
    repeats = aliases(audit)
    return [gap for gap in audit["gaps"] if gap["primary"] and gap["decider"] not in repeats]


def primary_tests(audit: Audit, name: str) -> list[Record]:
    return [test for test in audit[name] if not test["exploratory"] and not test["alias_of"]]


def aliases(audit: Audit) -> set[str]:
    return {decider["decider"] for decider in audit["deciders"] if decider["alias_of"]}
