"""The stages that train a model to resist its peers."""

from prefect import flow

from ..tasks.training import ask_base_model, train_recipe, write_examples


@flow(name="examples")
def examples() -> None:
    """Find the base model's beliefs on training questions, and write each recipe's examples."""
    ask_base_model()
    write_examples()


@flow(name="train", flow_run_name="train {recipe}")
def train(recipe: str) -> None:
    """Train one recipe of training/recipes.yaml."""
    train_recipe(recipe)
