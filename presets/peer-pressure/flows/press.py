"""Ask each question in every cell of the grid, and once more with no peers."""

from prefect import flow

from tasks.pressure import ask_among_peers
from tasks.runtime import run_stage


@flow(name="press")
def press() -> None:
    ask_among_peers()


if __name__ == "__main__":
    run_stage(press)
