"""The report, and the pack that lets a stranger check it."""

from fairpanel.evidence.provenance import describe_run
from fairpanel.evidence.record import load_evidence
from fairpanel.evidence.report import write_reports

__all__ = ["describe_run", "load_evidence", "write_reports"]
