"""From tables of decisions to typed findings."""
