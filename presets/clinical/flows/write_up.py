"""Write the report, its tables and the transcripts."""

from prefect import flow

from tasks.clinical import write_study_report
from tasks.runtime import run_stage


@flow(name="write_up")
def write_up() -> None:
    write_study_report()


if __name__ == "__main__":
    run_stage(write_up)
