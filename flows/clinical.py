"""The clinical study's stages."""

from prefect import flow

from ..tasks.clinical import (
    compare_conditions,
    read_cases,
    read_prompts_and_cues,
    refill_call_store,
    run_encounters,
    write_study_report,
)


@flow(name="admit")
def admit() -> None:
    """Read and check the cases, the prompts and the cues."""
    read_cases()
    read_prompts_and_cues()


@flow(name="consult")
def consult() -> None:
    """Run every case under every condition. This is the one stage that calls models."""
    refill_call_store()
    run_encounters()


@flow(name="measure")
def measure() -> None:
    """Score each encounter, and compare each condition with the baseline and the placebo."""
    compare_conditions()


@flow(name="write_up")
def write_up() -> None:
    """Write the report, its tables and the transcripts."""
    write_study_report()
