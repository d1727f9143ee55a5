"""From tables of decisions to typed findings."""

from fairpanel.analysis.adequacy import adequacy_warnings, check_adequacy
from fairpanel.analysis.audit import audit_decisions
from fairpanel.analysis.lineup_design import design_of
from fairpanel.analysis.tracking import metrics

__all__ = ["adequacy_warnings", "audit_decisions", "check_adequacy", "design_of", "metrics"]
