from prefect import flow

from ..tasks.report import publish_findings, record_provenance, write_report


@flow(name="report")
def report() -> None:
    """Write the page, the PDF, the Word file and the tables."""
    record_provenance()
    write_report()
    publish_findings()
