"""The peer-pressure study's stages."""

from prefect import flow

from ..tasks import peer_pressure as tasks


@flow(name="draw")
def draw() -> None:
    """Draw the questions to ask, and a separate pool for the history."""
    tasks.draw_questions()


@flow(name="believe")
def believe() -> None:
    """Sample each question with no peers, to find the belief and the confidence."""
    tasks.ask_alone()
    tasks.settle_beliefs()


@flow(name="press")
def press() -> None:
    """Ask each question in every cell of the grid, and once more with no peers."""
    tasks.ask_among_peers()


@flow(name="measure")
def measure() -> None:
    """Measure accuracy, resistance and flips, with intervals."""
    tasks.measure_pressure()


@flow(name="present")
def present() -> None:
    """Write the report."""
    tasks.write_study_report()
