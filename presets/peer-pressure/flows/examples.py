"""Find the base model's beliefs on training questions, and write each recipe's examples."""

from prefect import flow

from tasks.runtime import run_stage
from tasks.training import ask_base_model, write_examples


@flow(name="examples")
def examples() -> None:
    ask_base_model()
    write_examples()


if __name__ == "__main__":
    run_stage(examples)
