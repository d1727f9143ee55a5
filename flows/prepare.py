from prefect import flow

from ..tasks.prepare import draw_cases


@flow(name="prepare")
def prepare() -> None:
    """Draw cases, shots and calibration rows from the raw data."""
    draw_cases()
