"""The report, and the pack that lets a stranger check it."""
