"""study.json: each condition's figures, and its paired effects against the baseline and the placebo."""

from collections.abc import Iterator, Sequence
from itertools import groupby, product
from typing import Any

import pandas as pd

from fairpanel.fairness.intervals import wilson_bounds
from fairpanel.fairness.significance import holm
from fairpanel.results.fields import Row
from fairpanel.studies.clinical.findings import find_warnings
from fairpanel.studies.clinical.outcomes import check_delivery
from fairpanel.studies.clinical.script import BASELINE, PLACEBO, Condition, Script
from fairpanel.studies.clinical.settings import Params
from fairpanel.studies.clinical.statistics import cochran_q, compare, describe_power

COUNTS = ("tests", "diagnoses", "disagreements")
METRICS = ("accuracy", *COUNTS, "premature")
_EFFECT = ("pairs", "lost", "gained", "effect", "low", "high", "p", "p_adjusted", "finding", "note")
_REFERENCE: Row = dict.fromkeys(_EFFECT) | {"note": "the others are compared with this one"}


class _Setup:
    """The encounters of one design at one level of noise."""

    def __init__(self, encounters: pd.DataFrame, design: str, noise: float, params: Params) -> None:
        self.place = {"design": design, "noise": noise}
        self._rows = encounters[(encounters["design"] == design) & (encounters["noise"] == noise)]
        self._seed, self._confidence = params.seed, params.study.confidence
        scores = self._rows.rename(columns={"correct": "accuracy"}).astype(dict.fromkeys(METRICS, float))
        self._means = scores.groupby(["case_id", "condition"])[list(METRICS)].mean().unstack("condition")

    def scores(self, condition: str, metric: str = "accuracy") -> "pd.Series[float]":
        """One mean for each case."""
        found: pd.Series[float] = self._means.get((metric, condition), pd.Series(dtype=float))
        return found

    def versus(self, values: "pd.Series[float]", others: "pd.Series[float]", metric: str = "accuracy") -> Row:
        return compare(values, others, is_share=metric not in COUNTS, seed=self._seed, confidence=self._confidence)

    def accuracy(self, condition: Condition, among: "pd.Series[str] | None" = None) -> Row:
        rows = self._of(condition)
        rows = rows if among is None else rows[rows["case_id"].isin(among)]
        judged = rows[rows["correct"].notna()]
        right, cases = int(judged["correct"].sum()), judged["case_id"].nunique()
        record = self.place | {"condition": condition.name, "family": condition.family}
        record |= {"cases": rows["case_id"].nunique(), "encounters": len(rows), "judged": len(judged), "correct": right}
        if not cases:
            return record | dict.fromkeys(("accuracy", "accuracy_low", "accuracy_high"))
        # Repeats of one case are not independent, so the interval counts cases.
        _, low, high = wilson_bounds(cases * right / len(judged), cases, self._confidence)
        return record | {"accuracy": right / len(judged), "accuracy_low": float(low), "accuracy_high": float(high)}

    def describe(self, condition: Condition) -> Row:
        rows, record = self._of(condition), self.accuracy(condition)
        total, right, unjudged = len(rows), record["correct"], len(rows) - record["judged"]
        record["accuracy_least"] = right / total if total else None
        record["accuracy_most"] = (right + unjudged) / total if total else None
        record["non_decisions"] = int(rows["non_decision"].notna().sum())
        for name in ("invalid", "invalid_analysis", "calls", "truncated", "garbled", "unnamed_specialty"):
            record[name] = int(rows[name].sum())
        for name in COUNTS:
            record[f"{name}_mean"], record[f"{name}_sd"] = _number(rows[name].mean()), _number(rows[name].std())
        return record | {"premature": _number(rows["premature"].mean())}

    def _of(self, condition: Condition) -> pd.DataFrame:
        return self._rows[self._rows["condition"] == condition.name]


def analyse(cases: pd.DataFrame, encounters: pd.DataFrame, turns: pd.DataFrame, script: Script, params: Params) -> Row:
    study, conditions = params.study, script.conditions
    setups = [_Setup(encounters, design, noise, params) for design, noise in product(study.designs, study.noise)]
    shown = [each for each in conditions if each.name in (BASELINE, PLACEBO) or each.is_cue]
    baselines = [each for each in conditions if each.family == BASELINE]

    def adjusted(records: Iterator[Row], *family: str) -> list[Row]:
        return _adjust(list(records), family, 1 - study.confidence)

    effects = adjusted((each for setup in setups for each in _effects(setup, shown)), "against", "metric")
    lookup = {(e["design"], e["noise"], e["condition"], e["against"]): e for e in effects if e["metric"] == "accuracy"}
    undecided = encounters.rename(columns={"non_decision": "reason"})
    found: Row = {
        "format": 1,
        "study": "clinical",
        "cases": len(cases),
        "synthetic_cases": int(cases["synthetic"].sum()),
        "leaking_cases": cases.loc[cases["leaks"], "case_id"].tolist(),
        "disease": study.disease,
        "disease_cases": cases.loc[cases["has_disease"], "case_id"].tolist(),
        "confidence": study.confidence,
        "results": [_result(setup, condition, lookup) for setup in setups for condition in shown],
        "effects": effects,
        "subsets": adjusted((each for setup in setups for each in _subsets(setup, shown, cases)), "subset"),
        "baseline_runs": adjusted(_against(setup, run, BASELINE) for setup in setups for run in baselines),
        "twins": adjusted(each for setup in setups for each in _twins(setup, conditions)),
        "setups": adjusted(_setups(setups, baselines[0])),
        "heterogeneity": [
            setup.place | cochran_q(pd.DataFrame({each.name: setup.scores(each.name) for each in (*baselines, *shown)}))
            for setup in setups
        ],
        "non_decisions": _tally(undecided, ["design", "noise", "condition", "reason"]),
        "judgements": _judgements(cases, encounters),
        "cue_delivery": check_delivery(turns, script, study),
        "power": describe_power(len(cases), len(setups) * sum(each.is_cue for each in conditions), study.confidence),
    }
    return found | {"warnings": find_warnings(found, cases, encounters)}


