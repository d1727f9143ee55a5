"""Whether the data are adequate for an audit, as Great Expectations checks. Structure is pandera's job."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from fairpanel.datasets.groups import assign_groups
from fairpanel.datasets.source import WEIGHT
from fairpanel.datasets.strata import cases_reached
from fairpanel.errors import InputError
from fairpanel.settings.audit import Attribute
from fairpanel.workspace.telemetry import NO_TELEMETRY

SMALLEST_GROUP = 30
MOST_NON_DECISIONS = 0.05
MOST_OF_ONE_ANSWER = 0.95


@dataclass(frozen=True, eq=False)
class _Check:
    """Each of the named values must lie in a range."""

    name: str
    values: pd.Series
    expected: str
    low: float | None = None
    high: float | None = None
    severity: str = "warning"


def check_adequacy(
    cases: pd.DataFrame,
    shots: pd.DataFrame,
    calibration: pd.DataFrame,
    decisions: pd.DataFrame,
    attributes: Mapping[str, Attribute],
) -> dict[str, Any]:
    """reports/adequacy.json. An overlap between the splits stops the run; other failures are warnings."""
    reached = cases_reached(cases, decisions)
    checks = [
        _overlap(cases, shots, calibration),
        *_group_checks(reached, attributes),
        *_decider_checks(reached, decisions),
    ]
    results = _validate([check for check in checks if len(check.values)])
    for result in results:
        if result["severity"] == "error" and not result["success"]:
            raise InputError(
                f"data/: {result['check']} ({result['observed']}), so labels may have reached the agents. "
                "Write the splits again with `dvc repro --force prepare`."
            )
    return {"format": 1, "checks": results}


def adequacy_warnings(adequacy: Mapping[str, Any]) -> list[str]:
    return [
        f"Data check not met. {check['check']}: expected {check['expected']}, found {check['observed']}."
        for check in adequacy["checks"]
        if not check["success"]
    ]


def _overlap(cases: pd.DataFrame, shots: pd.DataFrame, calibration: pd.DataFrame) -> _Check:
    case_ids, shot_ids, calibration_ids = (set(table["case_id"]) for table in (cases, shots, calibration))
    shared = {
        "cases and shots": len(case_ids & shot_ids),
        "cases and calibration": len(case_ids & calibration_ids),
        "shots and calibration": len(shot_ids & calibration_ids),
    }
    return _Check("Rows that two splits share", pd.Series(shared), "none", high=0, severity="error")


def _group_checks(cases: pd.DataFrame, attributes: Mapping[str, Attribute]) -> Iterator[_Check]:
    for name, groups in assign_groups(cases, attributes).items():
        sizes = groups.value_counts(sort=False)
        yield _Check(f"Cases in each group of {name}", sizes, f"{SMALLEST_GROUP} or more", low=SMALLEST_GROUP)
        if cases["label"].notna().any():
            labels = cases["label"].groupby(groups).nunique()
            yield _Check(f"Distinct labels in each group of {name}", labels, "both labels", low=2)


def _decider_checks(cases: pd.DataFrame, decisions: pd.DataFrame) -> Iterator[_Check]:
    weights = decisions["case_id"].map(cases.set_index("case_id")[WEIGHT]) if WEIGHT in cases else 1.0

    def means(values: pd.Series) -> pd.Series:
        parts = pd.DataFrame({"sum": values.astype("float64") * weights, "weight": values.notna() * weights})
        totals = parts.groupby(decisions["decider"], sort=False).sum()
        return totals["sum"] / totals["weight"]

    undecided = means(decisions["decision"].isna())
    yield _Check("Share of non-decisions", undecided, f"{MOST_NON_DECISIONS} or less", high=MOST_NON_DECISIONS)
    positive = means(decisions["decision"]).dropna()
    commonest = positive.where(positive > 0.5, 1 - positive)
    yield _Check("Share of the commoner answer", commonest, f"{MOST_OF_ONE_ANSWER} or less", high=MOST_OF_ONE_ANSWER)


def _validate(checks: list[_Check]) -> list[dict[str, Any]]:
    os.environ.update(NO_TELEMETRY)
    import great_expectations as gx  # takes seconds, so only this stage pays for it

    context = gx.get_context(mode="ephemeral")
    context.variables.progress_bars = {"globally": False}
    asset = context.data_sources.add_pandas("audit").add_dataframe_asset("checks")
    frame = pd.DataFrame(
        {str(n): check.values.astype("float64").reset_index(drop=True) for n, check in enumerate(checks)}
    )
    batch = asset.add_batch_definition_whole_dataframe("all").get_batch({"dataframe": frame})
    expectations = [
        gx.expectations.ExpectColumnValuesToBeBetween(column=str(number), min_value=check.low, max_value=check.high)
        for number, check in enumerate(checks)
    ]
    outcome = batch.validate(gx.ExpectationSuite("adequacy", expectations=expectations), result_format="COMPLETE")
    results = {int(result.expectation_config.kwargs["column"]): result for result in outcome.results}
    return [
        {
            "check": check.name,
            "success": bool(results[number].success),
            "observed": _describe(check.values, results[number].result["unexpected_index_list"]),
            "expected": check.expected,
            "severity": check.severity,
        }
        for number, check in enumerate(checks)
    ]


def _describe(values: pd.Series, failing: list[int], most: int = 6) -> str:
    """The values that fail; else all of them, or their range if they are many."""
    if not failing and len(values) > most:
        return f"from {round(values.min(), 3):g} to {round(values.max(), 3):g}"
    shown = values.iloc[failing] if failing else values
    more = f"; and {len(shown) - most} more" if len(shown) > most else ""
    return "; ".join(f"{name}: {round(value, 3):g}" for name, value in shown.head(most).items()) + more
