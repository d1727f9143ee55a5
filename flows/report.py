from prefect import flow

from tasks.report import record_provenance, write_report
from tasks.runtime import run_stage


@flow(name="report")
def report() -> None:
    """Write the page, the PDF and the tables."""
    record_provenance()
    write_report()


if __name__ == "__main__":
    run_stage(report)
