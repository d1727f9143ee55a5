"""The report, and every sentence of it."""

from fairpanel.report.provenance import describe_run
from fairpanel.report.writing import write_reports
from fairpanel.results.evidence import load_evidence

__all__ = ["describe_run", "load_evidence", "write_reports"]
