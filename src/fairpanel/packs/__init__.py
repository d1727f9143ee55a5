"""Evidence packs: write one, verify it offline, and compare two."""
