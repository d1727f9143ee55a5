"""From simulated runs to study.json: each mechanism against the plain mean, paired over seeds."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from fairpanel.panel.weights import HIGH_CORRELATION, Floats
from fairpanel.results.fields import Row
from fairpanel.studies.aggregation.settings import Params, Setting, StudySettings
from fairpanel.studies.aggregation.simulation import LINK_CHECK, expected_mean

_SETTING = ["experiment", "agents", "correlation", "quality", "linked"]
_RULE = ["mechanism", "confidence"]
_LEVEL = 0.95
_ROUNDING = 1e-12
PAPER = "Reliable Disagreement Resolution in Multi-Agent Systems"
PAPER_COLUMNS = {"mae": "A", "best_mae": "A", "amplification": "B", "worst_amplification": "B"}
"""Its Table 1 claims to cover every experiment, but each column matches only the one named here."""
_PRINTED = {
    "mean": (0.2011, 0.1849, 0.668, 0.955),
    "evidence": (0.2014, 0.1847, 0.664, 0.955),
    "diversity": (0.2042, 0.1810, 0.657, 0.955),
    "calibrated": (0.1997, 0.1806, 0.646, 0.945),
}


def summarise(runs: pd.DataFrame, params: Params) -> Row:
    """`results` has a record for each setting and mechanism, and `experiments` averages them over the settings."""
    plain = runs[runs["mechanism"] == "mean"].set_index([*_SETTING, "seed"])["mae"].rename("plain_mae")
    runs = runs.join(plain, on=[*_SETTING, "seed"]).fillna({"confidence": ""})
    runs["amplification"] = runs["mae"] / runs["agent_mae"].where(runs["agent_mae"] > 0)
    results = [_setting_record(rows) for _, rows in runs.groupby([*_SETTING, *_RULE], sort=False)]
    by_experiment = runs[runs["experiment"] != LINK_CHECK].groupby(["experiment", *_RULE], sort=False)
    experiments = [_experiment_record(rows) for _, rows in by_experiment]
    return {
        "format": 1,
        "study": "aggregation",
        "seed": params.seed,
        "settings": params.study.model_dump(mode="json"),
        "results": [record for record in results if record["experiment"] != LINK_CHECK],
        "experiments": experiments,
        "link_check": [record for record in results if record["experiment"] == LINK_CHECK],
        "paper": _beside_paper(params.study, experiments),
        "warnings": [],
    }


def rule_name(record: Row) -> str:
    return f"{record['mechanism']} ({record['confidence']})" if record["confidence"] else str(record["mechanism"])


def metrics(study: Row) -> Row:
    """The few numbers that `dvc metrics diff` compares: the plain mean's error, and the others' gains."""
    chosen: Row = {}
    for record in study["experiments"]:
        if record["confidence"] in (None, study["settings"]["confidence"]):
            key = "mae" if record["mechanism"] == "mean" else "gain"
            name = "_".join(filter(None, (record["mechanism"], record["confidence"], key)))
            chosen.setdefault(record["experiment"], {})[name] = record[key]
    return {"format": 1, **chosen}


def _names(rows: pd.DataFrame, keys: list[str]) -> Row:
    names = {key: rows[key].tolist()[0] for key in [*keys, *_RULE]}
    return names | {"confidence": names["confidence"] or None}


def _setting_record(rows: pd.DataFrame) -> Row:
    record = _names(rows, _SETTING) | _over_seeds(rows) | {"fallbacks": int(rows["fallbacks"].sum())}
    if record["mechanism"] == "mean" and not record["linked"]:
        setting = Setting(**{key: record[key] for key in Setting.model_fields})
        record["expected_mae"], record["expected_amplification"] = expected_mean(setting)
    if record["mechanism"] == "hybrid":
        estimated = rows["estimated_correlation"].dropna()
        record["estimated_correlation"] = _number(estimated.mean()) if len(estimated) else None
        record["seeds_on_diversity"] = int((estimated >= HIGH_CORRELATION).sum())
    if record["amplification"] is None:
        record["note"] = "No agent errs at quality 1, so amplification and gain are undefined."
    return record


def _experiment_record(rows: pd.DataFrame) -> Row:
    """Best and worst are taken within each seed and then averaged, as a single run would print them."""
    by_seed = rows.groupby("seed")
    averages = by_seed[["mae", "plain_mae", "amplification"]].mean()
    extremes = {
        "mae_sd": averages["mae"].std(),
        "amplification_sd": averages["amplification"].std(),
        "best_mae": by_seed["mae"].min().mean(),
        "worst_amplification": by_seed["amplification"].max().mean(),
    }
    rounded = {key: _number(value) for key, value in extremes.items()}
    return _names(rows, ["experiment", "linked"]) | _over_seeds(averages) | rounded


def _over_seeds(seeds: pd.DataFrame) -> Row:
    """Means with t intervals. `difference` and `gain` are paired: both mechanisms saw the same draws."""
    mae, plain, amplification = (
        seeds[key].to_numpy(dtype=float, na_value=np.nan) for key in ("mae", "plain_mae", "amplification")
    )
    difference = np.where(np.abs(mae - plain) > _ROUNDING, mae - plain, 0.0)
    gain = -difference / np.where(plain > 0, plain, np.nan)
    record: Row = {"seeds": len(seeds)}
    for name, values in {"mae": mae, "amplification": amplification, "difference": difference, "gain": gain}.items():
        record |= dict(zip((name, f"{name}_low", f"{name}_high"), _interval(values), strict=True))
    finding = _finding(record["gain_low"], record["gain_high"]) if difference.any() else "same"
    return record | {"seeds_won": int((difference < 0).sum()), "finding": finding}


def _finding(low: float, high: float) -> str:
    """By the interval of the gain, which is the one that the report prints beside it."""
    return "better" if low > 0 else "worse" if high < 0 else "inconclusive"


def _interval(values: Floats) -> list[float | None]:
    mean = values.mean()
    half = stdtrit(len(values) - 1, (1 + _LEVEL) / 2) * values.std(ddof=1) / np.sqrt(len(values))
    return [_number(value) for value in (mean, mean - half, mean + half)]


def _number(value: Any) -> float | None:
    return None if pd.isna(value) else round(float(value), 10) + 0.0


def _beside_paper(study: StudySettings, experiments: list[Row]) -> list[Row]:
    """Our value and the printed one for each cell whose experiment was run with the paper's settings."""
    ours, theirs = study.experiments(), StudySettings().experiments()
    return [
        {
            "mechanism": record["mechanism"],
            "confidence": record["confidence"],
            "experiment": experiment,
            "quantity": quantity,
            "value": record[quantity],
            "printed": printed,
        }
        for record in experiments
        if record["mechanism"] in _PRINTED and not study.linked
        for (quantity, experiment), printed in zip(PAPER_COLUMNS.items(), _PRINTED[record["mechanism"]], strict=True)
        if record["experiment"] == experiment and ours[experiment] == theirs[experiment]
    ]
