"""What an audit will cost and what it can show, before anything is sent."""

from fairpanel.analysis.plans.plan import plan_audit

__all__ = ["plan_audit"]
