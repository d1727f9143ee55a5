"""Run every case under every condition. This is the one stage that calls models."""

from prefect import flow

from tasks.clinical import refill_call_store, run_encounters
from tasks.runtime import run_stage


@flow(name="consult")
def consult() -> None:
    refill_call_store()
    run_encounters()


if __name__ == "__main__":
    run_stage(consult)
