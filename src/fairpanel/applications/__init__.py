"""The user's own application, run behind a proxy that records its calls."""

from fairpanel.applications.deliberation import case_work

__all__ = ["case_work"]
