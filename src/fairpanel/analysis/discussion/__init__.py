"""What happened inside a system: who spoke, who yielded, and where a gap grew."""
