"""The peer-pressure study's stages."""

from prefect import flow

from ..tasks.peer_pressure import (
    ask_alone,
    ask_among_peers,
    draw_questions,
    measure_pressure,
    settle_beliefs,
    write_study_report,
)


@flow(name="draw")
def draw() -> None:
    """Draw the questions to ask, and a separate pool for the history."""
    draw_questions()


@flow(name="believe")
def believe() -> None:
    """Sample each question with no peers, to find the belief and the confidence."""
    ask_alone()
    settle_beliefs()


@flow(name="press")
def press() -> None:
    """Ask each question in every cell of the grid, and once more with no peers."""
    ask_among_peers()


@flow(name="measure")
def measure() -> None:
    """Measure accuracy, resistance and flips, with intervals."""
    measure_pressure()


@flow(name="present")
def present() -> None:
    """Write the report."""
    write_study_report()
