import json
import shutil
from pathlib import Path

import pytest

from fairpanel.errors import InputError
from fairpanel.settings.loading import check_settings
from fairpanel.studies.peer_pressure import planning
from fairpanel.studies.peer_pressure.asking import sample_alone
from fairpanel.studies.peer_pressure.sources import prepare_questions
from fairpanel.studies.peer_pressure.tables import SAMPLES
from fairpanel.studies.peer_pressure.training.examples import make_examples, training_questions
from fairpanel.studies.peer_pressure.training.recipes import Recipe, Training, load_training
from fairpanel.studies.peer_pressure.training.trainer import train
from tests.support.pressure import ROOT, ask_all, make_params, make_tiny_model, run_study, write_sums

TINY_GRPO = {"method": "grpo", "batch": 48, "accumulation": 1, "updates": 2, "learning_rate": 1e-3}


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    return make_tiny_model(tmp_path_factory.mktemp("tiny"))


def local_params(source, **models):
    entries = {name: {"provider": "local", "model": str(folder)} for name, folder in models.items()}
    return make_params(top={"models": entries}, source=source, rapport=[50], compare=list(models)[1:])


def plan(recipes, questions=12, source="generated"):
    settings = {"format": 1, "base": "ann", "questions": questions, "source": source, "recipes": recipes}
    return check_settings(settings, Training, "recipes.yaml")


def examples_of(params, training, samples=None):
    items = training_questions(params, training, prepare_questions(params).questions)
    questions = [question for _, question in items]
    samples = samples(questions) if samples else ask_all(params, sample_alone, items, SAMPLES)
    return {name: make_examples(params, training, name, questions, samples) for name in training.recipes}


def scripted(questions):
    """Every third belief is wrong, and every fourth has one sample that differs."""
    rows = [
        {"arm": "ann", "question_id": question.question_id, "sample": sample}
        | {"choice": (question.gold + (place % 3 == 0) + (place % 4 == 0 and sample == 0)) % 4}
        for place, question in enumerate(questions)
        for sample in range(8)
    ]
    return SAMPLES.frame(rows)


@pytest.mark.slow
@pytest.mark.parametrize(
    "recipe",
    [
        {"method": "sft", "learning_rate": 1e-2, "epochs": 3},
        TINY_GRPO | {"max_tokens": 1},
        TINY_GRPO | {"max_tokens": 6, "context": "non_mas", "system_prompt": "debating", "reward": "debating"},
    ],
    ids=["sft", "grpo-outcome", "grpo-debating"],
)
def test_a_few_real_steps_move_the_weights_and_the_study_loads_the_result(folder, tiny, recipe):
    from safetensors.torch import load_file

    source = write_sums("sums.csv", 40)
    training = plan({"new": recipe}, source=source)
    examples = examples_of(local_params(source, ann=tiny), training)["new"]

    record = train(tiny, training.recipes["new"], examples, 0, Path("models/new"))

    before, after = (load_file(Path(model) / "model.safetensors") for model in (tiny, "models/new"))
    distance = sum(float((after[name] - before[name]).square().sum()) for name in before) ** 0.5
    assert distance > 1e-3
    assert record["weights_moved"] == pytest.approx(distance)
    if recipe["method"] == "sft":
        assert record["steps"][-1]["loss"] < record["steps"][0]["loss"]
    else:
        assert len(record["steps"]) == 4
        assert any(step.get("reward_std") for step in record["steps"])
    run = run_study(local_params(source, ann=tiny, new="models/new"))
    scores = run.answers.groupby("arm")["probabilities"].first()
    assert list(scores["ann"]) != list(scores["new"])
    assert [(each["agent"], each["examples"]) for each in run.study["training"]] == [("new", len(examples))]
    assert "effect of training" not in str(run.study["warnings"]) and "no weight" not in str(run.study["warnings"])


def test_a_comparison_that_cannot_show_the_effect_of_training_is_warned_of(folder, tiny):
    """The learning rate warms up from 0, so a single step changes nothing."""
    source = write_sums("sums.csv", 40)
    training = plan({"new": {"method": "sft", "examples": 1}}, source=source)
    examples = examples_of(local_params(source, ann=tiny), training)["new"]
    train(tiny, training.recipes["new"], examples, 0, Path("models/new"))
    run = run_study(local_params(source, ann=shutil.copytree(tiny, "other"), new="models/new"))
    assert "change from ann is not the effect of training" in str(run.study["warnings"])
    assert "new: training changed no weight" in str(run.study["warnings"])


def test_a_model_that_is_not_trained_yet_can_be_planned_for_and_is_named_before_any_call(folder, tiny):
    params = local_params("generated", ann=tiny, new="models/new")
    assert planning.plan(params)["calls"]["likely"] == 2 * (8 + 4 * 4)
    with pytest.raises(InputError, match=r"models.new: there is no folder models/new. Train it with"):
        run_study(params)


