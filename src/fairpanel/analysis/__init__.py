"""The whole audit: attribution, alternatives and plans."""
