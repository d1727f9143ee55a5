"""What a committee asks about each system, answered in words that need no glossary. A module answers one question."""
