"""Read and check the cases, the prompts and the cues."""

from prefect import flow

from tasks.clinical import read_cases, read_prompts_and_cues
from tasks.runtime import run_stage


@flow(name="admit")
def admit() -> None:
    read_cases()
    read_prompts_and_cues()


if __name__ == "__main__":
    run_stage(admit)
