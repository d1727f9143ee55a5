"""The audit of a log, for the `fairpanel audit` command and the `fairpanel.audit` function."""
