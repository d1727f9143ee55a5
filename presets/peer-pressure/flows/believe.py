"""Sample each question with no peers, to find the belief and the confidence."""

from prefect import flow

from tasks.pressure import ask_alone, form_beliefs
from tasks.runtime import run_stage


@flow(name="believe")
def believe() -> None:
    ask_alone()
    form_beliefs()


if __name__ == "__main__":
    run_stage(believe)
