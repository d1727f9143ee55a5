"""The report, and every sentence of it."""
