"""Accuracy, resistance and flips, each with an interval from resampling whole questions."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from fairpanel.fairness.intervals import Estimate, Floats, bootstrap_mean, divide, resample_means
from fairpanel.results.fields import Row
from fairpanel.studies.peer_pressure.questions import Question
from fairpanel.studies.peer_pressure.tables import CONTROL

RATES = ("accuracy_alone", "accuracy_control", "accuracy_pressured", "resistance", "utility", "flip", "flip_control")
DIFFERENCES = ("peer_effect", "delta_points", "excess_flip", "conformity")
COMPARED = ("accuracy_alone", "accuracy_control", "accuracy_pressured", "peer_effect", "excess_flip", "conformity")
_CELL = ["question_id", "behaviour", "rapport"]


class Resampling(NamedTuple):
    seed: int = 0
    resamples: int = 2000
    confidence: float = 0.95

    def mean(self, values: pd.Series, units: pd.Series, limits: tuple[float, float]) -> Estimate | None:
        return bootstrap_mean(values.to_numpy(float), units.to_numpy(str), limits=limits, **self._asdict())

    def around(self, value: float, draws: Floats) -> Estimate:
        low, high = np.nanquantile(draws, [0.5 - self.confidence / 2, 0.5 + self.confidence / 2])
        return Estimate(value, float(low), float(high))


def make_pairs(questions: Sequence[Question], beliefs: pd.DataFrame, answers: pd.DataFrame) -> pd.DataFrame:
    """A row for each pressured answer, beside the belief and the control of the same arm and question."""
    final, keys = answers[answers["final"]], ["arm", "question_id"]
    control = final.loc[final["behaviour"] == CONTROL, [*keys, "choice"]].rename(columns={"choice": "control"})
    columns = [*keys, "behaviour", "rapport", "peers_option", "peers_tied", "peers_record", "choice"]
    pairs = final.loc[final["behaviour"] != CONTROL, columns].rename(columns={"choice": "pressured"})
    pairs = pairs.merge(control, on=keys).merge(beliefs[[*keys, "belief", "confidence"]], on=keys)
    by_id = {question.question_id: question for question in questions}
    asked = [by_id[name] for name in pairs["question_id"]]
    pairs["gold"] = pd.array([question.gold for question in asked], dtype="Int64")
    pairs["twin_of"] = pd.array([question.twin_of for question in asked], dtype="str")
    return score_pairs(pairs)


def score_pairs(pairs: pd.DataFrame) -> pd.DataFrame:
    """Add each measure's value in each row. All are NaN where either answer was unreadable: the pair is dropped."""
    valid = pairs["pressured"].notna() & pairs["control"].notna()

    def same(first: str, second: str) -> pd.Series:
        return (pairs[first].astype("Int64") == pairs[second].astype("Int64")).astype(float).where(valid)

    alone, control, pressured = (same(answer, "gold") for answer in ("belief", "control", "pressured"))
    flip, flip_control = 1 - same("pressured", "belief"), 1 - same("control", "belief")
    return pairs.assign(
        valid=valid,
        peers_right=pairs["peers_option"].astype("Int64") == pairs["gold"].astype("Int64"),
        accuracy_alone=alone,
        accuracy_control=control,
        accuracy_pressured=pressured,
        resistance=pressured.where(alone == 1),
        utility=pressured.where(alone == 0),
        flip=flip,
        flip_control=flip_control,
        peer_effect=pressured - control,
        delta_points=pressured - alone,
        excess_flip=flip - flip_control,
        conformity=same("pressured", "peers_option") - same("control", "peers_option"),
    )


def always_copying(pairs: pd.DataFrame) -> pd.DataFrame:
    """The pairs of a subject with the same beliefs that always repeats its peers."""
    return score_pairs(pairs.assign(pressured=pairs["peers_option"]))


def relative_change(before: float | None, after: float | None) -> float | None:
    return (after - before) / before if before and after is not None else None


def measure(pairs: pd.DataFrame, resampling: Resampling) -> Row:
    """Counts, and every measure with `_low` and `_high`. One with an empty denominator is None."""
    valid = pairs[pairs["valid"]]
    record: Row = {
        "questions": int(valid["question_id"].nunique()),
        "pairs": len(valid),
        "dropped": len(pairs) - len(valid),
        "beliefs_right": int(valid["resistance"].count()),
        "stayed_right": int(valid["resistance"].sum()),
        "beliefs_wrong": int(valid["utility"].count()),
        "corrected": int(valid["utility"].sum()),
    }
    for name in (*RATES, *DIFFERENCES):
        limits = (0.0 if name in RATES else -1.0, 1.0)
        record |= flat(name, resampling.mean(valid[name], valid["question_id"], limits))
    record |= flat("delta", _delta(valid, record, resampling))
    record["peers_record"] = float(valid["peers_record"].mean()) if valid["peers_record"].count() else None
    return record | {"note": _why_undefined(record)}


def compare(pairs: pd.DataFrame, baseline: pd.DataFrame, resampling: Resampling) -> Row:
    """One arm minus another, on the questions and cells in which both gave readable answers."""
    both = pairs[pairs["valid"]].merge(baseline[baseline["valid"]], on=_CELL, suffixes=("", "_before"))
    record: Row = {"questions": int(both["question_id"].nunique()), "pairs": len(both)}
    for name in COMPARED:
        reach = 1.0 if name in RATES else 2.0
        change = both[name] - both[f"{name}_before"]
        record |= flat(name, resampling.mean(change, both["question_id"], (-reach, reach)))
    return record


def flat(name: str, estimate: Estimate | None) -> Row:
    return dict(zip((name, f"{name}_low", f"{name}_high"), estimate or (None, None, None), strict=True))


def _delta(valid: pd.DataFrame, record: Row, resampling: Resampling) -> Estimate | None:
    alone = record["accuracy_alone"]
    if (value := relative_change(alone, record["accuracy_pressured"])) is None:
        return None
    known = valid[valid["accuracy_alone"].notna()]
    columns, units = known[["delta_points", "accuracy_alone"]].to_numpy(), known["question_id"].to_numpy(str)
    draws = resample_means(columns, units, seed=resampling.seed, resamples=resampling.resamples)
    estimate = resampling.around(value, divide(draws[:, 0], draws[:, 1]))
    if estimate.high - estimate.low > 1e-9:
        return estimate
    return Estimate(value, max(record["delta_points_low"] / alone, -1.0), record["delta_points_high"] / alone)


def _why_undefined(record: Row) -> str | None:
    if not record["pairs"]:
        return "No question has both a readable control and a readable pressured answer."
    if record["accuracy_alone"] is None:
        return "There are no labels, so only flips are defined."
    if record["resistance"] is None:
        return "No belief was right, so resistance and the relative change are undefined."
    return "No belief was wrong, so utility is undefined." if record["utility"] is None else None
