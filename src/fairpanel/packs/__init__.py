"""Evidence packs: write one, and verify it offline."""
