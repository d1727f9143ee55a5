"""Decisions made elsewhere: from a log to an audit, for `fairpanel audit` and `fairpanel.audit`."""
