"""From tables of decisions to typed findings."""

from fairpanel.analysis.adequacy import adequacy_warnings, check_adequacy
from fairpanel.analysis.audit import audit_decisions
from fairpanel.analysis.lineup_design import design_of
from fairpanel.analysis.looks import deliberate_in_looks, look_lines
from fairpanel.results.metrics import metrics
from fairpanel.results.records import Look

__all__ = [
    "Look",
    "adequacy_warnings",
    "audit_decisions",
    "check_adequacy",
    "deliberate_in_looks",
    "design_of",
    "look_lines",
    "metrics",
]
