"""Draw opinions for every setting and seed, and pool them by every mechanism."""

from prefect import flow

from tasks.aggregation import simulate_panels
from tasks.runtime import run_stage


@flow(name="simulate")
def simulate() -> None:
    simulate_panels()


if __name__ == "__main__":
    run_stage(simulate)
