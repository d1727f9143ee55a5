"""Other ways to decide the same cases, and whether one of them is confirmed to be better."""
