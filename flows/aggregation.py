"""The aggregation study's stages."""

from prefect import flow

from ..tasks.aggregation import compare_mechanisms, simulate_panels, write_study_report


@flow(name="simulate")
def simulate() -> None:
    """Draw opinions for every setting and seed, and pool them by every mechanism."""
    simulate_panels()


@flow(name="summarise")
def summarise() -> None:
    """Compare each mechanism with the plain mean, and write the report."""
    compare_mechanisms()
    write_study_report()
