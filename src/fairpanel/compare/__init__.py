"""Two audits side by side: what changed, and whether it mattered."""
