"""The appendices of a report, one module each."""
