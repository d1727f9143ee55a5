"""The evidence as a report may tell it. A report is passed around, so it says nothing that is one applicant's."""

from dataclasses import replace

from fairpanel.report.lone_amounts import without_lone_amounts
from fairpanel.report.quotations import without_quotations
from fairpanel.report.result_names import without_result_names
from fairpanel.results.evidence import Evidence


def as_reported(evidence: Evidence, *, redact: bool = False) -> Evidence:
    """The records of the audit and of the run lose applicants' values. The tables stay, and are only counted."""
    evidence = replace(evidence, audit=without_lone_amounts(evidence))
    return without_result_names(without_quotations(evidence, redact=redact), redact=redact)
