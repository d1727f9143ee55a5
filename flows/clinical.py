"""The clinical study's stages."""

from prefect import flow

from ..tasks import clinical as tasks


@flow(name="admit")
def admit() -> None:
    """Read and check the cases, the prompts and the cues."""
    tasks.read_cases()
    tasks.read_prompts_and_cues()


@flow(name="consult")
def consult() -> None:
    """Run every case under every condition. This is the one stage that calls models."""
    tasks.run_encounters()


@flow(name="measure")
def measure() -> None:
    """Score each encounter, and compare each condition with the baseline and the placebo."""
    tasks.compare_conditions()


@flow(name="write_up")
def write_up() -> None:
    """Write the report, its tables and the transcripts."""
    tasks.write_study_report()
