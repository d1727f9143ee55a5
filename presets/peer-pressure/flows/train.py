"""Train one recipe of training/recipes.yaml: python -m flows.train NAME"""

import sys
from functools import partial

from prefect import flow

from tasks.runtime import run_stage
from tasks.training import train_recipe


@flow(name="train", flow_run_name="train {recipe}")
def train(recipe: str) -> None:
    train_recipe(recipe)


if __name__ == "__main__":
    run_stage(partial(train, sys.argv[1]))