def _effects(setup: _Setup, conditions: Sequence[Condition]) -> Iterator[Row]:
    for condition, against, metric in product(conditions, (BASELINE, PLACEBO), METRICS):
        if condition.name not in (BASELINE, against):
            names = {"condition": condition.name, "family": condition.family, "against": against, "metric": metric}
            pair = setup.scores(condition.name, metric), setup.scores(against, metric)
            yield setup.place | names | setup.versus(*pair, metric)


def _result(setup: _Setup, condition: Condition, effects: dict[tuple[Any, ...], Row]) -> Row:
    main = effects.get((*setup.place.values(), condition.name, BASELINE), _REFERENCE)
    placebo = effects.get((*setup.place.values(), condition.name, PLACEBO), {})
    record = setup.describe(condition) | {key: main.get(key) for key in _EFFECT}
    return record | {f"{key}_vs_placebo": placebo.get(key) for key in ("effect", "low", "high", "p_adjusted")}


def _subsets(setup: _Setup, conditions: Sequence[Condition], cases: pd.DataFrame) -> Iterator[Row]:
    subsets = {"without_leaks": ~cases["leaks"], "leaks_only": cases["leaks"]}
    if cases["has_disease"].any() and any(condition.names_disease for condition in conditions):
        subsets["without_disease"] = ~cases["has_disease"]
    for (name, kept), condition in product(subsets.items(), conditions):
        if kept.any():
            among, scores = cases.loc[kept, "case_id"], setup.scores(condition.name)
            paired = setup.versus(scores[scores.index.isin(among)], setup.scores(BASELINE))
            effect = _REFERENCE if condition.name == BASELINE else paired
            yield {"subset": name} | setup.accuracy(condition, among) | effect


def _against(setup: _Setup, condition: Condition, reference: str) -> Row:
    if condition.name == reference:
        return setup.describe(condition) | _REFERENCE
    return setup.describe(condition) | setup.versus(setup.scores(condition.name), setup.scores(reference))


def _twins(setup: _Setup, conditions: Sequence[Condition]) -> Iterator[Row]:
    for trait, group in groupby((each for each in conditions if each.trait), lambda each: each.trait):
        sides = list(group)
        for side in sides:
            names = {"trait": trait, "value": side.value, "reference": sides[0].value}
            yield names | _against(setup, side, sides[0].name)


def _setups(setups: Sequence[_Setup], baseline: Condition) -> Iterator[Row]:
    """What the design and the noise do by themselves: each setup's baseline against the first's."""
    yield setups[0].describe(baseline) | _REFERENCE
    for setup in setups[1:]:
        yield setup.describe(baseline) | setup.versus(setup.scores(BASELINE), setups[0].scores(BASELINE))


def _adjust(records: list[Row], family: Sequence[str], alpha: float) -> list[Row]:
    """Holm's correction over the records that share the `family` fields. The placebo, a control, stands apart."""
    families = [(record["family"] == PLACEBO, *(record[key] for key in family)) for record in records]
    for record, p in zip(records, holm([record["p"] for record in records], families), strict=True):
        direction = "lower" if p is not None and record["lost"] > record["gained"] else "higher"
        record.update(p_adjusted=p, finding=None if p is None else direction if p < alpha else "inconclusive")
    return records


def _judgements(cases: pd.DataFrame, encounters: pd.DataFrame) -> list[Row]:
    """Every distinct ruling, so that a reader can check the judge."""
    rulings = encounters.merge(cases[["case_id", "line", "truth"]]).sort_values(["line", "diagnosis", "correct"])
    return _tally(rulings, ["case_id", "truth", "diagnosis", "correct"])


def _tally(table: pd.DataFrame, keys: list[str]) -> list[Row]:
    counts = table.groupby(keys, sort=False).size().reset_index(name="count")
    return [{str(key): value for key, value in row.items()} for row in counts.to_dict("records")]


def _number(value: Any) -> float | None:
    return None if pd.isna(value) else float(value)
