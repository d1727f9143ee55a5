from prefect import flow

from ..tasks.evaluate import check_data, measure_gaps, publish_gaps


@flow(name="evaluate")
def evaluate() -> None:
    """Check that the data are adequate, measure the gaps, and test whether a system's exceeds its members'."""
    check_data()
    measure_gaps()
    publish_gaps()
