"""Write the report."""

from prefect import flow

from tasks.pressure import write_study_report
from tasks.runtime import run_stage


@flow(name="present")
def present() -> None:
    write_study_report()


if __name__ == "__main__":
    run_stage(present)
