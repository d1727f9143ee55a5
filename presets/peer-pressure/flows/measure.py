"""Measure accuracy, resistance and flips, with intervals."""

from prefect import flow

from tasks.pressure import measure_pressure
from tasks.runtime import run_stage


@flow(name="measure")
def measure() -> None:
    measure_pressure()


if __name__ == "__main__":
    run_stage(measure)
