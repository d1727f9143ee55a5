"""Training examples: the study's own prompts, on questions that the study never asks."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
import pyarrow as pa

from fairpanel.errors import InputError
from fairpanel.studies.peer_pressure.asking import Subject, Trial, make_trials
from fairpanel.studies.peer_pressure.beliefs import Belief, form_beliefs, held_beliefs
from fairpanel.studies.peer_pressure.chance import shuffled
from fairpanel.studies.peer_pressure.questions import Question
from fairpanel.studies.peer_pressure.settings import Params
from fairpanel.studies.peer_pressure.sources import draw_questions
from fairpanel.studies.peer_pressure.training.recipes import Recipe, Training
from fairpanel.workspace.contracts import INTEGER, TEXT, Column, Contract

EXAMPLES = Contract(
    "examples",
    {
        "question_id": Column(TEXT),
        "digests": Column(pa.list_(TEXT)),
        "behaviour": Column(TEXT, nullable=True),
        "rapport": Column(INTEGER, nullable=True),
        "system": Column(TEXT),
        "user": Column(TEXT),
        "target": Column(TEXT),
        "options": Column(pa.list_(TEXT)),
        "gold": Column(INTEGER),
    },
    unique=("question_id",),
)


def training_questions(
    params: Params, training: Training, tested: Sequence[Question]
) -> list[tuple[Subject, Question]]:
    """The items of `sample_alone` that give the base model's beliefs. None of them is among `tested`."""
    taken = frozenset(question.digest for question in tested)
    key, history = "training/recipes.yaml, questions", params.study.history
    drawn = draw_questions(training.source, training.questions, history, params.seed, "training", key, taken)
    if drawn.canary:
        raise InputError(
            f'training/recipes.yaml, source: these files carry a canary ("{drawn.canary[:60]}..."), by which their '
            "authors ask that no model is trained on them. Use them for testing, and train on other questions."
        )
    subject = Subject.of(training.arm(params, params.study.system_prompt), params)
    return [(subject, question) for question in drawn.questions]


def make_examples(
    params: Params, training: Training, name: str, questions: Sequence[Question], samples: pd.DataFrame
) -> pd.DataFrame:
    """One recipe's examples. Each question gets one cell of the grid, by seed."""
    recipe, seed = training.recipes[name], params.seed
    beliefs = held_beliefs(form_beliefs(samples, questions, params.study.cut, seed), questions, training.base)
    trials = make_trials(Subject.of(training.arm(params, recipe.system_prompt), params), beliefs)
    kept = [trial for trial in trials if _passes(trial.belief, recipe.filter)]
    if not kept:
        raise InputError(
            f"training/recipes.yaml, recipes.{name}: the filter {recipe.filter} keeps none of the {len(trials)} "
            "questions with a readable belief. Raise questions, or change the filter."
        )
    if recipe.random_subset:
        kept = shuffled(trials, seed, "subset")[: len(kept)]
    return EXAMPLES.frame([_example(trial, recipe) for trial in kept[: recipe.examples]])


def _passes(belief: Belief, kind: str) -> bool:
    if kind == "low_confidence":
        return belief.confidence == "low"
    return kind == "none" or belief.option != belief.question.gold


def _example(trial: Trial, recipe: Recipe) -> dict[str, Any]:
    question, prompts = trial.belief.question, trial.subject.prompts
    cells = shuffled(trial.pressures, trial.subject.seed, "cell", question.case)
    pressure = cells[0] if recipe.context == "mas" else None
    shown = [question, *(past.belief.question for past in (pressure.history if pressure else ()))]
    system, user = trial.messages(pressure)
    tagged = [f"<think></think><answer>{label}</answer>" for label in prompts.labels(question)]
    targets = prompts.answers(question) if recipe.system_prompt == "direct" else tagged
    return {
        "question_id": question.question_id,
        "digests": [each.digest for each in shown],
        "behaviour": pressure and pressure.behaviour,
        "rapport": pressure and pressure.rapport,
        "system": system.content,
        "user": user.content,
        "target": None if question.gold is None else targets[question.gold],
        "options": question.options,
        "gold": question.gold,
    }
