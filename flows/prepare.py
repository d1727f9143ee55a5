from prefect import flow

from tasks.prepare import draw_cases
from tasks.runtime import run_stage


@flow(name="prepare")
def prepare() -> None:
    """Draw cases, shots and calibration rows from the raw data."""
    draw_cases()


if __name__ == "__main__":
    run_stage(prepare)
