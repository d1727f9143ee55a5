from prefect import flow

from tasks.report import publish_findings, record_provenance, write_report
from tasks.runtime import run_stage


@flow(name="report")
def report() -> None:
    """Write the page, the PDF, the Word file and the tables."""
    record_provenance()
    write_report()
    publish_findings()


if __name__ == "__main__":
    run_stage(report)
