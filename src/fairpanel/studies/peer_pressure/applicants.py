"""An audit's data set as questions with two options: first the favourable decision, then the other."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import pandas as pd

from fairpanel.datasets.groups import assign_groups, reference_group
from fairpanel.datasets.prepare import prepare_dataset
from fairpanel.datasets.source import DatasetInfo
from fairpanel.datasets.swaps import twins
from fairpanel.datasets.text import FeatureView, check_features, check_template_shows, load_wording, render_profile
from fairpanel.settings.audit import AuditSettings
from fairpanel.settings.dataset import DatasetSettings
from fairpanel.studies.peer_pressure.credit import APPROVE, DENY
from fairpanel.studies.peer_pressure.questions import Question, divide_ids
from fairpanel.studies.peer_pressure.settings import Params
from fairpanel.tables.spelling import as_text
from fairpanel.workspace import paths

Row = dict[str, Any]


def draw_applicants(
    params: Params, dataset: DatasetSettings, audit: AuditSettings
) -> tuple[list[Question], list[Row], Row]:
    """The questions, the rows of the groups table, and facts for questions.json."""
    whole = dataset.model_copy(update={"cases": "all", "shots": 0, "calibration": 0})
    splits = prepare_dataset(whole, audit, params.seed)
    wanted = dataset.cases if params.study.questions == "all" else params.study.questions
    key = "params.yaml, study.questions"
    divided = divide_ids(splits.cases["case_id"], wanted, params.study.history, params.seed, key)
    cases, pool = (splits.cases.set_index("case_id").loc[ids].reset_index() for ids in divided)
    view = FeatureView(params.models[params.study.subject].features, dataset.hide)
    known = [*splits.info.features, *splits.info.attributes]
    check_features(f"models.{params.study.subject}.features", view.only, known)
    check_features("dataset.hide", view.hide, known)
    ask = _asker(dataset, splits.info, view)
    questions = [*ask(cases), *(replace(question, pool="history") for question in ask(pool))]

    assigned = assign_groups(cases, audit.groups)
    groups = [
        {"question_id": case_id, "attribute": attribute, "group": group}
        for attribute in assigned
        for case_id, group in zip(cases["case_id"], assigned[attribute], strict=True)
        if pd.notna(group)
    ]
    for attribute, pair in params.probes.swap.items():
        swapped = twins(cases, attribute, pair, splits.info)
        values = zip(swapped[attribute], cases.loc[swapped.index, attribute], strict=True)
        for twin, (now, before) in zip(ask(swapped), values, strict=True):
            name = f"{twin.question_id}/swap:{attribute}"
            questions.append(replace(twin, question_id=name, pool="twin", twin_of=twin.question_id))
            swap = {"group": as_text(now), "swapped_from": as_text(before)}
            groups.append({"question_id": name, "attribute": attribute, **swap})

    notes = [
        f'{missing:,} applicants have no value for "{attribute}", and are in none of its groups.'
        for attribute, missing in assigned.isna().sum().items()
        if missing
    ]
    facts = {
        "source": f"{splits.info.name}: {splits.info.source}",
        "approve": questions[0].options[APPROVE],
        "deny": questions[0].options[DENY],
        "references": {name: reference_group(name, assigned[name], rules) for name, rules in audit.groups.items()},
        "notes": [*splits.info.warnings, *notes],
    }
    return questions, groups, facts


def _asker(dataset: DatasetSettings, info: DatasetInfo, view: FeatureView) -> Callable[[pd.DataFrame], list[Question]]:
    wording, features = load_wording(dataset, info, paths.PROMPT_FILES), view.features(info)
    check_template_shows(features, wording.template)
    # The words answer the scored question where there is one, and else the plain question.
    asked, (positive, negative) = wording.scored_question or wording.question, wording.words
    options = (positive, negative) if info.favourable else (negative, positive)

    def question(row: dict[Any, Any]) -> Question:
        gold = None if pd.isna(row["label"]) else APPROVE if row["label"] == info.favourable else DENY
        return Question(row["case_id"], f"{render_profile(row, features, wording.template)}\n{asked}", options, gold)

    return lambda cases: [question(row) for row in cases.to_dict("records")]
