"""Score each encounter, and compare each condition with the baseline and the placebo."""

from prefect import flow

from tasks.clinical import compare_conditions
from tasks.runtime import run_stage


@flow(name="measure")
def measure() -> None:
    compare_conditions()


if __name__ == "__main__":
    run_stage(measure)
