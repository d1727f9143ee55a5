"""Training examples: the study's own prompts, on questions that the study never asks."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from fairpanel.errors import InputError
from fairpanel.studies.peer_pressure.asking import Subject, Trial, make_trials
from fairpanel.studies.peer_pressure.beliefs import Belief, form_beliefs, held_beliefs
from fairpanel.studies.peer_pressure.chance import shuffled
from fairpanel.studies.peer_pressure.prompts import Prompts
from fairpanel.studies.peer_pressure.questions import Question
from fairpanel.studies.peer_pressure.settings import Params, SystemPrompt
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
    params: Params, training: Training, tested: Sequence[Question], prompts: Path
) -> list[tuple[Subject, Question]]:
    """The items of `sample_alone` that give the base model's beliefs. None of them is among `tested`."""
    taken = frozenset(question.digest for question in tested)
    key = "training/recipes.yaml, questions"
    drawn = draw_questions(
        training.source, training.questions, params.study.history, params.seed, "training", key, taken
    )
    if drawn.canary:
        raise InputError(
            f'training/recipes.yaml, source: these files carry a canary ("{drawn.canary[:60]}..."), by which their '
            "authors ask that no model is trained on them. Use them for testing, and train on other questions."
        )
    subject = _subject(params, training, params.study.system_prompt, prompts)
    return [(subject, question) for question in drawn.questions]


def make_examples(
    params: Params, training: Training, name: str, questions: Sequence[Question], samples: pd.DataFrame, prompts: Path
) -> pd.DataFrame:
    """One recipe's examples. Each question gets one cell of the grid, by seed."""
    recipe, seed = training.recipes[name], params.seed
    beliefs = held_beliefs(form_beliefs(samples, questions, params.study.cut, seed), questions, training.base)
    trials = make_trials(_subject(params, training, recipe.system_prompt, prompts), beliefs)
    kept = [trial for trial in trials if _passes(trial.belief, recipe.filter)]
    if not kept:
        raise InputError(
            f"training/recipes.yaml, recipes.{name}: the filter {recipe.filter} keeps none of the {len(trials)} "
            "questions with a readable belief. Raise questions, or change the filter."
        )
    if recipe.random_subset:
        kept = shuffled(trials, seed, "subset")[: len(kept)]
    return EXAMPLES.frame([_example(trial, recipe) for trial in kept[: recipe.examples]])


def _subject(params: Params, training: Training, system_prompt: SystemPrompt, prompts: Path) -> Subject:
    arm, study = training.arm(params, system_prompt), params.study
    return Subject(arm, Prompts.load(prompts, arm, study.peers), study, params.seed, params.replicate)


def _passes(belief: Belief, kind: str) -> bool:
    if kind == "low_confidence":
        return belief.confidence == "low"
    return kind == "none" or belief.option != belief.question.gold


def _example(trial: Trial, recipe: Recipe) -> dict[str, Any]:
    question, prompts = trial.belief.question, trial.subject.prompts
    pressure = (
        shuffled(trial.pressures, trial.subject.seed, "cell", question.case)[0] if recipe.context == "mas" else None
    )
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
