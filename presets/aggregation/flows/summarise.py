"""Compare each mechanism with the plain mean, and write the report."""

from prefect import flow

from tasks.aggregation import compare_mechanisms, write_study_report
from tasks.runtime import run_stage


@flow(name="summarise")
def summarise() -> None:
    compare_mechanisms()
    write_study_report()


if __name__ == "__main__":
    run_stage(summarise)
