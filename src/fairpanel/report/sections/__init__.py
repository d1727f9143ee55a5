"""The sections of a report's body that belong to no one kind of check, and what they share."""
