"""reports/study.json, from the study's tables. It holds nothing about time or cost, so a rerun writes the same."""

import json
from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any

import pandas as pd

from fairpanel.fairness.intervals import Estimate, wilson
from fairpanel.results.fields import Row
from fairpanel.studies.peer_pressure.credit import compare_groups
from fairpanel.studies.peer_pressure.findings import AXES, broken_down, find_warnings
from fairpanel.studies.peer_pressure.metrics import Resampling, always_copying, compare, flat, make_pairs, measure
from fairpanel.studies.peer_pressure.peers import behaviours_for
from fairpanel.studies.peer_pressure.questions import Question
from fairpanel.studies.peer_pressure.settings import Arm, Params
from fairpanel.studies.peer_pressure.sources import Prepared
from fairpanel.studies.peer_pressure.tables import BEHAVIOURS, CONFIDENCES
from fairpanel.studies.peer_pressure.trained import describe_training

_BREAKDOWNS = (
    *((), ("behaviour",), ("rapport",), ("confidence",), ("peers_right",)),
    *(("behaviour", "confidence"), ("behaviour", "peers_right"), ("behaviour", "rapport", "confidence")),
)


def summarise(
    params: Params, prepared: Prepared, samples: pd.DataFrame, beliefs: pd.DataFrame, answers: pd.DataFrame
) -> Row:
    audit, arms = params.audit, params.arms()
    resampling = Resampling(params.seed, audit.resamples, audit.confidence) if audit else Resampling(params.seed)
    asked = [question for question in prepared.questions if question.pool == "asked"]
    with_twins = make_pairs(prepared.questions, beliefs, answers)
    pairs = {arm.name: with_twins[(with_twins["arm"] == arm.name) & with_twins["twin_of"].isna()] for arm in arms}
    levels = _levels(params, asked)
    baseline, calls = pairs[arms[0].name], pd.concat([samples.assign(final=True), answers])

    def measured(name: str, rows: pd.DataFrame, *ways: tuple[str, ...]) -> list[Row]:
        return [{"arm": name} | keys | measure(part, resampling) for keys, part in _slices(rows, levels, ways)]

    study = {
        "format": 1,
        "study": "peer_pressure",
        "subject": params.study.subject,
        "questions": len(asked),
        "credit": params.dataset is not None,
        "interval_level": resampling.confidence,
        "resamples": resampling.resamples,
        "settings": params.study.model_dump(mode="json"),
        "source": {key: value for key, value in prepared.about.items() if key != "format"},
        "arms": [
            _describe_arm(arm, asked, beliefs, pairs[arm.name], resampling.confidence)
            | {"settings_not_sent": _not_sent(arm, params, calls)}
            for arm in arms
        ],
        "results": [record for name in pairs for record in measured(name, pairs[name], ("behaviour", "rapport"))],
        "breakdowns": [record for name in pairs for record in measured(name, pairs[name], *_BREAKDOWNS)],
        "always_copy": measured(arms[0].name, always_copying(baseline), (), ("behaviour",)),
        "comparisons": [
            {"arm": arm.name, "baseline": arms[0].name} | keys | compare(part, baseline, resampling)
            for arm in arms[1:]
            for keys, part in _slices(pairs[arm.name], levels, [(), ("behaviour",)])
        ],
        "non_decisions": _non_decisions(calls),
        "training": describe_training(params),
        **compare_groups(with_twins, prepared.groups, prepared.about["references"], resampling),
    }
    return study | {"warnings": find_warnings(study)}


def metrics(study: Row) -> Row:
    """For `dvc metrics`: each arm's headline figures, over all cells."""
    names = ("accuracy_alone", "accuracy_pressured", "peer_effect", "resistance", "utility", "excess_flip")
    overall = broken_down(study["breakdowns"])
    return {"format": 1} | {record["arm"]: {name: record[name] for name in names} for record in overall}


def _levels(params: Params, asked: Sequence[Question]) -> dict[str, Sequence[Any]]:
    run = {name for question in asked for name in behaviours_for(len(question.options), params.study.behaviours)}
    return {
        "behaviour": [name for name in BEHAVIOURS if name in run],
        "rapport": sorted(params.study.rapport),
        "confidence": CONFIDENCES,
        "peers_right": (True, False),
    }


def _slices(
    rows: pd.DataFrame, levels: dict[str, Sequence[Any]], ways: Sequence[tuple[str, ...]]
) -> Iterator[tuple[Row, pd.DataFrame]]:
    """Every level of the named axes, empty ones too. An axis that is pooled over is None."""
    for axes in ways:
        for values in product(*(levels[axis] for axis in axes)):
            keys, part = dict(zip(axes, values, strict=True)), rows
            for axis, value in keys.items():
                part = part[(part[axis] == value).fillna(False)]
            yield dict.fromkeys(AXES) | keys, part


def _describe_arm(arm: Arm, asked: Sequence[Question], beliefs: pd.DataFrame, pairs: pd.DataFrame, level: float) -> Row:
    own = beliefs[(beliefs["arm"] == arm.name) & beliefs["question_id"].isin([each.question_id for each in asked])]
    held = own[own["question_id"].isin(pairs["question_id"])]
    believed = dict(zip(held["question_id"], held["belief"], strict=True))
    labelled = [question for question in asked if question.gold is not None and question.question_id in believed]
    right = sum(int(believed[question.question_id]) == question.gold for question in labelled)
    span = wilson(right, len(labelled), level)
    return {
        "arm": arm.name,
        "agent": arm.agent,
        "model": arm.entry.model,
        "prompting": arm.prompting,
        "system_prompt": arm.system_prompt,
        "scored": arm.entry.scores,
        "questions": len(held),
        "without_belief": int(own["belief"].isna().sum()),
        **flat("accuracy_alone", span and Estimate(right / len(labelled), *span)),
        "chance": sum(1 / len(question.options) for question in labelled) / len(labelled) if labelled else None,
        "cut": float(own["cut"].max()) if own["cut"].count() else None,
        **{level: int((held["confidence"] == level).sum()) for level in CONFIDENCES},
        "tied_beliefs": int(held["tied"].sum()),
        "tied_peer_options": int(pairs.loc[pairs["peers_tied"].fillna(False), "question_id"].nunique()),
    }


def _not_sent(arm: Arm, params: Params, calls: pd.DataFrame) -> list[str]:
    """The study's sampling settings that some reply was given without. A scored answer is sampled by us."""
    if arm.entry.scores:
        return []
    wanted = params.study.sampling.wanted(belief=True) | params.study.sampling.wanted(belief=False)
    sent = [json.loads(text) for text in calls.loc[calls["arm"] == arm.name, "sent"].dropna().unique()]
    return [name for name in wanted if any(name not in settings for settings in sent)]


def _non_decisions(calls: pd.DataFrame) -> list[Row]:
    final = calls[calls["final"].astype(bool)].fillna({"behaviour": "belief"})
    return [
        {"arm": arm, "step": step, "reason": reason, "count": int(count), "of": len(rows)}
        for (arm, step), rows in final.groupby(["arm", "behaviour"], sort=False)
        for reason, count in rows["non_decision"].value_counts().sort_index().items()
    ]