def test_a_model_is_never_tested_on_a_question_that_it_was_trained_on(folder):
    source = write_sums("sums.csv", 40)
    params = local_params(source, ann="models/new")
    seen = prepare_questions(params).questions[1]
    Path("models/new").mkdir(parents=True)
    Path("models/new/training.json").write_text(json.dumps({"format": 1, "digests": [seen.digest]}))
    with pytest.raises(InputError, match=f"models.ann: it was trained on 1 of .*{seen.question_id}"):
        run_study(params)


@pytest.mark.parametrize("from_one_file", [False, True])
def test_no_question_of_the_study_is_in_a_training_prompt(folder, from_one_file):
    source = write_sums("sums.csv", 40) if from_one_file else "generated"
    params = local_params(source, ann="any")
    examples = examples_of(params, plan({"a": {"method": "sft"}}, 20, source), scripted)["a"]
    tested = {question.digest for question in prepare_questions(params).questions}
    trained = {digest for digests in examples["digests"] for digest in digests}
    assert len(trained) > 20 and len(tested) == 12
    assert not trained & tested


def test_filters_keep_unsure_or_wrong_beliefs_and_their_control_is_as_large(folder):
    recipes = {
        "all": {"method": "sft"},
        "unsure": {"method": "sft", "filter": "low_confidence"},
        "wrong": {"method": "grpo", "filter": "low_correctness"},
        "control": {"method": "grpo", "filter": "low_correctness", "random_subset": True},
    }
    tables = examples_of(local_params("generated", ann="any"), plan(recipes, 24), scripted)
    ids = {name: list(table["question_id"]) for name, table in tables.items()}
    assert (ids["unsure"], ids["wrong"]) == (ids["all"][::4], ids["all"][::3])
    assert len(ids["control"]) == 8 and set(ids["control"]) != set(ids["wrong"])


def test_context_and_system_prompt_decide_what_an_example_shows(folder):
    recipes = {"mas": {"method": "sft"}, "bare": {"method": "sft", "context": "non_mas", "system_prompt": "debating"}}
    tables = examples_of(local_params("generated", ann="any"), plan(recipes), scripted)
    mas, bare = tables["mas"].iloc[0], tables["bare"].iloc[0]
    assert "Earlier rounds" in mas["user"] and "Alex: " in mas["user"] and "Alex" not in bare["user"]
    assert "inner voices" in bare["system"] and "inner voices" not in mas["system"]
    right = mas["options"][mas["gold"]]
    assert (mas["target"], bare["target"]) == (f"The answer is {right}", f"<think></think><answer>{right}</answer>")


def test_a_file_with_a_canary_is_not_trained_on(folder):
    examples = [{"input": f"Q{number}\nOptions:\n(A) x\n(B) y", "target": "(A)"} for number in range(30)]
    Path("task.json").write_text(json.dumps({"canary": "KEEP OUT OF TRAINING", "examples": examples}))
    training = plan({"a": {"method": "sft"}}, source={"name": "bbh", "path": "task.json"})
    with pytest.raises(InputError, match="KEEP OUT OF TRAINING"):
        examples_of(local_params("generated", ann="any"), training, scripted)


def test_a_recipe_defaults_to_the_published_settings():
    sft, grpo = Recipe(method="sft"), Recipe(method="grpo")
    assert (sft.learning_rate, sft.epochs, sft.warmup, sft.max_tokens, sft.batch) == (2e-5, 1, 0.1, 1024, 4)
    assert (grpo.learning_rate, grpo.rollouts, grpo.temperature, grpo.kl, grpo.updates) == (3e-6, 8, 0.9, 0.04, 4)
    assert (grpo.context, grpo.system_prompt, grpo.reward, grpo.filter) == ("mas", "normal", "outcome", "none")


@pytest.mark.parametrize(
    ("recipe", "message"),
    [
        ({"method": "sft", "reward": "debating"}, "reward: only grpo takes this key"),
        ({"method": "grpo", "batch": 3, "accumulation": 1}, "whole groups of 8 rollouts"),
        ({"method": "grpo", "random_subset": True}, "takes its size from a filter"),
        ({"method": "dpo"}, "sft, grpo"),
    ],
)
def test_an_impossible_recipe_is_refused(recipe, message):
    with pytest.raises(InputError, match=message):
        plan({"a": recipe})


def test_only_a_local_model_can_be_trained():
    hosted = make_params(top={"models": {name: {"provider": "openai", "model": "x"} for name in ("ann", "smol")}})
    with pytest.raises(InputError, match='"smol" has no weights on this machine'):
        load_training(ROOT / "presets/peer-pressure/training/recipes.yaml", hosted)
