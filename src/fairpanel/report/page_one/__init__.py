"""What a committee asks about each system, answered in its own words. A module answers one question."""
