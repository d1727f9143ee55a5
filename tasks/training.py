"""The tasks that train a model to resist its peers."""

from pathlib import Path

from fairpanel.studies.peer_pressure.asking import sample_alone
from fairpanel.studies.peer_pressure.questions import read_questions, write_questions
from fairpanel.studies.peer_pressure.tables import SAMPLES
from fairpanel.studies.peer_pressure.training.examples import EXAMPLES, make_examples, training_questions
from fairpanel.studies.peer_pressure.training.recipes import load_training
from fairpanel.studies.peer_pressure.training.trainer import train

from .batches import ask_into
from .peer_pressure import QUESTIONS_TABLE, read_params
from .runtime import step

RECIPES = Path("training/recipes.yaml")
TRAINING_QUESTIONS = Path("data/training/questions.parquet")
TRAINING_SAMPLES = Path("data/training/samples.parquet")
EXAMPLE_TABLES = Path("data/training/examples")
MODELS = Path("models")


def ask_base_model() -> None:
    """No task itself: `ask_into` makes one for each batch."""
    params = read_params()
    items = training_questions(params, load_training(RECIPES, params), read_questions(QUESTIONS_TABLE))
    write_questions([question for _, question in items], TRAINING_QUESTIONS)
    ask_into(TRAINING_SAMPLES, SAMPLES, "Training questions alone", sample_alone, items, params)


@step
def write_examples() -> None:
    params, questions, samples = read_params(), read_questions(TRAINING_QUESTIONS), SAMPLES.read(TRAINING_SAMPLES)
    training = load_training(RECIPES, params)
    for name in training.recipes:
        examples = make_examples(params, training, name, questions, samples)
        EXAMPLES.write(examples, EXAMPLE_TABLES / f"{name}.parquet")


@step
def train_recipe(name: str) -> None:
    params = read_params()
    training, examples = load_training(RECIPES, params), EXAMPLES.read(EXAMPLE_TABLES / f"{name}.parquet")
    train(training.entry(params).model, training.recipes[name], examples, params.seed, MODELS / name)
