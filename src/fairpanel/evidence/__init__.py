"""The report, and every sentence of it."""

from fairpanel.evidence.provenance import describe_run
from fairpanel.evidence.record import load_evidence
from fairpanel.evidence.report import write_reports

__all__ = ["describe_run", "load_evidence", "write_reports"]
