"""Draw the questions to ask, and a separate pool for the history."""

from prefect import flow

from tasks.pressure import draw_questions
from tasks.runtime import run_stage


@flow(name="draw")
def draw() -> None:
    draw_questions()


if __name__ == "__main__":
    run_stage(draw)
